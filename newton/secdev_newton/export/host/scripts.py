"""A bundle's package lists, and its script for use without secdev."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

import msgspec

from secdev.common.text import escape_line
from secdev_newton.export import models
from secdev_newton.export.host.bundle_files import BundleFile
from secdev_newton.export.host.containers import ImagePackages
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.packages import Package, PackageEnvironment, PackageLock
from secdev_newton.scaffold import render_template


def _add_lines(tree: OutputTree, name: str, lines: Iterable[str]) -> None:
    path = f"{models.REQUIREMENTS_DIRECTORY}/{name}"
    tree.add_bytes(path, "".join(f"{escape_line(line)}\n" for line in lines).encode())


def add_image_packages(tree: OutputTree, images: list[ImagePackages]) -> None:
    for number, image in enumerate(images, 1):
        title = f"# {image.reference}, with Python {image.python_version}"
        _add_lines(tree, f"image-{number}-python.txt", [title, *image.python_packages])
        _add_lines(tree, f"image-{number}-debian.txt", [title, *image.debian_packages])


def merge_environments(locks: Iterable[PackageLock]) -> list[PackageEnvironment]:
    """Return one environment for each path, with the latest run's version of each package."""
    environments: dict[str, PackageEnvironment] = {}
    for lock in locks:
        for environment in lock.environments:
            earlier_packages = environments.get(environment.path, environment).packages
            packages = {item.name: item for item in (*earlier_packages, *environment.packages)}
            environments[environment.path] = msgspec.structs.replace(
                environment, packages=sorted(packages.values())
            )
    return list(environments.values())


def _format_requirement(package: Package, environment: PackageEnvironment) -> str:
    if environment.kind == "npm":
        return f"{package.name}@{package.version}"
    prefix = "# " * package.url.startswith("file:")  # pip would fail on it
    source = f" @ {package.url}" if package.url else f"=={package.version}"
    return f"{prefix}{package.name}{source} {package.build}".rstrip()


def add_environment_packages(tree: OutputTree, environments: list[PackageEnvironment]) -> None:
    for number, environment in enumerate(environments, 1):
        lines = (_format_requirement(package, environment) for package in environment.packages)
        _add_lines(tree, f"added-{number}-{environment.kind}.txt", lines)


def _quote_with_root(text: str, root: str) -> str:
    """Quote `text` for the shell, with `$root` in place of the recorded root."""
    parts = re.split(rf"{re.escape(root)}(?![\w.-])", text)
    return '"$root"'.join(shlex.quote(part) if part else "" for part in parts) or "''"


def _iterate_run_commands(run: RunManifest, copy_locations: dict[str, str]) -> Iterator[str]:
    yield f"\necho {shlex.quote(escape_line(f'Run {run.id}: {run.title}'))}"
    if run.kind != "local":
        yield "echo '  skipped, since it ran on a remote host; its recorded outputs are used'"
        return
    log_path = os.path.join(".", run.log_path) if run.log_path else "/dev/stdout"
    directories = {run.directory, os.path.dirname(log_path), *run.required_directories}
    directories.update(map(os.path.dirname, copy_locations))
    yield shlex.join(["mkdir", "-p", "--", *sorted(directories - {""})])
    for path, location in copy_locations.items():
        yield shlex.join(["cp", "--", location, path])
    words = ["env", *(f"{name}={value}" for name, value in run.environment.items()), *run.argv]
    command = " ".join(_quote_with_root(word, run.root) for word in words)
    yield (
        f"(cd {shlex.quote(os.path.join('.', run.directory))} && {command}) "
        f"</dev/null >{shlex.quote(log_path)} 2>&1 || "
        f"check_status $? {run.exit_status} {shlex.quote(log_path)}"
    )


def add_rerun_script(
    tree: OutputTree, runs: list[RunManifest], files: Mapping[tuple[str, str], BundleFile]
) -> None:
    """`files` is by the path and digest in `runs`. A file that has moved since, or that has
    several versions, is copied into place before a run reads it."""
    copies = {
        (path, digest): file.copy_location or file.location
        for (path, digest), file in files.items()
        if file.copy_location or (file.location and file.location != path)
    }
    present_digests: dict[str, str] = {}
    commands: list[str] = []
    for run in runs:
        locations = {
            path: copies[path, digest]
            for path, digest in run.inputs.items()
            if (path, digest) in copies and present_digests.get(path) != digest
        }
        commands += _iterate_run_commands(run, locations)
        if run.kind == "local":
            present_digests |= run.inputs | run.outputs
    text = render_template("export/rerun.sh.j2", commands=commands)
    tree.add_bytes(models.RERUN_SCRIPT_NAME, os.fsencode(text))
