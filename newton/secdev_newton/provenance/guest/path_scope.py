"""Resolves the paths that a traced process names, and decides which of them are recorded."""

import os
import re
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from secdev.common import mount_table
from secdev_newton.record import files

CACHE_NAMES = frozenset(
    [
        ".git",
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        ".hypothesis",
        ".ipynb_checkpoints",
    ]
)
_MAX_SYMLINKS = 40  # as in the kernel
_TEMPORARY_DIRECTORIES = ("/tmp/", "/var/tmp/", "/dev/shm/")
# The engine's own mounts: devices, drivers, certificates and secdev's sockets.
_ENGINE_MOUNT = re.compile(
    r"/(proc|sys|dev|etc|lib|lib64|usr/(bin|sbin|lib|lib64|share)|opt/secdev|\.singularity\.d"
    r"|run/(secdev|secrets|\.containerenv|nvidia[^/]*))/|/(run/|/)?$"
)
_RECORD_PATH = re.compile(
    "|".join(
        [r"\.record(/|$)", rf"\.{files.LOG}\."]
        + [f"{name}$" for name in (files.LOG, files.TASKS, files.PROBLEMS, files.LITERATURE)]
    )
)
# What tools keep in the home for themselves. Other directories in ~/.cache may hold data sets.
_HOME_CACHE = re.compile(
    r"(\.cache/(matplotlib|fontconfig|uv|pip|numba|mamba|conda|ccache|jedi|node|snakemake)"
    r"|\.secdev|\.npm|\.texlive\d*|\.conda/pkgs|\.gitconfig|\.config/git|\.bashrc|\.profile"
    r"|\.ipython|\.local/share/(jupyter/runtime|uv/python)|\.\w+_history)(/|$)"
)
_PREFIX_MARKERS = ("pyvenv.cfg", "conda-meta")
_PREFIX_MEMBER = re.compile(
    r"/(?=(?:bin|sbin|lib|lib64|libexec|include|share|etc|ssl|conda-meta|pyvenv\.cfg"
    r"|\w+-conda-linux-gnu)(?:/|$))"
)
_PACKAGE_DIRECTORY = re.compile(r".*?/(?:site-packages|node_modules)(?=/|$)")
_BYTECODE_PATH = re.compile(r"(.*)/([^/.]+)\.(?:cpython|pypy)[^/]*\.pyc")


class Zone(Enum):
    RECORDED = auto()  # the project and the user's mounts
    UNDECLARED = auto()  # the home and temporary directories
    IGNORED = auto()  # the image, caches and the record itself


class PathScope:
    def __init__(self, root: Path) -> None:
        self.root = os.path.realpath(root)
        self._home = os.path.realpath(Path.home())
        zones = dict.fromkeys((*_TEMPORARY_DIRECTORIES, f"{self._home}/"), Zone.UNDECLARED)
        for mount in mount_table.read_mounts():
            prefix = f"{mount.target}/"
            # The project's rules cover its own mounts, such as .git. The home's hold sign-ins.
            is_covered = prefix.startswith((f"{self.root}/", f"{self._home}/."))
            if not (is_covered or _ENGINE_MOUNT.match(prefix)):
                zones.setdefault(prefix, Zone.RECORDED)
        zones[f"{self.root}/"] = Zone.RECORDED
        self._zones = sorted(zones.items(), key=lambda item: -len(item[0]))
        self._relevant_prefixes = (*zones, "/proc/", "/dev/")

    def may_be_relevant(self, path: str) -> bool:
        """A quick test before `resolve_path`. The image has no symlink into the other zones."""
        return f"{path}/".startswith(self._relevant_prefixes) or "/." in path or "//" in path

    def get_name(self, path: str) -> str:
        """Return a resolved `path` as manifests hold it."""
        return "." if path == self.root else path.removeprefix(f"{self.root}/")

    def get_zone(self, path: str) -> Zone:
        for prefix, zone in self._zones:
            if f"{path}/".startswith(prefix):
                name = path[len(prefix) :]
                is_ignored = (
                    not CACHE_NAMES.isdisjoint(name.split("/"))
                    or (prefix[:-1] == self.root and _RECORD_PATH.match(name))
                    or (prefix[:-1] == self._home and _HOME_CACHE.match(name))
                )
                return Zone.IGNORED if is_ignored else zone
        return Zone.IGNORED


def find_package_environment(path: str) -> str | None:
    """Return the prefix, site-packages or node_modules directory that `path` belongs to."""
    for match in _PREFIX_MEMBER.finditer(path):
        prefix = path[: match.start()]
        if any(os.access(f"{prefix}/{marker}", os.F_OK) for marker in _PREFIX_MARKERS):
            return prefix
    return directory[0] if (directory := _PACKAGE_DIRECTORY.match(path)) else None


def find_python_source(path: str) -> str | None:
    """Return the source of cached bytecode, which Python checks without opening it."""
    if not (path.endswith(".pyc") and (bytecode := _BYTECODE_PATH.fullmatch(path))):
        return None
    source_path = f"{bytecode[1].removesuffix('/__pycache__')}/{bytecode[2]}.py"
    # Under PYTHONPYCACHEPREFIX, the source's absolute path follows that prefix.
    candidates = (source_path[slash.start() :] for slash in re.finditer("/", source_path))
    return next(filter(os.path.isfile, candidates), None)


def read_interpreter_path(script_path: str) -> str | None:
    """Return the program of a #! line, which the kernel opens by itself."""
    with suppress(OSError), open(script_path, "rb") as script:
        if shebang := re.match(rb"#![ \t]*([^\s\0]+)", script.read(256)):
            return os.fsdecode(shebang[1])
    return None


def resolve_path(path: str, thread_id: int, *, follow: bool) -> tuple[str, dict[str, str]]:
    """Return the real path as `thread_id` sees it, and the symlinks on the way with their targets.

    `follow` applies to the last component.
    """
    pending_names, resolved, symlinks, link_count = path.split("/")[::-1], "", {}, 0
    while pending_names and link_count <= _MAX_SYMLINKS:
        if (name := pending_names.pop()) in ("", "."):
            continue
        if name == "..":
            resolved = resolved.rpartition("/")[0]
            continue
        if resolved == "/proc" and name in ("self", "thread-self"):
            name = str(thread_id)
        candidate = f"{resolved}/{name}"
        try:
            target = os.readlink(candidate) if follow or pending_names else ""
        except OSError:
            target = ""
        if target:
            symlinks[candidate], link_count = target, link_count + 1
            pending_names += target.split("/")[::-1]
            resolved = "" if target.startswith("/") else resolved
        else:
            resolved = candidate
    return resolved or "/", symlinks
