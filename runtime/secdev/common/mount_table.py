"""This process's mounts, as the kernel lists them."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class MountEntry(NamedTuple):
    root: str  # the part of the file system that shows here
    target: Path
    writable: bool
    file_system: str
    settings: list[str]  # of the file system as a whole


def parse_mounts(table: bytes) -> list[MountEntry]:
    mounts = []
    for line in table.split(b"\n")[:-1]:
        fields = [os.fsdecode(_unescape(field)) for field in line.split(b" ")]
        kind, _, settings = fields[fields.index("-", 6) + 1 :]
        writable = "rw" in fields[5].split(",")
        mounts.append(MountEntry(fields[3], Path(fields[4]), writable, kind, settings.split(",")))
    return mounts


def _unescape(field: bytes) -> bytes:
    return re.sub(rb"\\([0-3][0-7]{2})", lambda code: bytes([int(code[1], 8)]), field)


def read_mounts() -> list[MountEntry]:
    return parse_mounts(Path("/proc/self/mountinfo").read_bytes())
