"""A site's hosts, directories and limits. manifests/site.example.yaml documents each setting."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.sandbox.project import get_state_root

ROLES = ("cluster", "gpu", "math")
CONFINEMENT_LEVELS = ("full", "files", "none")  # strongest first


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    user: str

    @property
    def known_hosts_name(self) -> str:
        """The host's name in a known_hosts file."""
        return self.host if self.port == 22 else f"[{self.host}]:{self.port}"

    def __str__(self) -> str:
        return f"{self.user}@{self.known_hosts_name}"


@dataclass(frozen=True)
class Host:
    role: str
    address: Address
    jump: Address | None = None
    login: str = "key"
    python: str = "python3"
    setup: tuple[str, ...] = ()
    read_only: tuple[str, ...] = ()
    confinement: str = "full"  # the weakest level accepted
    network: bool = False
    time_limit: float = 600
    sessions: int = 10

    @property
    def allowed_levels(self) -> tuple[str, ...]:
        return CONFINEMENT_LEVELS[: CONFINEMENT_LEVELS.index(self.confinement) + 1]

    @property
    def hops(self) -> dict[str, Address]:
        """Addresses by their alias in the generated ssh_config, jump host first."""
        return {**({f"{self.role}-jump": self.jump} if self.jump else {}), self.role: self.address}


@dataclass(frozen=True)
class Caps:
    """Limits per project. None means unlimited."""

    jobs: int | None = None
    time: float | None = None  # seconds per job
    gpus: int | None = None
    core_hours: float | None = None


@dataclass(frozen=True)
class SlurmSettings:
    partitions: tuple[str, ...] = ()  # the first is the default; empty means any
    account: str | None = None
    caps: Caps = Caps()


@dataclass(frozen=True)
class MathematicaSettings:
    kernel: str | None = None  # a program and its flags; by default the first one installed
    licence_server: str | None = None
    licence_ports: tuple[int, ...] = (16286,)
    licence_wait: float = 300  # seconds for which a start without a licence is retried
    seats: int = 2  # concurrent runs, across all projects
    time_limit: float = 3600  # the maximum timeout of a run


@dataclass(frozen=True)
class Site:
    source: Path
    name: str
    hosts: Mapping[str, Host]  # in the order of ROLES
    projects: str = "~/secdev"
    scratch: str | None = None
    slurm: SlurmSettings = SlurmSettings()
    mathematica: MathematicaSettings = MathematicaSettings()

    def get_host(self, role: str) -> Host:
        if role not in self.hosts:
            raise SecdevError(
                f"The site {self.name} has no {role[:40]} host.",
                f"It has: {', '.join(self.hosts)}.",
            )
        return self.hosts[role]

    @property
    def home_host(self) -> Host:
        """The host through which the shared home is mounted."""
        return next(iter(self.hosts.values()))

    @property
    def directory(self) -> Path:
        """Lies in secdev's state directory, which cannot be mounted into a sandbox."""
        return get_state_root() / "sites" / self.name

    @property
    def key_path(self) -> Path:
        return self.directory / "key"

    @property
    def known_hosts_path(self) -> Path:
        return self.directory / "known_hosts"
