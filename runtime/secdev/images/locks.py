"""Lock files, which pin by hash all that a manifest's Python and npm packages depend on."""

import json
import re
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.engine.base import ContainerEngine
from secdev.images import store
from secdev.images.build_job import BuildJob, run_build_job
from secdev.images.layers import (
    REPOSITORY,
    RUNTIME_PYTHON_VERSION,
    build_tools_inputs,
    create_text_entry,
)
from secdev.images.manifest import Image, find_image
from secdev.images.manifest_file import Manifest
from secdev.images.progress import BuildReport
from secdev.images.settings import load_settings
from secdev.images.settings_files import render_settings_files

_DEBIAN_PYTHON_VERSION = "3.13"


def check_locks(image: Image) -> None:
    """A lock file decides what is installed, so an outdated one would override its manifest."""
    for manifest in image.manifests:
        for key in ("python", "runtime", "npm"):
            path = manifest.directory / f"{key}.lock"
            unlocked_pins = path.exists() and _list_unlocked_pins(manifest.get_list(key), path)
            if unlocked_pins:
                raise SecdevError(
                    f"{manifest.path}: {key} lists {unlocked_pins[0]}, which {path} does not.",
                    f"Run: secdev image lock {manifest.name}",
                )


def _list_unlocked_pins(pins: tuple[str, ...], lock_path: Path) -> list[str]:
    text = lock_path.read_text("utf-8-sig", errors="replace")
    if lock_path.stem != "npm":
        locked_pins = set(map(_normalize_pin, re.findall(r"(?m)^[\w.-]+\S*==[^\s;]+", text)))
        return [pin for pin in pins if _normalize_pin(pin) not in locked_pins]
    try:
        versions = json.loads(text)["packages"][""]["dependencies"]
        locked_pins = {f"{name}@{version}" for name, version in versions.items()}
        return [pin for pin in pins if pin not in locked_pins]
    except ValueError, KeyError, TypeError, AttributeError:
        return list(pins)


def _normalize_pin(pin: str) -> str:
    """Normalize as installers do: Scikit_Learn[x]==1.10 is scikit-learn==1.10.0."""
    name, version = re.sub(r"\[.*\]", "", pin.lower()).split("==", 1)
    return re.sub(r"[-_.]+", "-", name) + "==" + re.sub(r"(\.0)+$", "", version)


def write_locks(engine: ContainerEngine, manifest: Manifest) -> list[Path]:
    """Resolve with the uv and npm of any base image: the one being locked cannot be built yet."""
    base_prefixes = (f"{REPOSITORY}/tools/base:", f"{REPOSITORY}/base:", f"{REPOSITORY}/newton:")
    resolver_image = next(
        (tag for tag in store.list_own_references(engine) if tag.startswith(base_prefixes)), None
    )
    if not resolver_image:
        raise SecdevError("Locking needs the base image's tools.", "Run: secdev build base")
    if not any(manifest.get_list(key) for key in ("python", "runtime", "npm")):
        raise SecdevError(f"{manifest.path} lists no Python or npm package.", "It needs no lock.")
    image = find_image(manifest.extends or manifest.name)
    spec = {
        **build_tools_inputs(manifest),
        "python.target": create_text_entry(image.python_version or _DEBIAN_PYTHON_VERSION),
        "runtime.target": create_text_entry(RUNTIME_PYTHON_VERSION),
    }
    inputs = {"spec": spec, "settings": render_settings_files(load_settings())}
    report = BuildReport(f"lock-{manifest.name}")
    job, written_paths = BuildJob("lock", resolver_image, inputs), []
    with (
        report.track_step(f"Locks of {manifest.name}"),
        run_build_job(engine, report, job) as results_directory,
    ):
        create_directory(manifest.directory)
        for lock_path in sorted(results_directory.iterdir()):
            write_atomically(manifest.directory / lock_path.name, lock_path.read_bytes())
            written_paths.append(manifest.directory / lock_path.name)
    return written_paths
