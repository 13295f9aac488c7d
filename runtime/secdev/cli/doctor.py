"""`secdev doctor`."""

import io
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.command_table import get_sandbox_images
from secdev.cli.common_options import JsonOption
from secdev.common import console, safe_path
from secdev.common.errors import SecdevError
from secdev.engine.base import ContainerEngine
from secdev.engine.selection import find_engine
from secdev.images import store
from secdev.images.manifest import load_images
from secdev.launcher import host_checks
from secdev.launcher.extensions import load_all_extensions
from secdev.launcher.flags import Flags
from secdev.launcher.launch import ensure_sandbox
from secdev.plugins import CheckResult
from secdev.sandbox import daemon_client, init_client
from secdev.sandbox.config import load_caps
from secdev.sandbox.project import Project, get_state_root
lazy from secdev.features.snapshots.verification import verify_store


def doctor(
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Also read back all that this project's snapshots hold."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check this host, start a trial sandbox, and show how to fix each failure.

    Example: secdev doctor
    """
    results = []
    for result in _run_checks(verify=verify):
        results.append(result)
        if not as_json:
            hint_line = f"\n{'':<24}Fix: {result.hint}" if result.hint else ""
            console.print_result(f"{result.level:<5} {result.name:<17} {result.detail}{hint_line}")
    if as_json:
        console.print_json([result.to_json() for result in results])
    sys.exit(any(result.level == "fail" for result in results))


def _run_checks(*, verify: bool) -> Iterator[CheckResult]:
    project = Project.find_enclosing()
    probes: list[tuple[str, Callable[[], Iterable[CheckResult]]]] = [("config", _check_config)]
    try:
        engine = find_engine()
    except SecdevError as error:
        yield CheckResult("engine", "fail", error.message, error.hint)
    else:
        engine_probes = {
            "user namespaces": host_checks.check_engine_prerequisites,
            "engine": _check_engine,
            "cgroups": host_checks.check_cgroups,
            "security modules": host_checks.check_security_modules,
            "FUSE": host_checks.check_fuse,
            "GPU": host_checks.check_gpu,
            "images": _check_images,
            "trial sandbox": _check_trial_sandbox,
        }
        probes += [(name, partial(probe, engine)) for name, probe in engine_probes.items()]
    probes += [
        ("disk", partial(host_checks.check_disk_space, project.root, "project")),
        ("disk", partial(host_checks.check_disk_space, get_state_root(), "state")),
        ("project folder", partial(host_checks.check_project_file_system, project.root)),
        ("lingering", host_checks.check_lingering),
        ("features", partial(_check_features, project)),
    ]
    if verify:
        probes.append(("snapshot store", partial(verify_store, project)))
    reported_messages = set()  # a damaged manifest fails several probes with the same message
    for name, probe in probes:
        try:
            yield from probe()
        except SecdevError as error:
            if error.message not in reported_messages:
                yield CheckResult(name, "fail", error.message, error.hint)
            reported_messages.add(error.message)


def _check_config() -> Iterator[CheckResult]:
    load_caps()
    yield CheckResult("config", "ok", f"Images: {', '.join(load_images())}.")


def _check_engine(engine: ContainerEngine) -> Iterator[CheckResult]:
    version, driver, storage_directory = engine.get_info()
    summary = f"{'Rootless ' * engine.rootless}{engine.name.capitalize()} {version}, with {driver}"
    if driver == "vfs":
        hint = (
            'Set driver="overlay" in storage.conf, then: podman system reset   # deletes all images'
        )
        yield CheckResult(
            "engine", "warn", f"{summary}, which copies an image at each start.", hint
        )
    else:
        yield CheckResult("engine", "ok", f"{summary}.")
    yield from host_checks.check_image_storage(storage_directory)
    yield from host_checks.check_disk_space(
        storage_directory, "images", host_checks.RECOMMENDED_IMAGE_BYTES
    )


def _check_images(engine: ContainerEngine) -> Iterator[CheckResult]:
    built_images = [
        name
        for name, image in load_images().items()
        if engine.images.has_image(store.get_reference(image))
    ]
    if built_images:
        yield CheckResult("images", "ok", f"Up to date: {', '.join(built_images)}.")
    else:
        yield CheckResult("images", "warn", "None is built and up to date.", "secdev build")
    if stale_references := store.list_stale_images(engine):
        yield CheckResult(
            "stale images",
            "warn",
            f"{len(stale_references)} take up space.",
            "secdev clean --images",
        )


def _check_trial_sandbox(engine: ContainerEngine) -> Iterator[CheckResult]:
    """Init verifies the confinement at each start, so a start tests the complete host setup."""
    sandbox_images = get_sandbox_images(load_images()).values()
    built_images = (
        image for image in sandbox_images if engine.images.has_image(store.get_reference(image))
    )
    if not (image := next(built_images, None)):
        return
    with tempfile.TemporaryDirectory(prefix="secdev-doctor-") as directory:
        project = Project.from_path(Path(directory))
        try:
            with redirect_stderr(io.StringIO()):
                ensure_sandbox(project, image, Flags(network="none"))
            touch_result = init_client.capture_output(project, ["touch", "made-inside"])
        finally:
            if project.is_registered:
                with daemon_client.hold_start_lock(project):
                    daemon_client.stop_sandbox(project)
                safe_path.remove_tree(project.state)
        created_file = project.root / "made-inside"
        if touch_result.returncode or created_file.stat().st_uid != project.root.stat().st_uid:
            raise SecdevError(
                "Files created inside the sandbox have another owner.",
                "Try the other engine: SECDEV_ENGINE",
            )
    yield CheckResult(
        "trial sandbox", "ok", f"{image.name} starts, is confined, and writes as you."
    )


def _check_features(project: Project) -> Iterator[CheckResult]:
    for extension in load_all_extensions(project, load_images().values()):
        yield from extension.run_checks()
