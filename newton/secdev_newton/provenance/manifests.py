"""Reading and writing the runs' manifests, on the host and in the sandbox."""

import hashlib
import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec

from secdev.common import safe_path
from secdev.common.storage import create_directory, write_atomically
from secdev_newton.provenance.models import MANIFEST_DIRECTORY, RunManifest

MAX_MANIFEST_BYTES = 256 * 1024**2
_DECODER = msgspec.json.Decoder(RunManifest)


class LoadedManifests(NamedTuple):
    runs: list[RunManifest]
    checksums: dict[str, str]  # by run id; the run's log entry has it in its Provenance field
    errors: dict[str, str]  # by the manifest's path


def compute_manifest_checksum(content: bytes) -> str:
    """Line endings do not count, since git may convert them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def encode_manifest(run: RunManifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(run), indent=1) + b"\n"


def save_manifest(root: Path, run: RunManifest) -> str:
    """Return the manifest's checksum."""
    content = encode_manifest(run)
    create_directory(root / MANIFEST_DIRECTORY)
    write_atomically(root / MANIFEST_DIRECTORY / f"{run.id}.json", content, mode=0o666)
    return compute_manifest_checksum(content)


def load_manifests(root: Path) -> LoadedManifests:
    loaded = LoadedManifests([], {}, {})
    try:
        with safe_path.open_below(
            root, MANIFEST_DIRECTORY, os.O_RDONLY | os.O_DIRECTORY
        ) as directory:
            names = [name for name in os.listdir(directory) if name.endswith(".json")]
    except FileNotFoundError:
        return loaded
    except OSError as error:
        return LoadedManifests([], {}, {MANIFEST_DIRECTORY: error.strerror or str(error)})
    for name in names:
        path = f"{MANIFEST_DIRECTORY}/{name}"
        try:
            content = safe_path.read_file(root, path, MAX_MANIFEST_BYTES)
            run = _DECODER.decode(content)
            _validate_manifest(run, name)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            loaded.errors[path] = f"{error!s:.200}"
        else:
            loaded.runs.append(run)
            loaded.checksums[run.id] = compute_manifest_checksum(content)
    return loaded


def _validate_manifest(run: RunManifest, file_name: str) -> None:
    if file_name != f"{run.id}.json":
        raise ValueError(f"it has the id {run.id!r}")
    directories = (*run.required_directories, *(glob.directory for glob in run.input_globs))
    for path in (run.directory, *run.inputs, *run.outputs, *run.symlinks, *directories):
        if "\0" in path or (".." in path and ".." in PurePosixPath(path).parts):
            raise ValueError(f"the path {path!r} is not normalized")
