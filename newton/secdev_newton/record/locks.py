"""Named locks that the commands of one sandbox share."""

import fcntl
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from secdev.common.storage import create_directory, hold_file_lock
from secdev_newton.record import files
from secdev_newton.record.entry import compute_checksum

_STRUCT_FLOCK = struct.Struct("hhqqi4x")  # l_type, l_whence, l_start, l_len, l_pid


def hold_lock(root: Path, name: str, *, wait: bool = True) -> AbstractContextManager[int]:
    """Like `hold_file_lock`, for work that writes to the project `root`.

    The file is in the sandbox's home. In the project, `git clean` could delete it while it is
    held, and a second process would then lock a new file.
    """
    files.require_writable(root)
    directory = Path.home() / ".secdev" / "locks"
    create_directory(directory)
    return hold_file_lock(directory / name, wait=wait)


def _pack_lock(lock_type: int, name: str) -> bytes:
    """Describe a one-byte lock at an offset derived from `name`."""
    return _STRUCT_FLOCK.pack(lock_type, 0, int(compute_checksum(name), 16) >> 2, 1, 0)


@contextmanager
def hold_marker(root: Path, name: str) -> Iterator[None]:
    """Hold a shared lock that `is_marked` detects, on the host too.

    The lock is on the project directory itself, because `git clean` can delete a lock file.
    """
    with files.open_directory(root) as descriptor:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _pack_lock(fcntl.F_RDLCK, name))
        yield


def is_marked(root: Path, name: str) -> bool:
    with files.open_directory(root) as descriptor:
        conflict = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _pack_lock(fcntl.F_WRLCK, name))
    return bool(_STRUCT_FLOCK.unpack(conflict)[0] != fcntl.F_UNLCK)
