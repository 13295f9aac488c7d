"""Replaces the host's paths, so that a bundle neither reveals them nor depends on them."""

import mmap
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from secdev.protocol import layout
from secdev_newton.export.models import BUNDLE_ROOT, MOUNTS_DIRECTORY

type Content = bytes | mmap.mmap

_NEUTRAL_HOME = "/home/user"
_END = rb"(?![\w-]|\.\w)"
# /data is a path in `-I/data`, but not in `../data` or `{root}/data`.
_START = rb"(?:(?<![\w.})~-])|(?<=-[A-Za-z]))"


def is_text(content: Content) -> bool:
    return content[:5] != b"%PDF-" and content.find(b"\0") < 0


class PathMapping:
    """Maps each of the project's paths to `root`, and each mount to a directory below it.

    `roots` are the project's paths, the present one first. `external_paths` are the absolute
    paths that the runs used. With `keep_paths`, only the mounts among those are mapped.
    """

    def __init__(
        self,
        roots: list[str],
        mounts: Collection[str] = (),
        external_paths: Iterable[str] = (),
        *,
        keep_paths: bool = False,
    ) -> None:
        self.root = roots[0] if keep_paths else str(BUNDLE_ROOT)
        private_paths = {root: self.root for root in roots if re.fullmatch("(/[^/]+)+", root)}
        home = Path.home()
        if not keep_paths and len(home.parts) > 2 and home != layout.HOME:  # /root names nobody
            private_paths.setdefault(str(home), _NEUTRAL_HOME)
        mount_directories = {}
        used_mounts = {_find_mount(path, mounts) for path in external_paths}
        private_mounts = {mount for mount in mounts if mount.count("/") > 1 and not keep_paths}
        for number, mount in enumerate(sorted(used_mounts | private_mounts), 1):
            name = re.sub(r"[^\w.-]", "_", os.path.basename(mount), flags=re.ASCII)
            mount_directories[mount] = f"{MOUNTS_DIRECTORY}/{number}-{name}"
        replacements = private_paths | {
            mount: f"{self.root}/{directory}" for mount, directory in mount_directories.items()
        }
        self._replacements = {
            os.fsencode(old): os.fsencode(replacements[old])
            for old in sorted(replacements, key=len, reverse=True)
        }
        # A path that may identify the user is replaced wherever it occurs.
        self._pattern = re.compile(
            b"|".join(
                (b"" if os.fsdecode(old) in private_paths and old.count(b"/") > 1 else _START)
                + re.escape(old)
                + _END
                for old in self._replacements
            )
        )

    def iterate_replacements(self, content: Content) -> Iterator[tuple[int, int, bytes]]:
        """Yield the start, end and replacement of each host path in `content`."""
        # `find` is a hundred times faster than the pattern.
        if any(old != new and content.find(old) >= 0 for old, new in self._replacements.items()):
            for match in self._pattern.finditer(content):
                if (replacement := self._replacements[match[0]]) != match[0]:
                    yield match.start(), match.end(), replacement

    def map_text(self, text: str) -> str:
        content = os.fsencode(text)
        return os.fsdecode(self._pattern.sub(lambda match: self._replacements[match[0]], content))

    def map_path(self, path: str) -> str:
        """Map a manifest's path. The result is relative if it lies in the project or a mount."""
        if not os.path.isabs(path):
            return path
        mapped_path = PurePosixPath(self.map_text(path))
        is_in_bundle = mapped_path.is_relative_to(self.root)
        return str(mapped_path.relative_to(self.root) if is_in_bundle else mapped_path)


def _find_mount(path: str, mounts: Collection[str]) -> str:
    """If the mount of `path` has been removed since the run, its directory stands for it."""
    parent = os.path.dirname(path)
    matches = (mount for mount in mounts if PurePosixPath(path).is_relative_to(mount))
    return min(matches, key=len, default=parent if parent.strip("/") else path)
