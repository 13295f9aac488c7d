"""The `build` section of config.yaml."""

import re
from typing import Annotated, Any

import msgspec

from secdev.common.schema import Format, decode_settings
from secdev.sandbox.config import load_sections

_HTTP_URL = r'https?://[^\s"/][^\s"]*'
type _MirrorUrl = Annotated[  # may contain a password
    str, Format("https://mirror.example.org/path", f"({_HTTP_URL})?", is_secret=True)
]


class BuildConfig(msgspec.Struct, frozen=True):
    """An empty value means that the key is unset."""

    debian_mirror: _MirrorUrl = ""
    debian_security_mirror: _MirrorUrl = ""
    python_index: _MirrorUrl = ""
    npm_registry: _MirrorUrl = ""
    conda_mirror: _MirrorUrl = ""
    ca_bundle: Annotated[str, Format("/etc/ssl/institute.pem")] = ""
    debian_image: Annotated[str, Format("registry.example.org/debian:13")] = ""
    registry: Annotated[str, Format("registry.example.org/secdev")] = ""


def load_build_config() -> BuildConfig:
    """The user's values override the admin's."""
    values: dict[str, Any] = {}
    for path, section in load_sections("build", BuildConfig.__struct_fields__):
        config = decode_settings(section, BuildConfig, path, "build")
        values |= {key: getattr(config, key) for key in section}
    return BuildConfig(**values)


def filter_http_url(text: str) -> str:
    """`text` if it is an HTTP URL, else empty: a build container cannot reach a local path."""
    return text if re.fullmatch(_HTTP_URL, text) else ""
