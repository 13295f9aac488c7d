"""The claims of the log, with their pinned evidence. For the host and the sandbox.

    - **Claim:**    [verified] The gap is 0.25
    - **Evidence:** data/gap.csv
    - **Support:**  run 3fa9c1d2
    - **Sha256:**   DIGEST data/gap.csv

A directory is pinned as `DIGEST PATH/`, where DIGEST names a listing of its files.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from secdev.common.errors import SecdevError
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.record.entry import Entry
lazy from secdev.common import safe_path

type Support = Literal["run", "derivation", "none"]

LISTING_DIRECTORY = ".record/evidence"  # DIGEST.json
MAX_LISTING_BYTES = 64 * 1024**2
SUPPORT_FIELD = "Support"
PIN_FIELD = "Sha256"
_PIN = re.compile(r"([0-9a-f]{64}) (.+)")
_SUPPORTS: dict[str, Support] = {"run": "run", "runs": "run", "derivation": "derivation"}


class RecordedClaim(NamedTuple):
    entry_id: str
    number: int  # within the entry, from 1
    text: str
    grade: str  # as written; only the daemon's record says what is reproduced
    support: Support  # as written; "none" in older and handwritten entries
    evidence: tuple[str, ...]  # as written, with locations such as `proof.tex:40`
    pins: tuple[FileVersion, ...]  # `load_versions` expands the directories among them
    withdrawn_by: str  # the id of the entry that corrects this one, or ""

    @property
    def is_withdrawn(self) -> bool:
        return bool(self.withdrawn_by)

    def load_versions(self, root: Path) -> list[FileVersion]:
        """Return all pinned files. Raises SecdevError if a directory's listing is damaged."""
        return [
            version
            for pin in self.pins
            for version in (_load_listing(root, pin) if pin.path.endswith("/") else [pin])
        ]


def list_claims(entries: Iterable[Entry]) -> list[RecordedClaim]:
    """Return the claims of `entries` in order, withdrawn ones included."""
    entries = list(entries)
    corrections = {
        corrected_id: entry.id
        for entry in entries
        if "corrects" in entry.text.lower()
        for corrected_id in entry.values("Corrects")
    }
    return [
        claim
        for entry in entries
        if "claim" in entry.text.lower()
        for claim in parse_claims(entry, corrections)
    ]


def parse_claims(entry: Entry, corrections: Mapping[str, str]) -> Iterator[RecordedClaim]:
    """`corrections` has the id of the correcting entry by the id of the corrected one."""
    supports: list[Support] = []
    pins: list[list[FileVersion]] = []
    for name, value, _, _ in entry.fields:
        if name == "Claim":
            supports.append("none")
            pins.append([])
        elif name == SUPPORT_FIELD and supports:
            supports[-1] = _SUPPORTS.get(value.partition(" ")[0].lower(), "none")
        elif name == PIN_FIELD and pins and (match := _PIN.fullmatch(value)):
            pins[-1].append(FileVersion(match[2], match[1]))
    for index, claim in enumerate(entry.claims):
        yield RecordedClaim(
            entry.id,
            index + 1,
            claim.text,
            claim.grade,
            supports[index] if pins[index] else "none",
            claim.evidence,
            tuple(pins[index]),
            corrections.get(entry.id, ""),
        )


def encode_listing(digests: Mapping[str, str]) -> tuple[str, bytes]:
    """Return the digest and content of a listing. The keys are relative to the directory."""
    content = json.dumps({"version": 1, "files": digests}, indent=0, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest(), content


def get_listing_path(digest: str) -> str:
    return f"{LISTING_DIRECTORY}/{digest}.json"


def _load_listing(root: Path, pin: FileVersion) -> list[FileVersion]:
    path = get_listing_path(pin.digest)
    try:
        digests = json.loads(safe_path.read_file(root, path, MAX_LISTING_BYTES))["files"]
        if encode_listing(digests)[0] != pin.digest:
            raise ValueError("it does not match its digest")
        return [FileVersion(pin.path + name, str(digest)) for name, digest in digests.items()]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SecdevError(
            f"The listing of {pin.path} in {path} is unreadable: {error!s:.200}",
            "Restore it from git or with `snapshot restore`.",
        ) from None
