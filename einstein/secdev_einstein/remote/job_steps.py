"""The unconfined half of a job's `srun`. Requests on its socket come from the agent: untrusted.

On one node it only allocates cores and GPUs, and the tasks run in the job's confinement. On several
it runs Slurm's srun with validated options, and confines each task.
"""

import array
import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from . import confine, protocol
from .protocol import Message
from .threads import start_thread

SOCKET_VARIABLE = "SECDEV_STEPS"
MAX_REQUEST_BYTES = 80_000  # it must fit into one argument, with the confinement request
_MAX_STEP_COUNT = 256
_COUNT, _SIZE, _GPUS = r"[1-9]\d{0,5}", r"\d{1,9}[KMGTkmgt]?[Bb]?", r"([\w.-]+:)?\d{1,4}"
# By long name: the short name, and the value's pattern, which is empty for a switch.
OPTIONS = {
    "ntasks": ("n", _COUNT),
    "nodes": ("N", _COUNT),
    "cpus-per-task": ("c", _COUNT),
    "ntasks-per-node": ("", _COUNT),
    "mem": ("", _SIZE),
    "mem-per-cpu": ("", _SIZE),
    "gres": ("", r"none|gpu(:[\w.-]+){0,2}"),
    "gpus": ("G", _GPUS),
    "gpus-per-node": ("", _GPUS),
    "gpus-per-task": ("", _GPUS),
    "cpu-bind": ("", r"[\w:,*]{1,200}"),
    "gpu-bind": ("", r"[\w:,*]{1,200}"),
    "distribution": ("m", r"(block|cyclic|\*)(:(block|cyclic|fcyclic|\*)){0,2}"),
    "hint": ("", r"[a-z_]{1,20}"),
    "job-name": ("J", r"[\w.-]{1,64}"),
    "kill-on-bad-exit": ("K", "[01]?"),
    "export": ("", r"ALL(,\w+(=[^,]*)?)*"),
    "threads-per-core": ("", "[1-8]"),
    "ntasks-per-core": ("", "[1-8]"),
    "verbose": ("v", ""),
    "quiet": ("Q", ""),
    "mpi": ("", r"\w{1,20}"),
    "label": ("l", ""),
    "unbuffered": ("u", ""),
    "exclusive": ("", ""),
    "exact": ("", ""),
    "overlap": ("", ""),
    # mpirun starts its daemons with these.
    "nodelist": ("w", r"[\w.,\[\]-]{1,4000}"),  # with a slash it would name a file
    "input": ("", "none"),
    "no-kill": ("k", ""),
    "external-launcher": ("", ""),
}


def main(confinement_request: Message) -> None:
    """Run one task that Slurm's srun has started. PMIx needs two of the step's directories."""
    environment = os.environ
    if "PMIX_SERVER_TMPDIR" in environment:
        step = "{SLURM_JOB_ID}.{SLURM_STEP_ID}".format(**environment)
        system_directory = environment.get("PMIX_SYSTEM_TMPDIR", "/tmp")
        shared_directory = f"{system_directory}/spmix_appdir_{os.getuid()}_{step}"
        server_directory = environment["PMIX_SERVER_TMPDIR"].rstrip("/")
        directories = filter(os.path.isdir, (server_directory, shared_directory))
        confinement_request["binds"] += [[directory, directory, True] for directory in directories]
    confine.main(confinement_request)


def validate_options(options: "dict[str, str]") -> None:
    for name, value in options.items():
        if name not in OPTIONS:
            raise protocol.RefusalError(
                f"srun --{name} is refused: it is unknown or unsafe in a job."
            )
        if not re.fullmatch(OPTIONS[name][1], value, re.ASCII):
            raise protocol.RefusalError(f"srun --{name} does not take {value[:40]!r}.")


class StepServer:
    def __init__(self, config: Message) -> None:
        self._config = config
        self._directory = "/tmp/secdev-steps-" + os.urandom(8).hex()
        os.mkdir(self._directory, 0o700)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(self._directory + "/socket")
        self._listener.listen(_MAX_STEP_COUNT)
        self._step_slots = threading.Semaphore(_MAX_STEP_COUNT)
        self._released = threading.Condition()
        self._free_core_count: int = config["cores"]
        visible_gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        self._free_gpus = [device for device in visible_gpus.split(",") if device]
        self._capacity = (self._free_core_count, len(self._free_gpus))
        self._clients: set[socket.socket] = set()

    def grant_access(self, confinement_request: Message) -> Message:
        """Return `confinement_request` with access to this server's socket."""
        socket_path = self._directory + "/socket"
        binds = [*confinement_request["binds"], [self._directory, self._directory, False]]
        environment = {**confinement_request["environment"], SOCKET_VARIABLE: socket_path}
        return {**confinement_request, "binds": binds, "environment": environment}

    def start_serving(self) -> None:
        def accept_clients() -> None:
            while self._step_slots.acquire():
                start_thread(self._serve_client, self._listener.accept()[0])

        start_thread(accept_clients)

    def send_signal(self, signal_number: int) -> None:
        for client in list(self._clients):
            _send_message(client, {"signal": signal_number})

    def close(self) -> None:
        with suppress(OSError):
            os.unlink(self._directory + "/socket")
            os.rmdir(self._directory)

    def _serve_client(self, client: socket.socket) -> None:
        streams = array.array("i")
        try:
            data, ancillary_data, _, _ = client.recvmsg(
                MAX_REQUEST_BYTES, socket.CMSG_LEN(3 * streams.itemsize)
            )
            for _, _, descriptor_bytes in ancillary_data:
                streams.frombytes(descriptor_bytes)
            request = json.loads(data.decode())
            if self._config["nodes"] == 1:
                self._allocate_resources(client, int(request["cores"]), int(request["gpus"]))
            else:
                self._run_srun(client, request, list(streams))
        except Exception as error:
            _send_message(client, {"refused": str(error)})
        finally:
            self._clients.discard(client)
            client.close()
            for stream in streams:
                os.close(stream)
            self._step_slots.release()

    def _allocate_resources(self, client: socket.socket, core_count: int, gpu_count: int) -> None:
        """As in Slurm, a step waits until earlier steps have released enough cores and GPUs."""
        if not (0 <= core_count <= self._capacity[0] and 0 <= gpu_count <= self._capacity[1]):
            raise protocol.RefusalError(
                f"The step needs {core_count} cores and {gpu_count} GPUs, "
                f"and the job has {self._capacity[0]} and {self._capacity[1]}."
            )
        with self._released:
            self._released.wait_for(
                lambda: core_count <= self._free_core_count and gpu_count <= len(self._free_gpus)
            )
            self._free_core_count -= core_count
            allocated_gpus = self._free_gpus[:gpu_count]
            del self._free_gpus[:gpu_count]
        try:
            _send_message(client, {"gpus": allocated_gpus})
            self._clients.add(client)
            while client.recv(1):
                continue
        finally:
            with self._released:
                self._free_core_count += core_count
                self._free_gpus += allocated_gpus
                self._released.notify_all()

    def _run_srun(self, client: socket.socket, request: Message, streams: "list[int]") -> None:
        options = {"cpus-per-task": str(self._config["cpus"]), **request["options"]}
        validate_options(options)
        options.pop("export", None)  # Slurm would set those variables outside the confinement
        if not self._config["mpi"]:
            options["mpi"] = "none"  # through PMI a task could have Slurm start anything
        task_request = {
            **self._config["orders"],
            "setup": None,
            "command": str(request["command"]),
            "environment": {
                str(name): str(value) for name, value in request["environment"].items()
            },
        }
        programs_directory = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
        flags = (f"--{name}={value}" if value else f"--{name}" for name, value in options.items())
        task_argv = [sys.executable, "-I", "-S", programs_directory, "job_steps"]
        argv = ["srun", *flags, *task_argv, protocol.encode_request(task_request)]
        srun = subprocess.Popen(argv, stdin=streams[0], stdout=streams[1], stderr=streams[2])
        self._clients.add(client)
        start_thread(_forward_signals, client, srun)
        status = srun.wait()
        _send_message(client, {"status": status if status >= 0 else 128 - status})


def _forward_signals(client: socket.socket, srun: "subprocess.Popen[bytes]") -> None:
    """Each byte from `client` is a signal number. The step is terminated when `client` closes."""
    with suppress(OSError):
        for signal_number in iter(lambda: client.recv(1), b""):
            srun.send_signal(signal_number[0])
    srun.terminate()


def _send_message(client: socket.socket, message: Message) -> None:
    with suppress(OSError):
        client.send(json.dumps(message).encode(), socket.MSG_DONTWAIT)
