"""The file that keeps a run's stdout and stderr."""

import os
import threading
from collections import deque
from pathlib import Path
lazy import shutil

from secdev.common.storage import create_directory, sync_directory
from secdev.common.units import format_size

MAX_OUTPUT_BYTES = 1024**3  # beyond it only the end is kept, so that the disk does not fill
_TAIL_BYTES = 4000


class OutputFile:
    """Write errors never interrupt the run; `error` describes what was not kept."""

    def __init__(self, path: Path) -> None:
        self.error = ""
        self.tail = b""  # in memory, in case the disk is full
        self._path = path
        self._size = 0
        self._overflow: deque[bytes] = deque(maxlen=100)
        self._lock = threading.Lock()
        create_directory(path.parent)
        # Open until the process exits, so that the content survives a `git clean`.
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)

    def read_clock_ns(self) -> int:
        """Return the present time by the file system's own clock."""
        os.utime(self._descriptor)
        return os.fstat(self._descriptor).st_ctime_ns

    def append(self, chunk: bytes) -> None:
        with self._lock:
            self._size += len(chunk)
            self.tail = (self.tail + chunk)[-_TAIL_BYTES:]
            if self._size <= MAX_OUTPUT_BYTES:
                self._write_all(chunk)
            else:
                self._overflow.append(chunk)

    def _write_all(self, chunk: bytes) -> None:
        try:
            while chunk:
                chunk = chunk[os.write(self._descriptor, chunk) :]
        except OSError as error:
            self.error = error.strerror or str(error)

    def _restore_path(self) -> None:
        """Recreate the deleted file from the open descriptor."""
        create_directory(self._path.parent)
        with (
            open(self._descriptor, "rb", closefd=False) as deleted_file,
            self._path.open("ab") as file,
        ):
            deleted_file.seek(0)
            file.truncate(0)
            shutil.copyfileobj(deleted_file, file)
            file.flush()
            os.dup2(file.fileno(), self._descriptor, inheritable=False)

    def finish(self) -> None:
        """Make the output durable under its path."""
        with self._lock:
            if self._overflow:
                self.error = f"only its first {format_size(MAX_OUTPUT_BYTES)} and its end"
                self._write_all(b"\n[...]\n" + b"".join(self._overflow))
            try:
                # `git stash --all` and `git stash pop` replace the file with a partial copy.
                if not self._path.exists() or not os.path.samestat(
                    self._path.stat(), os.fstat(self._descriptor)
                ):
                    self._restore_path()
                os.fsync(self._descriptor)
                sync_directory(self._path.parent)
            except OSError as error:
                self.error = error.strerror or str(error)
