"""Run a git command that changes working files, so that restored entries do not block it.

Git refuses to overwrite a modified file. A record file that differs from the index only by
blocks that the daemon keeps is therefore checked out first, and restored afterwards.

Usage: python -m secdev_newton.record.guest.git_wrapper GIT ARGUMENT...
"""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.guest.command import entry_point, get_project_root
from secdev_newton import git
from secdev_newton.record import files, locks, protection

# The image's `git` does not call this module again while the variable is set.
_NESTING_VARIABLE = "SECDEV_RECORD_GIT"
_FILE_NAMES = (files.LOG, files.PROBLEMS)
_OPTIONS_WITH_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace")
_MERGE_DRIVER = "secdev-record"


def _split_global_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in _OPTIONS_WITH_VALUE else 1
    return arguments[:index], arguments[index:]


def _needs_unmodified_files(command_arguments: list[str]) -> bool:
    """False for `git stash push`, which must find the changes that a later `pop` expects."""
    command, *rest = command_arguments or [""]
    if command == "stash":
        return rest[:1] in (["pop"], ["apply"], ["branch"])
    if command == "checkout":  # with paths, it overwrites modified files
        return "--" not in rest[:-1] and "." not in rest
    if command == "reset":
        return "--hard" not in rest
    return command not in ("clean", "restore")


def _resolve_git_path(directory: Path, global_options: list[str], option: str) -> Path | None:
    arguments = (*global_options, "rev-parse", "--path-format=absolute", option)
    with suppress(SecdevError, OSError):
        return Path(os.fsdecode(git.run_git(directory, *arguments)).removesuffix("\n"))
    return None


def _is_restorable(root: Path, name: str, is_tracked: bool) -> bool:
    with tempfile.TemporaryFile() as base_file:
        if is_tracked:
            base_file.write(git.run_git(root, "cat-file", "blob", f":./{name}"))
            base_file.seek(0)
        response = protection.send_message(
            protection.COMPARE_OPERATION, [base_file.fileno()], file_name=name
        )
    return bool(response and response["is_restorable"])


def _withdraw_restored_blocks(root: Path) -> None:
    arguments = ("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--")
    with files.writing(root):
        lines = git.list_paths(git.run_git(root, *arguments, *_FILE_NAMES, files.CHECKSUMS))
        states = {line[3:]: line[:2] for line in lines}
        # The daemon rewrites the checksum file only when it restores entries.
        for name in (files.PROBLEMS, files.LOG, files.CHECKSUMS):
            is_tracked = states.get(name) in (" M", "MM", "AM")
            if not is_tracked and states.get(name) != "??":
                continue
            if name in _FILE_NAMES and not _is_restorable(root, name, is_tracked):
                if name == files.LOG:
                    return
                continue
            if is_tracked:
                git.run_git(root, "checkout-index", "--force", "--index", "--", name)
            else:
                (root / name).unlink()


def _build_merge_options(root: Path, attributes_path: Path) -> list[str]:
    """Return git's options for the merge driver. The project's own attributes take precedence."""
    output = git.run_git(root, "config", "--type=path", "core.attributesFile", accept=(0, 1))
    configured_path = Path(os.fsdecode(output).strip())
    attributes = configured_path.read_bytes() if configured_path.is_file() else b""
    patterns = "".join(f"\n/{name} merge={_MERGE_DRIVER}" for name in _FILE_NAMES)
    attributes_path.write_bytes(attributes + patterns.encode())
    driver = f"{shlex.quote(sys.executable)} -I -m {__package__}.merge_driver %O %A %B %P"
    return [
        *("-c", f"core.attributesFile={attributes_path}"),
        *("-c", f"merge.{_MERGE_DRIVER}.driver={driver}"),
    ]


def _run_command(argv: list[str]) -> int:
    process = subprocess.Popen(argv, close_fds=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal signals git too
    signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
    exit_status = process.wait()
    return 128 - exit_status if exit_status < 0 else exit_status


def _run_in_root(root: Path, argv: list[str], needs_unmodified_files: bool) -> int:
    # The request also has the daemon store handwritten entries, before git can remove them.
    response = protection.send_message(protection.SYNC_OPERATION, is_before_git=True)
    with locks.hold_marker(root, protection.GIT_LOCK_NAME):
        if needs_unmodified_files and response and not response["notice"]:
            with suppress(SecdevError, OSError):  # git itself reports a locked repository
                _withdraw_restored_blocks(root)
        exit_status = _run_command(argv)
    protection.send_message(protection.SYNC_OPERATION, is_after_git=True)
    return exit_status


@entry_point
def main() -> int:
    git_path, *arguments = sys.argv[1:]
    global_options, command_arguments = _split_global_options(arguments)
    root = get_project_root()
    os.environ[_NESTING_VARIABLE] = "1"
    is_in_root = _resolve_git_path(Path(), global_options, "--show-toplevel") == root
    is_same_repository = is_in_root or _resolve_git_path(
        Path(), global_options, "--git-common-dir"
    ) == _resolve_git_path(root, [], "--git-common-dir")
    if not (is_same_repository and protection.is_protected(root)):
        return _run_command([git_path, *arguments])
    needs_unmodified_files = _needs_unmodified_files(command_arguments)
    with tempfile.NamedTemporaryFile() as file:
        options = []
        with suppress(SecdevError, OSError):  # git itself reports a broken repository
            options = _build_merge_options(root, Path(file.name)) if needs_unmodified_files else []
        argv = [git_path, *options, *arguments]
        if not is_in_root:  # a linked worktree has its own files
            return _run_command(argv)
        return _run_in_root(root, argv, needs_unmodified_files)


if __name__ == "__main__":
    main()
