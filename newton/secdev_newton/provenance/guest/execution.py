"""Supervises one command and its descendants, in the recorder process (see `process_split`)."""

import os
import resource
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

lazy import psutil

from secdev_newton.provenance.guest import process_split
from secdev_newton.provenance.guest.output_file import OutputFile

TERMINATION_GRACE_SECONDS = 5.0  # between the termination signal and SIGKILL
_BACKGROUND_GRACE_SECONDS = 1.0  # for the command's background processes, such as a `tee`
_CHUNK_BYTES = 1 << 16
_FIRST_SAMPLE_SECONDS = 0.2  # of memory; a shorter command does not wait for the import of psutil


class ExecutionResult(NamedTuple):
    exit_code: int  # negative: the signal that ended the command
    seconds: float
    peak_memory: int
    timed_out: bool = False
    stop_signal: int = 0  # the signal that research-run received
    orphan_count: int = 0  # processes that outlived the command


def _list_descendants() -> list[psutil.Process]:
    try:  # the recorder adopts orphans, so without a child it has no descendant
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return []
    live_processes = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                live_processes.append(process)
    return live_processes


def _measure_memory() -> int:
    """Return the descendants' total PSS, which counts shared pages once."""
    processes, total_bytes = _list_descendants(), 0
    for process in processes if len(processes) > 1 else ():  # getrusage covers a single one
        with suppress(psutil.Error):
            total_bytes += process.memory_full_info().pss
    return total_bytes


def _signal_descendants(signal_number: int) -> None:
    for process in _list_descendants():
        with suppress(psutil.Error):
            process.send_signal(signal_number)


def _wait_for_descendants(timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while _list_descendants():
        if time.monotonic() > deadline:
            return False
        signal.sigtimedwait([signal.SIGCHLD], 0.05)
    return True


def _terminate_descendants(signal_number: int) -> None:
    _signal_descendants(signal_number)
    _signal_descendants(signal.SIGCONT)
    if not _wait_for_descendants(TERMINATION_GRACE_SECONDS):
        for _ in range(100):  # each round kills what was forked during the previous one
            _signal_descendants(signal.SIGKILL)
            if _wait_for_descendants(0.1):
                break


class Execution:
    def __init__(
        self, argv: Sequence[str], output: OutputFile, attach_tracer: Callable[[], None]
    ) -> None:
        """Raises OSError if the command cannot be started. `attach_tracer` runs in the child."""

        def prepare_child() -> None:
            attach_tracer()
            signal.pthread_sigmask(signal.SIG_SETMASK, ())

        self._output = output
        self._exit_code: int | None = None
        self._start_time = time.monotonic()
        self._process = subprocess.Popen(
            argv,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PYTHONUNBUFFERED": "1", **os.environ},
            close_fds=False,  # for `<(...)`; the recorder's descriptors are close-on-exec
            preexec_fn=prepare_child,
        )
        # The command stays in the caller's process group, with the terminal.
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.setpgid(0, 0)
        # In threads, so that a stalled reader cannot delay the timeout.
        self._copy_threads = [
            threading.Thread(target=self._copy_stream, args=pair)
            for pair in ((self._process.stdout, 1), (self._process.stderr, 2))
        ]
        for thread in self._copy_threads:
            thread.start()

    def _copy_stream(self, pipe: IO[bytes], descriptor: int) -> None:
        """Write errors on the terminal or the disk do not interrupt the run.

        The log gets whole lines, so that one stream does not split a line of the other.
        """
        pending = b""
        while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
            pending += chunk
            end = max(pending.rfind(b"\n"), pending.rfind(b"\r")) + 1
            if len(pending) - end >= _CHUNK_BYTES:
                end = len(pending)
            self._output.append(pending[:end])
            pending = pending[end:]
            with suppress(OSError):
                while chunk:
                    chunk = chunk[os.write(descriptor, chunk) :]
        self._output.append(pending)

    def _reap_children(self) -> None:
        with suppress(ChildProcessError):
            while (wait_result := os.waitpid(-1, os.WNOHANG))[0]:
                if wait_result[0] == self._process.pid:
                    self._exit_code = self._process.returncode = os.waitstatus_to_exitcode(
                        wait_result[1]
                    )

    def wait_for_exit(
        self,
        timeout: float | None,
        estimate: float | None,
        on_overrun: Callable[[], None],
        on_exit: Callable[[ExecutionResult], None],
    ) -> ExecutionResult:
        """Wait until the command and all of its descendants are gone.

        `on_exit` is called as soon as the command exits by itself, before its descendants end.
        """
        awaited_signals, termination_signals = (
            process_split.get_awaited_signals(),
            process_split.get_termination_signals(),
        )
        peak_memory, next_sample_time, stop_signal, timed_out = 0, _FIRST_SAMPLE_SECONDS, 0, False
        while self._exit_code is None and not (stop_signal or timed_out):
            elapsed = time.monotonic() - self._start_time
            if elapsed >= next_sample_time:
                peak_memory = max(peak_memory, _measure_memory())
                sample_seconds = time.monotonic() - self._start_time - elapsed
                next_sample_time = elapsed + max(min(elapsed / 4, 1.0), 0.05, 20 * sample_seconds)
            if estimate and elapsed > estimate:
                estimate = None
                threading.Thread(target=on_overrun, daemon=True).start()
            delay = min(next_sample_time, timeout or next_sample_time) - elapsed
            signal_info = signal.sigtimedwait(awaited_signals, max(delay, 0))
            if signal_info and signal_info.si_signo in termination_signals:
                stop_signal = signal_info.si_signo
            elif signal_info and signal_info.si_signo != signal.SIGCHLD:
                os.kill(self._process.pid, signal_info.si_signo)
            self._reap_children()
            is_past_timeout = timeout is not None and time.monotonic() - self._start_time >= timeout
            timed_out = is_past_timeout and self._exit_code is None
        seconds = time.monotonic() - self._start_time

        if self._exit_code is not None and not stop_signal:
            on_exit(ExecutionResult(self._exit_code, seconds, peak_memory))
        orphan_count = 0
        if stop_signal or timed_out:
            peak_memory = max(peak_memory, _measure_memory())
            _terminate_descendants(
                signal.SIGTERM
                if stop_signal in (0, process_split.PARENT_DEATH_SIGNAL)
                else stop_signal
            )
        elif not _wait_for_descendants(_BACKGROUND_GRACE_SECONDS):
            orphan_count = len(_list_descendants())
            _terminate_descendants(signal.SIGTERM)
        self._reap_children()
        for thread in self._copy_threads:
            thread.join(1)
        self._output.finish()
        peak_memory = max(
            peak_memory, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
        )
        exit_code = -signal.SIGKILL if self._exit_code is None else self._exit_code
        return ExecutionResult(
            exit_code, seconds, peak_memory, timed_out, stop_signal, orphan_count
        )
