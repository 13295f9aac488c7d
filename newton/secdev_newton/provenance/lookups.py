"""Whether a run would find other files today, through a symlink or a directory listing."""

import os
import posixpath
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from secdev_newton.provenance.models import InputGlob, RunManifest, matches_wildcard


def _ignore_path(_path: str) -> None:
    pass


def iterate_glob_matches(
    directory: str, glob: InputGlob, visit_directory: Callable[[str], object] = _ignore_path
) -> Iterator[str]:
    """Yield the paths that may match `glob`, relative to `directory`; they need not be files.
    `visit_directory` gets each subdirectory that the result depends on, before it is read."""
    components, pending_items = glob.split_pattern(), [("", 0)]
    while pending_items:
        parent, depth = pending_items.pop()
        if parent:
            visit_directory(parent.removesuffix("/"))
        is_last = depth + 1 == len(components)
        prefix, suffix = components[depth]
        names = [prefix] if suffix is None else []
        with suppress(OSError, ValueError):
            if suffix is not None:
                with os.scandir(f"{directory}/{parent}") as entries:
                    names = [
                        entry.name
                        for entry in entries
                        if matches_wildcard(entry.name, prefix, suffix)
                        and (is_last or entry.is_dir())
                    ]
        if is_last:
            yield from (parent + name for name in names)
        else:
            pending_items += ((f"{parent}{name}/", depth + 1) for name in names)


def list_changed_lookups(
    root: Path, run: RunManifest, watch_path: Callable[[str], object] = _ignore_path
) -> list[str]:
    """Return the symlinks with another target, and the new files that match an input glob.
    `watch_path` gets each symlink and directory that the result depends on, before it is read."""
    changed_paths = []
    for path, target in run.symlinks.items():
        watch_path(path)
        with suppress(OSError, ValueError):
            if os.readlink(root / path) == target:
                continue
        changed_paths.append(path)
    for glob in run.input_globs:

        def join_path(name: str, directory: str = glob.directory) -> str:
            return posixpath.normpath(f"{directory}/{name}")

        watch_path(glob.directory)
        names = iterate_glob_matches(
            str(root / glob.directory), glob, lambda name: watch_path(join_path(name))
        )
        changed_paths += sorted(
            path
            for path in map(join_path, names)
            if path not in run.inputs
            and path not in run.outputs
            and path not in run.symlinks
            and os.path.isfile(root / path)
        )
    return list(dict.fromkeys(changed_paths))
