"""One build of a layer at a time, per user and machine.

The lock is a file in the user's private state directory, so no other user can hold it. Users who
share a Docker daemon build independently, in containers with different names.
"""

import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from secdev.common.console import print_notice
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock
from secdev.common.units import format_duration
from secdev.engine.base import ContainerEngine
from secdev.sandbox.project import get_state_root

LOCK_TIMEOUT_SECONDS = 3600


def create_build_directory() -> Path:
    """Return the directory of the locks and logs of builds."""
    create_directory(get_state_root(), mode=0o700)
    create_directory(get_state_root() / "builds")
    return get_state_root() / "builds"


def get_build_container_name(reference: str) -> str:
    """A name that only the holder of this user's lock on `reference` uses."""
    owner_digest = hashlib.sha256(os.fsencode(get_state_root())).hexdigest()[:8]
    return f"secdev-build-{reference.rpartition(':')[2]}-{owner_digest}"


@contextmanager
def hold_build_lock(engine: ContainerEngine, reference: str) -> Iterator[None]:
    """Hold the lock on every tag of `reference`'s repository, which bounds the number of files."""
    repository = reference.rpartition(":")[0].replace("/", "_")
    lock_path = create_build_directory() / f"{socket.gethostname()}_{engine.name}_{repository}.lock"
    with ExitStack() as stack:
        try:
            stack.enter_context(hold_file_lock(lock_path, wait=False))
        except BlockingIOError:
            print_notice(f"Waiting for another build of {reference}")
            try:
                stack.enter_context(hold_file_lock(lock_path, timeout=LOCK_TIMEOUT_SECONDS))
            except BlockingIOError:
                raise SecdevError(
                    f"Another build of {reference} still holds {lock_path} after "
                    f"{format_duration(LOCK_TIMEOUT_SECONDS)}.",
                    "Let your other secdev command finish, or end it, and try again.",
                ) from None
        yield
