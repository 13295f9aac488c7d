"""`ssh` in the sandbox: the daemon serves the site's aliases, and OpenSSH all other hosts."""

import getopt
import os
import signal
import sys
import termios
from typing import NamedTuple

from secdev.common import rpc, streams
from secdev.common.errors import SecdevError
from secdev.guest.command import entry_point
from secdev.guest.daemon_client import DaemonUnavailableError
from secdev.protocol import layout

ALIASES = ("cluster", "gpu", "math")
FAILURE_STATUS = 255  # as with OpenSSH

_OPENSSH_PATH = "/usr/bin/ssh"
_GETOPT_SPEC = "1246ab:c:e:fgi:kl:m:no:p:qstvxAB:CD:E:F:GI:J:KL:MNO:P:Q:R:S:TVw:W:XYy"
_FORWARDING_FLAGS = ("-A", "-D", "-J", "-L", "-N", "-R", "-W", "-w", "-X", "-Y")
_FORWARDING_SETTINGS = ("localforward", "remoteforward", "dynamicforward", "proxyjump")
_SLURM_COMMANDS = ("sacct", "salloc", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun")
_HELP = """\
usage: ssh [-n] [-t | -T] cluster|gpu|math [COMMAND]

Runs a command, or a shell, on one of the site's hosts. It starts in this project's remote
directory, which is ~/remote/LABEL here, and sees nothing else of the account. It has a time limit,
and what it leaves running ends with it. scp, sftp, rsync and git take the same names.

example:
  ssh gpu nvidia-smi
  rsync -a data/inputs/ cluster:inputs/"""


class SshInvocation(NamedTuple):
    host: str
    command: str
    options: list[tuple[str, str]]

    def count_flag(self, flag: str) -> int:
        return sum(name == flag for name, _ in self.options)


def parse_arguments(arguments: list[str]) -> SshInvocation | None:
    """Return None if OpenSSH should handle `arguments`. Options may also follow the host."""
    try:
        options, operands = getopt.getopt(arguments, _GETOPT_SPEC)
        if not operands or (host := operands[0].rpartition("@")[2]) not in ALIASES:
            return None
        has_separator = arguments[-len(operands) - 1 : -len(operands)] == ["--"]
        trailing_options, words = (
            ([], operands[1:]) if has_separator else getopt.getopt(operands[1:], _GETOPT_SPEC)
        )
    except getopt.GetoptError:
        return None
    invocation = SshInvocation(host, " ".join(words), options + trailing_options)
    return None if invocation.count_flag("-G") or invocation.count_flag("-V") else invocation


def check_options(invocation: SshInvocation) -> None:
    for name, value in invocation.options:
        if name in _FORWARDING_FLAGS or (
            name == "-o" and value.lower().startswith(_FORWARDING_SETTINGS)
        ):
            raise SecdevError(
                f"{name} is refused: nothing can be forwarded to or from {invocation.host}.",
                "Run a command there, and move its files with rsync or through ~/remote.",
            )
        if name in ("-f", "-O"):
            raise SecdevError(f"{name} is not supported.", "To run ssh in the background, add `&`.")


def _get_terminal_fields(invocation: SshInvocation) -> rpc.Message:
    is_requested = invocation.count_flag("-t") or not invocation.command
    if invocation.count_flag("-T") or not (
        invocation.count_flag("-t") > 1 or (is_requested and os.isatty(0))
    ):
        return {}
    size = termios.tcgetwinsize(1) if os.isatty(0) and os.isatty(1) else ()
    return {"terminal": os.environ.get("TERM") or "dumb", "size": size}


def build_request(invocation: SshInvocation) -> rpc.Message:
    """Return the message of an `SshRequest`, without the 15 ms of importing msgspec."""
    return {
        "op": "ssh",
        "host": invocation.host,
        "command": invocation.command,
        "subsystem": bool(invocation.count_flag("-s")),
        "git": os.environ.get("GIT_PROTOCOL", ""),
        **_get_terminal_fields(invocation),
    }


def _run_remote_command(invocation: SshInvocation) -> int:
    check_options(invocation)
    if invocation.count_flag("-n"):
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        with rpc.connect(layout.DAEMON_DIRECTORY / layout.DAEMON_SOCKET) as channel:
            channel.send(build_request(invocation))
            names = channel.receive_response()["streams"]
            descriptors = dict(zip(names, channel.take_descriptors(), strict=True))
            with streams.relay_streams(
                names * 3 if "terminal" in descriptors else names, descriptors
            ):
                return int(channel.receive_response()["status"])
    except OSError as error:
        raise DaemonUnavailableError(error.strerror or error) from None


def _get_unqualified_host(arguments: list[str]) -> str:
    """Return the host if it could be a mistyped alias, or else an empty string."""
    try:
        host = "".join(getopt.getopt(arguments, _GETOPT_SPEC)[1][:1]).rpartition("@")[2]
    except getopt.GetoptError:
        return ""
    return "" if "." in host or ":" in host or host in ALIASES else host


def _run_openssh(arguments: list[str]) -> int:
    """Run OpenSSH even for an unqualified host, which ~/.ssh/config may define."""
    if not (host := _get_unqualified_host(arguments)):
        os.execv(_OPENSSH_PATH, ["ssh", *arguments])
    child_pid = os.posix_spawn(_OPENSSH_PATH, ["ssh", *arguments], os.environ)
    for signal_number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda signal_number, _: os.kill(child_pid, signal_number))
    status = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
    if status == FAILURE_STATUS:
        hint = f"The aliases are: {', '.join(ALIASES)}."
        raise SecdevError(f"{host} is not one of the site's aliases.", hint, exit_status=status)
    return status if status >= 0 else 128 - status


@entry_point
def main() -> int:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(_HELP)
        return 0 if sys.argv[1:] else FAILURE_STATUS
    invocation = parse_arguments(sys.argv[1:])
    if not invocation:
        return _run_openssh(sys.argv[1:])
    try:
        status = _run_remote_command(invocation)
    except SecdevError as error:
        error.exit_status = FAILURE_STATUS
        raise
    # Slurm's own error, about its configuration or munge, would be misleading.
    if status and invocation.command.partition(" ")[0] in _SLURM_COMMANDS:
        raise SecdevError(
            "Confined commands cannot reach the scheduler.",
            "Use `cluster` here in the sandbox, or sbatch, squeue, scancel and sinfo without ssh.",
            exit_status=status,
        )
    return status
