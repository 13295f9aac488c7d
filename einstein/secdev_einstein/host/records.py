"""The stored records of sites and of projects' bindings to them."""

from typing import Any

import msgspec


class SiteRecord(msgspec.Struct):
    """site.json: the manifest as it was at the sandbox's last start."""

    source: str
    content: dict[str, Any]


class LabelRecord(msgspec.Struct):
    label: str


class IdentityRecord(msgspec.Struct):
    token: str


class MounterRecord(msgspec.Struct):
    """mounter.json: the mounter image that is known to be built."""

    reference: str
    engine: str | None


class InstalledKeysRecord(msgspec.Struct):
    """installed.json: the authorized_keys line that was last installed, by account."""

    lines: dict[str, str] = {}
