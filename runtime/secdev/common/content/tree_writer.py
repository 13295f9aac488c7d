"""Applying a restore to a directory tree that someone else may be changing."""

import errno
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from secdev.common.content.digest import compute_fingerprint
from secdev.common.errors import SecdevError

TEMPORARY_PREFIX = b".secdev-restore-"


class RestoreStep(msgspec.Struct, frozen=True):
    root: bytes  # trusted. No symlink below it is followed.
    path: bytes  # relative to `root`
    mode: int | None = None  # with the file's type; None deletes the path
    mtime_ns: int = 0
    digest: bytes = b""  # of a file; for a symlink, its target
    # Of what the path may hold now. Anything else there is in no snapshot, and is left alone.
    expected_fingerprint: int | None = None

    @property
    def full_path(self) -> str:
        return os.path.normpath(os.fsdecode(os.path.join(self.root, self.path)))


type ContentWriter = Callable[[RestoreStep, int], None]  # fills an empty file


def apply_steps(
    steps: Sequence[RestoreStep], write_content: ContentWriter, *, force: bool = False
) -> dict[str, str]:
    """Replace each path atomically, and return the errors by path."""
    errors = {}
    ordered_steps = sorted(steps, key=lambda step: step.path)
    deletions = [step for step in reversed(ordered_steps) if step.mode is None]
    checker = _EntryChecker(force=force)
    for step in (*deletions, *(step for step in ordered_steps if step.mode is not None)):
        try:
            with _open_parent(step) as (parent, name):
                _apply_step(step, parent, name, write_content, checker)
        except OSError as error:
            # A directory stays if it holds what snapshots leave out, such as `__pycache__`.
            if not (step.mode is None and error.errno == errno.ENOTEMPTY):
                errors[step.full_path] = error.strerror or str(error)
        except SecdevError as error:
            errors[step.full_path] = error.message
    return errors


@contextmanager
def _open_parent(step: RestoreStep) -> Iterator[tuple[int, bytes]]:
    """Missing directories are created. One without its owner's permissions has them meanwhile."""
    *directory_names, name = step.path.split(b"/")
    with ExitStack() as stack:
        descriptor = None
        for part in (step.root, *directory_names):
            flags = os.O_PATH | os.O_DIRECTORY | (0 if descriptor is None else os.O_NOFOLLOW)
            if descriptor is not None and step.mode is not None:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=descriptor)
            descriptor = os.open(part, flags, dir_fd=descriptor)
            stack.callback(os.close, descriptor)
            if (mode := stat.S_IMODE(os.fstat(descriptor).st_mode)) & 0o700 != 0o700:
                with suppress(OSError):
                    _set_mode(descriptor, mode | 0o700)
                    stack.callback(_set_mode, descriptor, mode)
        assert descriptor is not None
        yield descriptor, name


def _set_mode(descriptor: int, mode: int) -> None:
    os.chmod(f"/proc/self/fd/{descriptor}", mode)  # fchmod refuses an O_PATH descriptor


def _apply_step(
    step: RestoreStep,
    parent: int,
    name: bytes,
    write_content: ContentWriter,
    checker: _EntryChecker,
) -> None:
    if step.mode is None:
        with suppress(FileNotFoundError):
            is_directory = checker.check_replaceable(step, parent, name)
            (os.rmdir if is_directory else os.unlink)(name, dir_fd=parent)
    elif stat.S_ISDIR(step.mode):
        with suppress(FileNotFoundError):
            if not checker.check_replaceable(step, parent, name):
                os.unlink(name, dir_fd=parent)
        try:
            os.mkdir(name, dir_fd=parent)
        except FileExistsError:
            if step.expected_fingerprint is None:  # no snapshot has its present mode
                return
        descriptor = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            _set_mode(descriptor, stat.S_IMODE(step.mode))
        finally:
            os.close(descriptor)
    else:
        # The same name each time, so that a retry removes what a killed restore has left.
        temporary_name = TEMPORARY_PREFIX + hashlib.sha256(name).hexdigest()[:12].encode()
        with suppress(FileNotFoundError):
            os.unlink(temporary_name, dir_fd=parent)
        try:
            _create_entry(step, parent, temporary_name, write_content)
            with suppress(FileNotFoundError):
                if checker.check_replaceable(step, parent, name):
                    os.rmdir(name, dir_fd=parent)
            os.rename(temporary_name, name, src_dir_fd=parent, dst_dir_fd=parent)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary_name, dir_fd=parent)
            raise


class _EntryChecker:
    def __init__(self, *, force: bool) -> None:
        self._force = force
        # Replacing one hard link changes the ctime, and so the fingerprint, of the others.
        self._linked_files: set[tuple[int, ...]] = set()

    def check_replaceable(self, step: RestoreStep, parent: int, name: bytes) -> bool:
        """Raise if replacing the entry would lose content. Return whether it is a directory."""
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
        if stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK) or self._force:
            return stat.S_ISDIR(status.st_mode)
        identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        is_expected = compute_fingerprint(status) == step.expected_fingerprint
        if not (is_expected or identity in self._linked_files):
            message = "Its present content is in no snapshot; --force replaces it"
            raise OSError(errno.EEXIST, message)
        if status.st_nlink > 1:
            self._linked_files.add(identity)
        return False


def _create_entry(
    step: RestoreStep, parent: int, name: bytes, write_content: ContentWriter
) -> None:
    assert step.mode is not None
    if stat.S_ISLNK(step.mode):
        os.symlink(step.digest, name, dir_fd=parent)
        return
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
    try:
        write_content(step, descriptor)
        os.fchmod(descriptor, step.mode & 0o777)
        os.utime(descriptor, ns=(step.mtime_ns, step.mtime_ns))
    finally:
        os.close(descriptor)
