"""Acquiring one of the site's licence seats, and running a confined command that holds it.

A seat is a file lock outside the confinement, released exactly when the command has exited.
"""

import fcntl
import os

from . import confine
from .protocol import Message


def main(request: Message) -> Message:
    seats_directory = os.path.join(request["projects"], ".secdev", "seats")
    os.makedirs(seats_directory, exist_ok=True)
    for seat_index in range(request["seats"]):
        seat_fd = os.open(f"{seats_directory}/{seat_index}", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(seat_fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(seat_fd)
        else:
            confine.main(request)  # it does not return
    # The caller parses this as a frame.
    return {"kind": "full", "size": 0, "seats": request["seats"]}
