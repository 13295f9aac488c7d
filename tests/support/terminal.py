"""A real terminal for a host command: a tmux server of the test's own."""

from contextlib import contextmanager

from tests.support.waiting import wait_until


class Terminal:
    def __init__(self, sandbox):
        self._sandbox = sandbox

    def tmux(self, *arguments, **options):
        socket = self._sandbox.directory / "tmux.sock"
        return self._sandbox.run(
            "tmux", "-f", "/dev/null", "-S", socket, *arguments, **options
        ).stdout

    def type(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def press(self, key):
        self.tmux("send-keys", key)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", "-J", *flags)

    def wait_for_text(self, text, timeout=60):
        try:
            wait_until(lambda: text in self.screen(), timeout=timeout)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def close(self):
        self.tmux("kill-server", status=None)


@contextmanager
def open_terminal(sandbox, columns=120, rows=40):
    """The user's shell in the project; its prompt is `host$`."""
    terminal = Terminal(sandbox)
    shell = ["env", "PS1=host$ ", "HISTFILE=", "bash", "--norc"]
    terminal.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), *shell)
    try:
        terminal.wait_for_text("host$")
        yield terminal
    finally:
        terminal.close()
