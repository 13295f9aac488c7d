"""Moving Git LFS objects between the user's store and the sandbox's, without running git-lfs."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.git.repository import Repository
from secdev.common.storage import sync_directory
from secdev.features.git_sync.host_repository import HostRepository
from secdev.features.git_sync.objects import compute_blob_id

_VERSION_LINE = b"version https://git-lfs.github.com/spec/v1\n"
_POINTER = re.compile(re.escape(_VERSION_LINE) + rb"oid sha256:([0-9a-f]{64})\nsize (\d{1,19})\n")
_POINTER_SIZES = range(126, 145)
_CHUNK_BYTES = 1024**2


class Pointer(NamedTuple):
    oid: str
    size: int

    @property
    def relative_path(self) -> Path:
        return Path(self.oid[:2], self.oid[2:4], self.oid)

    def encode(self) -> bytes:
        return _VERSION_LINE + f"oid sha256:{self.oid}\nsize {self.size}\n".encode()


class InvalidObjectError(SecdevError):
    """The sandbox's object cannot be imported. The message completes "the object ..."."""


def read_pointers(repository: Repository, blobs: Iterable[str]) -> dict[str, Pointer]:
    """Return the pointer in each of `blobs` that holds one."""
    return {
        blob: Pointer(match[1].decode(), int(match[2]))
        for blob, content in repository.read_blobs(blobs, _POINTER_SIZES)
        if (match := _POINTER.fullmatch(content))
    }


class LfsStore:
    """The user's LFS objects."""

    def __init__(self, host: HostRepository) -> None:
        self._host = host
        storage = host.get_setting("lfs.storage")
        self.objects_directory = host.common_dir / (storage or "lfs") / "objects"
        # Otherwise it may hold objects of other projects, and must not be mounted.
        is_default_path = self.objects_directory.resolve() == host.common_dir / "lfs/objects"
        self.is_project_only = host.shares_objects and is_default_path

    def has_object(self, pointer: Pointer) -> bool:
        with suppress(FileNotFoundError):
            return (self.objects_directory / pointer.relative_path).stat().st_size == pointer.size
        return False

    def import_object(self, private_directory: Path, pointer: Pointer) -> None:
        """Copy an object from the untrusted `private_directory`, verifying its size and hash."""
        target = self.objects_directory / pointer.relative_path
        temporary_path = self.objects_directory.with_name("tmp") / f"secdev-{os.urandom(8).hex()}"
        # git-lfs deletes old files from its tmp directory, including those left by a crash.
        temporary_path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _copy_verified(private_directory, pointer, temporary_path)
            target.parent.mkdir(parents=True, exist_ok=True)
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)
        for directory in target.parents[:4]:
            sync_directory(directory)

    def export_objects(self, view: Repository, export_directory: Path) -> None:
        """Put each object whose pointer is in `view` into `export_directory`."""
        pointers = {}
        for path in self.objects_directory.glob("??/??/" + "?" * 64):
            with suppress(FileNotFoundError):
                pointer = Pointer(path.name, path.stat().st_size)
                if not (export_directory / pointer.relative_path).exists():
                    pointers[compute_blob_id(pointer.encode(), self._host.object_format)] = pointer
        for blob in view.get_blob_sizes(pointers):
            source = self.objects_directory / pointers[blob].relative_path
            target = export_directory / pointers[blob].relative_path
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                target.hardlink_to(source)
            except OSError:  # the two are on different file systems
                temporary_path = export_directory.with_name("partial-object")
                shutil.copyfile(source, temporary_path)
                with open(temporary_path, "rb") as file:
                    os.fsync(file.fileno())
                temporary_path.replace(target)


def _copy_verified(private_directory: Path, pointer: Pointer, target: Path) -> None:
    relative_path = "lfs/objects" / pointer.relative_path
    try:
        with safe_path.open_below(private_directory, relative_path) as descriptor:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise InvalidObjectError("is not a regular file")
            source_descriptor = os.dup(descriptor)
    except FileNotFoundError:
        raise InvalidObjectError("is missing") from None
    except OSError:
        raise InvalidObjectError("is not a regular file") from None
    with open(source_descriptor, "rb") as source, open(target, "wb") as output:
        if status.st_size != pointer.size:
            raise InvalidObjectError("is corrupt")
        if pointer.size > shutil.disk_usage(target).free:
            raise InvalidObjectError("exceeds the free disk space")
        digest = hashlib.sha256()
        while chunk := source.read(min(_CHUNK_BYTES, pointer.size - output.tell())):
            digest.update(chunk)
            output.write(chunk)
        if digest.hexdigest() != pointer.oid:
            raise InvalidObjectError("is corrupt")
        output.flush()
        os.fsync(output.fileno())
