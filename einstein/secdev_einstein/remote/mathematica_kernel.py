"""Running a Wolfram Language kernel, with retries until it gets a licence."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

from . import frames, protocol
from .protocol import Message

KERNELS = ("WolframKernel", "wolfram", "math", "mathics")
_START_TIMEOUT_SECONDS = 120
_GRACE_SECONDS = 2
_MAX_RETRY_DELAY_SECONDS = 30
_LICENCE_ERROR = re.compile(r"licen[cs]e|password|activat|mathlm", re.IGNORECASE)
_LICENCE_PROMPT = re.compile(rb"valid password|activation key", re.IGNORECASE)  # it would block
_PIPE_BYTES = 1024**2


def format_literal(value: "str | list[str]") -> str:
    """Encode text as character codes, which no kernel can parse as code."""
    if isinstance(value, list):
        return "{" + ", ".join(map(format_literal, value)) + "}"
    return "FromCharacterCode[{" + ", ".join(str(ord(character)) for character in value) + "}]"


def prepare_command(
    configured_kernel: "str | None", status_directory: str, variables: "dict[str, str | list[str]]"
) -> "list[str]":
    """Write the driver, with `variables`, to `status_directory`. Return the kernel's argv."""
    candidates = [configured_kernel.split()] if configured_kernel else [[name] for name in KERNELS]
    argv = next((words for words in candidates if shutil.which(words[0])), None)
    if not argv:
        raise protocol.RefusalError(
            f"The math host has no {' or '.join(words[0] for words in candidates)}.",
            "The user corrects `kernel`, `setup` or `read_only` in the site manifest.",
        )
    driver_path = os.path.join(status_directory, "driver.wl")
    with open(os.path.join(os.path.dirname(__file__), "mathematica_driver.wl")) as source:
        text = source.read()
    with open(driver_path, "w") as file:
        for name, value in dict(variables, statusDirectory=status_directory).items():
            file.write(f"secdev`{name} = {format_literal(value)}\n")
        file.write(text)
    # Mathics3 takes -script too, but then does not run the file.
    flags = ["--no-readline", "-f"] if "mathics" in os.path.basename(argv[0]) else ["-script"]
    return [*argv, *flags, driver_path]


def run_kernel(
    argv: "list[str]", status_directory: str, timeout: float, licence_wait: float
) -> Message:
    """A kernel is restarted only if it has not begun the script."""
    deadline, delay = time.monotonic() + licence_wait, 1
    while True:
        kernel = _KernelProcess(argv, status_directory)
        try:
            output = kernel.wait_for_start()
            if kernel.has_started():
                return kernel.relay_output(timeout)
        finally:
            kernel.terminate()
        status = kernel.process.returncode
        # If all licences are in use, Wolfram's kernel prints its banner and exits with 0.
        if kernel.has_started() or (status and not _LICENCE_ERROR.search(output)):
            return {"ending": "no start", "status": status, "said": output}
        if time.monotonic() + delay > deadline:
            return {"ending": "no licence", "status": status, "said": output}
        frames.send_frame(sys.stdout.buffer, "no licence", said=output, pause=delay)
        time.sleep(delay)
        delay = min(2 * delay, _MAX_RETRY_DELAY_SECONDS)


class _KernelProcess:
    def __init__(self, argv: "list[str]", status_directory: str) -> None:
        self._status_directory = status_directory
        stdout_pipe, stderr_pipe = os.pipe(), os.pipe()
        self.process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=stdout_pipe[1],
            stderr=stderr_pipe[1],
            start_new_session=True,
        )
        os.close(stdout_pipe[1])
        os.close(stderr_pipe[1])
        self._streams = {stdout_pipe[0]: "stdout", stderr_pipe[0]: "stderr"}
        self._pending_chunks: list[tuple[str, bytes]] = []
        self._has_timed_out = False

    def has_started(self) -> bool:
        return os.path.exists(os.path.join(self._status_directory, "start"))

    def wait_for_start(self) -> str:
        """Return the output before the script starts: a banner or an error message."""
        deadline, output = time.monotonic() + _START_TIMEOUT_SECONDS, b""
        while time.monotonic() < deadline and not _LICENCE_PROMPT.search(output):
            is_running = self._read_output()
            if self.has_started():
                break
            output = (output + b"".join(data for _, data in self._pending_chunks))[-2000:]
            self._pending_chunks = []
            if not is_running:
                break
        return output.decode(errors="replace")

    def relay_output(self, timeout: float) -> Message:
        # A timer thread, since this thread blocks if the caller stops reading.
        timer = threading.Timer(timeout, self._handle_timeout)
        timer.daemon = True
        timer.start()
        is_running = True
        while is_running:
            is_running = self._read_output()
            for name, data in self._pending_chunks:
                frames.send_frame(sys.stdout.buffer, name, data)
            self._pending_chunks = []
        timer.cancel()
        ending, end_path = "vanished", os.path.join(self._status_directory, "end")
        with suppress(FileNotFoundError), open(end_path, "rb") as status_file:
            ending = status_file.read(300).decode(errors="replace") or ending
        if self._has_timed_out and ending != "finished":
            ending = "late"
        return {"ending": ending, "status": self.process.returncode, "limit": timeout}

    def terminate(self) -> None:
        """Allow time to release the licence. The confinement kills processes outside the group."""
        for signal_number in (signal.SIGTERM, signal.SIGKILL):
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal_number)
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(_GRACE_SECONDS)

    def _handle_timeout(self) -> None:
        self._has_timed_out = True
        self.terminate()

    def _read_output(self) -> bool:
        """Return whether it was running before this read; its children may keep the pipes open."""
        is_running = self.process.poll() is None
        select_timeout = 0.05 if self._streams else 0.002
        ready_fds, _, _ = select.select(list(self._streams), [], [], select_timeout * is_running)
        for descriptor in ready_fds:
            data = os.read(descriptor, _PIPE_BYTES)
            self._pending_chunks.append((self._streams[descriptor], data))
            if not data:
                del self._streams[descriptor]
                os.close(descriptor)
        return is_running
