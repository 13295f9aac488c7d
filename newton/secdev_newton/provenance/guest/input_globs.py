"""Infers a run's globs. A trace shows that a directory was listed, but not the pattern."""

import heapq
import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from secdev_newton.provenance.lookups import iterate_glob_matches
from secdev_newton.provenance.models import InputGlob

_MAX_SUBDIRECTORY_PATTERNS = 20  # for each listed directory
_MAX_SOURCE_BYTES = 1024**2


class GlobInference:
    """`listing_counts` has how often the run listed each directory. All paths are absolute."""

    def __init__(
        self, listing_counts: Mapping[str, int], input_paths: set[str], output_paths: set[str]
    ) -> None:
        self._listing_counts = listing_counts
        self._used_paths = input_paths | output_paths
        self._read_names: dict[str, set[str]] = defaultdict(set)
        for directory, name in map(os.path.split, input_paths):
            self._read_names[directory].add(name)
        self._nested_paths: dict[str, list[str]] = defaultdict(list)  # relative to the key
        for directory, names in self._read_names.items():
            for parent in filter(
                listing_counts.__contains__, map(str, PurePosixPath(directory).parents)
            ):
                self._nested_paths[parent] += (
                    f"{directory[len(parent) + 1 :]}/{name}"
                    for name in names
                    if not name.endswith(".py")
                )

    def infer_globs(self, directory_name: str, directory: str) -> Iterator[InputGlob]:
        """For each suffix read in or below `directory`, yield the widest glob that matches only
        files that the run used. `directory_name` is its name in the manifest."""
        names, min_count = self._read_names.get(directory, set()), 1
        # Python lists each directory that it imports from, so a glob there needs more evidence.
        if module_names := {name for name in names if name.endswith(".py")}:
            if self._listing_counts[directory] < 2:
                return
            sources = b"".join(_read_source(f"{directory}/{name}") for name in module_names)
            names = {name for name in names - module_names if os.fsencode(name) not in sources}
            min_count = 2
        names_by_suffix = defaultdict(list)
        for name in names:
            names_by_suffix[os.path.splitext(name)[1]].append(name)
        for suffix, group in names_by_suffix.items():
            if len(group) >= min_count:
                yield from self._select_glob(directory_name, directory, group, suffix)
        # Many tools list the project root for reasons of their own.
        min_count = 2 if directory_name == "." else min_count
        for pattern, paths in self._group_nested_paths(directory):
            subdirectories = list({path.partition("/")[0] for path in paths})
            if len(subdirectories) < min_count:
                continue
            globs = self._select_glob(directory_name, directory, subdirectories, pattern)
            if not globs and len(file_names := set(map(os.path.basename, paths))) == 1:
                exact_pattern = f"{pattern.rpartition('/')[0]}/{file_names.pop()}"
                globs = self._select_glob(directory_name, directory, subdirectories, exact_pattern)
            yield from globs

    def _group_nested_paths(self, directory: str) -> list[tuple[str, list[str]]]:
        """Group by what follows the subdirectory, with `*` for each name in a listed directory."""
        groups = defaultdict(list)
        for path in self._nested_paths.get(directory, ()):
            subdirectory, *names = path.split("/")
            parent, pattern = f"{directory}/{subdirectory}", ""
            for index, name in enumerate(names, 1):
                extension = os.path.splitext(name)[1] if index == len(names) else ""
                pattern += f"/*{extension}" if parent in self._listing_counts else f"/{name}"
                parent += f"/{name}"
            groups[pattern].append(path)
        return heapq.nlargest(
            _MAX_SUBDIRECTORY_PATTERNS, groups.items(), key=lambda item: (len(item[1]), item[0])
        )

    def _select_glob(
        self, directory_name: str, directory: str, names: list[str], suffix: str
    ) -> list[InputGlob]:
        """Return the widest glob for `names` that has matches, all of them used; or none."""
        common_prefix = os.path.commonprefix(names)  # noqa: RUF071  # these are names, not paths
        common_prefix = common_prefix.removesuffix(suffix).rstrip("0123456789")
        for prefix in ("", common_prefix) if len(names) > 1 and common_prefix else ("",):
            glob, is_used = InputGlob(directory_name, prefix, suffix), False
            for name in iterate_glob_matches(directory, glob):
                path = f"{directory}/{name}"
                if path in self._used_paths:
                    is_used = True
                elif os.path.isfile(path):
                    break
            else:
                if is_used:
                    return [glob]
        return []


def _read_source(path: str) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(_MAX_SOURCE_BYTES)
    return b""


def drop_named_globs(
    globs: list[InputGlob], input_names: Collection[str], argv: list[str]
) -> list[InputGlob]:
    """Drop each glob whose matches all occur in `argv`. TeX and `python -c` list the working
    directory for reasons of their own."""
    command_text = " ".join(argv)
    paths_by_directory: dict[str, list[str]] = {glob.directory: [] for glob in globs}
    for path in input_names if globs else ():
        directory = path
        while directory not in ("", "/"):
            directory = os.path.dirname(directory)
            if (paths := paths_by_directory.get(directory or ".")) is not None:
                paths.append(path[len(directory) :].removeprefix("/"))
    return [
        glob
        for glob in globs
        if any(
            glob.matches_path(path) and path not in command_text
            for path in paths_by_directory[glob.directory]
        )
    ]
