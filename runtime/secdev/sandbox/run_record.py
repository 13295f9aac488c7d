"""The host's record of a running sandbox, with which any later process can serve or stop it."""

import json
import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec

from secdev.common import rpc
from secdev.common.errors import SecdevError, StoredDataError
from secdev.common.storage import RecordFormat, load_record, save_record
from secdev.engine.base import ContainerEngine, EngineConfig
from secdev.engine.selection import create_engine
from secdev.engine.spec import ContainerSpec
from secdev.sandbox.plugin_ids import get_plugin_id
from secdev.sandbox.project import Project

_FILE_NAME = "sandbox.json"
_RESTART_HINT = "The sandbox keeps running. When its work allows: `secdev stop`, then start again."
_UNSUPERVISED_DAEMON_WARNING = (
    "The daemon is from an older secdev: after a crash, only the next command restarts it."
)

# Raise this when a message or file that passes between `secdev`, the daemon and the guest changes
# incompatibly. A running sandbox keeps the guest code, and often the daemon, that it started with.
PROTOCOL_VERSION = 2


def _migrate_to_plugin_ids(record: dict[str, Any]) -> dict[str, Any]:
    plugin_ids = {
        key: [get_plugin_id(entry_point) for entry_point in record.get(key, ())]
        for key in ("services", "extensions", "drifting")
    }
    # Version 1 spelled the project scope, which is now the default.
    flags = record["shape"].replace("--sign-in project ", "").removesuffix("--sign-in project")
    return record | plugin_ids | {"protocol_version": 1, "shape": flags.strip()}


def _migrate_to_container_spec(record: dict[str, Any]) -> dict[str, Any]:
    """Drop the engine's arguments: only the start needed them, and the container exists."""
    record.pop("arguments", None)
    return record | {"container_spec": None}


_FORMAT = RecordFormat((_migrate_to_plugin_ids, _migrate_to_container_spec))


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    image: str
    reference: str
    engine_config: EngineConfig = msgspec.field(name="engine")
    machine: str  # a host name, since several machines may share the state directory
    started: float
    idle_seconds: float
    fixed_flags: str = msgspec.field(name="shape")  # those that only a restart can change
    writable: list[str]
    created_mount_points: list[str] = msgspec.field(name="placeholders")
    services: list[str]  # plug-in ids, like `extensions` and `drift_extensions`
    extensions: list[str]
    # Those with `prepare_entry` or `describe_drift`. Entering a sandbox imports no others.
    drift_extensions: list[str] = msgspec.field(name="drifting")
    container_spec: ContainerSpec | None  # None in a record from before format version 3
    init_config: dict[str, Any] = msgspec.field(name="orders")
    protocol_version: int = PROTOCOL_VERSION

    @property
    def engine(self) -> ContainerEngine:
        return create_engine(self.engine_config)

    def describe_problems(self, response: rpc.Message) -> list[str]:
        """Why the sandbox is not fully served, given an `activity` or `entering` response."""
        problems = list(response.get("problems", [_UNSUPERVISED_DAEMON_WARNING]))
        if self.protocol_version != PROTOCOL_VERSION:
            problems.append(
                f"The sandbox uses protocol version {self.protocol_version} and this secdev uses "
                f"{PROTOCOL_VERSION}, so requests between them may fail."
            )
        return [*problems, _RESTART_HINT] if problems else []

    def save(self, project: Project) -> None:
        fields = msgspec.to_builtins(self, enc_hook=os.fspath)
        save_record(project.run_directory / _FILE_NAME, fields, _FORMAT)

    @classmethod
    def load(cls, project: Project) -> Self | None:
        path = project.run_directory / _FILE_NAME
        try:
            if not (fields := load_record(path, _FORMAT)):
                return None
            record = msgspec.convert(fields, cls, dec_hook=lambda _, value: Path(value))
            create_engine(record.engine_config)  # a later secdev may have more engines
            return record
        except SecdevError as error:
            cause = error.message
        except (KeyError, TypeError, AttributeError, msgspec.ValidationError) as error:
            cause = f"{path} is damaged ({error})."
        raise StoredDataError(
            f"This version of secdev cannot serve the project's sandbox: {cause}",
            "Its work is left running. Use the version that started it, or end it: secdev stop",
        )


class SandboxIdentity(NamedTuple):
    """The fields that keep their form in every version of the run record."""

    image: str = ""
    machine: str | None = None
    engine: ContainerEngine | None = None


def load_identity(project: Project) -> SandboxIdentity:
    """Read a record of any version. An absent or damaged one gives the defaults."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        record = json.loads((project.run_directory / _FILE_NAME).read_bytes())
        engine = None
        with suppress(KeyError, msgspec.ValidationError, SecdevError):
            engine = create_engine(msgspec.convert(record["engine"], EngineConfig))
        return SandboxIdentity(record.get("image", ""), record["machine"], engine)
    return SandboxIdentity()


def get_remote_machine(project: Project) -> str | None:
    """The host name of the sandbox's machine, unless that is this one.

    With a shared home, another machine's sockets refuse connections and its locks may look free,
    exactly like those of a sandbox that is gone.
    """
    machine = load_identity(project).machine
    # A listening init shows that only this machine's name has changed.
    is_local = machine in (None, socket.gethostname()) or rpc.is_listening(project.init_socket)
    return None if is_local else machine


def require_local_sandbox(project: Project) -> None:
    if machine := get_remote_machine(project):
        raise SecdevError(
            f"This project's sandbox runs on {machine}.",
            f"Use or stop it there. If {machine} is gone or renamed: secdev stop --force",
        )


def record_exit(project: Project, image: str, reason: str, *, expected: bool) -> None:
    record = {"image": image, "reason": reason, "expected": expected, "time": time.time()}
    save_record(project.state / "last-run.json", record)


def load_last_exit(project: Project) -> dict[str, Any]:
    return load_record(project.state / "last-run.json")
