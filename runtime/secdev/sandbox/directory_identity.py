"""Recognizing a directory after a rename, by properties that no process can set."""

import os
from pathlib import Path
from typing import NamedTuple, Self
lazy import ctypes
lazy import struct

_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_LAYOUT = "=I76xqI"  # stx_mask, and stx_btime's seconds and nanoseconds
_STRUCT_BYTES = 256  # enough for statx, statfs and file_handle
_MAX_HANDLE_BYTES = 128
# The statfs types whose inode numbers or birth times can change between mounts.
_UNSTABLE_FILE_SYSTEMS = {
    0x65735546: "fuse",
    0x4D44: "vfat",
    0x2011BAB0: "exfat",
    0xFF534D42: "cifs",
    0xFE534D42: "smb2",
    0x01021997: "9p",
    0x786F4256: "vboxsf",
    0x794C7630: "overlay",
}


class DirectoryIdentity(NamedTuple):
    """The field names are a stored format.

    Inode numbers are reused at once, so only `birth_time_ns` or `handle` proves an identity.
    """

    file_system_id: int  # from the UUID where there is one, so it outlasts a device number
    inode: int
    birth_time_ns: int | None = None
    handle: str | None = None  # holds the inode's generation; NFS has this but no birth time

    @classmethod
    def read(cls, directory: Path) -> Self | None:
        """Return None if `directory` is inaccessible, or if its path has a symlink."""
        try:
            if directory.resolve() != directory or not directory.is_dir():
                return None
            numbers = os.statvfs(directory).f_fsid, directory.stat().st_ino
        except OSError:
            return None
        libc, path = ctypes.CDLL(None), os.fsencode(directory)
        if _read_file_system_type(libc, path) in _UNSTABLE_FILE_SYSTEMS:
            return cls(*numbers)
        return cls(*numbers, _read_birth_time(libc, path), _read_handle(libc, path))

    def matches(self, other: DirectoryIdentity) -> bool:
        """Whether both are certainly one directory, at whatever paths."""
        if (self.file_system_id, self.inode) != (other.file_system_id, other.inode):
            return False
        if self.birth_time_ns and other.birth_time_ns:
            return self.birth_time_ns == other.birth_time_ns
        return self.handle is not None and self.handle == other.handle

    def contradicts(self, other: DirectoryIdentity) -> bool:
        """Whether two readings of one path are certainly of different directories.

        A new `file_system_id` is no proof: it can change at a reboot, or between NFS clients.
        """
        if not all(reading.birth_time_ns or reading.handle for reading in (self, other)):
            return False
        if self.inode != other.inode:
            return True
        if self.birth_time_ns and other.birth_time_ns:
            return self.birth_time_ns != other.birth_time_ns
        has_comparable_handles = self.handle and other.handle
        is_same_file_system = self.file_system_id == other.file_system_id
        return bool(has_comparable_handles and is_same_file_system and self.handle != other.handle)


def _read_file_system_type(libc: ctypes.CDLL, path: bytes) -> int | None:
    buffer = ctypes.create_string_buffer(_STRUCT_BYTES)
    return None if libc.statfs(path, buffer) else int(struct.unpack_from("I", buffer)[0])


def _read_birth_time(libc: ctypes.CDLL, path: bytes) -> int | None:
    """Through libc, since a Python that was built against an old one has no `os.statx`."""
    buffer = ctypes.create_string_buffer(_STRUCT_BYTES)
    if not hasattr(libc, "statx") or libc.statx(_AT_FDCWD, path, 0, _STATX_BTIME, buffer):
        return None
    mask, seconds, nanoseconds = struct.unpack_from(_STATX_LAYOUT, buffer)
    return int(seconds * 10**9 + nanoseconds) if mask & _STATX_BTIME and seconds else None


def _read_handle(libc: ctypes.CDLL, path: bytes) -> str | None:
    buffer = ctypes.create_string_buffer(struct.pack("I", _MAX_HANDLE_BYTES), _STRUCT_BYTES)
    if libc.name_to_handle_at(_AT_FDCWD, path, buffer, ctypes.byref(ctypes.c_int()), 0):
        return None
    [byte_count] = struct.unpack_from("I", buffer)
    return buffer.raw[4 : 8 + byte_count].hex()  # the handle's type and bytes
