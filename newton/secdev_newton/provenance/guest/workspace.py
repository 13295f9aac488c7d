"""The project's files before and after a run. Bulk data is never read, and no mount entered."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
lazy import tempfile

from secdev.common import mount_table
from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev.common.text import escape_line
from secdev.common.units import format_size
from secdev.protocol import layout
from secdev.protocol.git_sync import FILTERED_PATTERNS_FILE, PRIVATE_DIRECTORY
from secdev_newton import git
from secdev_newton.provenance.guest.path_scope import CACHE_NAMES
from secdev_newton.record import files

MAX_PATCHED_FILE_BYTES = 1024**2
MAX_PATCH_BYTES = 4 * 1024**2
MAX_PATCHED_FILES = 1000
MAX_SCANNED_FILES = 1_000_000
_MAX_LISTED_FILES = 12

_RECORD_PATHS = {
    files.LOG,
    files.TASKS,
    files.PROBLEMS,
    files.LITERATURE,
    files.RUNS,
    files.SOURCES,
}
_IGNORED_NAMES = {*CACHE_NAMES, ".record", ".venv", "node_modules"}


def list_mount_points(root: Path) -> set[str]:
    """Uses the mount table: a bind mount keeps its device, and a stale one hangs `stat`."""
    paths, prefix = (str(mount.target) for mount in mount_table.read_mounts()), f"{root}/"
    return {path.removeprefix(prefix) for path in paths if path.startswith(prefix)}


def _is_record_path(name: str) -> bool:
    return name in _RECORD_PATHS or name.startswith(
        (".record/", f"{files.RUNS}/", f".{files.LOG}.")
    )


def _format_listing(items: list[str], overflow_note: str) -> str:
    overflow_lines = (
        [f"and {len(items) - _MAX_LISTED_FILES:,} more{overflow_note}"]
        if len(items) > _MAX_LISTED_FILES
        else []
    )
    return "\n".join([*map(escape_line, items[:_MAX_LISTED_FILES]), *overflow_lines])


def _list_possibly_changed_files(root: Path, commit: str) -> list[str]:
    """Return the files that may differ from `commit`, judged by size and mtime."""
    skipped_paths = {"data", layout.PLAN_DIRECTORY, *list_mount_points(root)}
    patterns = ["--exclude=/" + re.sub(r"([][*?\\ ])", r"\\\1", name) for name in skipped_paths]
    untracked_output = git.run_git(
        root, "ls-files", "-z", "--others", "--exclude-standard", *patterns
    )
    tracked_arguments = (
        ("diff-index", "-z", "--name-only", commit) if commit else ("ls-files", "-z")
    )
    names = git.list_paths(git.run_git(root, *tracked_arguments) + untracked_output)
    return [name for name in dict.fromkeys(names) if not _is_record_path(name)]


def _partition_by_size(root: Path, names: list[str]) -> tuple[list[str], list[str]]:
    """Return the `names` that fit into the patch, and the others."""
    included_names: list[str] = []
    excluded_names, remaining_bytes = [], MAX_PATCH_BYTES
    for name in sorted(names, key=lambda name: name.startswith("data/")):
        path = root / name
        size = path.lstat().st_size if os.path.lexists(path) else 0
        is_directory = path.is_dir() and not path.is_symlink()
        if (
            size <= min(remaining_bytes, MAX_PATCHED_FILE_BYTES)
            and len(included_names) < MAX_PATCHED_FILES
            and not is_directory
        ):
            included_names.append(name)
            remaining_bytes -= size
        else:
            excluded_names.append(name)
    return included_names, excluded_names


def _build_patch(root: Path, commit: str, names: list[str]) -> tuple[bytes, list[str]]:
    """Return the diff of `names`, including untracked files, and the names that differ."""
    with tempfile.TemporaryDirectory() as directory:
        env = {"GIT_INDEX_FILE": f"{directory}/index"}
        git.run_git(root, "read-tree", commit or "--empty", env=env)
        name_list = b"".join(os.fsencode(name) + b"\0" for name in names)
        update_arguments = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        git.run_git(root, *update_arguments, stdin=name_list, env=env)
        base = commit or git.run_git(root, "mktree").decode().strip()
        diff_arguments = ("diff-index", "--cached", "--raw", "-z", "--binary", base)
        output = git.run_git(root, *diff_arguments, env=env)
    # Each file has its status and its path, and an empty field separates them from the patch.
    listing, _, patch = output.partition(b"\0\0")
    return patch, git.list_paths(listing + b"\0")[1::2]


def list_host_filtered_files(root: Path) -> list[str]:
    """Tracked files whose filter runs only on the host, so that git here cannot compare them."""
    git_dir = ".git"
    if not (root / git_dir / "objects").is_dir():
        git_dir = os.fsdecode(git.run_git(root, "rev-parse", "--git-common-dir")).removesuffix("\n")
    pattern_path = root / git_dir / PRIVATE_DIRECTORY / FILTERED_PATTERNS_FILE
    if not (pattern_path.exists() and pattern_path.stat().st_size):
        return []
    return git.list_paths(git.run_git(root, "ls-files", "-z", "-c", "-i", "-X", str(pattern_path)))


def describe_code_state(root: Path, patch_name: str) -> list[tuple[str, str]]:
    """Return the Commit and Uncommitted fields, and save the diff as `patch_name`."""
    commit = "unknown"
    try:
        commit = git.get_head_commit(root)
        included_names, excluded_names = _partition_by_size(
            root, _list_possibly_changed_files(root, commit)
        )
        patch, changed_names = (
            _build_patch(root, commit, included_names) if included_names else (b"", [])
        )
        filtered_names = list_host_filtered_files(root)
    except (SecdevError, OSError) as error:  # no reason to refuse the run
        reason = str(error).partition("\n")[0]
        return [("Commit", commit or "none yet"), ("Uncommitted", f"unknown ({reason})")]
    lines = []
    if patch:
        write_atomically(root / patch_name, patch)
        lines += [f"saved in {patch_name}:", _format_listing(changed_names, "")]
    if excluded_names:
        list_name = f"{patch_name}.unsaved"
        if len(excluded_names) > _MAX_LISTED_FILES:
            write_atomically(
                root / list_name, "".join(escape_line(name) + "\n" for name in excluded_names)
            )
        lines += [
            "too large to compare or save:",
            _format_listing(excluded_names, f", all listed in {list_name}"),
        ]
    if filtered_names:
        lines += ["not compared (filtered on the host):", _format_listing(filtered_names, "")]
    return [("Commit", commit[:12] or "none yet"), ("Uncommitted", "\n".join(lines) or "none")]


def _walk_files(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    mounts, pending_directories = list_mount_points(root), [""]
    while pending_directories:
        directory = pending_directories.pop()
        with suppress(OSError), os.scandir(f"{root}/{directory}") as directory_entries:
            for directory_entry in directory_entries:
                name = directory + directory_entry.name
                if (
                    name in mounts
                    or directory_entry.name in _IGNORED_NAMES
                    or _is_record_path(name)
                ):
                    continue
                if directory_entry.is_dir(follow_symlinks=False):
                    pending_directories.append(name + "/")
                else:
                    yield name, directory_entry


def list_changed_files(root: Path, since_ns: int) -> Iterator[str]:
    """For a run that cannot be traced. It looks at the first `MAX_SCANNED_FILES` files."""
    for name, directory_entry in islice(_walk_files(root), MAX_SCANNED_FILES):
        with suppress(FileNotFoundError):
            if directory_entry.stat(follow_symlinks=False).st_ctime_ns >= since_ns:
                yield name


def list_named_files(root: Path, argv: list[str]) -> list[str]:
    """Return the project files that are words of `argv`, or of a shell command in it."""
    words = [word for argument in argv[:50] for word in argument[:4000].split()[:50]]
    paths = (Path(os.path.abspath(word)) for word in words if os.path.isfile(word))
    return list(dict.fromkeys(str(p.relative_to(root)) for p in paths if root in p.parents))


def describe_output_files(root: Path, output_names: Iterable[str], list_name: str) -> str:
    """Return the Files field. A long list goes to `list_name`."""
    sizes = {}
    for name in output_names:
        with suppress(OSError):
            sizes[name] = (root / name).stat().st_size
    names = sorted(sizes, key=lambda name: (not name.endswith(files.FIGURE_SUFFIXES), name))
    lines = [f"{name} ({format_size(sizes[name])})" for name in names]
    list_note = f", all listed in {list_name}"
    if len(lines) > _MAX_LISTED_FILES:
        try:
            write_atomically(root / list_name, "".join(escape_line(line) + "\n" for line in lines))
        except OSError as error:
            list_note = f"; their list could not be saved ({error.strerror})"
    return _format_listing(lines, list_note) or "none"
