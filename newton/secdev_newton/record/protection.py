"""The helpers' client of the daemon's record service. Outside a sandbox it does nothing.

Messages are plain dicts, since importing msgspec would slow down every `research-*` command.
`host/requests.py` has their schemas.
"""

import os
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, load_record, save_record
from secdev.protocol import layout
lazy from secdev.common import rpc

KEEP_OPERATION = "record.keep"
SYNC_OPERATION = "record.sync"
COMPARE_OPERATION = "record.compare"
# In the daemon's runtime directory.
ROOT_FILE = "record-root"
REPORT_FILE = "record.json"
SPOOL_DIRECTORY = ".secdev/record-spool"  # in the sandbox's home
GIT_LOCK_NAME = "git command"
_TIMEOUT_SECONDS = 60


def is_protected(root: Path) -> bool:
    """False on the host, and for a copy of the project."""
    with suppress(OSError):
        return (layout.DAEMON_DIRECTORY / ROOT_FILE).read_bytes() == os.fsencode(root)
    return False


def send_message(
    operation: str, descriptors: Sequence[int] = (), **arguments: object
) -> dict[str, Any] | None:
    """Return the response, or None if the daemon is down or refuses."""
    socket_path = layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET
    with suppress(OSError, SecdevError), rpc.connect(socket_path) as channel:
        channel.send({"op": operation, **arguments}, descriptors)
        return channel.receive_response(_TIMEOUT_SECONDS)
    return None


def keep_blocks(root: Path, file_name: str, texts: Iterable[str]) -> None:
    """Make each closed entry or dead end in `texts` durable outside the project."""
    for text in texts if is_protected(root) else ():
        if send_message(KEEP_OPERATION, file_name=file_name, text=text) is None:
            directory = Path.home() / SPOOL_DIRECTORY
            create_directory(directory)
            path = directory / f"{time.time_ns()}-{os.getpid()}.json"
            save_record(path, {"file_name": file_name, "text": text})


def synchronize_record(root: Path) -> None:
    """Have the daemon restore what is missing or altered. Do not call under `files.writing`."""
    if is_protected(root) and (notice := (send_message(SYNC_OPERATION) or {}).get("notice")):
        print(f"secdev: {notice}", file=sys.stderr)


def load_report(root: Path) -> dict[str, Any]:
    """Return what the daemon last published for the audit, or `{}` if `root` is not protected."""
    return load_record(layout.DAEMON_DIRECTORY / REPORT_FILE) if is_protected(root) else {}
