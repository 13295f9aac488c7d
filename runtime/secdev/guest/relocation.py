"""Rewriting the old paths of a moved project in the agent's home and virtual environments."""

import json
import os
import re
import shlex
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.git.command import run_git
from secdev.common.storage import write_atomically
from secdev.guest.command import get_project_root
from secdev.protocol import layout

_MAX_FILE_BYTES = 16 * 1024**2
_MAX_SEARCHED_DIRECTORIES = 2000  # nearest the root first
_IMAGE_DIRECTORIES = (layout.HOME, layout.RUNTIME, layout.INTERPRETERS)
_HOME_PATTERNS = (
    ".claude.json",
    ".gemini/projects.json",
    ".gemini/trustedFolders.json",
    ".gemini/*/*/.project_root",
    ".local/share/jupyter/kernels/*/kernel.json",
)
_ENVIRONMENT_PATTERNS = (
    "pyvenv.cfg",
    "bin/*",
    "lib/*/site-packages/*.pth",
    "lib/*/site-packages/*.egg-link",
    "lib/*/site-packages/__editable__*.py",
    "lib/*/site-packages/*.dist-info/direct_url.json",
)
_OPENCODE_PATTERNS = (".local/share/opencode/*.db", ".secdev/agents/*/opencode-*.db")
_OPENCODE_PATH_COLUMNS = ("directory", "worktree")


class PathRewriter:
    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        """`pairs` has the old and new path of the project's root, then of its moved ancestors."""
        # A new path inside the old one maps to itself, so that a second run changes nothing.
        unchanged = {new: new for old, new in pairs if Path(new).is_relative_to(old)}
        unchanged |= {str(path): str(path) for path in _IMAGE_DIRECTORIES}
        self._new_paths = unchanged | dict(reversed(pairs))
        alternatives = "|".join(map(re.escape, sorted(self._new_paths, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<![\w.~-])(?:{alternatives})(?=$|[/\r\n'\":]| -)")

    def rewrite_text(self, text: str, suffix: str = "") -> str:
        """`suffix` is that of the file, and selects how the new paths are quoted."""

        def replace_path(match: re.Match[str]) -> str:
            path = self._new_paths[match[0]]
            if suffix in (".json", ".py"):
                escaped_path = json.dumps(path, ensure_ascii=False)[1:-1]
                return escaped_path.replace("'", "\\'") if suffix == ".py" else escaped_path
            return path.replace("'", "'\\''") if text.endswith("'", 0, match.start()) else path

        new_text = self._pattern.sub(replace_path, text)
        first_line, _, rest = new_text.partition("\n")
        if text.startswith("#!") and " " in first_line and " " not in text.partition("\n")[0]:
            return f"#!/usr/bin/env -S {shlex.quote(first_line[2:])}\n{rest}"
        return new_text

    def rewrite_file(self, path: Path) -> None:
        """Links, large files and binary files are left alone."""
        if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
            return
        if b"\0" in (content := path.read_bytes()):
            return
        new_content = os.fsencode(self.rewrite_text(os.fsdecode(content), path.suffix))
        if new_content != content:
            write_atomically(path, new_content, mode=path.stat().st_mode & 0o777)

    def rewrite_git_config(self, path: Path) -> None:
        arguments = ("config", "--file", path, "core.attributesFile")
        if old_value := os.fsdecode(run_git(*arguments, accept=None).stdout).removesuffix("\n"):
            run_git(*arguments, self.rewrite_text(old_value))

    def rewrite_database(self, path: Path) -> None:
        query = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' AND c.name IN (?, ?)"
        )
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.create_function("rewrite_text", 1, self.rewrite_text)
            for table, column in connection.execute(query, _OPENCODE_PATH_COLUMNS).fetchall():
                connection.execute(
                    f'UPDATE OR IGNORE "{table}" SET {column} = rewrite_text({column}) '
                    f"WHERE typeof({column}) = 'text'"
                )


def move_claude_conversations(home: Path, old_root: str, new_root: str) -> None:
    """Claude Code keeps transcripts and memory in a directory that is named after the project."""
    old_directory, new_directory = (
        home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", root)
        for root in (old_root, new_root)
    )
    if old_directory == new_directory or old_directory.is_symlink() or not old_directory.is_dir():
        return
    if new_directory.is_symlink():  # the project was here before
        new_directory.unlink()
    new_directory.mkdir(exist_ok=True)
    for entry in old_directory.iterdir():
        if not os.path.lexists(new_directory / entry.name):
            entry.rename(new_directory / entry.name)
    if not any(old_directory.iterdir()):
        old_directory.rmdir()
        old_directory.symlink_to(new_directory.name)  # the monitors store transcript paths


def _iter_environments(root: Path) -> Iterator[Path]:
    queue = [root]
    for directory in queue:
        if os.path.isfile(directory / "pyvenv.cfg"):
            yield directory
        elif len(queue) < _MAX_SEARCHED_DIRECTORIES:
            _, names, _ = next(directory.walk(), (directory, [], []))
            queue += [directory / name for name in names if name != ".git"]


def _iter_text_files(home: Path, root: Path) -> Iterator[Path]:
    for pattern in _HOME_PATTERNS:
        yield from home.glob(pattern)
    for environment in (home / ".local", *_iter_environments(home), *_iter_environments(root)):
        if os.access(environment, os.W_OK):  # the user's own are read-only
            for pattern in _ENVIRONMENT_PATTERNS:
                yield from environment.glob(pattern)
    for link_file in filter(Path.is_file, root.glob(".git/worktrees/*/gitdir")):
        yield link_file
        yield Path(link_file.read_text(errors="surrogateescape").strip())


def apply_move(home: Path, root: Path, pairs: list[tuple[str, str]]) -> list[str]:
    """Return an error message for each file that could not be updated."""
    rewriter, errors = PathRewriter(pairs), []

    def update_path(update: Callable[[Path], None], path: Path) -> None:
        try:
            update(path)
        except (OSError, SecdevError, sqlite3.Error) as error:
            errors.append(f"Cannot update the project's old path in {path}: {error}")

    update_path(lambda path: move_claude_conversations(path, *pairs[0]), home)
    update_path(rewriter.rewrite_git_config, root / ".git/config")
    for path in _iter_text_files(home, root):
        update_path(rewriter.rewrite_file, path)
    for pattern in _OPENCODE_PATTERNS:
        for path in filter(Path.is_file, home.glob(pattern)):
            update_path(rewriter.rewrite_database, path)
    return errors


def main() -> None:
    errors = [
        error
        for pairs in json.loads(sys.argv[1])
        for error in apply_move(layout.HOME, get_project_root(), pairs)
    ]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
