"""Copies the recorded versions of files into a bundle."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import abbreviate_list
from secdev.common.units import format_size
from secdev_newton.export import models
from secdev_newton.export.host.options import LARGE_FILE_BYTES, ExportOptions, Inclusion
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.recorded_files import NotReplayableError, RecordedFiles
from secdev_newton.provenance.models import RunManifest
from secdev_newton.record import files as record_files

GENERATED_NAMES = (
    models.README_NAME,
    models.METADATA_NAME,
    models.RERUN_SCRIPT_NAME,
    record_files.LOG,
)


class BundleFile(NamedTuple):
    path: str  # where the runs expect it, relative to the bundle
    digest: str  # after the replacement of the host's paths
    location: str  # where the bundle has it; empty if it is left out
    omission_reason: str = ""
    copy_location: str = ""  # an unchanging copy, if the runs use several versions of `path`


def is_reserved(path: str) -> bool:
    """Whether a project's file must not be at `path` in a bundle. Git, editors and agents run what
    hidden directories configure, and HEAD makes a directory a bare repository."""
    parts = PurePath(path.casefold()).parts
    return (
        not parts
        or parts[0].startswith(".")
        or path == "HEAD"
        or ".git" in parts
        or parts[0] in map(str.casefold, GENERATED_NAMES)
        or path.startswith((models.VERSIONS_DIRECTORY, models.REQUIREMENTS_DIRECTORY))
    )


def iterate_versions(chain: Iterable[RunManifest]) -> Iterable[FileVersion]:
    for run in chain:
        yield from map(FileVersion._make, (*run.inputs.items(), *run.outputs.items()))


def _find_size(files: RecordedFiles, path: str) -> int:
    with suppress(OSError, NotReplayableError), safe_path.open_below(*files.split_path(path)) as fd:
        return os.fstat(fd).st_size
    return 0


def select_omissions(
    files: RecordedFiles,
    paths: Iterable[str],
    unused_paths: set[str],
    options: ExportOptions,
) -> dict[str, str]:
    """Return the reason by path. Raise SecdevError if the user has yet to decide on a file.

    `unused_paths` are outputs that no result depends on, and need no decision.
    """
    sizes = {path: _find_size(files, path) for path in paths}
    omissions: dict[str, str] = {}
    for flag, choice, description, matches in (
        ("--mounts", options.mounts, "outside the project", filter(os.path.isabs, sizes)),
        (
            "--large-files",
            options.large_files,
            f"larger than {format_size(LARGE_FILE_BYTES)}",
            (path for path, size in sizes.items() if size > LARGE_FILE_BYTES),
        ),
    ):
        selected_paths = sorted(path for path in matches if path not in omissions)
        required_paths = [path for path in selected_paths if path not in unused_paths]
        if required_paths and not choice:
            total_size = format_size(sum(sizes[path] for path in required_paths))
            raise SecdevError(
                f"The results need files {description} ({total_size} in all): "
                f"{abbreviate_list(required_paths)}.",
                f"Add {flag} include, or {flag} omit to list them with their hashes only.",
            )
        if choice != Inclusion.INCLUDE:
            omissions |= dict.fromkeys(selected_paths, f"it is {description}")
    return omissions


def copy_versions(
    tree: OutputTree,
    files: RecordedFiles,
    versions: list[FileVersion],
    omissions: dict[str, str],
    executable_paths: set[str],
) -> dict[FileVersion, BundleFile]:
    """The last of a path's `versions` goes to that path, and all go to VERSIONS_DIRECTORY."""
    digests_by_path: dict[str, dict[str, None]] = {}
    for path, digest in reversed(versions):
        digests_by_path.setdefault(path, {})[digest] = None
    bundle_files: dict[FileVersion, BundleFile] = {}
    for path, digests in digests_by_path.items():
        name = tree.mapping.map_path(path)
        is_displaced = is_reserved(name) or os.path.isabs(name)
        for index, digest in enumerate(digests):
            version = FileVersion(path, digest)
            copy_name = ""
            if is_displaced or len(digests) > 1:
                copy_name = f"{models.VERSIONS_DIRECTORY}/{len(bundle_files)}"
                copy_name += PurePath(name).suffix.replace(".git", "")
            location = copy_name if is_displaced or index else name
            reason = omissions.get(path, "")
            try:
                for target_name in () if reason else {location, copy_name} - {""}:
                    write = partial(files.copy_version, version)
                    tree.add_file(target_name, write, is_executable=path in executable_paths)
            except NotReplayableError:
                reason = "this version no longer exists"
            if reason:
                bundle_files[version] = BundleFile(name, digest, "", reason)
                continue
            if location in tree.rewritten_names:
                digest = tree.compute_digest(location)
            bundle_files[version] = BundleFile(name, digest, location, copy_location=copy_name)
    return bundle_files
