"""Files that survive crashes and concurrent writers: atomic, locked, versioned."""

import errno
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

lazy import msgspec

from secdev.common.errors import StoredDataError, ValidationError
lazy from secdev.common.schema import decode_message

_LOCK_POLL_INTERVAL_SECONDS = 0.02

Migration = Callable[[dict[str, Any]], dict[str, Any]]


class RecordFormat(NamedTuple):
    """The history of a stored format: `migrations[0]` converts version 1 to 2, and so on."""

    migrations: tuple[Migration, ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1


INITIAL_FORMAT = RecordFormat()


def sync_directory(path: Path) -> None:
    """Make the creations, renames and removals of entries in `path` survive a power failure."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL:  # the file system cannot sync directories, as with vboxsf
            raise
    finally:
        os.close(descriptor)


def create_directory(path: Path, *, mode: int = 0o777) -> None:
    """Durably create `path`, with `mode`, and its missing parents. It may exist already."""
    if not path.is_dir():
        create_directory(path.parent)
        path.mkdir(mode=mode, exist_ok=True)
        sync_directory(path.parent)


def rename_durably(source: Path, target: Path) -> None:
    """Replace `target` with `source`, whose content must be on disk already."""
    source.replace(target)
    for directory in dict.fromkeys((target.parent, source.parent)):
        sync_directory(directory)


def write_atomically(
    path: Path, content: str | bytes, *, mode: int = 0o644, sync: bool = True
) -> None:
    """Replace `path` in one step. Pass `sync=False` for what need not survive a power failure."""
    temporary_path = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise
    if sync:
        sync_directory(path.parent)


def encode_record(record: Mapping[str, Any], record_format: RecordFormat = INITIAL_FORMAT) -> str:
    return json.dumps({"version": record_format.version, **record}, indent=1) + "\n"


def save_record(
    path: Path,
    record: Mapping[str, Any],
    record_format: RecordFormat = INITIAL_FORMAT,
    *,
    sync: bool = True,
) -> None:
    write_atomically(path, encode_record(record, record_format), mode=0o600, sync=sync)


def load_record(path: Path, record_format: RecordFormat = INITIAL_FORMAT) -> dict[str, Any]:
    """What `save_record` stored, migrated to the current version; `{}` if the file is absent."""
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        stored_version = record.pop("version")
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, AttributeError, TypeError) as error:
        raise StoredDataError(f"{path} is damaged ({error}).", "Restore it or delete it.") from None
    if type(stored_version) is not int or not 1 <= stored_version <= record_format.version:
        raise StoredDataError(
            f"{path} has format version {stored_version}, not {record_format.version}.",
            "Upgrade secdev.",
        )
    for migrate in record_format.migrations[stored_version - 1 :]:
        record = migrate(record)
    return record


def save_struct(
    path: Path,
    struct: msgspec.Struct,
    record_format: RecordFormat = INITIAL_FORMAT,
    *,
    sync: bool = True,
) -> None:
    """The encoded field names are the format: keep one with `msgspec.field(name=...)`."""
    save_record(path, msgspec.to_builtins(struct), record_format, sync=sync)


def load_struct[T](
    path: Path, schema: type[T], record_format: RecordFormat = INITIAL_FORMAT
) -> T | None:
    """What `save_struct` stored, migrated to the current version; None if the file is absent."""
    if not (record := load_record(path, record_format)):
        return None
    try:
        return decode_message(record, schema, str(path))
    except ValidationError as error:
        raise StoredDataError(error.message, "Restore it or delete it.") from None


@contextmanager
def hold_file_lock(path: Path, *, wait: bool = True, timeout: float | None = None) -> Iterator[int]:
    """Hold an exclusive lock that is released when its holder exits.

    Raise BlockingIOError if it is not free within `timeout` seconds, or at once without `wait`.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        _acquire_lock(descriptor, timeout if wait else 0)
        yield descriptor
    finally:
        os.close(descriptor)


def _acquire_lock(descriptor: int, timeout: float | None) -> None:
    deadline = time.monotonic() + (timeout or 0)
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if timeout is None else fcntl.LOCK_NB))
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(_LOCK_POLL_INTERVAL_SECONDS)
