"""Reading gitattributes files, and resolving attributes with the host's git."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from secdev.common import safe_path
from secdev.common.git.patterns import rebase_pattern
from secdev.features.git_sync.host_repository import HostRepository

FILE_NAME = ".gitattributes"
PATHSPEC = f":(glob)**/{FILE_NAME}"
MACRO_PREFIX = "[attr]"
MAX_LINE_LENGTH = 2048  # git ignores longer lines
MAX_FILE_BYTES = 16 * 1024**2
_LINE = re.compile(r'[ \t\r]*(?:"((?:[^"\\]|\\.)*)"|([^#\s]\S*))(.*)', re.ASCII)


class Rule(NamedTuple):
    pattern: str
    attributes: tuple[str, ...]

    def format_line(self) -> str:
        quoted_pattern = re.sub(r'(["\\])', r"\\\1", self.pattern)
        return f'"{quoted_pattern}" {" ".join(self.attributes)}\n'


def parse_rules(text: str) -> Iterator[Rule]:
    for line in text.removeprefix("\ufeff").split("\n"):
        if len(line) < MAX_LINE_LENGTH and (match := _LINE.fullmatch(line)):
            pattern = match[2] or _unquote_pattern(match[1])
            if pattern and not pattern.startswith("!"):  # git ignores negative patterns
                yield Rule(pattern, tuple(match[3].split()))


def _unquote_pattern(quoted_pattern: str) -> str:
    try:
        raw_pattern = os.fsencode(quoted_pattern).decode("unicode_escape").encode("latin-1")
    except UnicodeError:
        return ""
    return os.fsdecode(raw_pattern).replace("\n", "?")


def rebase_rules(rules: Iterable[Rule], subdirectory: str) -> list[Rule]:
    return [
        Rule(pattern, rule.attributes)
        for rule in rules
        for pattern in rebase_pattern(rule.pattern, subdirectory)
    ]


def list_attribute_files(paths: Iterable[str]) -> set[str]:
    """Return the paths of all attributes files that could apply to `paths`."""
    directories = {PurePosixPath(directory) for directory in set(map(os.path.dirname, paths))}
    directories |= {parent for directory in directories for parent in directory.parents}
    return {str(directory / FILE_NAME) for directory in directories}


def resolve_attribute(
    host: HostRepository, name: str, attribute_files: Mapping[str, str], paths: Collection[str]
) -> dict[str, str]:
    """Return the value of attribute `name` for each of `paths` that has one.

    `attribute_files` (path to text) replaces the project's own files. Those outside the project
    apply as they do for the user. Git never reads the project, where a file could be a FIFO.
    """
    if not paths:
        return {}
    prefix = host.path_prefix
    texts = {prefix + path: text for path, text in attribute_files.items()}
    for path in list_attribute_files([host.prefix] if prefix else []):
        texts[path] = host.read_text(host.top / path)
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_tree = Path(temporary_directory, "tree")
        work_tree.mkdir()
        for path, text in texts.items():
            for directory in reversed(PurePosixPath(path).parents[:-1]):
                # This rejects `..` and absolute paths.
                with safe_path.open_below(work_tree, directory.parent):
                    (work_tree / directory).mkdir(exist_ok=True)
            with safe_path.open_below(work_tree, path, os.O_WRONLY | os.O_CREAT) as descriptor:
                os.write(descriptor, os.fsencode(text))
        repository = host.repository.with_environment(
            GIT_WORK_TREE=str(work_tree), GIT_INDEX_FILE=f"{temporary_directory}/index"
        )
        if global_file := host.get_setting("core.attributesfile"):  # may be a relative path
            copy_path = Path(temporary_directory, "attributes")
            text = host.read_text(host.top / os.path.expanduser(global_file))
            copy_path.write_bytes(os.fsencode(text))
            repository = repository.with_config({"core.attributesFile": str(copy_path)})
        request = b"".join(os.fsencode(prefix + path) + b"\0" for path in paths)
        fields = repository.read_lines(
            "check-attr", "-z", "--stdin", name, stdin=request, cwd=work_tree, end="\0"
        )
    return {
        path.removeprefix(prefix): value
        for path, value in zip(fields[::3], fields[2::3], strict=True)
        if value not in ("unspecified", "unset", "set")
    }
