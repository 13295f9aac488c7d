"""The flags of `secdev export`."""

from enum import StrEnum
from typing import NamedTuple

LARGE_FILE_BYTES = 1024**3


class Inclusion(StrEnum):
    INCLUDE = "include"
    OMIT = "omit"


class ExportOptions(NamedTuple):
    arxiv: bool = False
    main_name: str | None = None
    allow_stale: bool = False
    mounts: Inclusion | None = None  # None refuses, if there is anything to decide
    large_files: Inclusion | None = None
    keep_paths: bool = False
    allowed_names: tuple[str, ...] = ()
    license: str = ""
