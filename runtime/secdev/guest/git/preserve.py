"""Run a git command, then restore each file with a host-only filter that it removed.

Despite the sparse checkout, git unlinks such a file when it switches to a commit without it, and
before it tries to write another version. `git clean -X` deletes an untracked one as ignored. The
sandbox cannot recreate the content from history, so a descriptor keeps each file readable until
the command has ended.

Usage: python -m secdev.guest.git.preserve GIT_DIR COMMAND...
"""

import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from secdev.common.git.repository import Repository
from secdev.common.storage import load_record, sync_directory
from secdev.guest.command import entry_point, get_project_root
from secdev.protocol import git_sync


@entry_point
def main() -> int:
    git_dir, *argv = sys.argv[1:]
    descriptors = _open_files(_list_filtered_files(Path(git_dir)))
    read_end, write_end = os.pipe()
    if not (restorer_pid := os.fork()):
        os.setsid()  # so that it survives a signal to the command's process group
        os.close(write_end)
        os.read(read_end, 1)
        return _restore_missing_files(descriptors)
    process = subprocess.Popen(argv, close_fds=False)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal signals git too
    signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
    exit_status = process.wait()
    os.close(write_end)
    restorer_status = os.waitstatus_to_exitcode(os.waitpid(restorer_pid, 0)[1])
    return (128 - exit_status if exit_status < 0 else exit_status) or restorer_status


def _list_filtered_files(git_dir: Path) -> set[Path]:
    """Return those that are in the index, on the user's branch, or untracked and not ignored."""
    root, secdev_directory = get_project_root(), git_dir / git_sync.PRIVATE_DIRECTORY
    repository = Repository(git_dir, GIT_WORK_TREE=str(root))

    def list_files(*options: str) -> set[str]:
        return set(repository.read_lines("ls-files", "-z", *options, cwd=root, end="\0"))

    filtered_option = f"--exclude-from={secdev_directory / git_sync.FILTERED_PATTERNS_FILE}"
    options = ["--cached", "--ignored", filtered_option]
    branch = load_record(secdev_directory / git_sync.GUEST_STATE_FILE).get("branch")
    if user_commit := repository.resolve_revision(f"{git_sync.USER_REF_PREFIX}{branch}"):
        options.append(f"--with-tree={user_commit}")
    paths = list_files(*options)
    # `--others --ignored` would also descend into the directories that the user ignores.
    user_option = f"--exclude-from={secdev_directory / 'ignored'}"
    options = ["--others", "--exclude-per-directory=.gitignore"]
    if untracked_paths := list_files(*options, user_option):
        paths |= untracked_paths - list_files(*options, filtered_option, user_option)
    return {root / path for path in paths}


def _open_files(paths: set[Path]) -> dict[Path, int]:
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    descriptors = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISREG(path.lstat().st_mode):
                descriptors[path] = os.open(path, os.O_RDONLY)
    return descriptors


def _restore_missing_files(descriptors: dict[Path, int]) -> int:
    exit_status = 0
    for path, descriptor in descriptors.items():
        if os.path.isfile(path) and not os.path.islink(path):
            continue
        try:
            _restore_file(path, descriptor)
        except OSError as error:
            # For example, git has replaced a parent directory with a file.
            # The copy stays out of the project, where its new path would have no filter.
            fallback_path = Path.home() / f"recovered-{os.urandom(4).hex()}" / path.name
            _restore_file(fallback_path, descriptor)
            print(f"secdev: cannot restore {path} ({error}); see {fallback_path}", file=sys.stderr)
            exit_status = 1
    return exit_status


def _restore_file(path: Path, descriptor: int) -> None:
    status = os.fstat(descriptor)
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        open(descriptor, "rb", closefd=False) as source,
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=".secdev-") as copy,
    ):
        source.seek(0)
        shutil.copyfileobj(source, copy)
        copy.flush()
        os.chmod(copy.name, stat.S_IMODE(status.st_mode))
        os.utime(copy.name, ns=(status.st_atime_ns, status.st_mtime_ns))
        os.fsync(copy.fileno())
        os.link(copy.name, path)  # unlike a rename, this never replaces a newer file
    sync_directory(path.parent)


if __name__ == "__main__":
    main()
