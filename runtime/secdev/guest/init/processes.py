"""The sandbox's process table."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple


class Process(NamedTuple):
    pid: int
    name: str
    parent: int
    session: int
    started: int  # distinguishes a process from a later one with its pid


def list_live_processes() -> list[Process]:
    """All but init itself."""
    processes = []
    for pid in (int(entry) for entry in os.listdir("/proc") if entry.isdigit() and entry != "1"):
        with suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            head, _, tail = file.read().rpartition(b")")
            fields = tail.split()
            if fields[0] != b"Z":
                name = head.partition(b"(")[2].decode(errors="replace")
                processes.append(
                    Process(pid, name, int(fields[1]), int(fields[3]), int(fields[19]))
                )
    return processes


def find_session_processes(leader: int, known: Iterable[Process] = ()) -> list[Process]:
    """The leader's session, those `known` from earlier that still live, and all below them."""
    table = list_live_processes()
    known_identities = {(process.pid, process.started) for process in known}
    children: dict[int, list[Process]] = {}
    members = []
    for process in table:
        if process.session == leader or (process.pid, process.started) in known_identities:
            members.append(process)
        else:
            children.setdefault(process.parent, []).append(process)
    for member in members:
        members += children.pop(member.pid, [])
    return members


def send_signal(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)
