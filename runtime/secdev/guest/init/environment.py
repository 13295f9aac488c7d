"""The home, limits and environment that commands find when they start."""

import os
import resource
import zlib
from contextlib import suppress
from pathlib import Path

from secdev.guest import limits
from secdev.protocol import layout

_SKELETON = Path("/etc/skel")
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_TERMINFO_DIRECTORIES = ("/usr/share/terminfo", "/lib/terminfo", "/etc/terminfo")


def populate_home() -> None:
    """Add what the home lacks of the image's skeleton. An error must not stop a start."""
    for directory, directories, files in os.walk(_SKELETON):
        for source in (Path(directory, name) for name in directories + files):
            target = layout.HOME / source.relative_to(_SKELETON)
            if os.path.lexists(target):
                continue
            with suppress(OSError):
                if source.is_symlink():
                    target.symlink_to(source.readlink())
                elif source.is_dir():
                    target.mkdir()
                else:
                    temporary_path = target.with_name(f".{target.name}.new")
                    temporary_path.write_bytes(source.read_bytes())
                    temporary_path.chmod(source.stat().st_mode & 0o777)
                    temporary_path.replace(target)


def apply_limits(cgroup: limits.Cgroup, uncontrolled: dict[str, float]) -> None:
    """Where the engine has no cgroup for a limit, use an affinity or a resource limit."""
    if "cpu" in uncontrolled:
        allowed = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, allowed[: limits.get_thread_count(cgroup)])
    for controller, kind in (("memory", resource.RLIMIT_DATA), ("pids", resource.RLIMIT_NPROC)):
        if controller in uncontrolled:
            hard_limit = resource.getrlimit(kind)[1]
            limit = int(
                min(uncontrolled[controller], hard_limit)
                if hard_limit > 0
                else uncontrolled[controller]
            )
            resource.setrlimit(kind, (limit, limit))
    for name in _THREAD_VARIABLES:
        os.environ[name] = str(limits.get_thread_count(cgroup))


def build_environment(client_variables: dict[str, str]) -> dict[str, str]:
    merged = {**os.environ, **client_variables}
    terminal = merged.get("TERM") or "dumb"
    if not any(
        os.path.exists(f"{directory}/{terminal[0]}/{terminal}")
        for directory in _TERMINFO_DIRECTORIES
    ):
        merged["TERM"] = "xterm-256color"  # what the newer terminals all extend
    # So that research-run records what a command has set since, and never a forwarded value.
    merged["SECDEV_INITIAL_VARIABLES"] = " ".join(
        name if name in client_variables else f"{name}={zlib.crc32(os.fsencode(value)):x}"
        for name, value in merged.items()
    )
    return merged
