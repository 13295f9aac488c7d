"""The schema of a site manifest.

Every key is optional and None means unset, so that a host can inherit the top-level value; the
defaults are in `site`. The patterns are narrow because values reach ssh_config and remote shells.
"""

import re
from typing import Annotated, Literal

import msgspec

from secdev.common.scalars import parse_number
from secdev.common.schema import Format
from secdev.common.units import parse_duration


def _build_text_format(example: str, pattern: str) -> Format:
    def parse_text(text: str) -> str:
        if not re.fullmatch(pattern, text.strip(), re.ASCII):
            raise ValueError(text)
        return text.strip()

    return Format(example, parse=parse_text)


_HOST_PATTERN = r"[A-Za-z0-9][A-Za-z0-9._-]{0,252}|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*"
_NAME_PATTERN = r"[A-Za-z0-9][\w.-]{0,252}"
_PATH_PATTERN = r"(~|(?=/))(/(?!\.\.(/|$))([\w.+@=, -]|\$USER)*)*"
_IGNORE_CASE = Format("", parse=lambda text: text.strip().lower())
# A number without a unit is rejected, because Slurm users would mean minutes by it.
_DURATION = Format(
    "90s, 10m, 12h or 2d, with a unit", parse=lambda text: parse_duration(text, require_unit=True)
)
_CORE_HOURS_RANGE = msgspec.Meta(ge=0, le=10**9)

type Duration = Annotated[float, _DURATION, msgspec.Meta(gt=0)]
type HostName = Annotated[str, _build_text_format("login.example.org", _HOST_PATTERN)]
type UserName = Annotated[str, _build_text_format("alice", r"\w[\w.@-]{0,63}")]
type Name = Annotated[str, _build_text_format("physics", _NAME_PATTERN)]
type RemotePath = Annotated[str, _build_text_format("~/secdev or /scratch/$USER", _PATH_PATTERN)]
type ShellLine = Annotated[str, _build_text_format("module load gcc", r"[^\0]+")]
type PythonPath = Annotated[str, _build_text_format("/usr/bin/python3", r"[\w/][\w./+-]*")]
type KernelCommand = Annotated[
    str, _build_text_format("/opt/Wolfram/Executables/math", r"[\w/][\w./+=@: -]*")
]
type Port = Annotated[int, Format("22, from 1 to 65535"), msgspec.Meta(ge=1, le=65535)]
type LicencePort = Annotated[
    int, Format("16286, from 1024 to 65535"), msgspec.Meta(ge=1024, le=65535)
]
type SessionCount = Annotated[int, Format("10, from 4 to 1000"), msgspec.Meta(ge=4, le=1000)]
type SeatCount = Annotated[int, Format("2, from 1 to 1000"), msgspec.Meta(ge=1, le=1000)]
type JobCount = Annotated[int, Format("200, from 0 to 10000000"), msgspec.Meta(ge=0, le=10**7)]
type GpuCount = Annotated[int, Format("4, from 0 to 1000000"), msgspec.Meta(ge=0, le=10**6)]
type CoreHours = Annotated[
    Annotated[int, _CORE_HOURS_RANGE] | Annotated[float, _CORE_HOURS_RANGE],
    Format("20000, from 0 to 1000000000", parse=parse_number),
]


class AddressSection(msgspec.Struct):
    host: HostName | None = None
    user: UserName | None = None
    port: Port | None = None


class _SharedSettings(msgspec.Struct):
    """Keys that apply to all hosts at the top level, and to one host in its section."""

    user: UserName | None = None
    port: Port | None = None
    jump: AddressSection | None = None  # an empty section means no jump host
    login: Annotated[Literal["key", "prompt", "kerberos"], _IGNORE_CASE] | None = None
    python: PythonPath | None = None
    setup: tuple[ShellLine, ...] = ()
    read_only: tuple[RemotePath, ...] = ()
    confinement: Annotated[Literal["full", "files", "none"], _IGNORE_CASE] | None = None
    network: bool | None = None
    time_limit: Duration | None = None
    sessions: SessionCount | None = None


class HostSection(_SharedSettings):
    host: HostName | None = None


class HostsSection(msgspec.Struct):
    cluster: HostSection | None = None
    gpu: HostSection | None = None
    math: HostSection | None = None


class CapsSection(msgspec.Struct):
    jobs: JobCount | None = None
    time: Duration | None = None
    gpus: GpuCount | None = None
    core_hours: CoreHours | None = None


class SlurmSection(msgspec.Struct):
    partitions: tuple[Name, ...] = ()
    account: Name | None = None
    caps: CapsSection | None = None


class MathematicaSection(msgspec.Struct):
    kernel: KernelCommand | None = None
    licence_server: HostName | None = None
    licence_ports: tuple[LicencePort, ...] | None = None
    licence_wait: Duration | None = None
    seats: SeatCount | None = None
    time_limit: Duration | None = None


class SiteManifest(_SharedSettings):
    version: int | None = None
    name: Name | None = None
    hosts: HostsSection | None = None
    projects: RemotePath | None = None
    scratch: RemotePath | None = None
    slurm: SlurmSection | None = None
    mathematica: MathematicaSection | None = None
