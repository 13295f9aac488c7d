"""Sharing built images, in a file or through a registry."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from secdev.common.console import print_notice
from secdev.common.errors import SecdevError
from secdev.common.storage import rename_durably, write_atomically
from secdev.engine.base import ContainerEngine
from secdev.engine.errors import ImageNotFoundError
from secdev.images import inventory, store
from secdev.images.build_lock import hold_build_lock
from secdev.images.layers import REPOSITORY
from secdev.images.manifest import Image
from secdev.images.progress import BuildReport
from secdev.images.settings import get_host_proxies

_REGISTRY_PATTERN = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+|[\w.-]+:\d+)(/[a-z0-9][a-z0-9._-]*)*")


def _list_shared_references(engine: ContainerEngine, images: Sequence[Image]) -> list[str]:
    """Include the tools' tags: a user with another secdev version builds only the final layer."""
    tools_references = filter(engine.images.has_image, map(store.get_tools_reference, images))
    return list(dict.fromkeys([*map(store.get_reference, images), *tools_references]))


def save_images(engine: ContainerEngine, images: Sequence[Image], archive_path: Path) -> Path:
    """Write the archive, and beside it the list of packages, whose path is returned."""
    report = BuildReport("save")
    temporary_path = archive_path.absolute().with_name(f".{archive_path.name}.{os.getpid()}.tmp")
    stem = archive_path.name.removesuffix(".tar")
    package_list_path = archive_path.with_name(f"{stem}.packages.tsv")
    references = _list_shared_references(engine, images)
    try:
        with report.track_step(f"Saving {archive_path}"):
            engine.images.save_archive(references, temporary_path, report)
            package_table = inventory.format_package_table(engine, map(store.get_reference, images))
            write_atomically(package_list_path, package_table)
            # An engine may create it with mode 0600.
            temporary_path.chmod(package_list_path.stat().st_mode)
            with open(temporary_path, "rb") as archive:
                os.fsync(archive.fileno())
            rename_durably(temporary_path, archive_path)
    finally:
        temporary_path.unlink(missing_ok=True)
    return package_list_path


def load_archive(engine: ContainerEngine, archive_path: Path) -> None:
    report = BuildReport("load")
    with report.track_step(f"Loading {archive_path}"):
        engine.images.load_archive(archive_path, report)


def push_images(engine: ContainerEngine, images: Sequence[Image], registry: str) -> list[str]:
    report = BuildReport("push")
    pushed_references = []
    for reference in _list_shared_references(engine, images):
        remote_reference = _get_remote_reference(registry, reference)
        engine.images.add_tag(reference, remote_reference)
        try:
            with report.track_step(f"Pushing {remote_reference}"):
                engine.images.push_image(remote_reference, get_host_proxies(), report)
        finally:
            engine.images.remove_tag(remote_reference)
        pushed_references.append(remote_reference)
    return pushed_references


def pull_image(engine: ContainerEngine, report: BuildReport, registry: str, reference: str) -> None:
    remote_reference = _get_remote_reference(registry, reference)
    with report.track_step(f"Pulling {remote_reference}"):
        engine.images.pull_image(remote_reference, get_host_proxies(), report)
    engine.images.add_tag(remote_reference, reference)
    engine.images.remove_tag(remote_reference)


def pull_first_available(
    engine: ContainerEngine, report: BuildReport, registry: str, references: Sequence[str]
) -> None:
    """Fetch the first of `references` that the registry has. If it has none, a build follows."""
    for reference in references:
        # A misspelt setting is an error, not a reason to build.
        _get_remote_reference(registry, reference)
        try:
            with hold_build_lock(engine, reference):
                if not engine.images.has_image(reference):
                    pull_image(engine, report, registry, reference)
            return
        except ImageNotFoundError:
            continue
        except SecdevError as error:
            print_notice(error.message)
            return
    print_notice(f"{registry} has no image that matches these manifests.")


def _get_remote_reference(registry: str, reference: str) -> str:
    # Without a host name, the engines would use a public registry.
    if not _REGISTRY_PATTERN.fullmatch(registry := registry.rstrip("/")):
        raise SecdevError(
            f"{registry!r} is not a registry with an optional path.",
            "Write it like registry.example.org/secdev, without https://.",
        )
    return registry + reference.removeprefix(REPOSITORY)
