"""Recovering from an upgrade of the files under a running daemon.

A module that is imported late may then not match those in memory. A restart breaks open
connections, so it happens only once an error has occurred.
"""

import logging
import os
import sys

_fingerprints: dict[str, tuple[int, int] | None] = {}


def record_loaded_modules() -> None:
    for module in list(sys.modules.values()):
        path = getattr(module, "__dict__", {}).get("__file__")
        if path and path not in _fingerprints:
            _fingerprints[path] = _get_fingerprint(path)


def exit_if_upgraded() -> None:
    """Call after an unexpected error. The supervisor then starts the new code."""
    for path, fingerprint in _fingerprints.copy().items():
        if _get_fingerprint(path) != fingerprint:
            logging.warning("restarting after an error, since %s has changed", path)
            os._exit(1)


def _get_fingerprint(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
