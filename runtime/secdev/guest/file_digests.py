"""The digests of files in the sandbox. A large file is read once, by the daemon's content store."""

import os
import stat
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
lazy import sqlite3

from secdev.common.content.digest import compute_digest, compute_fingerprint, is_recently_changed
from secdev.guest.snapshots import request_snapshot

_MIN_CACHED_BYTES = 1024**2  # a smaller file is hashed sooner than the cache is opened
_MIN_DAEMON_BYTES = 16 * 1024**2
_CACHE_PATH = ".secdev/digests-1.sqlite"


def compute_file_digests(paths: Iterable[Path]) -> dict[Path, str | None]:
    """Hex digests, with symlinks followed. None for a path that is no readable, regular file."""
    digests: dict[Path, str | None] = {}
    large_files: dict[Path, os.stat_result] = {}
    for path in paths:
        digests[path] = None
        with suppress(OSError, ValueError):
            if stat.S_ISREG((status := os.stat(path)).st_mode):
                if status.st_size < _MIN_CACHED_BYTES:
                    digests[path] = _hash_file(path)
                else:
                    large_files[path] = status
    return digests | (_get_large_digests(large_files) if large_files else {})


def _hash_file(path: Path) -> str | None:
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return compute_digest(descriptor, os.fstat(descriptor).st_size).hex()
        finally:
            os.close(descriptor)
    return None


def _get_large_digests(files: dict[Path, os.stat_result]) -> dict[Path, str | None]:
    fingerprints = {path: compute_fingerprint(status) for path, status in files.items()}
    settled_paths = [path for path, status in files.items() if not is_recently_changed(status)]
    digests: dict[Path, str | None] = dict.fromkeys(files)
    with suppress(sqlite3.Error, OSError), closing(_open_cache()) as cache:
        for path in settled_paths:
            query = "SELECT digest FROM digests WHERE path = ? AND fingerprint = ?"
            for (digest,) in cache.execute(query, (os.fsencode(path), fingerprints[path])):
                digests[path] = digest
    if not (missing_paths := [path for path in files if not digests[path]]):
        return digests
    if daemon_paths := [path for path in missing_paths if files[path].st_size >= _MIN_DAEMON_BYTES]:
        responses = request_snapshot(
            "change", digest_paths=[path.resolve() for path in daemon_paths]
        )
        digests.update(zip(daemon_paths, responses, strict=True))
    for path in missing_paths:
        digests[path] = digests[path] or _hash_file(path)
    # A file that changed meanwhile has another fingerprint, and so never matches its row.
    with suppress(sqlite3.Error, OSError), closing(_open_cache()) as cache, cache:
        rows = ((os.fsencode(path), fingerprints[path], digests[path]) for path in settled_paths)
        cache.executemany("REPLACE INTO digests VALUES (?, ?, ?)", rows)
    return digests


def _open_cache() -> sqlite3.Connection:
    (path := Path.home() / _CACHE_PATH).parent.mkdir(exist_ok=True)
    cache = sqlite3.connect(path)
    cache.execute("CREATE TABLE IF NOT EXISTS digests (path BLOB PRIMARY KEY, fingerprint, digest)")
    return cache
