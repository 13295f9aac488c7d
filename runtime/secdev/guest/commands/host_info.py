"""`host_info`: the resources that this sandbox may really use."""

import json
import os
import resource
from pathlib import Path
from typing import Any

from secdev.common.text import format_labelled_rows
from secdev.common.units import format_size
from secdev.guest import limits
from secdev.guest.command import Parser, entry_point
from secdev.protocol import layout
lazy from secdev.common import process
lazy from secdev.common.errors import SecdevError

_GPU_FIELDS = "index,memory.total,memory.used,utilization.gpu,name"


@entry_point
def main() -> None:
    parser = Parser(
        "host_info",
        "Show the CPUs, memory, disk, GPUs and load that this sandbox may use.",
        "host_info --json | jq .cpus",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    as_json = parser.parse_args().json
    host_info = collect_host_info()
    print(json.dumps(host_info, indent=2) if as_json else format_host_info(host_info))


def collect_host_info() -> dict[str, Any]:
    cgroup = limits.Cgroup.find_current()
    cpus, memory = limits.get_cpu_count(cgroup), limits.get_memory_limit(cgroup)
    free_on_host = int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0])
    process_limits = (cgroup.get_process_limit(), resource.getrlimit(resource.RLIMIT_NPROC)[0])
    directories = {
        "project": os.environ.get(layout.PROJECT_VARIABLE, "."),
        "home": str(Path.home()),
        "tmp": "/tmp",
        "shm": "/dev/shm",
    }
    gpus, gpu_error = _query_gpus()
    return {
        "cpus": int(cpus) if cpus == int(cpus) else cpus,
        "threads": limits.get_thread_count(cgroup),
        "memory_bytes": memory,
        "memory_available_bytes": min(limits.get_available_memory(cgroup), free_on_host * 1024),
        "max_processes": min(
            (limit for limit in process_limits if limit and limit > 0), default=None
        ),
        "disks": {
            name: _get_disk_usage(path) for name, path in directories.items() if os.path.isdir(path)
        },
        "gpus": gpus,
        "gpu_problem": gpu_error,
        "host_cpus": os.cpu_count(),
        "host_load": [round(load, 2) for load in os.getloadavg()],
    }


def _get_disk_usage(path: str) -> dict[str, Any]:
    usage = os.statvfs(path)
    return {
        "path": path,
        "free_bytes": usage.f_bavail * usage.f_frsize,
        "total_bytes": usage.f_blocks * usage.f_frsize,
    }


def _query_gpus() -> tuple[list[dict[str, Any]], str | None]:
    if not any(os.access(f"{directory}/nvidia-smi", os.X_OK) for directory in os.get_exec_path()):
        return [], None

    query = ["nvidia-smi", f"--query-gpu={_GPU_FIELDS}", "--format=csv,noheader,nounits"]
    try:
        table = process.run_process(query, env=os.environ, timeout=20).stdout.decode()
    except SecdevError as error:
        return [], error.message
    return parse_gpus(table), None


def parse_gpus(table: str) -> list[dict[str, Any]]:
    """Figures that the driver withholds, as it does under MIG, become null."""

    def parse_field(text: str, scale: int = 1) -> int | None:
        return int(text) * scale if text.isdigit() else None

    rows = (line.split(", ", 4) for line in table.splitlines() if line.count(", ") >= 4)
    return [
        {
            "index": parse_field(index),
            "name": name,
            "memory_bytes": parse_field(total, 1024**2),
            "memory_used_bytes": parse_field(used, 1024**2),
            "busy_percent": parse_field(busy),
        }
        for index, total, used, busy, name in rows
    ]


def format_host_info(host_info: dict[str, Any]) -> str:
    def format_bytes(value: int | None) -> str:
        return "?" if value is None else format_size(value)

    total_bytes, available_bytes = host_info["memory_bytes"], host_info["memory_available_bytes"]
    load = ", ".join(map(str, host_info["host_load"]))
    rows = [
        ("CPUs", f"{host_info['cpus']:g} (BLAS and OpenMP threads: {host_info['threads']})"),
        ("Memory", f"{format_bytes(total_bytes)}, {format_bytes(available_bytes)} free"),
        ("Processes", f"at most {host_info['max_processes'] or 'as many as the host allows'}"),
    ]
    for disk in host_info["disks"].values():
        space = f"{format_bytes(disk['free_bytes'])} free of {format_bytes(disk['total_bytes'])}"
        rows.append(("Disk", f"{space} in {disk['path']}"))
    for gpu in host_info["gpus"]:
        used, total = format_bytes(gpu["memory_used_bytes"]), format_bytes(gpu["memory_bytes"])
        busy = "" if gpu["busy_percent"] is None else f", {gpu['busy_percent']}% busy"
        rows.append((f"GPU {gpu['index']}", f"{gpu['name']}, {used} of {total} used{busy}"))
    if not host_info["gpus"]:
        rows.append(("GPUs", host_info["gpu_problem"] or "none"))
    rows.append(
        ("Load", f"{load} over 1, 5 and 15 min on the host's {host_info['host_cpus']} CPUs")
    )
    return format_labelled_rows(rows)
