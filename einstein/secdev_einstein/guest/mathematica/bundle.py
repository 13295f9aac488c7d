"""Selecting the project files that are sent with a Wolfram Language script."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from secdev.common.units import format_size
from secdev.guest.command import get_project_root
from secdev_einstein.common.errors import UsageError
from secdev_einstein.guest.transfer.bundle import FileBundle
from secdev_einstein.guest.transfer.local_files import list_unignored_files

SOURCE_SUFFIXES = (".wl", ".wls", ".m")
MAX_SCRIPT_BYTES = 16 * 1024**2
MAX_FILE_COUNT = 10_000
MAX_TOTAL_BYTES = 1024**3
_MAX_DIRECTORY_COUNT = 1000
# A comment, a string, or an unquoted name after << or >>.
_MENTION = re.compile(rb'\(\*.*?(?:\*\)|\Z)|"((?:[^"\\]|\\.)*+)"?|(?:<<|>>)\s*+([\w./-]+)', re.S)
_APPEND_CALL = re.compile(rb"OpenAppend|PutAppend|>>>|\bSave\[")


class ScriptBundle(FileBundle):
    """`root` is the project root, or the current directory if that is outside the project."""

    def __init__(self, script: bytes, argv: Sequence[str], input_paths: Sequence[str]) -> None:
        """`argv` has the script's path, which is empty for inline code, and its arguments."""
        project_root = get_project_root()
        is_in_project = Path.cwd().is_relative_to(project_root)
        super().__init__(project_root if is_in_project else Path.cwd(), MAX_FILE_COUNT)
        self.may_append = False  # whether a scanned source appends to files
        self.directories.add(self.working_directory)
        self.add_directories(("[!.]*/", "[!.]*/[!.]*/"), _MAX_DIRECTORY_COUNT)
        self._scan_source(script, os.path.dirname(argv[0]) if argv else "")
        self._add_mentions(argument.rpartition("=")[2] for argument in argv)
        for path in input_paths:
            if not (name := self.get_name(path)):
                raise UsageError(f"The input {path} is not in {self.root}.")
            self._add_mentions([path])
            self._scan_files(self.add_input(name))
        if is_in_project:
            self._add_project_sources()
        self._check_limits()

    def _scan_source(self, source: bytes, source_directory: str) -> None:
        self.may_append |= bool(_APPEND_CALL.search(source))
        paths = {os.fsdecode(quoted or unquoted) for quoted, unquoted in _MENTION.findall(source)}
        bases = {"", source_directory}
        self._add_mentions(os.path.join(base, path) for path in paths for base in bases)

    def _scan_files(self, names: Iterable[str]) -> None:
        for name in names:
            if name.endswith(SOURCE_SUFFIXES) and self.files[name].st_size <= MAX_SCRIPT_BYTES:
                path = self.root / name
                self._scan_source(path.read_bytes(), str(path.parent))

    def _add_mentions(self, paths: Iterable[str]) -> None:
        for path in paths:
            parent = os.path.dirname(path)
            if os.path.isdir(parent) and (name := self.get_name(parent)):
                self.directories.add(name)
            self._scan_files(self.add_mentioned_path(path))

    def _add_project_sources(self) -> None:
        """Scanning misses the packages that a script loads by a computed path or by context."""
        patterns = (*(f"*{suffix}" for suffix in SOURCE_SUFFIXES), ":!data")
        for name in list_unignored_files(self.root, "--", *patterns, accept=(0, 128)):
            if (self.root / name).is_file():
                self.add_files(name)

    def _check_limits(self) -> None:
        if len(self.files) > MAX_FILE_COUNT or self.total_bytes > MAX_TOTAL_BYTES:
            raise UsageError(
                f"A run is limited to {MAX_FILE_COUNT:,} input files and "
                f"{format_size(MAX_TOTAL_BYTES)}; this one has {len(self.files):,} and "
                f"{format_size(self.total_bytes)}.",
                "Copy large data to the host with rsync, and read it under $HomeDirectory.",
            )
