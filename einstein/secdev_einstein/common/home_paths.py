"""The mounter's image name, and the mount root of the remote home."""

from pathlib import Path
from typing import Protocol

from secdev.protocol import layout

MOUNTER_IMAGE = "mounter"
GUEST_MOUNT_ROOT = layout.HOME / "remote"


class _Project(Protocol):
    @property
    def run_directory(self) -> Path: ...


def get_mount_root(project: _Project) -> Path:
    """Mounted read-only at GUEST_MOUNT_ROOT, so the agent cannot redirect a mount point in it."""
    return project.run_directory / "remote"
