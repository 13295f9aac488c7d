"""Which of its inputs a job or a Mathematica run really used, and digests of remote files.

inotify needs no privilege and works on shared disks, but reports only this node's processes.
"""

import os
import struct
from contextlib import suppress

from . import bundle, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .bundle import Listing

_IN_ACCESS, _IN_ATTRIB, _IN_CLOSE_NOWRITE, _IN_OPEN, _IN_MOVE_SELF = 0x1, 0x4, 0x10, 0x20, 0x800
_IN_DONT_FOLLOW, _IN_ONESHOT = 0x02000000, 0x80000000
_EVENT = struct.Struct("iIII")
# Each takes two of the user's watches, of which old kernels allow 8192.
MAX_WATCHED_FILES = 2000
MAX_HASHED_BYTES = 8 * 1024**3  # for one request, on a login host
_CHUNK_BYTES, _MAX_HASHED_GAP_BYTES = 4 * 1024**2, 64 * 1024**2


class _WatchSet:
    """Each watch fires once, so the queue cannot overflow."""

    def __init__(self, directory: str, names: "list[str]", mask: int) -> None:
        self._watches: dict[str, int] = {}
        with suppress(OSError):
            self._descriptor = kernel.call_libc("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)
            for name in names:
                path, flags = bundle.encode_path(directory, name), _IN_DONT_FOLLOW | _IN_ONESHOT
                with suppress(OSError):
                    self._watches[name] = kernel.call_libc(
                        "inotify_add_watch", self._descriptor, path, mask | flags
                    )

    def find_silent_names(self) -> "set[str]":
        """Return the watched files that had none of the events."""
        fired_watches = set()
        with suppress(BlockingIOError):
            while self._watches:
                for watch, mask, _, _ in _EVENT.iter_unpack(os.read(self._descriptor, 65536)):
                    if watch < 0:  # the queue is shorter than usual, and has overflowed
                        return set()
                    if mask & 0xFFF:
                        fired_watches.add(watch)
        return {name for name, watch in self._watches.items() if watch not in fired_watches}


class InputWatcher:
    """A file that cannot be watched counts as used."""

    def __init__(
        self, directory: str, listing: "Listing", max_file_count: int = MAX_WATCHED_FILES
    ) -> None:
        self._directory, self._listing = directory, listing
        # Code first: the data was named by the script or by --input.
        names = sorted(listing, key=lambda name: name.startswith("data/"))[:max_file_count]
        self._opens = _WatchSet(directory, names, _IN_OPEN | _IN_ATTRIB | _IN_MOVE_SELF)
        self._reads = _WatchSet(directory, names, _IN_ACCESS | _IN_CLOSE_NOWRITE | _IN_MOVE_SELF)

    def list_used_names(self) -> "list[str]":
        """Call once, when the script has ended."""
        unopened_names, unread_names = (
            self._opens.find_silent_names(),
            self._reads.find_silent_names(),
        )
        return [
            name
            for name in self._listing
            if name not in unopened_names and not (name in unread_names and self._is_replaced(name))
        ]

    def _is_replaced(self, name: str) -> bool:
        """Whether the file was removed, or written other than by appending."""
        path, entry = bundle.encode_path(self._directory, name), self._listing[name]
        try:
            status = os.lstat(path)
        except OSError:
            return True
        if status.st_size <= entry[0]:
            return bool(entry[:2] != [status.st_size, status.st_mtime_ns])
        digest = entry[4] if len(entry) > 4 else None
        return bool(digest and compute_content_digest(path, entry[0]) != digest)


def compute_content_digest(path: bytes, size: int) -> str:
    """Hash the first `size` bytes as the sandbox's content store does: by SHA-256, but with a run
    of more than 64 MiB of zero chunks hashed as its position."""
    import hashlib  # rarely needed, and slow to import

    digest, hashed_size, long_gaps = hashlib.sha256(), 0, []
    with open(path, "rb") as file:
        for offset in [*range(0, size, _CHUNK_BYTES), size]:
            chunk = file.read(min(_CHUNK_BYTES, size - offset))
            if offset < size and chunk == bytes(len(chunk)):
                continue
            if offset - hashed_size > _MAX_HASHED_GAP_BYTES:
                long_gaps.append((hashed_size, offset))
            else:
                digest.update(bytes(offset - hashed_size))
            digest.update(chunk)
            hashed_size = offset + len(chunk)
    if long_gaps:
        return hashlib.sha3_256(digest.digest() + repr(long_gaps).encode()).hexdigest()
    return digest.hexdigest()


def compute_digests(paths: "dict[str, str]", cache: "Listing") -> "dict[str, str]":
    """Return a digest for each key of `paths`, smallest file first, until MAX_HASHED_BYTES have
    been read. Updates `cache`, which is by path."""
    statuses, digests, remaining_bytes = {}, {}, MAX_HASHED_BYTES
    for key, path in paths.items():
        with suppress(OSError):
            statuses[key] = os.stat(bundle.encode_path(path))
    for key in sorted(statuses, key=lambda key: statuses[key].st_size):
        path, size = paths[key], statuses[key].st_size
        fingerprint = bundle.get_fingerprint(statuses[key])
        if cache.get(path, [])[:-1] == fingerprint:
            digests[key] = cache[path][-1]
        elif size <= remaining_bytes:
            remaining_bytes -= size
            with suppress(OSError):
                digests[key] = compute_content_digest(bundle.encode_path(path), size)
                if size > _CHUNK_BYTES:
                    cache[path] = [*fingerprint, digests[key]]
    return digests
