"""Running a trusted command, unconfined, after the site's setup. Never pass it agent input."""

import os
import signal

from . import protocol
from .protocol import Message


def find_shell() -> str:
    return "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"


def build_argv(command: str, setup: "list[str] | None") -> "list[str]":
    """With `setup` None, not even the system's profile is read."""
    name = os.path.basename(find_shell())
    # Under sshd, bash would read ~/.bashrc even for a command.
    shell_argv = [find_shell(), "--norc", "-c"] if name == "bash" else [find_shell(), "-c"]
    if setup is None:
        return [*shell_argv, command]
    with open(os.path.join(os.path.dirname(__file__), "shell.sh")) as file:
        script = file.read()
    steps = " && ".join("{ " + step + "\n}" for step in setup)
    # On one line, so that the shell's errors give the command's own line numbers.
    return [*shell_argv, 'eval "$3"; eval "set --; $2"', name, steps, command, script]


def reset_signals() -> None:
    """Restore the default handlers, since ignored signals stay ignored across exec."""
    for signal_number in range(1, signal.SIGSYS + 1):
        if signal_number not in (signal.SIGKILL, signal.SIGSTOP):
            signal.signal(signal_number, signal.SIG_DFL)


def main(request: Message) -> None:
    os.chdir(request["directory"])
    argv = build_argv(request["command"], request["setup"])
    reset_signals()
    protocol.write_begin_marker()
    os.execv(argv[0], [protocol.encode_text(word) for word in argv])
