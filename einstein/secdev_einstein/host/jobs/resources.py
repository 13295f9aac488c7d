"""Resolving validated options into a job's resources and its #SBATCH directives."""

import math
import re
from collections.abc import Mapping

from msgspec import Struct, field

from secdev.common.errors import SecdevError
from secdev.common.text import format_count
from secdev.common.units import format_duration, parse_duration, parse_size
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.job_options import Options, UnsupportedOptionError, validate_options
from secdev_einstein.host.site import SlurmSettings
from secdev_einstein.remote.confine import FORWARDED_SIGNALS

_DEFAULT_TIME_LIMIT_SECONDS = 3600
_MAX_ARRAY_SIZE = 10_000

_SIZE_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu", "tmp")
_GPU_OPTIONS = ("gpus", "gpus-per-node", "gpus-per-task")
# Slurm receives these unchanged. The others are derived, or secdev implements them.
_VERBATIM_OPTIONS = (
    *("ntasks-per-node", "gres", *_GPU_OPTIONS, "qos", "constraint", "nodelist", "exclude"),
    *("ntasks-per-core", "distribution", "gpu-bind", "licenses"),
    *("hint", "threads-per-core", "nice", "begin", "array", "requeue", "no-requeue"),
)
_TIME_PATTERN = re.compile(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?", re.ASCII)


class Resources(Struct, frozen=True):
    """The counts are for one element of a job array."""

    directives: dict[str, str] = field(name="header")
    time_limit: int = field(name="seconds")
    node_count: int = field(name="nodes")
    task_count: int = field(name="tasks")  # Slurm's --ntasks
    cpus_per_task: int = field(name="cpus")
    gpu_count: int = field(name="gpus")
    array_indices: list[str] = field(name="indices")  # empty unless the job is an array
    max_concurrency: int = field(name="at_once")  # of the array's elements
    step_signal: int | None  # is sent to the steps that srun started, not to the script

    @property
    def core_count(self) -> int:
        return self.task_count * self.cpus_per_task

    def format_summary(self) -> str:
        parts = [format_count(self.core_count, "core"), format_duration(self.time_limit)]
        omitted_names = {"time", "ntasks", "cpus-per-task", "nodes" if self.node_count == 1 else ""}
        for name, value in self.directives.items():
            if name not in omitted_names:
                parts.append(f"{name} {value[:80]}".strip())
        return ", ".join(parts)


def parse_slurm_time(text: str) -> int | None:
    """Return the seconds in M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, and None for other text."""
    if not (match := _TIME_PATTERN.fullmatch(text)):
        return None
    days, *parts = match.groups()
    numbers = [int(part) for part in parts if part]
    units = (3600, 60, 1) if days or len(numbers) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(
        number * unit for number, unit in zip(numbers, units, strict=False)
    )


def parse_array_indices(array: str) -> list[str]:
    indices: set[int] = set()
    for part in array.partition("%")[0].split(","):
        bounds, _, step = part.partition(":")
        first, _, last = bounds.partition("-")
        span = range(int(first), int(last or first) + 1, int(step or 1))
        if not span:
            raise UsageError(f"The array's range {part} runs backwards.")
        indices.update(span[: _MAX_ARRAY_SIZE + 1])
        if len(indices) > _MAX_ARRAY_SIZE:
            raise SecdevError(
                f"An array has at most {_MAX_ARRAY_SIZE:,} tasks.", "Give each task more work."
            )
    return [str(index) for index in sorted(indices)]


def parse_signal(text: str) -> int:
    numbers = {member.name.removeprefix("SIG"): int(member) for member in FORWARDED_SIGNALS}
    for name, number in numbers.items():
        if text.upper().removeprefix("SIG") in (name, str(number)):
            return number
    raise SecdevError(f"A job cannot be sent {text[:20]!r}.", f"Use one of {', '.join(numbers)}.")


def resolve_resources(raw_options: Mapping[str, object], site: SlurmSettings) -> Resources:
    options = validate_options(raw_options)
    node_count, task_count = _resolve_node_and_task_counts(options)
    gpu_count = _resolve_gpu_count(options, node_count, task_count)
    cpus_per_task = _resolve_cpus_per_task(options, task_count, gpu_count)
    time_limit = _resolve_time_limit(options.get("time"), site.caps.time)
    directives = {
        "time": str(time_limit // 60),
        "nodes": str(node_count),
        "ntasks": str(task_count),
        "cpus-per-task": str(cpus_per_task),
        **_resolve_partition_and_account(options, site),
        **{name: _format_megabytes(options[name]) for name in _SIZE_OPTIONS if name in options},
        **{name: options[name] for name in _VERBATIM_OPTIONS if name in options},
    }
    step_signal = None
    if signal_spec := options.get("signal"):
        name, separator, lead_seconds = signal_spec.removeprefix("B:").partition("@")
        directives["signal"] = f"B:{parse_signal(name)}{separator}{lead_seconds}"
        step_signal = None if signal_spec.startswith("B:") else parse_signal(name)
    array_indices = parse_array_indices(options["array"]) if "array" in options else []
    throttle = options.get("array", "").partition("%")[2]
    max_concurrency = min(len(array_indices) or 1, int(throttle or _MAX_ARRAY_SIZE))
    return Resources(
        directives,
        time_limit,
        node_count,
        task_count,
        cpus_per_task,
        gpu_count,
        array_indices,
        max_concurrency,
        step_signal,
    )


def build_batch_script(directives: Options, command: str) -> str:
    lines = ["#!/bin/sh"]
    for name, value in directives.items():
        if re.search(r'["\\\n\r\0]', value):
            raise SecdevError(f"{value[:80]!r} is not a valid value for #SBATCH --{name}.")
        lines.append(f'#SBATCH --{name}="{value}"' if value else f"#SBATCH --{name}")
    return "\n".join([*lines, f"exec {command}\n"])


def _resolve_time_limit(text: str | None, cap: float | None) -> int:
    if text is None:
        default_seconds = min(_DEFAULT_TIME_LIMIT_SECONDS, cap or math.inf)
        return 60 * max(1, int(default_seconds // 60))
    seconds = 0 if text.upper() in ("UNLIMITED", "INFINITE") else parse_slurm_time(text)
    limit = 60 * math.ceil((parse_duration(text) if seconds is None else seconds) / 60)
    if not limit:
        raise UsageError("A job needs a time limit.", "Give one, such as --time 2h.")
    if cap and limit > max(cap, 60):
        raise SecdevError(
            f"The site caps a job's time at {format_duration(cap)}, and this job requests "
            f"{format_duration(limit)}.",
            "Save checkpoints, and chain shorter jobs with --after.",
        )
    return limit


def _resolve_node_and_task_counts(options: Options) -> tuple[int, int]:
    """Slurm always receives both, or it might spread a job that is meant for one node."""
    node_count, task_count, tasks_per_node = (
        int(options.get(name, "0").partition("-")[0])
        for name in ("nodes", "ntasks", "ntasks-per-node")
    )
    node_count = node_count or (
        math.ceil(task_count / tasks_per_node) if task_count and tasks_per_node else 1
    )
    task_count = task_count or node_count * (tasks_per_node or 1)
    if task_count < node_count:
        raise UsageError(f"{format_count(task_count, 'task')} cannot fill {node_count} nodes.")
    return node_count, task_count


def _resolve_cpus_per_task(options: Options, task_count: int, gpu_count: int) -> int:
    count_options = options.keys() & {"ntasks", "ntasks-per-node", "cpus-per-task", "cpus-per-gpu"}
    if "exclusive" in options and not count_options:  # it would get one core instead of a node
        raise UnsupportedOptionError("--exclusive")
    if "cpus-per-gpu" not in options:
        return int(options.get("cpus-per-task", 1))
    if not gpu_count:
        raise UsageError("--cpus-per-gpu needs GPUs.", "Request some, as with --gpus 1.")
    return math.ceil(int(options["cpus-per-gpu"]) * gpu_count / task_count)


def _resolve_partition_and_account(options: Options, site: SlurmSettings) -> Options:
    partition = options.get("partition") or next(iter(site.partitions), "")
    if site.partitions and (denied_partitions := set(partition.split(",")) - set(site.partitions)):
        raise SecdevError(
            f"The site does not open the partition {min(denied_partitions)} to this project.",
            f"Use one of: {', '.join(site.partitions)}.",
        )
    if options.get("account", site.account) != site.account:
        raise SecdevError("--account is refused: the site manifest chooses it.", "Omit it.")
    directives = {"partition": partition, "account": site.account}
    return {name: value for name, value in directives.items() if value}


def _format_megabytes(text: str) -> str:
    size = parse_size(text + "m" * text[-1].isdigit())
    return f"{math.ceil(size / 1024**2)}M"


def _parse_gpu_count(gpu_spec: str) -> int:
    """Parse `2`, `a100:2`, `gpu` or `gpu:a100`."""
    count_text = gpu_spec.rpartition(":")[2]
    if re.fullmatch(r"\d+[kmgtp]", count_text, re.I):  # Slurm would read 1k as 1,024
        raise UsageError(f"{gpu_spec} is not a plain number of GPUs.")
    return int(count_text) if count_text.isdigit() else 1


def _resolve_gpu_count(options: Options, node_count: int, task_count: int) -> int:
    gres_count = sum(
        _parse_gpu_count(item) for item in options.get("gres", "").split(",") if item[:3] == "gpu"
    )
    total_count, per_node, per_task = (
        _parse_gpu_count(options.get(name, "0")) for name in _GPU_OPTIONS
    )
    return max(total_count, node_count * (gres_count + per_node), task_count * per_task)
