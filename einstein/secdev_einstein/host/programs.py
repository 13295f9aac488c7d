"""Packaging `remote/` for a host, where each version is installed once."""

import functools
import hashlib
import json
from importlib.resources import files

from secdev.common.rpc import Message

_REMOTE_PACKAGE = "secdev_remote"
_INSTALLER_SOURCES = ("protocol.py", "storage.py", "install.py")


@functools.cache
def _read_sources() -> dict[str, str]:
    directory = files("secdev_einstein.remote")
    return {path.name: path.read_text() for path in directory.iterdir() if path.is_file()}


def build_installer(request: Message) -> bytes:
    """Return a script for `python3 -` that installs the programs and prints their paths."""
    sources = _read_sources()
    installed_files = {f"{_REMOTE_PACKAGE}/{name}": text for name, text in sources.items()}
    installed_files["__main__.py"] = installed_files.pop(f"{_REMOTE_PACKAGE}/__main__.py")
    digest = hashlib.sha256(json.dumps(installed_files, sort_keys=True).encode()).hexdigest()[:16]
    request_json = json.dumps(
        {**request, "files": installed_files, "digest": digest, "framed": True}
    )
    call = f"sys.exit(serve_request(main, json.loads({request_json!r})))"
    return "\n".join([*(sources[name] for name in _INSTALLER_SOURCES), call]).encode()
