"""What this sandbox may use. `nproc` and /proc/meminfo show the host instead."""

import math
import os
from pathlib import Path

from secdev.common import mount_table
from secdev.protocol.layout import CPUS_VARIABLE, MEMORY_VARIABLE


class Cgroup:
    """This process's control group and those above it, in either version."""

    def __init__(self, membership: str, mounts: list[mount_table.MountEntry]) -> None:
        self._directories: list[Path] = []
        for line in membership.splitlines():
            _, names, group = line.split(":", 2)
            for mount in mounts:
                is_controller_mount = (
                    names.split(",")[0] in mount.settings
                    if names
                    else mount.file_system == "cgroup2"
                )
                if is_controller_mount and mount.file_system.startswith("cgroup"):
                    is_below_root = Path(group).is_relative_to(mount.root)
                    relative_path = Path(group).relative_to(mount.root) if is_below_root else Path()
                    self._directories += [
                        mount.target / part for part in (relative_path, *relative_path.parents)
                    ]

    @classmethod
    def find_current(cls) -> Cgroup:
        return cls(Path("/proc/self/cgroup").read_text(), mount_table.read_mounts())

    def _read_words(self, *names: str) -> list[list[str]]:
        """The words of each such file, innermost group first."""
        paths = (directory / name for directory in self._directories for name in names)
        return [path.read_text().split() for path in paths if os.access(path, os.R_OK)]

    def _read_numbers(self, *names: str) -> list[int]:
        return [int(words[0]) for words in self._read_words(*names) if words[0].isdigit()]

    def _read_counter(self, key: str, *names: str) -> int:
        matching_files = (words for words in self._read_words(*names) if key in words)
        return next((int(words[words.index(key) + 1]) for words in matching_files), 0)

    def get_cpu_quota(self) -> float | None:
        version_1_values = zip(
            self._read_words("cpu.cfs_quota_us"),
            self._read_words("cpu.cfs_period_us"),
            strict=False,
        )
        pairs = self._read_words("cpu.max") + [quota + period for quota, period in version_1_values]
        return min(
            (int(quota) / int(period) for quota, period in pairs if quota.isdigit()), default=None
        )

    def get_memory_limit(self) -> int | None:
        return min(self._read_numbers("memory.max", "memory.limit_in_bytes"), default=None)

    def get_memory_usage(self) -> int | None:
        """Without the file cache, which the kernel reclaims when needed."""
        used = self._read_numbers("memory.current", "memory.usage_in_bytes")
        cache = sum(
            self._read_counter(key, "memory.stat") for key in ("inactive_file", "active_file")
        )
        return max(used[0] - cache, 0) if used else None

    def get_process_limit(self) -> int | None:
        return min(self._read_numbers("pids.max"), default=None)

    def count_oom_kills(self) -> int:
        return self._read_counter("oom_kill", "memory.events", "memory.oom_control")

    def count_refused_forks(self) -> int:
        return self._read_counter("max", "pids.events")


def get_cpu_count(cgroup: Cgroup) -> float:
    declared = float(os.environ.get(CPUS_VARIABLE, "inf"))
    return min(len(os.sched_getaffinity(0)), cgroup.get_cpu_quota() or math.inf, declared)


def get_thread_count(cgroup: Cgroup) -> int:
    """Rounded down: threads beyond the quota are throttled, and the others spin meanwhile."""
    return max(1, int(get_cpu_count(cgroup)))


def get_memory_limit(cgroup: Cgroup) -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    declared = int(os.environ.get(MEMORY_VARIABLE, physical))
    return min(physical, cgroup.get_memory_limit() or physical, declared)


def get_available_memory(cgroup: Cgroup) -> int:
    """Usage counts only against the cgroup's own limit, since others may share that cgroup."""
    limit = cgroup.get_memory_limit()
    remaining_bytes = limit - (cgroup.get_memory_usage() or 0) if limit else math.inf
    return int(max(0, min(get_memory_limit(cgroup), remaining_bytes)))
