"""Disposable JSON caches of one project. They are in the home, as the project may be read-only."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from secdev.common.storage import write_atomically
from secdev_newton.record.entry import compute_checksum

_VERSION = 1


def _get_cache_path(root: Path, name: str) -> Path:
    directory = Path.home() / ".secdev" / "cache" / compute_checksum(str(root))
    return directory / f"{name}-{_VERSION}.json"


def load_cache(root: Path, name: str) -> dict[str, Any]:
    """Return `{}` if the cache is absent or damaged."""
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(_get_cache_path(root, name).read_bytes()), dict):
            return content
    return {}


def save_cache(root: Path, name: str, content: dict[str, Any]) -> None:
    with suppress(OSError):
        (path := _get_cache_path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.dumps(content).encode(), sync=False)
