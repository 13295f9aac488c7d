"""Host access to the record's files and the spool, which are untrusted."""

import errno
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev_newton.record import files, protection
from secdev_newton.record.host.requests import KeepRequest

MAX_HEADING_COUNT = 2_000_000
_MAX_SPOOL_FILE_BYTES = 16 * 1024**2

type Fingerprint = list[int]  # empty if there is no such file


def get_fingerprint(root: Path, name: str) -> Fingerprint:
    with suppress(OSError), safe_path.open_below(root, name, os.O_PATH) as descriptor:
        status = os.fstat(descriptor)
        return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []


def read_content(root: Path, name: str) -> bytes | None:
    """Return None for a symlink, a special or oversized file, and anything else unreadable."""
    try:
        with safe_path.open_below(root, name) as descriptor:
            is_oversized = os.fstat(descriptor).st_size > files.MAX_FILE_BYTES
            if is_oversized:
                return None
            return safe_path.read_descriptor(descriptor, files.MAX_FILE_BYTES)
    except FileNotFoundError:
        return b""
    except OSError as error:
        if error.errno in (errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE):
            raise  # says nothing about the file
        return None


def decode_content(content: bytes | None, name: str) -> str | None:
    """Return None unless `content` is text with a number of blocks that fits into memory."""
    if content is None or content.count(b"\n#") > MAX_HEADING_COUNT:
        return None
    if name == files.PROBLEMS and content.count(b"\n") > MAX_HEADING_COUNT:
        return None
    with suppress(SecdevError):
        return files.decode_text(content, name)
    return None


@contextmanager
def _open_directory_alias(root: Path, relative: str | PurePath) -> Iterator[Path]:
    """Yield a path of the directory that stays valid if a symlink replaces it."""
    with safe_path.open_below(root, relative, os.O_RDONLY | os.O_DIRECTORY) as descriptor:
        yield Path(f"/proc/self/fd/{descriptor}")


def move_aside(root: Path, name: str) -> str:
    """Rename `root/name`, and return its new name."""
    new_name = f"{name}.unreadable-{os.urandom(4).hex()}"
    (root / name).rename(root / new_name)
    return new_name


def write_content(root: Path, name: str, content: bytes) -> None:
    """Replace the file atomically. `name` may have one parent directory, which is created."""
    relative_path = PurePath(name)
    with suppress(FileExistsError):
        (root / relative_path.parent).mkdir()
    with _open_directory_alias(root, relative_path.parent) as directory:
        path, mode = directory / relative_path.name, 0o666
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := path.lstat()).st_mode):
                mode = status.st_mode & 0o777 | 0o600
        write_atomically(path, content, mode=mode)


def has_spooled_blocks(home: Path) -> bool:
    with suppress(OSError), _open_directory_alias(home, protection.SPOOL_DIRECTORY) as directory:
        return any(directory.glob("*.json"))
    return False


def drain_spool(home: Path) -> Iterator[KeepRequest]:
    """Yield each spooled request, oldest first. Its file is deleted when the caller continues."""
    with suppress(OSError), _open_directory_alias(home, protection.SPOOL_DIRECTORY) as directory:
        for path in sorted(directory.glob("*.json")):
            with suppress(OSError, ValueError, RecursionError, msgspec.ValidationError):
                content = safe_path.read_file(directory, path.name, _MAX_SPOOL_FILE_BYTES)
                yield msgspec.convert(json.loads(content), KeepRequest)
            with suppress(OSError):
                path.unlink()
