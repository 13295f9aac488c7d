"""An OpenSSH master connection to one host. It is detached, so a restarted daemon reuses it."""

import hashlib
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from secdev.common import process, rpc
from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock, write_atomically
from secdev_einstein.host import ssh_config
from secdev_einstein.host.site import Host, Site

_MIN_RETRY_DELAY_SECONDS = 1
# Servers ban a client that keeps failing to log in. A change of the key files ends this delay.
_REFUSED_LOGIN_DELAY_SECONDS = 1800
_CONNECT_TIMEOUT_SECONDS = 45
_LOGIN_VARIABLES = ("KRB5CCNAME", "KRB5_CONFIG", "DISPLAY", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE")
_SETUP_HINT = "The user runs this on the host: secdev site setup"


class HostUnreachableError(SecdevError):
    """The connection is down. A command in progress may or may not have completed."""


class UserActionRequiredError(HostUnreachableError):
    """A retry will not help. The agent sees these messages, so they omit local paths."""


class UnknownHostKeyError(UserActionRequiredError):
    def __init__(self, host: Host) -> None:
        super().__init__(f"The host key of {_describe_host(host)} is unknown.", _SETUP_HINT)


class ChangedHostKeyError(UserActionRequiredError):
    def __init__(self, host: Host) -> None:
        super().__init__(
            f"The host key of {_describe_host(host)} has changed, so the connection was refused.",
            "The user verifies the new key with the site's admins, then runs: "
            "secdev site setup --new-host-keys",
        )


class LoginRefusedError(UserActionRequiredError):
    def __init__(self, host: Host) -> None:
        hint = _SETUP_HINT
        if host.login == "key":
            hint += "; if the site requires a second factor, its manifest needs `login: prompt`"
        super().__init__(f"{_describe_host(host)} refused the login.", hint)


class LoginRequiredError(UserActionRequiredError):
    def __init__(self, host: Host) -> None:
        super().__init__(
            f"The login to {host.role} is not open, or has expired.",
            "The user opens it on the host, in the project directory: secdev site login",
        )


class SshConnection:
    def __init__(self, site: Site, host: Host, directory: Path) -> None:
        self.site = site
        self.host = host
        # ssh runs here and gets relative paths, since a socket path is limited to 107 bytes.
        self.directory = directory
        self._config = ssh_config.render_config(site, host)
        self._name = f"{host.role}-{hashlib.sha256(self._config.encode()).hexdigest()[:8]}"
        self._socket_path = directory / f"{self._name}.sock"
        self._connect_lock = threading.Lock()
        self._connect_error: HostUnreachableError | None = None
        self._retry_at = 0.0
        self._attempted_key_mtimes: list[int] = []

    @property
    def is_open(self) -> bool:
        return rpc.is_listening(self._socket_path)

    def is_responsive(self) -> bool:
        """Unlike `is_open`, this is false for a master that is exiting."""
        return send_control_command(self._socket_path, "check")

    @property
    def last_error(self) -> HostUnreachableError | None:
        """Also None once the key files have changed, which makes the last error obsolete."""
        is_obsolete = self.host.login == "key" and self._have_keys_changed()
        return None if is_obsolete else self._get_error()

    def _get_error(self) -> HostUnreachableError | None:
        if self.is_open:
            return None
        return self._connect_error if self.host.login == "key" else LoginRequiredError(self.host)

    def ensure_open(self) -> None:
        """Connect if necessary. Raise HostUnreachableError, at once during the retry delay."""
        with self._connect_lock:
            if self.is_open:
                return
            is_due = time.monotonic() > self._retry_at or self._have_keys_changed()
            if self.host.login == "key" and (is_due or not self._connect_error):
                started_at = time.monotonic()
                key_mtimes, self._connect_error = self._get_key_mtimes(), self._connect_with_key()
                self._attempted_key_mtimes = key_mtimes
                # After a slow failure, the threads that wait for the lock fail without an attempt.
                delay = max(_MIN_RETRY_DELAY_SECONDS, time.monotonic() - started_at)
                if isinstance(self._connect_error, UserActionRequiredError):
                    delay = _REFUSED_LOGIN_DELAY_SECONDS
                self._retry_at = time.monotonic() + delay
            if error := self._get_error():
                # A new instance, since callers in several threads modify the error they catch.
                needs_user = isinstance(error, UserActionRequiredError)
                error_type = UserActionRequiredError if needs_user else HostUnreachableError
                raise error_type(error.message, error.hint)

    def log_in(self) -> None:
        """Connect interactively, with ssh's prompts and messages on the user's terminal."""
        variables = {name: os.environ[name] for name in _LOGIN_VARIABLES if name in os.environ}
        options = ("-oControlPersist=7d", "-oLogLevel=INFO")
        if not self._start_master(options, env=process.build_environment(variables)):
            raise SecdevError(
                f"The login to {self.host.role} failed.", "Check it: secdev site setup"
            )

    def close(self) -> None:
        send_control_command(self._socket_path, "exit")

    def build_direct_argv(self, *arguments: str) -> list[str]:
        """Return an ssh command that makes its own connection. Run it in `directory`."""
        self.directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_atomically(self.directory / f"{self._name}.config", self._config, sync=False)
        return ["ssh", "-F", f"{self._name}.config", *arguments]

    def build_client_argv(self, command: str, *, terminal: bool = False) -> list[str]:
        """Return an ssh command that can use only the master. Run it in `directory`."""
        options = ["-oProxyCommand=false", "-oEscapeChar=none", "-oLogLevel=ERROR"]
        argv = ["ssh", "-F", "none", "-S", self._socket_path.name, *options]
        return [*argv, "-tt" if terminal else "-T", self.host.role, command]

    def _get_key_mtimes(self) -> list[int]:
        paths = (self.site.key_path, self.site.known_hosts_path)
        return [path.stat().st_mtime_ns for path in paths if path.exists()]

    def _have_keys_changed(self) -> bool:
        return self._attempted_key_mtimes != self._get_key_mtimes()

    def _connect_with_key(self) -> HostUnreachableError | None:
        if len(self._get_key_mtimes()) < 2:
            message = f"The site {self.site.name} has no key yet."
            return UserActionRequiredError(message, _SETUP_HINT)
        # A file, since the detached master and its jump process would hold a pipe open.
        with tempfile.TemporaryFile() as output_file:
            try:
                if self._start_master(
                    ["-oControlPersist=10m"],
                    timeout=_CONNECT_TIMEOUT_SECONDS,
                    env=process.build_environment(),
                    stdout=output_file,
                    stderr=output_file,
                ):
                    return None
            except subprocess.TimeoutExpired:
                return _classify_error(self.host, f"no response in {_CONNECT_TIMEOUT_SECONDS} s")
            output_file.seek(0)
            return _classify_error(self.host, output_file.read().decode(errors="replace"))

    def _start_master(self, options: Sequence[str], **run_options: Any) -> bool:
        if not process.find_program("ssh"):
            raise UserActionRequiredError(
                "ssh is not installed on the host.", "Install openssh-client there."
            )
        argv = self.build_direct_argv(
            "-MNf", "-S", self._socket_path.name, *options, self.host.role
        )
        with hold_file_lock(self._socket_path.with_suffix(".lock")):
            if not self.is_open:
                self._socket_path.unlink(missing_ok=True)
                subprocess.run(argv, cwd=self.directory, stdin=subprocess.DEVNULL, **run_options)
        return self.is_open


def _describe_host(host: Host) -> str:
    return f"{host.role} ({host.address.host})"


def _classify_error(host: Host, ssh_output: str) -> HostUnreachableError:
    if "HOST IDENTIFICATION HAS CHANGED" in ssh_output:
        return ChangedHostKeyError(host)
    if "Host key verification failed" in ssh_output:
        return UnknownHostKeyError(host)
    if "Permission denied" in ssh_output or "authentication failures" in ssh_output:
        return LoginRefusedError(host)
    reason = next(iter(ssh_output.strip().splitlines()), "ssh gave no reason").removeprefix("ssh: ")
    return HostUnreachableError(
        f"{_describe_host(host)} cannot be reached: {reason.strip()[:200]}.", "Try again later."
    )


def send_control_command(socket_path: Path, command: str) -> bool:
    """Run `ssh -O command` on a master's socket, and return whether it succeeded."""
    argv = ["ssh", "-F", "none", "-S", socket_path.name, "-O", command, "any"]
    return (
        socket_path.exists()
        and process.run_process(argv, cwd=socket_path.parent, accept=None).returncode == 0
    )
