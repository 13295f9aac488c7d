"""Filling a private directory with files whose names and contents are untrusted."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from secdev.common.content.digest import FileHasher, read_chunks, write_sparsely


class PrivateTree:
    """No write follows a symlink in it. No container may use it while it is being filled."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True)
        self.directory = directory.resolve()
        self._known_directories = {self.directory}

    def get_path(self, path: PurePath) -> Path:
        """An absolute `path` counts from the tree's root."""
        if ".." in path.parts or "\0" in str(path):
            raise OSError(errno.EINVAL, "the path is not normalized", str(path))
        return self.directory / str(path).lstrip("/")

    def create_directory(self, path: PurePath) -> Path:
        directory = self.get_path(path)
        if directory not in self._known_directories:
            current = self.directory
            for part in directory.relative_to(self.directory).parts:
                current /= part
                if current.is_symlink():
                    raise OSError(errno.ELOOP, "the path leads through a symlink", str(path))
                current.mkdir(exist_ok=True)
            self._known_directories.add(directory)
        return directory

    @contextmanager
    def create_file(self, path: PurePath, *, is_executable: bool = False) -> Iterator[int]:
        self.create_directory(path.parent)
        flags = os.O_RDWR | os.O_CREAT | os.O_EXCL
        descriptor = os.open(self.get_path(path), flags, 0o755 if is_executable else 0o644)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def create_symlink(self, path: PurePath, target: str) -> None:
        self.create_directory(path.parent)
        self.get_path(path).symlink_to(target)


def copy_content(source_fd: int, target_fd: int | None, on_chunk: Callable[[], None]) -> str:
    """Return the digest of the bytes that were copied. Without `target_fd`, only hash them."""
    status, hasher = os.fstat(source_fd), FileHasher()
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    if target_fd is not None:
        os.ftruncate(target_fd, 0)
        os.ftruncate(target_fd, status.st_size)
    on_chunk()
    for offset, data in read_chunks(source_fd, status.st_size):
        hasher.add_chunk(offset, data)
        if target_fd is not None:
            write_sparsely(target_fd, data, offset)
        on_chunk()
    return hasher.finish_digest(status.st_size).hex()
