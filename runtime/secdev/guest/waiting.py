"""Markers by which a helper shows the monitor that its agent is waiting, not stalled."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from secdev.protocol import layout

AGENT_VARIABLE = "SECDEV_AGENT"
MARKER_DIRECTORY = layout.GUEST_DIRECTORY / "waiting"


@contextmanager
def declare_wait(reason: str) -> Iterator[None]:
    """`reason` completes "waiting for ...". The marker is a lock, released at process exit."""
    with ExitStack() as stack:
        if agent := os.environ.get(AGENT_VARIABLE):
            with suppress(OSError):  # without the marker, the worst is a needless prompt
                MARKER_DIRECTORY.mkdir(exist_ok=True)
                temporary_path = MARKER_DIRECTORY / os.urandom(8).hex()
                marker = stack.enter_context(open(temporary_path, "x", errors="replace"))
                fcntl.flock(marker, fcntl.LOCK_EX)
                marker.write(f"{agent}\n{reason}")
                marker.flush()
                stack.callback(
                    temporary_path.rename(temporary_path.with_suffix(".mark")).unlink,
                    missing_ok=True,
                )
        yield


def list_wait_reasons(agent: str) -> list[str]:
    """What the running helpers of `agent` wait for."""
    reasons = []
    for path in sorted(MARKER_DIRECTORY.glob("*.mark")):
        with suppress(OSError), open(path, errors="replace") as marker:
            try:
                fcntl.flock(marker, fcntl.LOCK_SH | fcntl.LOCK_NB)
                path.unlink()
            except BlockingIOError:
                owner, _, reason = marker.read(1000).partition("\n")
                if owner == agent:
                    reasons.append(reason)
    return reasons
