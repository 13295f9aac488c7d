"""How one command is confined, beyond what the site manifest says of its host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# A name that ends in _ is a prefix. SLURM_JWT is never inherited.
JOB_VARIABLES = (
    *("SLURM_", "SLURMD_NODENAME", "PMI_", "PMIX_"),
    *("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"),
)


class BindMount(NamedTuple):
    """An additional mount. An agent must not be able to replace `source` with a symbolic link.

    Below the level `full` there are no mounts, so access is granted at `source` instead.
    """

    source: str
    target: str
    writable: bool = False


class PortForward(NamedTuple):
    """A port on the command's loopback. It is ignored if the command has the host's network."""

    port: int
    to: str | tuple[str, int]  # the destination: a Unix socket path, or a host and a port
    name: str = "localhost"  # resolves to the loopback inside


@dataclass(frozen=True)
class ConfinementSpec:
    """The field names are the keys of the request for `remote/confine.py`.

    Every command also gets a private /dev/shm and $TMPDIR on its node.
    """

    time_limit: float | None = None  # seconds until it is terminated, with status 124
    when_late: str = "The command ran out of time."  # printed after the time limit
    folder: str | None = None  # the working directory; by default the project's
    setup: bool = True  # read /etc/profile and run the site's set-up first
    devices: bool = False  # GPUs and InfiniBand
    environment: Mapping[str, str] = field(default_factory=dict)
    inherit: Sequence[str] = ()  # variable names, such as JOB_VARIABLES
    binds: Sequence[BindMount] = ()
    forwards: Sequence[PortForward] = ()
    network: bool | None = None  # use the host's network; by default the site's setting
    levels: Sequence[str] | None = None  # the levels to try, if the site allows them
