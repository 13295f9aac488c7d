"""How this host reaches packages: its CA bundle, proxy and mirrors. None enters an image's hash."""

import configparser
import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.images.certificates import read_host_certificates
from secdev.images.config import filter_http_url, load_build_config

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")


@dataclass(frozen=True)
class BuildSettings:
    """An empty value leaves the tool to its own default. URLs may hold credentials."""

    proxies: dict[str, str]
    certificates: bytes = b""
    debian_mirror: str = ""
    debian_security_mirror: str = ""
    apt_proxies: tuple[str, ...] = ()  # lines of apt.conf
    python_index: str = ""
    npm_registry: str = ""
    npm_credentials: str = ""
    conda_mirror: str = ""

    @property
    def debian_sources(self) -> str:
        """A sources.list; empty without a mirror."""
        if not (mirror := self.debian_mirror.rstrip("/")):
            return ""
        security = self.debian_security_mirror or f"{mirror}-security"
        urls = {"trixie": mirror, "trixie-updates": mirror, "trixie-security": security}
        return "".join(f"deb {url} {suite} main\n" for suite, url in urls.items())


def load_settings() -> BuildSettings:
    """The `build` section of config.yaml; for unset keys, the settings of the host's tools."""
    config = load_build_config()
    npmrc = _read_lines(Path(os.environ.get("NPM_CONFIG_USERCONFIG") or Path.home() / ".npmrc"))
    host_mirror = "" if config.debian_mirror else _find_host_debian_mirror()
    host_security_mirror = host_mirror and _find_host_apt_source("Debian-Security")
    npm_registry = _get_variable("NPM_CONFIG_REGISTRY") or _find_assignment(npmrc, "registry", "=")
    npm_logins = (os.path.expandvars(line) for line in npmrc if line.startswith("//"))
    conda_mirror = _get_variable("MAMBA_CHANNEL_ALIAS", "CONDA_CHANNEL_ALIAS") or _find_assignment(
        _read_lines(Path.home() / ".condarc"), "channel_alias", ":"
    )
    return BuildSettings(
        proxies=get_host_proxies(),
        certificates=read_host_certificates(),
        debian_mirror=config.debian_mirror or host_mirror,
        debian_security_mirror=config.debian_security_mirror or host_security_mirror,
        apt_proxies=_read_host_apt_proxies(),
        python_index=config.python_index or _find_host_python_index(),
        npm_registry=config.npm_registry or filter_http_url(npm_registry),
        npm_credentials="".join(f"{line}\n" for line in npm_logins),
        conda_mirror=config.conda_mirror or filter_http_url(conda_mirror),
    )


def _get_variable(*names: str) -> str:
    spellings = (spelling for name in names for spelling in (name.lower(), name.upper()))
    return next(filter(None, map(os.environ.get, spellings)), "")


def _read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig", "replace").splitlines()]
    except OSError:
        return []


def _find_assignment(lines: list[str], key: str, separator: str) -> str:
    pairs = (line.partition(separator) for line in reversed(lines))
    return next((value.strip(" \"'") for name, _, value in pairs if name.strip() == key), "")


def get_host_proxies() -> dict[str, str]:
    """In both spellings, since tools differ on which they read."""
    proxies = {name: value for name in _PROXY_VARIABLES if (value := _get_variable(name))}
    return proxies | {name.upper(): value for name, value in proxies.items()}


def _find_host_python_index() -> str:
    pip = configparser.RawConfigParser(strict=False)
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    files = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", Path.home() / ".pip/pip.conf")
    try:
        pip.read([*files, config_home / "pip/pip.conf", os.environ.get("PIP_CONFIG_FILE", "")])
    except configparser.Error as error:
        raise SecdevError(f"pip's settings cannot be read: {error}", "Correct that file.") from None
    file_urls = (
        pip.get(section, key, fallback="")
        for section in ("install", "global")
        for key in ("index-url", "index_url")
    )
    environment_url = _get_variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
    return filter_http_url(environment_url or next(filter(None, file_urls), ""))


def _find_host_debian_mirror() -> str:
    """A Debian host's own mirror, unless it is one of Debian's, which the default serves."""
    mirror = _find_host_apt_source("Debian")
    return "" if "debian" in (urlsplit(mirror).hostname or "").split(".")[-2:-1] else mirror


@functools.cache  # apt reads its whole index for this
def _find_host_apt_source(label: str) -> str:
    if not process.find_program("apt-get"):
        return ""
    query = ("--format", "$(REPO_URI)", "Origin: Debian", f"Label: {label}", "Component: main")
    output = process.run_process(["apt-get", "indextargets", *query], accept=None).stdout
    return next(filter(filter_http_url, output.decode().split()), "").rstrip("/")


def _read_host_apt_proxies() -> tuple[str, ...]:
    if not process.find_program("apt-config"):
        return ()
    apt_config = process.run_process(["apt-config", "dump"]).stdout.decode()
    return tuple(re.findall(r'(?im)^acquire::https?::proxy(?:::\S+)? ".+";$', apt_config))


def remove_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
