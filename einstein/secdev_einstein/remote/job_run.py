"""The wrapper that Slurm starts on the node.

It runs the agent's script confined. It stays unconfined itself, and writes the status files, which
the script therefore cannot forge.
"""

import os
import signal
import time
from contextlib import suppress

from . import confine, inside, job_status, protocol, storage
from .job_steps import StepServer
from .protocol import Message

_LISTING_TASK_COUNT = 16  # the last tasks list the outputs; all would overload the disk
_KILLED_STATUSES = (128 + signal.SIGKILL, 128 + signal.SIGTERM)
_CLOCK_TOLERANCE_SECONDS = 2


def main(request: Message) -> None:
    directory, environment = request["folder"], os.environ
    config = storage.read_record(directory + "/job.json")
    job_id = environment.get("SLURM_ARRAY_JOB_ID") or environment["SLURM_JOB_ID"]
    if job_status.write_once(directory + "/owner", {"id": job_id}).get("id", job_id) != job_id:
        os._exit(0)  # a duplicate of a repeated submission, or a withdrawn job
    task_index = environment.get("SLURM_ARRAY_TASK_ID", "0")
    status = {
        "token": config["token"],
        "id": job_id,
        "task": task_index,
        "attempt": int(environment.get("SLURM_RESTART_COUNT", 0)),
        "node": environment.get("SLURM_JOB_NODELIST", ""),
    }
    job_status.write_status_file(config["marks"], {**status, "phase": "begin"})
    watcher = _WatcherProcess(config, task_index)
    outcome = _run_script(config)
    names = job_status.list_status_files(config["marks"], config["token"])
    ended_tasks = {name.split(".")[1] for name in names if name.endswith(".end")}
    should_seal = config["count"] - len(ended_tasks) <= _LISTING_TASK_COUNT
    if watcher.finish(should_seal) and should_seal:
        outcome["sealed"] = True
    elif should_seal:
        listing_request = {**config["seal"], "environment": {"SECDEV_TASK": task_index}}
        outcome["sealed"] = os.waitpid(_start_confined(listing_request), 0)[1] == 0
    log_paths = (f"{directory}/logs/{task_index}.{stream}" for stream in ("out", "err"))
    outcome["logs"] = {path: os.path.getsize(path) for path in log_paths if os.path.exists(path)}
    status.update(outcome, phase="end", at=time.time())
    job_status.write_status_file(config["marks"], status)
    os._exit(outcome["exit"])


class _WatcherProcess:
    """Runs `watch_inputs` of job_directory.py, confined. It cannot see a job's other nodes."""

    def __init__(self, config: Message, task_index: str) -> None:
        self._pid = 0
        if config["nodes"] > 1:
            return
        environment = {
            "SECDEV_JOB_ACTION": "watch",
            "SECDEV_TASK": task_index,
            "SECDEV_TASK_COUNT": str(config["count"]),
            "SECDEV_TIME_LIMIT": str(int(config["seal"]["time_limit"])),
        }
        request = {**config["seal"], "environment": environment, "time_limit": None}
        (stdin_fd, self._control_fd), (ready_fd, stdout_fd) = os.pipe(), os.pipe()
        null_fd = os.open(os.devnull, os.O_WRONLY)  # its errors are not the job's
        self._pid = _start_confined(request, (stdin_fd, stdout_fd, null_fd))
        for descriptor in (stdin_fd, stdout_fd, null_fd):
            os.close(descriptor)
        os.read(ready_fd, 1000)

    def finish(self, should_seal: bool) -> bool:
        """Return whether it succeeded."""
        if not self._pid:
            return False
        with suppress(BrokenPipeError):
            os.write(self._control_fd, b"seal\n" if should_seal else b"\n")
        return os.waitpid(self._pid, 0)[1] == 0


def _start_confined(request: Message, standard_fds: "tuple[int, ...]" = ()) -> int:
    child_pid = os.fork()
    if not child_pid:
        try:
            for target_fd, source_fd in enumerate(standard_fds):
                os.dup2(source_fd, target_fd)
            protocol.serve_request(confine.main, request)
        finally:
            os._exit(protocol.SECDEV_FAILURE_STATUS)
    return child_pid


def _run_script(config: Message) -> Message:
    started_at, initial_kill_count = time.time(), count_oom_kills()
    step_server = StepServer(config)
    child_pid = _start_confined(step_server.grant_access(config["orders"]))
    received_signals = []

    def forward_signal(signal_number: int, _: object) -> None:
        received_signals.append(signal_number)
        if signal_number == config["step_signal"] and received_signals.count(signal.SIGTERM) < 2:
            step_server.send_signal(signal_number)
        elif child_pid:
            os.kill(child_pid, signal_number)

    for signal_number in confine.FORWARDED_SIGNALS:
        signal.signal(signal_number, forward_signal)
    # Slurm sends SIGCONT before SIGTERM, on which the script may exit before this process gets it.
    signal.signal(signal.SIGCONT, lambda signal_number, _: received_signals.append(signal_number))
    step_server.start_serving()
    _, raw_status, usage = os.wait4(child_pid, 0)
    child_pid, status, now = 0, inside.get_exit_code(raw_status), time.time()
    step_server.close()
    deadline = float(os.environ.get("SLURM_JOB_END_TIME") or started_at + config["limit"])
    state: str | None = "FAILED" if status else "COMPLETED"
    if count_oom_kills() > initial_kill_count:
        state = "OUT_OF_MEMORY"
    elif {signal.SIGTERM, signal.SIGCONT} & set(received_signals) or status in _KILLED_STATUSES:
        # Cancelled, preempted or about to be requeued: only the scheduler knows.
        state = "TIMEOUT" if now > deadline - _CLOCK_TOLERANCE_SECONDS else None
    return {
        "exit": status,
        "verdict": state,
        "seconds": now - started_at,
        "cpu": usage.ru_utime + usage.ru_stime,
        "memory": usage.ru_maxrss * 1024,
    }


def count_oom_kills(
    cgroup_file: str = "/proc/self/cgroup", cgroup_root: str = "/sys/fs/cgroup"
) -> int:
    """Return how many processes in the job's cgroup the kernel's OOM killer has killed."""
    try:
        with open(cgroup_file) as file:
            paths = {line.split(":")[1]: line.rstrip("\n").split(":", 2)[2] for line in file}
        if "memory" in paths:  # cgroup v1
            path = f"/memory{paths['memory']}/memory.oom_control"
        else:
            path = f"{paths['']}/memory.events"
        if "/job_" not in path and "/step_" not in path:
            return 0  # a cgroup that other jobs share
        with open(cgroup_root + path) as file:
            return sum(int(line.split()[1]) for line in file if line.startswith("oom_kill "))
    except (OSError, KeyError):
        return 0
