"""Stores manifests and package locks in the project, with copies in the home, where git does not
reach them. The log's entries survive `git clean` and `git reset`, so their manifests must too."""

import os
import re
from contextlib import suppress
from pathlib import Path

from secdev.common.storage import create_directory, write_atomically
from secdev_newton.provenance.manifests import compute_manifest_checksum, encode_manifest
from secdev_newton.provenance.models import MANIFEST_DIRECTORY, RunManifest
from secdev_newton.provenance.packages import (
    PackageEnvironment,
    PackageLock,
    encode_package_lock,
    get_lock_path,
)
from secdev_newton.record.log import Log

_LOCK_FIELD = re.compile(rb'\n "packages": "([0-9a-f]+)"')


def _get_backup_directory() -> Path:
    """Each project has a home of its own, which follows it when it moves."""
    return Path.home() / ".secdev" / "provenance"


def _write_file(path: Path, content: bytes) -> None:
    create_directory(path.parent)
    write_atomically(path, content, mode=0o666)


def _store_file(root: Path, name: str, content: bytes) -> None:
    """Raises OSError only if neither copy can be written."""
    errors = []
    for path in (_get_backup_directory() / name, root / name):
        try:
            if not path.exists() or path.read_bytes() != content:
                _write_file(path, content)
        except OSError as error:
            errors.append(error)
    if len(errors) == 2:
        raise errors[-1]


def store_package_lock(root: Path, environments: list[PackageEnvironment]) -> str:
    """Return the value of `RunManifest.packages`."""
    if not environments:
        return ""
    digest, content = encode_package_lock(PackageLock(environments=environments))
    _store_file(root, get_lock_path(digest), content)
    return digest


def store_manifest(root: Path, run: RunManifest) -> str:
    """Return the value of the entry's Provenance field."""
    content = encode_manifest(run)
    _store_file(root, f"{MANIFEST_DIRECTORY}/{run.id}.json", content)
    return compute_manifest_checksum(content)


def _list_file_names(directory: Path) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(directory))
    return set()


def restore_manifests(root: Path, log: Log) -> None:
    """Put back each missing manifest whose checksum is in `log`, with its package lock."""
    backup = _get_backup_directory()
    missing_names = _list_file_names(backup / MANIFEST_DIRECTORY) - _list_file_names(
        root / MANIFEST_DIRECTORY
    )
    for name in missing_names:
        with suppress(OSError):  # if the project is read-only or full, the next call retries
            content = (backup / MANIFEST_DIRECTORY / name).read_bytes()
            if compute_manifest_checksum(content) not in log.text:
                continue
            if lock := _LOCK_FIELD.search(content):
                lock_path = get_lock_path(lock[1].decode())
                with suppress(FileNotFoundError):
                    _write_file(root / lock_path, (backup / lock_path).read_bytes())
            _write_file(root / MANIFEST_DIRECTORY / name, content)
