"""The user's clean and smudge filters, and what the sandbox needs to know about them.

Git LFS runs in the sandbox too. Every other driver is host-only: its command may need keys or
programs of the host, so the sandbox gets only its name and the patterns of its files.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from secdev.common.git.patterns import escape_path, is_anchored
from secdev.features.git_sync import annex, attributes
from secdev.features.git_sync.attributes import Rule
from secdev.features.git_sync.host_repository import (
    HostRepository,
    get_user_config_path,
    list_user_config_files,
)
from secdev.protocol import git_sync
from secdev.protocol.git_messages import FilterSetup

_DRIVER_KEY = re.compile(r"filter\.(\S+)\.(?:clean|smudge|process)")
_SYSTEM_ATTRIBUTES = Path("/etc/gitattributes")
_UNLOCKED_ANNEX_DRIVER = "annex-unlocked"


class FilterConfig:
    """A snapshot, which is outdated once a file in `source_paths` changes."""

    def __init__(self, host: HostRepository) -> None:
        self.host = host
        settings = host.list_settings()
        self._values = {setting.key: setting.value for setting in settings}
        self.source_paths = {setting.file for setting in settings}
        self.source_paths |= {host.git_dir / "config.worktree", *list_user_config_files()}
        drivers = {
            match[1]
            for key, command in self._values.items()
            if command and (match := _DRIVER_KEY.fullmatch(key))
        }
        # An LFS extension is a further filter on the host, which changes the stored content.
        has_lfs_extension = any(key.startswith("lfs.extension.") for key in self._values)
        self.has_lfs = git_sync.LFS_DRIVER in drivers and not has_lfs_extension
        self.has_annex = annex.DRIVER in drivers
        self.host_drivers = drivers - {annex.DRIVER, git_sync.LFS_DRIVER if self.has_lfs else ""}
        self.sandbox_setup = self._build_sandbox_setup()
        self.source_paths |= {Path(os.path.realpath(path)) for path in self.source_paths}

    def _build_sandbox_setup(self) -> FilterSetup:
        host, drivers = self.host, set(self.host_drivers)
        low_rules = self._read_low_priority_rules()
        high_rules = self._read_rules(host.common_dir / "info/attributes", host.prefix)
        patterns: list[str] = []
        if self.host_drivers or self.has_annex:
            indexed_blobs = self._list_indexed_files()
            rules = [*low_rules, *self._read_project_rules(indexed_blobs), *high_rules]
            patterns = _convert_to_ignore_patterns(rules, self.host_drivers)
            if self.has_annex:
                drivers.add(_UNLOCKED_ANNEX_DRIVER)
                for path in annex.find_unlocked_files(host.repository, indexed_blobs):
                    patterns.append(escape_path(path))
                    high_rules.append(Rule(patterns[-1], (f"filter={_UNLOCKED_ANNEX_DRIVER}",)))
        return FilterSetup(
            has_lfs=self.has_lfs,
            host_drivers=sorted(drivers),
            patterns=patterns,
            low_priority_attributes="".join(rule.format_line() for rule in low_rules),
            high_priority_attributes="".join(rule.format_line() for rule in high_rules),
        )

    def _read_rules(self, path: Path, subdirectory: str) -> list[Rule]:
        self.source_paths.add(path)
        rules = attributes.parse_rules(self.host.read_text(path))
        return attributes.rebase_rules(rules, subdirectory)

    def _read_low_priority_rules(self) -> list[Rule]:
        """Return the rules from outside the project that the project's own files override."""
        top, prefix = self.host.top, self.host.prefix
        global_file = self._values.get("core.attributesfile", get_user_config_path("attributes"))
        rules = self._read_rules(_SYSTEM_ATTRIBUTES, prefix)
        rules += self._read_rules(top / os.path.expanduser(global_file), prefix)
        for path, subdirectory in self.host.list_enclosing_files(attributes.FILE_NAME):
            rules += self._read_rules(path, subdirectory)
        return rules

    def _list_indexed_files(self) -> dict[str, str]:
        """Return the blob of each regular file of the project in the user's index."""
        self.source_paths.add(self.host.git_dir / "index")
        return {
            path.removeprefix(self.host.path_prefix): blob
            for mode, blob, path in self.host.list_index_entries()
            if mode.startswith("100") and path.startswith(self.host.path_prefix)
        }

    def _read_project_rules(self, indexed_blobs: dict[str, str]) -> list[Rule]:
        """Combine the user's index with the working tree, where the agent can remove a rule."""
        host = self.host
        rules: list[Rule] = []
        paths = {path for path in indexed_blobs if os.path.basename(path) == attributes.FILE_NAME}
        blobs = [indexed_blobs[path] for path in paths]
        contents = dict(host.repository.read_blobs(blobs, range(attributes.MAX_FILE_BYTES)))
        for path in sorted({*paths, attributes.FILE_NAME}, key=lambda path: (len(path), path)):
            indexed_text = os.fsdecode(contents.get(indexed_blobs.get(path, ""), b""))
            file_rules = list(attributes.parse_rules(indexed_text))
            indexed_rules = set(file_rules)
            file_rules += [
                rule
                for rule in self._read_rules(host.top / host.prefix / path, "")
                if rule not in indexed_rules
                and _get_driver(rule.attributes, {}) in (None, *self.host_drivers)
            ]
            rules += (_move_rule_to_root(rule, os.path.dirname(path)) for rule in file_rules)
        return rules


def _move_rule_to_root(rule: Rule, directory: str) -> Rule:
    if not directory:
        return rule
    separator = "/" if is_anchored(rule.pattern) else "/**/"
    return rule._replace(pattern=escape_path(directory) + separator + rule.pattern.lstrip("/"))


def _get_driver(assignments: Iterable[str], macro_drivers: dict[str, str | None]) -> str | None:
    """Return the driver that `assignments` select: "" for none, None if they leave it as is."""
    driver = None
    for assignment in assignments:
        name, _, value = assignment.partition("=")
        if name in ("filter", "-filter", "!filter"):
            driver = value
        elif macro_drivers.get(assignment) is not None:
            driver = macro_drivers[assignment]
    return driver


def _convert_to_ignore_patterns(rules: list[Rule], drivers: set[str]) -> list[str]:
    """Return gitignore patterns for the files to which `rules` assign one of `drivers`."""
    macro_drivers: dict[str, str | None] = {}
    for pattern, assignments in rules:
        if pattern.startswith(attributes.MACRO_PREFIX):
            macro_name = pattern.removeprefix(attributes.MACRO_PREFIX)
            macro_drivers[macro_name] = _get_driver(assignments, macro_drivers)
    patterns = []
    for pattern, assignments in rules:
        driver = _get_driver(assignments, macro_drivers)
        if driver is None or pattern.startswith(attributes.MACRO_PREFIX) or pattern.endswith("/"):
            continue
        escaped_pattern = re.sub("^#", r"\\#", pattern)
        if driver in drivers:
            # Unlike an ignore pattern, an attribute of a directory does not apply to its files.
            patterns += [escaped_pattern, f"!{escaped_pattern}/"]
        elif patterns:
            patterns.append(f"!{escaped_pattern}")
    return patterns
