"""Forks `research-run`, so that killing it still terminates the command and logs the result.

The parent stays in the caller's process group and forwards signals. Its child, the recorder, leaves
that group, and gets a signal from the kernel when the parent dies.
"""

import ctypes
import os
import signal
from collections.abc import Iterable

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_SI_KERNEL = 0x80

PARENT_DEATH_SIGNAL = signal.SIGRTMIN
_TERMINATION_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_FORWARDED_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)


def _exclude_ignored(signals: Iterable[signal.Signals]) -> set[int]:
    """An ignored signal stays ignored, such as SIGHUP under nohup."""
    return {
        signal_number
        for signal_number in signals
        if signal.getsignal(signal_number) != signal.SIG_IGN
    }


def get_termination_signals() -> set[int]:
    return {*_exclude_ignored(_TERMINATION_SIGNALS), PARENT_DEATH_SIGNAL}


def get_awaited_signals() -> set[int]:
    return {*get_termination_signals(), *_exclude_ignored(_FORWARDED_SIGNALS), signal.SIGCHLD}


def fork_recorder() -> None:
    """Return in the recorder only, with the awaited signals blocked. The parent exits with it."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    awaited_signals, parent_pid = get_awaited_signals(), os.getpid()
    signal.pthread_sigmask(signal.SIG_BLOCK, awaited_signals)
    if recorder_pid := os.fork():
        _forward_signals_until_exit(recorder_pid, awaited_signals)
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_PDEATHSIG, int(PARENT_DEATH_SIGNAL), 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans remain the recorder's descendants
    if os.getppid() != parent_pid:
        os._exit(1)


def _forward_signals_until_exit(recorder_pid: int, awaited_signals: set[int]) -> None:
    while True:
        signal_info = signal.sigwaitinfo(awaited_signals)
        if signal_info.si_signo == signal.SIGCHLD:
            exited_pid, wait_status = os.waitpid(recorder_pid, os.WNOHANG)
            if exited_pid:
                exit_code = os.waitstatus_to_exitcode(wait_status)
                os._exit(exit_code if exit_code >= 0 else 128 - exit_code)
        # The terminal sends Ctrl-C to the command directly, which may handle it and continue.
        elif signal_info.si_code != _SI_KERNEL or signal_info.si_signo == signal.SIGHUP:
            os.kill(recorder_pid, signal_info.si_signo)
