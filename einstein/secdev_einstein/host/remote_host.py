"""Running remote programs, trusted commands and confined commands on one of the site's hosts."""

import json
import shlex
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev_einstein.host import programs
from secdev_einstein.host.confinement import BindMount, ConfinementSpec
from secdev_einstein.host.connection import HostUnreachableError, SshConnection
from secdev_einstein.host.session import ProgramRefusedError, Session, Terminal
from secdev_einstein.remote import protocol

MAX_REQUEST_BYTES = 120_000  # it is one argument, which Linux limits to 128 KiB
_SESSION_WAIT_TIMEOUT_SECONDS = 300

CompletedProcess = subprocess.CompletedProcess[bytes]


@dataclass(frozen=True)
class RemotePaths:
    """A project's directories on a host, as absolute paths."""

    directory: str  # writable by the agent, so its content is untrusted
    control: str  # hidden from confined commands
    scratch: str | None  # writable by the agent
    token: str | None  # identifies the label's holder


class RemoteHost:
    """Thread-safe. Methods connect if necessary, or raise HostUnreachableError."""

    def __init__(
        self, connection: SshConnection, claim_label: Callable[[RemoteHost], RemotePaths]
    ) -> None:
        self.connection = connection
        self.host = connection.host
        self._claim_label = claim_label
        self._session_slots = threading.Semaphore(self.host.sessions)
        self._cache_lock = threading.RLock()
        self._installation: Message | None = None
        self._paths: RemotePaths | None = None
        self._refusal: SecdevError | None = None

    @property
    def last_error(self) -> SecdevError | None:
        """The error that last prevented a command from running. This does not use the network."""
        return self.connection.last_error or self._refusal

    @property
    def installation(self) -> Message:
        """The response of `main` in remote/install.py, which runs at first use."""
        with self._cache_lock:
            if not (installation := self._installation):
                site = self.connection.site
                paths = {"projects": site.projects, "scratch": site.scratch}
                installer = programs.build_installer({**paths, "read_only": self.host.read_only})
                with self._start_session(f"{self.host.python} -I -S -") as session:
                    result = session.communicate(installer, 60)
                self._installation = installation = self._decode_response(result)
            return installation

    @property
    def paths(self) -> RemotePaths:
        """The first use creates the directories, unless another project holds the label."""
        with self._cache_lock:
            self._paths = paths = self._paths or self._claim_label(self)
            return paths

    def clear_cache(self) -> None:
        self._installation = self._paths = self._refusal = None

    def clear_refusal(self) -> None:
        self._refusal = None

    def call_program(
        self, program: str, request: Message, *, stdin: bytes = b"", timeout: float | None = 60
    ) -> Message:
        """Return the result of `main(request)` in remote/`program`.py, which runs unconfined."""
        return self._decode_response(self._run_program(program, request, stdin, timeout))

    def run_unconfined(
        self, command: str, *, stdin: bytes = b"", timeout: float | None = 60
    ) -> CompletedProcess:
        """Run trusted shell code in the control directory, after the site's `setup`."""
        request = {"command": command, "setup": self.host.setup, "directory": self.paths.control}
        return self._run_program("shell", request, stdin, timeout)

    def run_confined(
        self, command: str, spec: ConfinementSpec, *, timeout: float | None = 60
    ) -> CompletedProcess:
        request = self.build_confinement_request(command, spec)
        result = self._run_program("confine", request, b"", timeout)
        self._refusal = None
        return result

    @contextmanager
    def open_session(
        self, program: str, request: Message, terminal: Terminal | None = None
    ) -> Iterator[Session]:
        """Yield a session once `program` has written the begin marker. Exiting disconnects it."""
        with self._start_session(self._build_framed_command(program, request), terminal) as session:
            session.wait_for_begin_marker()
            self._refusal = None
            yield session

    def bind_programs(self, spec: ConfinementSpec, *extra_paths: str) -> ConfinementSpec:
        """Return `spec` with read-only binds of secdev's remote programs and of `extra_paths`."""
        paths = (self.installation["programs"], *extra_paths)
        return replace(spec, binds=[BindMount(path, path) for path in paths])

    def build_confinement_request(self, command: str, spec: ConfinementSpec) -> Message:
        """The request for the program `confine`. An empty command is an interactive shell."""
        host, installation, levels = self.host, self.installation, self.host.allowed_levels
        return {
            **asdict(spec),
            **asdict(self.paths),
            **{key: installation[key] for key in ("home", "projects", "read_only")},
            "scratch_area": installation["scratch"],
            "command": command,
            "setup": host.setup if spec.setup else None,
            "forwards": [forward._asdict() for forward in spec.forwards],
            "network": host.network if spec.network is None else spec.network,
            "levels": [level for level in levels if level in (spec.levels or levels)],
        }

    def build_command_line(self, program: str, request: Message) -> str:
        """Return a command that runs `program` on any host that shares this host's home."""
        encoded_request = protocol.encode_request(request)
        if len(encoded_request) > MAX_REQUEST_BYTES:
            raise SecdevError("The command is too long.", "Put it in a file, or pass it on stdin.")
        programs_directory = shlex.quote(self.installation["programs"])
        return f"{self.host.python} -I -S {programs_directory} {program} {encoded_request}"

    def _build_framed_command(self, program: str, request: Message) -> str:
        return "exec " + self.build_command_line(program, {**request, "framed": True})

    def _run_program(
        self, program: str, request: Message, stdin: bytes, timeout: float | None
    ) -> CompletedProcess:
        with self._start_session(self._build_framed_command(program, request)) as session:
            return session.communicate(stdin, timeout)

    def _decode_response(self, result: CompletedProcess) -> Message:
        if result.returncode:
            raise SecdevError(
                f"secdev's program failed on {self.host.role}: {process.get_error_output(result)}"
            )
        # A logout script may follow.
        response: Message = json.loads(result.stdout.partition(b"\n")[0])
        return response

    @contextmanager
    def _start_session(self, command: str, terminal: Terminal | None = None) -> Iterator[Session]:
        if not self._session_slots.acquire(timeout=_SESSION_WAIT_TIMEOUT_SECONDS):
            raise HostUnreachableError(
                f"All sessions to {self.host.role} are in use.", "Try again later."
            )
        try:
            self.connection.ensure_open()
            with Session(self.connection, command, terminal) as session:
                yield session
        except ProgramRefusedError as refusal:
            self.clear_cache()  # the programs or directories may have been removed
            self._refusal = refusal
            raise
        finally:
            self._session_slots.release()
