"""The `srun` that a job's script calls. It runs confined; job_steps.py is its unconfined half."""

import array
import getopt
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress

from . import job_steps, protocol
from .confine import FORWARDED_SIGNALS
from .protocol import Message
from .threads import start_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


MULTI_NODE_MPI_MESSAGE = (
    "MPI between nodes needs the scheduler and the network, which confinement blocks. "
    "Keep the ranks on one node, or ask the user to accept `confinement: files` for the site; "
    "then start them with `srun --mpi=pmix`."
)
_PER_TASK_VARIABLES = re.compile(
    r"SLURM|PMIX?_(?!MCA_)|TMPDIR$|SECDEV_STEPS$|\w+_VISIBLE_DEVICES$|GPU_DEVICE"
)
_SNIFFED_BYTES = 1024**2
_RANK_SCRIPT = os.path.join(os.path.dirname(__file__), "job_rank.sh")


def parse_arguments(words: "list[str]") -> "tuple[dict[str, str], list[str]]":
    value_options = {name for name, (_, pattern) in job_steps.OPTIONS.items() if pattern}
    long_names = {"-" + short: name for name, (short, _) in job_steps.OPTIONS.items() if short}
    # Its value is optional, which getopt cannot express.
    normalized_words = ["-K1" if word in ("-K", "--kill-on-bad-exit") else word for word in words]
    try:
        pairs, argv = getopt.getopt(
            normalized_words,
            "".join(flag[1] + ":" * (name in value_options) for flag, name in long_names.items()),
            [name + "=" * (name in value_options) for name in job_steps.OPTIONS],
        )
    except getopt.GetoptError as error:
        raise protocol.RefusalError(f"srun: {error}. It is unknown or unsafe in a job.") from None
    if not argv:
        raise protocol.RefusalError("srun needs a program to start.")
    options = {long_names.get(flag, flag[2:]): value for flag, value in pairs}
    job_steps.validate_options(options)
    return options, words[-len(argv) :]


def main(request: Message) -> None:
    if sys.argv[3:] in (["--version"], ["-V"]):  # mpirun chooses its flags by the version
        wrapper_directory = os.environ["SECDEV_GIVEN"] + "/bin"
        os.environ["PATH"] = ":".join(
            directory for directory in os.get_exec_path() if directory != wrapper_directory
        )
        os.execvp("srun", ["srun", "--version"])
    options, argv = parse_arguments(sys.argv[3:])
    if job_steps.SOCKET_VARIABLE not in os.environ:
        raise protocol.RefusalError("srun cannot start another srun.")
    os.environ.update(re.findall(r",(\w+)=([^,]*)", options.get("export", "")))
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
        server.connect(os.environ[job_steps.SOCKET_VARIABLE])
        launch = _run_locally if request["nodes"] == 1 else _run_on_nodes
        os._exit(launch(server, request, options, argv))


def _receive_message(server: socket.socket) -> Message:
    message: Message = json.loads(server.recv(65536).decode() or '{"refused": "the job has ended"}')
    if "refused" in message:
        raise protocol.RefusalError("srun: " + message["refused"])
    return message


def _set_signal_handlers(handler: "Callable[[int], object]") -> None:
    for signal_number in FORWARDED_SIGNALS:
        signal.signal(signal_number, lambda number, _: handler(number))


def _uses_mpi(argv: "list[str]") -> bool:
    for path in filter(os.path.isfile, [shutil.which(argv[0]) or "", *argv[1:20]]):
        with suppress(OSError), open(path, "rb") as file:
            if re.search(rb"libmpi\w*\.so|(import|from) mpi4py", file.read(_SNIFFED_BYTES)):
                return True
    return any("mpi4py" in word for word in argv)


def _run_on_nodes(
    server: socket.socket, allocation: Message, options: "dict[str, str]", argv: "list[str]"
) -> int:
    environment = {
        name: value for name, value in os.environ.items() if not _PER_TASK_VARIABLES.match(name)
    }
    environment["SLURM_SUBMIT_DIR"] = os.environ.get("SLURM_SUBMIT_DIR", "")
    if not allocation["mpi"] and options.get("ntasks") != "1":
        if _uses_mpi(argv):
            raise protocol.RefusalError("srun: " + MULTI_NODE_MPI_MESSAGE)
        # If the program's use of MPI was not detected, fail rather than run independent ranks.
        environment["OMPI_MCA_pml"] = "no-MPI-between-confined-nodes"
    command = f"cd {shlex.quote(os.getcwd())} && exec " + " ".join(map(shlex.quote, argv))
    data = json.dumps({"options": options, "command": command, "environment": environment}).encode()
    if len(data) > job_steps.MAX_REQUEST_BYTES:
        raise protocol.RefusalError("srun: the command and its environment are over 80 kB.")
    ancillary_data = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0, 1, 2]))
    server.sendmsg([data], [ancillary_data])
    _set_signal_handlers(lambda number: server.send(bytes([number])))
    while True:
        message = _receive_message(server)
        if "status" in message:
            return int(message["status"])
        server.send(bytes([message["signal"]]))


def _parse_gpu_count(text: str) -> int:
    count_text = text.rpartition(":")[2]
    return int(count_text) if count_text.isdigit() else int(count_text not in ("", "none"))


def _run_locally(
    server: socket.socket, allocation: Message, options: "dict[str, str]", argv: "list[str]"
) -> int:
    if options.get("nodes", "1") != "1":
        raise protocol.RefusalError("srun: the job has only one node.")
    task_count = int(options.get("ntasks") or options.get("ntasks-per-node") or allocation["tasks"])
    cpus_per_task = int(options.get("cpus-per-task") or allocation["cpus"])
    gpus_per_task = _parse_gpu_count(
        options.get("gpus-per-task", "" if "ntasks" in options else allocation["gpus_per_task"])
    )
    total_gpu_count = max(
        _parse_gpu_count(options.get(name, "")) for name in ("gres", "gpus", "gpus-per-node")
    )
    request = {"cores": 0, "gpus": 0}  # an overlapping step reserves nothing
    if "overlap" not in options:
        request["cores"] = task_count * cpus_per_task
        request["gpus"] = task_count * gpus_per_task or total_gpu_count
    server.send(json.dumps(request).encode())
    gpus = _receive_message(server)["gpus"]
    environment = dict(os.environ, SLURM_NTASKS=str(task_count), SLURM_NPROCS=str(task_count))
    environment.update(SLURM_CPUS_PER_TASK=str(cpus_per_task), SLURM_STEP_NUM_TASKS=str(task_count))
    environment.update({"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if gpus else {})
    label = "label" if "label" in options else ""
    rank_argv = ["sh", _RANK_SCRIPT, str(gpus_per_task if gpus else 0), label, *argv]
    # The site's mpirun replaces Slurm's PMI. It also starts programs that use no MPI.
    needs_launcher = task_count > 1 and options.get("mpi") != "none"
    if needs_launcher and shutil.which("mpirun"):
        mpirun_argv = ["mpirun", "-n", str(task_count), *rank_argv]
        processes = [subprocess.Popen(mpirun_argv, env=environment)]
    # Each rank would run independently, and do all the work.
    elif needs_launcher and _uses_mpi(argv):
        raise protocol.RefusalError(
            "srun: MPI ranks are joined through mpirun here, which is not on the PATH.",
            "Load the program's MPI module first. For tasks that work alone: srun --mpi=none",
        )
    else:
        processes = [
            subprocess.Popen(rank_argv, env={**environment, "SECDEV_RANK": str(rank)})
            for rank in range(task_count)
        ]

    def forward_signal(number: int) -> None:
        for process in processes:
            process.send_signal(number)

    def receive_signals() -> None:
        with suppress(protocol.RefusalError, OSError):
            while True:
                forward_signal(_receive_message(server)["signal"])

    _set_signal_handlers(forward_signal)
    start_thread(receive_signals)
    statuses = [process.wait() for process in processes]
    return max(status if status >= 0 else 128 - status for status in statuses)
