"""An agent's tmux pane. Each has its own tmux server, which has the agent's environment."""

import os
import signal
import time
from typing import NamedTuple, NoReturn

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.guest.agents.adapter import Adapter
from secdev.guest.init import processes
from secdev.guest.monitor.screen import Screen, read_screen
from secdev.protocol.agents import paths

_TMUX_CONFIG = "/etc/secdev/tmux.conf"
_PANE_FORMAT = (
    "#{pane_pid},#{pane_dead},#{pane_dead_status},#{pane_dead_signal},#{cursor_x},#{cursor_y}"
)
_EXIT_TIMEOUT_SECONDS = 8


class PaneSnapshot(NamedTuple):
    pid: int
    exit_status: int | None  # set once the CLI has exited
    last_key_at: float | None  # the time of a user's last key or attach; None if detached
    screen: Screen


class Pane:
    def __init__(self, name: str) -> None:
        self._name = name
        socket_path = str(paths.get_runtime_path(name, "tmux"))
        self._tmux = ["/usr/bin/tmux", "-u", "-S", socket_path, "-f", _TMUX_CONFIG]

    def _run_tmux(self, *arguments: str, stdin: bytes = b"") -> str | None:
        """Return the output, or None if there is no server."""
        argv = [*self._tmux, *arguments]
        result = process.run_process(argv, env=os.environ, stdin=stdin, accept=None, timeout=30)
        return None if result.returncode else result.stdout.decode(errors="replace")

    def launch_cli(self) -> None:
        """Start the CLI, replacing any previous process. No shell ever reads this terminal."""
        command = [str(paths.LIBEXEC_DIRECTORY / "pane"), self._name]
        if self._run_tmux("respawn-pane", "-k", *command) is None:
            session = ["new-session", "-d", "-s", "agent", "-n", self._name]
            session += ["-x", "120", "-y", "40"]
            process.run_process([*self._tmux, *session, *command], env=os.environ)

    def capture_snapshot(self, adapter: Adapter) -> PaneSnapshot | None:
        output = self._run_tmux(
            *("list-clients", "-F", "#{client_activity}", ";"),
            *("display-message", "-p", f"={_PANE_FORMAT}", ";"),
            *("capture-pane", "-p", "-e"),
        )
        if output is None:
            return None
        clients, _, rest = output.partition("=")
        pane_fields, _, styled_text = rest.partition("\n")
        pid, dead, status, signal_number, column, row = pane_fields.split(",")
        exit_status = int(status) if status else 128 + int(signal_number) if signal_number else None
        return PaneSnapshot(
            int(pid),
            exit_status if dead == "1" else None,
            max(map(float, clients.split()), default=None),
            read_screen(styled_text, int(column), int(row), adapter),
        )

    def paste_text(self, text: str) -> None:
        """Use a bracketed paste, which no menu interprets as a selection."""
        self._run_tmux("load-buffer", "-", ";", "paste-buffer", "-p", "-d", stdin=text.encode())

    def press_key(self, key: str) -> None:
        self._run_tmux("copy-mode", "-q", ";", "send-keys", key)

    def set_paused(self, pid: int, is_paused: bool) -> None:
        """Stop or continue the CLI. Its commands have their own sessions, and keep running."""
        self._run_tmux("select-pane", "-d" if is_paused else "-e")
        processes.send_signal(_list_cli_pids(pid), signal.SIGSTOP if is_paused else signal.SIGCONT)

    def stop_cli(self, pid: int) -> None:
        """Send SIGTERM first, so that the CLI can save its conversation and release its locks."""
        for signal_number in (signal.SIGTERM, signal.SIGCONT):
            processes.send_signal(_list_cli_pids(pid), signal_number)
        deadline = time.monotonic() + _EXIT_TIMEOUT_SECONDS
        while _list_cli_pids(pid) and time.monotonic() < deadline:
            time.sleep(0.05)
        processes.send_signal(_list_cli_pids(pid), signal.SIGKILL)

    def close(self) -> None:
        self._run_tmux("kill-session")

    def attach_client(self) -> NoReturn:
        if self._run_tmux("has-session") is None:
            raise SecdevError(f"{self._name} is not running.", f"See `secdev logs {self._name}`.")
        os.execv(self._tmux[0], [*self._tmux, "attach-session"])


def _list_cli_pids(pid: int) -> list[int]:
    return [
        entry.pid for entry in processes.list_live_processes() if entry.session == pid != entry.pid
    ]
