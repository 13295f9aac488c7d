"""The base classes of plug-ins, which manifests list under `extensions` and `services`."""

import socket
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

lazy from msgspec import Struct

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.retry import Backoff
from secdev.common.rpc import Channel, Message
from secdev.common.upgrade import exit_if_upgraded
from secdev.engine.base import ContainerEngine
from secdev.engine.spec import Mount
from secdev.protocol import layout
from secdev.protocol.init_requests import ListenRequest
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project
from secdev.sandbox.requirements import Requirements
lazy from secdev.common.schema import decode_message
lazy from secdev.protocol.agents.requests import NotifyUserRequest
lazy from secdev.sandbox.activity import SandboxActivity
lazy from secdev.sandbox.path_mapping import PathMapping, StateEdit

__all__ = [
    "CheckResult",
    "Extension",
    "Mount",
    "PathMapping",
    "Request",
    "RequestHandler",
    "Requirements",
    "Service",
    "ServiceContext",
    "StateEdit",
    "StatusSection",
]


@dataclass(frozen=True)
class StatusSection:
    """A feature's part of `secdev status`. Its lines are escaped when printed."""

    key: str
    data: Any  # for --json
    lines: tuple[str, ...] = ()
    brief: str = ""  # for `secdev ls`
    pending: bool = False  # unfinished work, for which `secdev ls` lists a stopped project too


@dataclass(frozen=True)
class CheckResult:
    """One line of `secdev doctor`."""

    name: str
    level: str  # ok, warn or fail
    detail: str
    hint: str = ""  # the command that fixes it

    def to_json(self) -> dict[str, str]:
        return {"name": self.name, "level": self.level, "detail": self.detail, "remedy": self.hint}


class Extension:
    """Runs in the `secdev` command. Every start imports it, so it must import little."""

    options = Options()  # in `prepare_start` and `get_requirements`: those of this start

    def __init__(self, project: Project) -> None:
        self.project = project

    def prepare_start(self) -> list[str]:
        """Create what `get_requirements` names, and return notices for the user.

        No sandbox runs, `project.daemon_directory` is empty, and the last run may have crashed.
        """
        return []

    def get_requirements(self) -> Requirements:
        """Must not write: `--dry-run` calls it without `prepare_start`."""
        return Requirements()

    def prepare_entry(self) -> list[str]:
        """Called before a command enters a running sandbox; returns notices for the user.

        If it raises, the command does not run.
        """
        return []

    def describe_drift(self) -> str | None:
        """How the running sandbox differs from a new one, as in "has an outdated image".

        Each call that enters calls this, and restarts the sandbox if it is idle.
        """
        return None

    def clean_up(self) -> None:
        """Called once the sandbox is gone, by the daemon or a later command; possibly twice."""

    def plan_move(self, mapping: PathMapping) -> Iterable[StateEdit]:
        """The edits for the absolute paths in the project's state, after a move. Must not write.

        `project` and `options` have the new paths already.
        """
        return ()

    def get_status(self, running: bool) -> StatusSection | None:
        return None

    def run_checks(self) -> Iterable[CheckResult]:
        """Probes for `secdev doctor`. The project may never have been started."""
        return ()

    def validate_user_file(self, name: str, content: bytes) -> None:
        """Raise a SecdevError if this cannot become the user's file `name`."""

    def describe_unsaved_state(self) -> str | None:
        """What exists only in the host's state, and so keeps `secdev clean` from deleting it."""
        return None


@dataclass(frozen=True)
class Request:
    message: Message
    channel: Channel  # for descriptors, streams, and noticing that the client has disconnected

    def decode_as[R](self, schema: type[R]) -> R:
        """The request as a struct, usually an `RpcRequest`. Raises ValidationError."""
        return decode_message(self.message, schema, "The request")


type RequestHandler = Callable[[Request], Message | Struct]


@dataclass(frozen=True)
class ServiceContext:
    project: Project
    engine: ContainerEngine
    image: str  # the manifest's name
    reference: str  # the engine's name for the running image
    stopping: threading.Event
    stop_sandbox: Callable[[str], None]  # stops the sandbox, and records this reason

    @cached_property
    def activity(self) -> SandboxActivity:
        return SandboxActivity(self.project)

    def notify_user(self, text: str) -> bool:
        """Call the user through the supervision channel. False if the image has no channel, or
        the channel's rate limit refuses the call."""
        socket_path = self.project.daemon_directory / layout.DAEMON_SOCKET
        with suppress(OSError, SecdevError), rpc.connect(socket_path) as channel:
            channel.send(NotifyUserRequest(agent="secdev", text=text).to_message())
            return bool(channel.receive_response(30)["accepted"])
        return False

    def listen_inside(self, port: int) -> socket.socket:
        """A TCP listener on the sandbox's loopback, which closes when the daemon exits."""
        with rpc.connect(self.project.init_socket) as init:
            init.send(ListenRequest(port=port).to_message())
            init.receive_response(30)
            return socket.socket(fileno=init.take_descriptors()[0])

    def start_worker(self, work: Callable[[], None]) -> None:
        """Run `work` in a thread. After an exception, log it and retry until `stopping`."""

        def run_with_retries() -> None:
            backoff = Backoff(1, 60)
            while not self.stopping.is_set():
                try:
                    work()
                    break
                except Exception:
                    log.exception("%s failed", work)
                    exit_if_upgraded()
                self.stopping.wait(backoff.next_delay())

        threading.Thread(target=run_with_retries, daemon=True).start()


class Service:
    """Runs in the daemon, which may be killed and restarted at any moment.

    Each request has a thread of its own. A handler returns the response, as a struct or a dict,
    or raises SecdevError.
    """

    def __init__(self, context: ServiceContext) -> None:
        self.context = context

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        """Requests from the sandbox. Every field is untrusted."""
        return {}

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        """Requests from the `secdev` command."""
        return {}

    def on_start(self) -> None:
        """Called once the sandbox's init responds. The first command waits for it to return.

        If it raises in a restarted daemon, it is retried later on a new instance.
        """

    def on_enter(self) -> None:
        """Called before a command enters a running sandbox. The command waits for it."""

    def before_stop(self) -> None:
        """Called before an orderly stop, while the sandbox still runs."""

    def on_stop(self) -> None:
        """Called once the sandbox is gone."""

    def get_busy_reason(self) -> str | None:
        """Why the sandbox must not stop for idleness."""
        return None

    def on_exit(self) -> list[str]:
        """Notices for a user whose shell or command has ended. The user waits for them."""
        return []
