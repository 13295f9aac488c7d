"""Validation of `--allow` and `--network`, for the launcher's flags and for `secdev allow`."""

from collections.abc import Sequence
from dataclasses import replace

from secdev.common.errors import ValidationError
from secdev.common.text import escape_line
from secdev.protocol.addresses import is_private_host
from secdev.protocol.destinations import parse_rule
from secdev.sandbox.config import NETWORK_MODES, load_caps
from secdev.sandbox.options import Options

MAX_ENTRIES = 1000
# Each preset includes the hosts to which its downloads are redirected.
PRESETS = {
    "github": (
        "github.com",
        "api.github.com",
        "codeload.github.com",
        "lfs.github.com",
        "*.githubusercontent.com",
        "github-cloud.s3.amazonaws.com",
    ),
    "huggingface": ("huggingface.co", "*.huggingface.co", "hf.co", "*.hf.co"),
    "pytorch": ("download.pytorch.org", "download-r2.pytorch.org", "pypi.nvidia.com"),
    "julia": ("julialang.org", "*.julialang.org", "storage.julialang.net"),
    "conda": (),  # uses the image's conda registry
}


def get_effective_mode(options: Options) -> str:
    return min(options.network, load_caps().network, key=NETWORK_MODES.index)


def describe_mode(options: Options) -> str:
    mode = get_effective_mode(options)
    description = {"none": "off", "listed": "listed hosts only", "public": "any public address"}[
        mode
    ]
    return description if mode == options.network else f"{description} (capped by config.yaml)"


def apply_network_flags(options: Options, allow: Sequence[str], network: str | None) -> Options:
    entries = tuple(sorted({*options.allow, *map(normalize_entry, allow)}))
    if len(entries) > MAX_ENTRIES:
        raise ValidationError(
            f"A project's allowlist can have at most {MAX_ENTRIES} entries.",
            "Use an entry like '*.example.org', or --network public.",
        )
    mode = options.network if network is None else _parse_mode(network)
    return replace(options, allow=entries, network=mode)


def normalize_entry(text: str) -> str:
    """Validate a host or preset that the user typed, and return its stored form."""
    entry = text.strip().lower()
    if entry in PRESETS:
        return entry
    if "://" in entry:  # the error omits the URL, which may contain a password
        host = entry.partition("://")[2].partition("/")[0].rpartition("@")[2]
        raise ValidationError(
            "An allowlist entry is a host, not a URL.", f"Write it as {escape_line(host)}"
        )
    preset_hint = f"a preset ({', '.join(PRESETS)})"
    try:
        rule = parse_rule(entry)
    except ValueError as error:
        reason = error if entry.isascii() else "a name outside ASCII needs its xn-- form"
        raise ValidationError(
            f"{escape_line(text)!r:.300} cannot be allowed: {reason}.",
            f"Give example.org, example.org:8443, '*.example.org', '[::1]:8000' or {preset_hint}.",
        ) from None
    if is_private_host(rule.host) and (rule.port is None or rule.host.startswith("*")):
        raise ValidationError(
            f"{rule} is not a preset or public name. A local host needs its full name and a port.",
            f"Write it like {rule._replace(host=rule.host.replace('*', 'host'), port=8000)}, "
            f"or give {preset_hint}.",
        )
    return str(rule)


def _parse_mode(text: str) -> str:
    mode, cap = text.strip().lower(), load_caps().network
    if mode not in NETWORK_MODES:
        raise ValidationError(
            f"--network {escape_line(text)} is unknown.", "Use listed, public or none."
        )
    if NETWORK_MODES.index(mode) > NETWORK_MODES.index(cap):
        raise ValidationError(
            f"--network {mode} is more than config.yaml allows.", f"Use --network {cap}."
        )
    return mode
