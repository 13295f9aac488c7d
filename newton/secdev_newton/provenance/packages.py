"""The packages that a run could load besides the image's: one lock for each distinct set.

The agent can write these files, so the host reads them as untrusted input.
"""

import re
from pathlib import Path
from typing import Literal

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev_newton.provenance.manifests import compute_manifest_checksum
from secdev_newton.provenance.models import PACKAGES_DIRECTORY

MAX_LOCK_BYTES = 16 * 1024**2

# "venv" has a pyvenv.cfg. "site" is any other directory of Python packages, as of `pip --user`.
type EnvironmentKind = Literal["venv", "site", "conda", "npm"]


class Package(msgspec.Struct, frozen=True, order=True, omit_defaults=True):
    name: str
    version: str
    build: str = ""  # conda's build string
    url: str = ""  # set if it came from a directory, an archive or git, and not from a registry
    is_editable: bool = False


class PackageEnvironment(msgspec.Struct, frozen=True, kw_only=True):
    kind: EnvironmentKind
    path: str  # the prefix, site-packages or node_modules; relative if it is in the project
    python_version: str = ""  # of a venv
    has_system_packages: bool = False  # whether a venv sees the image's packages
    packages: list[Package]


class PackageLock(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    environments: list[PackageEnvironment]


def encode_package_lock(lock: PackageLock) -> tuple[str, bytes]:
    """Return the digest, which `RunManifest.packages` holds, and the file's content."""
    content = msgspec.json.format(msgspec.json.encode(lock), indent=1) + b"\n"
    return compute_manifest_checksum(content), content


def get_lock_path(digest: str) -> str:
    return f"{PACKAGES_DIRECTORY}/{digest}.json"


def load_package_lock(root: Path, digest: str) -> PackageLock:
    """Load the lock that `RunManifest.packages` names. An empty `digest` gives an empty lock."""
    if not digest:
        return PackageLock(environments=[])
    try:
        if not re.fullmatch(r"[0-9a-f]{32}", digest):
            raise ValueError("its name is not a digest")
        content = safe_path.read_file(root, get_lock_path(digest), MAX_LOCK_BYTES)
        if compute_manifest_checksum(content) != digest:
            raise ValueError("it was changed after the run")
        return msgspec.json.decode(content, type=PackageLock)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise SecdevError(
            f"The package lock {get_lock_path(digest)!r:.100} cannot be used: {error!s:.200}.",
            "Restore it from git, or repeat the run.",
        ) from None
