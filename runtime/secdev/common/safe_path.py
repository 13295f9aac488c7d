"""Opening files below an untrusted directory by descriptor, without following symlinks."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from secdev.common import process


@contextmanager
def open_below(root: Path, relative: str | PurePath, flags: int = os.O_RDONLY) -> Iterator[int]:
    """A descriptor for `root/relative`, where only `root` is trusted. A FIFO does not block."""
    parts = PurePath(relative).parts
    if PurePath(relative).is_absolute() or ".." in parts or "\0" in str(relative):
        raise OSError(errno.EINVAL, "not a path below the directory", str(relative))
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for depth, part in enumerate(parts, 1):
            part_flags = flags if depth == len(parts) else os.O_PATH | os.O_DIRECTORY
            child_fd = os.open(
                part, part_flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=descriptor
            )
            os.close(descriptor)
            descriptor = child_fd
        yield descriptor
    finally:
        os.close(descriptor)


def read_descriptor(descriptor: int, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes; OSError for anything else."""
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    with open(descriptor, "rb", closefd=False) as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise OSError(errno.EFBIG, f"larger than {limit} bytes")
    return content


def read_file(root: Path, relative: str | PurePath, limit: int) -> bytes:
    with open_below(root, relative) as descriptor:
        return read_descriptor(descriptor, limit)


def remove_tree(directory: Path) -> None:
    """Delete a tree that no sandbox is using. Unlike shutil, coreutils take any depth."""
    if process.run_process(["rm", "-rf", "--", directory], accept=None, timeout=None).returncode:
        process.run_process(["chmod", "-R", "u+rwX", "--", directory], accept=None, timeout=None)
        process.run_process(["rm", "-rf", "--", directory], timeout=None)
