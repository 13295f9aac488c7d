"""The inputs and outputs in the manifest of a job or a Mathematica run."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from secdev.common.text import abbreviate_list
from secdev.guest.file_digests import compute_file_digests
from secdev_einstein.guest.transfer.bundle import FileBundle
from secdev_einstein.guest.transfer.index import Result
from secdev_einstein.guest.transfer.local_files import get_fingerprint
from secdev_newton.provenance.guest.trace import is_utf8

# In a larger file, a long run of zeros can make the store's digest differ from the SHA-256.
_MAX_PLAIN_DIGEST_BYTES = 64 * 1024**2


def _convert_digest(path: Path, size: int, sha256: str | None) -> str:
    if sha256 and size <= _MAX_PLAIN_DIGEST_BYTES:
        return sha256
    return compute_file_digests([path])[path] or ""


def get_sent_digests(bundle: FileBundle) -> dict[str, str]:
    """Call once the files are sent. The digest of one that changed meanwhile is empty."""
    digests = {}
    for name, status in bundle.files.items():
        path = bundle.root / name
        is_unchanged = path.exists() and get_fingerprint(path.stat()) == get_fingerprint(status)
        digests[name] = (
            _convert_digest(path, status.st_size, bundle.digests[name]) if is_unchanged else ""
        )
    return digests


def get_fetched_digests(root: Path, results: Iterable[Result]) -> dict[str, str]:
    """By the path of each result's copy in the project."""
    return {
        result.location: _convert_digest(root / result.location, result.size, result.digest)
        for result in results
        if result.location and not result.location.startswith("/")
    }


def select_recordable(digests: Mapping[str, str], gaps: list[str]) -> dict[str, str]:
    """Drop the files with an empty digest or a name that is not UTF-8, and add that to `gaps`."""
    if dropped_names := [ascii(n) for n, digest in digests.items() if not (digest and is_utf8(n))]:
        gaps.append(f"these could not be hashed or named: {abbreviate_list(dropped_names)}")
    return {name: digest for name, digest in sorted(digests.items()) if digest and is_utf8(name)}
