"""Finding a site manifest, and resolving its settings into a `Site`."""

import getpass
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import msgspec

from secdev.common.errors import SecdevError, ValidationError
from secdev.common.yaml_file import load_mapping
from secdev.images.manifest import DATA_DIRECTORY
from secdev.sandbox.project import get_config_directories
from secdev_einstein.host.site import (
    ROLES,
    Address,
    Caps,
    Host,
    MathematicaSettings,
    Site,
    SlurmSettings,
)
lazy from secdev.common.schema import check_version, decode_settings
lazy from secdev_einstein.host.site_schema import SiteManifest

SITE_VARIABLE = "SECDEV_SITE"
EXAMPLE_PATH = DATA_DIRECTORY / "manifests/site.example.yaml"

_ADDRESS_PATTERN = r"(?:(?P<user>.+)@)?(?P<host>[^:@]+|\[.+\])(?::(?P<port>\d{1,5}))?"


class NoSiteError(SecdevError):
    def __init__(self) -> None:
        super().__init__(
            "No site is set up, so there is no cluster to reach.",
            "On the host, `secdev site setup` writes a manifest to fill in; "
            f"{SITE_VARIABLE}=FILE names another. Then run `secdev einstein` again.",
        )


def find_manifest(last_used_path: Path | None = None) -> Path | None:
    """Try $SECDEV_SITE, `last_used_path`, the user's manifest and the system's, in that order."""
    if raw_path := os.environ.get(SITE_VARIABLE):
        path = Path(raw_path).expanduser().absolute()
        if not path.is_file():
            raise SecdevError(
                f"{SITE_VARIABLE} names {path}, which is not a file.", "Correct it or unset it."
            )
        return path
    default_paths = (directory / "site.yaml" for directory in reversed(get_config_directories()))
    return next(
        (path for path in (last_used_path, *default_paths) if path and path.is_file()), None
    )


def load_site(path: Path) -> Site:
    return parse_site(load_mapping(path), path)


def parse_site(content: Mapping[Any, Any], source: Path) -> Site:
    """`content` may also come from site.json, where earlier versions stored YAML 1.1's types."""
    check_version(content, str(source))
    content = _expand_addresses(dict(content))
    manifest = decode_settings(content, SiteManifest, source)
    settings = _collect_settings(manifest, content, f"{source}: ")
    settings.pop("version", None)
    name, host_sections = settings.pop("name", None), settings.pop("hosts", {})
    paths = {key: settings.pop(key) for key in ("projects", "scratch") if key in settings}
    slurm_section = settings.pop("slurm", {})
    slurm = SlurmSettings(**slurm_section | {"caps": Caps(**slurm_section.get("caps", {}))})
    mathematica = MathematicaSettings(**settings.pop("mathematica", {}))
    hosts = {
        role: _build_host(role, settings, section, source)
        for role, section in host_sections.items()
    }
    if not hosts:
        hint = f"Give it one of: {', '.join(ROLES)}."
        raise ValidationError(f"{source}: hosts names no host.", hint)
    name = name or next(iter(hosts.values())).address.host.replace(":", "-")
    return Site(source, name, hosts, **paths, slurm=slurm, mathematica=mathematica)


def _expand_addresses(value: Any, key: object = None) -> Any:
    """Replace the short forms `user@host:port` and `jump: none` with sections."""
    if isinstance(value, dict):
        return {name: _expand_addresses(item, name) for name, item in value.items()}
    if key not in (*ROLES, "jump") or not isinstance(value, str):
        return value
    if (key, value) == ("jump", "none"):
        return {}
    match = re.fullmatch(_ADDRESS_PATTERN, value.strip(), re.ASCII)
    return match.groupdict() | {"host": match["host"].strip("[]")} if match else {"host": value}


def _collect_settings(section: msgspec.Struct, raw_section: Any, prefix: str) -> dict[str, Any]:
    """Return the keys that are set, as nested dicts. Text must be a string in `raw_section`."""
    settings = {}
    for key, value in msgspec.structs.asdict(section).items():
        if isinstance(value, msgspec.Struct):
            settings[key] = _collect_settings(value, raw_section[key], f"{prefix}{key}.")
        elif isinstance(value, str) and not isinstance(raw_section[key], str):
            hint = "Put a number or boolean in quotes to use it as text."
            raise ValidationError(f"{prefix}{key} cannot be {raw_section[key]!r}.", hint)
        elif value is not None:
            settings[key] = value
    return settings


def _build_host(
    role: str, shared_settings: dict[str, Any], host_settings: dict[str, Any], source: Path
) -> Host:
    settings = shared_settings | host_settings
    for key in ("setup", "read_only"):
        settings[key] = shared_settings[key] + host_settings[key]
    address = _pop_address(settings, f"{source}: hosts.{role}", getpass.getuser())
    if jump := settings.pop("jump", None):
        location = f"{source}: the jump host of {role}"
        settings["jump"] = _pop_address(dict(jump), location, address.user)
    return Host(role, address, **settings)


def _pop_address(settings: dict[str, Any], location: str, default_user: str) -> Address:
    if "host" not in settings:
        hint = "Add a line like `host: login.example.org`."
        raise ValidationError(f"{location} has no host.", hint)
    return Address(
        settings.pop("host"), settings.pop("port", 22), settings.pop("user", default_user)
    )
