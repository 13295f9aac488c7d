"""What a deliverable's hash covers besides plain files: bound values, and listings of bulk data."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from secdev.common import safe_path
from secdev_newton.provenance.claims import MAX_LISTING_BYTES
from secdev_newton.team.state import LISTING_DIRECTORY
from secdev_newton.values.models import ValueBinding

# Given the expected digests by path, it returns the paths whose files differ.
type DataChecker = Callable[[Mapping[str, str]], list[str]]


class _Listing(msgspec.Struct):
    files: dict[str, str]


def format_value_name(name: str) -> str:
    """A value is covered by itself, so that binding another one reopens no section."""
    return f"\\result{{{name}}}"


def parse_value_name(covered_name: str) -> str | None:
    match = re.fullmatch(r"\\result\{(.+)\}", covered_name)
    return match[1] if match else None


def compute_value_hash(binding: ValueBinding) -> str:
    fields = [binding.source, binding.key, binding.uncertainty_key, binding.text]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()


def is_listing(covered_name: str) -> bool:
    return covered_name.startswith(f"{LISTING_DIRECTORY}/")


def list_changed_data(root: Path, listing_path: str, check_data: DataChecker) -> list[str]:
    try:
        content = safe_path.read_file(root, listing_path, MAX_LISTING_BYTES)
        return check_data(msgspec.json.decode(content, type=_Listing).files)
    except OSError, msgspec.DecodeError:
        return [listing_path]
