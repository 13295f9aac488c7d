"""A project directory, and the paths of the host's state for it."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from secdev.common import rpc
from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, hold_file_lock, load_record
from secdev.sandbox import project_record
from secdev.sandbox.project_record import ProjectRecord


def _get_xdg_directory(variable: str, default: str) -> Path:
    configured_path = os.environ.get(variable, "")
    return (
        (Path(configured_path) if os.path.isabs(configured_path) else Path.home() / default)
        / "secdev"
    ).resolve()


def get_state_root() -> Path:
    return _get_xdg_directory("XDG_STATE_HOME", ".local/state")


def get_config_directories() -> tuple[Path, Path]:
    """The admin's, then the user's."""
    return Path("/etc/secdev"), _get_xdg_directory("XDG_CONFIG_HOME", ".config")


def list_records() -> list[tuple[Path, ProjectRecord]]:
    """Return each project's state directory and record."""
    return list(project_record.iter_records(get_state_root() / "projects"))


@contextmanager
def hold_registry_lock() -> Iterator[None]:
    """Serializes the writes to every project.json. Take no other lock while holding it."""
    create_directory(get_state_root(), mode=0o700)
    with hold_file_lock(get_state_root() / "projects.lock"):
        yield


def _get_state_path(root: Path, collision_count: int = 0) -> Path:
    """Return the state directory for a new project at `root`. A move does not rename it."""
    name = re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-")[:24] or "project"
    digest = hashlib.sha256(os.fsencode(root) + b"\0" * collision_count).hexdigest()[:12]
    return get_state_root() / "projects" / f"{name}-{digest}"


class Project(NamedTuple):
    root: Path  # without symlinks; the same path inside the sandbox
    state: Path

    @classmethod
    def from_path(cls, directory: Path) -> Self:
        """The project that is bound to `directory`, else an unregistered one.

        If `directory` is gone, that is a project which was there.
        """
        root = directory.resolve()
        project = cls(root, _get_state_path(root))
        if project._is_bound(ProjectRecord.load(project.state)):
            return project
        records = list_records()
        for state, record in sorted(records, key=lambda item: item[1].is_detached):
            if cls(root, state)._is_bound(record) or (record.root == root and not root.exists()):
                return cls(root, state)
        used_states = {state for state, _ in records}
        candidates = (_get_state_path(root, count) for count in range(len(records) + 1))
        return cls(root, next(state for state in candidates if state not in used_states))

    def _is_bound(self, record: ProjectRecord | None) -> bool:
        if not record or record.root != self.root or record.is_detached:
            return False
        with suppress(OSError):
            # A sandbox's mount keeps the inode from being reused, so entering needs no ctypes.
            is_same_inode = record.identity and record.identity.inode == self.root.stat().st_ino
            if is_same_inode and rpc.is_listening(self.init_socket):
                return True
        return not record.is_displaced

    @classmethod
    def from_cwd(cls) -> Self:
        try:
            return cls.from_path(Path.cwd())
        except FileNotFoundError:
            raise SecdevError(
                "The current directory is gone.", "Change to a project directory."
            ) from None

    @classmethod
    def find_enclosing(cls, directory: Path | None = None) -> Self:
        """The nearest registered project at or above `directory`, else `directory` itself."""
        start = cls.from_path(directory) if directory else cls.from_cwd()
        is_state_directory = directory and start.root.parent == start.state.parent
        if is_state_directory and ProjectRecord.load(start.root):
            return cls.from_state(start.root)
        # A typo must not mean the project above.
        if not (start.is_registered or start.root.is_dir()):
            raise SecdevError(
                f"There is no directory {directory}.", "`secdev ls --all` lists the projects."
            )
        ancestors = (cls.from_path(parent) for parent in start.root.parents)
        return (
            start
            if start.is_registered
            else next((ancestor for ancestor in ancestors if ancestor.is_registered), start)
        )

    @classmethod
    def find_registered(cls, directory: Path | None = None) -> Self:
        project = cls.find_enclosing(directory)
        if not project.is_registered:
            hint = "Change to a project, or start one: secdev newton"
            if any(record.root == project.root for _, record in list_records()):
                hint = (
                    "The state for this path belongs to a directory that was here before. If this "
                    f"one replaces it: secdev move {shlex.quote(str(project.root))}"
                )
            raise SecdevError(f"{project.root} has had no sandbox.", hint)
        return project

    @classmethod
    def from_state(cls, state: Path) -> Self:
        return cls(Path(load_record(state / "project.json")["root"]), state)

    @classmethod
    def list_all(cls) -> list[Self]:
        projects = []
        for record in sorted(get_state_root().glob("projects/*/project.json")):
            with suppress(KeyError):  # `secdev clean --forget` has just removed it
                projects.append(cls.from_state(record.parent))
        return projects

    @property
    def is_registered(self) -> bool:
        return (self.state / "project.json").exists()

    def register(self) -> None:
        if not self.is_registered:
            with hold_registry_lock():
                current = Project.from_path(self.root)
                if current.is_registered and current != self:
                    raise SecdevError(
                        f"Another command has just moved a project's state to {self.root}.",
                        "Run this command again.",
                    )
                if not self.is_registered:
                    create_directory(self.state, mode=0o700)
                    ProjectRecord.for_directory(self.root).save(self.state)

    def update_identity(self) -> None:
        """Record an identity that is missing, or whose file system id or ancestors have changed."""
        if self.has_identity and self.run_directory.exists():  # recorded before the start
            return
        current = ProjectRecord.for_directory(self.root)
        with suppress(OSError), hold_registry_lock():  # a full disk must not fail every command
            record = ProjectRecord.load(self.state)
            if not (record and current.identity and self._is_bound(record)):
                return
            if (updated := current._replace(pending_edits=record.pending_edits)) != record:
                updated.save(self.state)

    @property
    def has_identity(self) -> bool:
        record = ProjectRecord.load(self.state)
        return bool(record and record.identity)

    @property
    def is_displaced(self) -> bool:
        """Whether the directory that the state belongs to is no longer at `root`."""
        record = ProjectRecord.load(self.state)
        return not self._is_bound(record) if record else not self.root.is_dir()

    @property
    def has_unfinished_move(self) -> bool:
        record = ProjectRecord.load(self.state)
        return bool(record and record.pending_edits) or self.deferred_cleanup_file.exists()

    @property
    def was_started(self) -> bool:
        return self.home.exists() or (self.state / "last-run.json").exists()

    @property
    def reference(self) -> str:
        """The argument that selects this project: its root, unless another project shares that."""
        is_shared = sum(record.root == self.root for _, record in list_records()) > 1
        return str(self.state if is_shared else self.root)

    @property
    def container_name(self) -> str:
        """Differs between users of one Docker daemon, since their state directories do."""
        digest = hashlib.sha256(os.fsencode(self.state)).hexdigest()[:12]
        return f"secdev-{self.state.name[:-13]}-{digest}"

    @property
    def home(self) -> Path:
        """The agent's home. Its content is untrusted."""
        return self.state / "home"

    @property
    def virtual_environments(self) -> Path:
        """Mounted over the host's. Not in `home`, where the agent could plant a symlink."""
        return self.state / "venvs"

    @property
    def pending_moves_file(self) -> Path:
        """The moves that the next sandbox must apply to the paths in `home`."""
        return self.state / "pending-moves.json"

    @property
    def deferred_cleanup_file(self) -> Path:
        """What remains to be undone of a sandbox that ended while the project was displaced."""
        return self.state / "deferred-cleanup.json"

    @property
    def run_directory(self) -> Path:
        """Exists while a sandbox does."""
        return self.state / "run"

    @property
    def daemon_directory(self) -> Path:
        """`layout.DAEMON_DIRECTORY` inside."""
        return self.run_directory / "warden"

    @property
    def guest_directory(self) -> Path:
        """`layout.GUEST_DIRECTORY` inside. Its content is untrusted."""
        return self.run_directory / "guest"

    @property
    def init_socket(self) -> Path:
        """Served by the sandbox's init, but not mounted into the sandbox."""
        return self.run_directory / "init.sock"

    @property
    def control_socket(self) -> Path:
        """The daemon's socket for the `secdev` command."""
        return self.run_directory / "control.sock"
