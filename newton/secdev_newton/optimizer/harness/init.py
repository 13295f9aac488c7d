"""Process 1 of an evaluation container. For each seed it forks a worker, then cleans up."""

import importlib
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from secdev.common import process, rpc, safe_path
from secdev.guest.init import kernel
from secdev.guest.limits import Cgroup
from secdev_newton.isolation.guest import init
from secdev_newton.optimizer.harness import SCRATCH, candidate, scorer

_WRITABLE_DIRECTORIES = (SCRATCH, Path("/dev"), Path("/dev/shm"), Path("/dev/mqueue"))


def main() -> NoReturn:
    init.run_init(_serve_requests)


def _serve_requests(daemon: rpc.Channel, role: str, cgroup: Cgroup) -> NoReturn:
    with suppress(ImportError):  # once, outside the timed part, after the thread counts are set
        importlib.import_module("numpy.random")
    run_worker = {"candidate": candidate.run_worker, "scorer": scorer.run_worker}[role]
    original_entries = _list_scratch_entries()
    daemon.send({})
    while True:
        request, descriptors = daemon.receive(), daemon.take_descriptors()
        oom_kill_count = cgroup.count_oom_kills()
        if (worker_pid := os.fork()) == 0:
            daemon.close()
            if generator := sys.modules.get("numpy.random"):
                generator.seed()  # or every worker would draw the same numbers
            _run_child(run_worker, request, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        daemon.receive()
        status = _kill_all_processes(worker_pid)
        _clear_scratch_state(original_entries)
        daemon.send({"status": status, "out_of_memory": cgroup.count_oom_kills() > oom_kill_count})


def _run_child(
    run_worker: Callable[[rpc.Message, list[int]], None],
    request: rpc.Message,
    descriptors: list[int],
) -> NoReturn:
    try:
        output, *socket_fds = descriptors
        for standard_fd in (1, 2):
            os.dup2(output, standard_fd)
        sys.stdout = sys.stderr
        kernel.set_traceable(True)
        Path("/proc/self/oom_score_adj").write_text(init.CHILD_OOM_SCORE)
        run_worker(request, socket_fds)
    finally:
        os._exit(0)


def _kill_all_processes(worker_pid: int) -> int:
    init.signal_all_processes(signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(worker_pid, 0)[1])
    init.reap_all_processes()
    return status


def _list_scratch_entries() -> set[Path]:
    return {
        entry
        for directory in _WRITABLE_DIRECTORIES
        if directory.is_dir()
        for entry in directory.iterdir()
    }


def _clear_scratch_state(original_entries: set[Path]) -> None:
    for entry in _list_scratch_entries() - original_entries:
        safe_path.remove_tree(entry)
    if any(table.read_text().count("\n") > 1 for table in Path("/proc/sysvipc").glob("*")):
        process.run_process(["ipcrm", "--all"])
