"""What a feature requires of a sandbox."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from secdev.engine.spec import Mount


@dataclass(frozen=True)
class Requirements:
    # The directories between the project root and a target are mounted too, against renaming.
    mounts: tuple[Mount, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)  # never secrets
