"""Durable writes and JSON records. The installer includes this text, so it imports no sibling."""

import errno
import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .protocol import Message


def sync_path(path: "str | bytes") -> None:
    """Flush a file's content, or a directory's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot sync a directory
            raise
    finally:
        os.close(descriptor)


def write_atomically(path: bytes, content: bytes, mode: int = 0o666, replace: bool = True) -> None:
    """Without `replace`, an existing file stays: the first writer wins, on NFS too."""
    directory = os.path.dirname(path)
    temporary_path = os.path.join(directory, b"." + os.urandom(8).hex().encode())
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(temporary_path, flags, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if replace:
            os.rename(temporary_path, path)
        else:
            os.link(temporary_path, path)
    except FileExistsError:
        pass
    finally:
        if os.path.lexists(temporary_path):
            os.unlink(temporary_path)
    sync_path(directory)


def write_record(path: bytes, record: "Message", replace: bool = True) -> None:
    write_atomically(path, json.dumps({"version": 1, **record}).encode(), replace=replace)


def read_record(path: "str | bytes") -> "Message":
    """Return {} if the file is absent, or not yet visible on the shared disk."""
    try:
        with open(path) as file:
            record: Message = json.load(file)
    except (FileNotFoundError, ValueError):
        return {}
    return record
