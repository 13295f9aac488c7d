"""Loading the extensions that manifests and run records name."""

from collections.abc import Iterable

from secdev.common.errors import SecdevError
from secdev.images.manifest import Image
from secdev.plugins import Extension
from secdev.sandbox import entry_points
from secdev.sandbox.project import Project


def load_extensions(project: Project, names: Iterable[str]) -> list[Extension]:
    return [entry_points.load_entry_point(name)(project) for name in names]


def load_available_extensions(
    project: Project, names: Iterable[str]
) -> tuple[list[Extension], list[str]]:
    """A running sandbox's extensions, and an error for each that an upgrade has removed."""
    loaded_extensions, load_errors = [], []
    for name in names:
        try:
            loaded_extensions += load_extensions(project, [name])
        except SecdevError as problem:
            load_errors.append(problem.message)
    return loaded_extensions, load_errors


def load_all_extensions(project: Project, images: Iterable[Image]) -> list[Extension]:
    return load_extensions(
        project, dict.fromkeys(name for each in images for name in each.extensions)
    )
