"""config.yaml: the admin's, then the user's, which can only tighten the admin's caps."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from secdev.common.errors import ValidationError
from secdev.common.schema import Format, check_keys, check_version, decode_settings
from secdev.common.units import parse_duration, parse_size
from secdev.common.yaml_file import load_mapping
from secdev.sandbox.project import get_config_directories

NETWORK_MODES = ("none", "listed", "public")  # from tight to wide
_SECTIONS = ("version", "build", "caps", "mattermost", "sign_in", "snapshots")
_POSITIVE = msgspec.Meta(gt=0)
_DURATION = Format("10m", parse=partial(parse_duration, require_unit=True))


class Caps(msgspec.Struct, frozen=True):
    cpus: Annotated[float, Format("4"), _POSITIVE] | None = None
    memory: Annotated[int, Format("16g", parse=parse_size), _POSITIVE] | None = None
    processes: Annotated[int, Format("4096"), _POSITIVE] | None = None
    snapshots: Annotated[int, Format("200g", parse=parse_size), _POSITIVE] | None = None
    replay: Annotated[float, _DURATION, _POSITIVE] | None = None  # seconds of one replay
    network: Annotated[Literal["none", "listed", "public"], Format("listed", parse=str.lower)] = (
        "public"
    )
    idle: Annotated[float, _DURATION, _POSITIVE] = 600  # seconds until an unused sandbox stops


def load_sections(name: str, keys: Collection[str]) -> list[tuple[Path, dict[str, Any]]]:
    """Each file's section `name`, the admin's first, refusing keys other than `keys`."""
    sections = []
    for path in (directory / "config.yaml" for directory in get_config_directories()):
        if not path.exists():
            if (misnamed := path.with_suffix(".yml")).exists():
                raise ValidationError(
                    f"{misnamed} would have no effect.", f"Rename it to {path.name}."
                )
            continue
        config = load_mapping(path)
        check_version(config, str(path))
        check_keys(config, _SECTIONS, f"{path}: ")
        section = config.get(name) or {}
        if not isinstance(section, dict):
            raise ValidationError(
                f"{path}: {name} is not a section.", f"Give it keys: {', '.join(keys)}."
            )
        check_keys(section, keys, f"{path}: {name}.")
        sections.append((path, section))
    return sections


def load_caps() -> Caps:
    """Of two values for one key, the tighter applies."""
    tightest: dict[str, Any] = {}
    for path, section in load_sections("caps", Caps.__struct_fields__):
        caps = decode_settings(section, Caps, path, "caps")
        for key in section:
            if (value := getattr(caps, key)) is None:
                hint = "Give it a value, or remove the key."
                raise ValidationError(f"{path}: caps.{key} has no value.", hint)
            order = NETWORK_MODES.index if key == "network" else float
            tightest[key] = min(value, tightest.get(key, value), key=order)
    return Caps(**tightest)
