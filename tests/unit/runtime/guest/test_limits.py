"""`host_info` on cgroup trees of both versions, laid out as the kernel does."""

import os

import pytest

from secdev.common.mount_table import MountEntry
from secdev.guest import limits
from secdev.guest.commands.host_info import parse_gpus


@pytest.fixture(autouse=True)
def sixteen_cpus(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


def test_version_2_takes_the_tightest_limit_on_the_way_up(tmp_path):
    files = {
        "job/cpu.max": "250000 100000",
        "job/memory.max": "max",
        "job/step/cpu.max": "max 100000",
        "job/step/memory.max": "1073741824",
        "job/step/memory.current": "1000",
        "job/step/memory.stat": "anon 600\ninactive_file 300\nactive_file 100",
        "job/step/memory.events": "oom 3\noom_kill 2",
        "job/step/pids.max": "max",
    }
    write_files(tmp_path, files)
    group = limits.Cgroup("0::/job/step\n", [MountEntry("/", tmp_path, False, "cgroup2", ["rw"])])
    assert (
        limits.get_cpu_count(group),
        limits.get_thread_count(group),
        limits.get_memory_limit(group),
    ) == (2.5, 2, 2**30)
    assert (group.get_memory_usage(), group.count_oom_kills(), group.get_process_limit()) == (
        600,
        2,
        None,
    )
    assert limits.get_available_memory(group) == 2**30 - 600


def test_version_1_with_only_its_own_group_mounted(tmp_path):
    files = {
        "cpu/cpu.cfs_quota_us": "50000",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "9223372036854771712",
    }
    write_files(tmp_path, files)
    mounts = [
        MountEntry("/docker/1", tmp_path / "cpu", False, "cgroup", ["rw", "cpu", "cpuacct"]),
        MountEntry("/docker/1", tmp_path / "memory", False, "cgroup", ["rw", "memory"]),
    ]
    group = limits.Cgroup("2:cpu,cpuacct:/docker/1\n1:memory:/docker/1\n", mounts)
    assert (limits.get_cpu_count(group), limits.get_thread_count(group)) == (0.5, 1)
    assert limits.get_memory_limit(group) == os.sysconf("SC_PHYS_PAGES") * os.sysconf(
        "SC_PAGE_SIZE"
    )


def test_usage_of_a_shared_cgroup_does_not_count(tmp_path, monkeypatch):
    write_files(tmp_path, {"memory.max": "max", "memory.current": "9000"})
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "500")
    group = limits.Cgroup("0::/\n", [MountEntry("/", tmp_path, False, "cgroup2", ["rw"])])
    assert limits.get_available_memory(group) == 500


def test_without_a_quota_affinity_decides():
    assert limits.get_cpu_count(limits.Cgroup("", [])) == 16


def test_a_gpu_with_withheld_figures():
    (gpu,) = parse_gpus("0, 81559, 4, [N/A], NVIDIA H100 80GB HBM3\n")
    assert gpu["name"] == "NVIDIA H100 80GB HBM3"
    assert (gpu["memory_bytes"], gpu["busy_percent"]) == (81559 * 2**20, None)
