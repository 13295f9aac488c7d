"""The host's settings in each package manager's format, with credentials in separate files."""

import base64
import shlex
from urllib.parse import unquote, urlsplit

from secdev.images.certificates import CA_VARIABLES
from secdev.images.layers import FileEntry, create_text_entry
from secdev.images.settings import BuildSettings, remove_credentials

_GUEST_DIRECTORY = "/mnt/settings"


def render_settings_files(settings: BuildSettings) -> dict[str, FileEntry]:
    """What a build finds under /mnt/settings. Only public/ is copied into the image."""
    variables = {
        **settings.proxies,
        "NETRC": f"{_GUEST_DIRECTORY}/netrc",
        "NPM_CONFIG_USERCONFIG": f"{_GUEST_DIRECTORY}/npmrc",
        "NPM_CONFIG_GLOBALCONFIG": "/etc/npmrc",
        "NPM_CONFIG_UPDATE_NOTIFIER": "false",
        "NPM_CONFIG_AUDIT": "false",
        "NPM_CONFIG_FUND": "false",
    }
    apt_lines = [f'Dir::Etc::netrc "{_GUEST_DIRECTORY}/apt-netrc";', *settings.apt_proxies]
    if settings.certificates:
        bundle_path = f"{_GUEST_DIRECTORY}/ca.crt"
        variables |= dict.fromkeys((*CA_VARIABLES, "MAMBA_SSL_VERIFY"), bundle_path)
        apt_lines.append(f'Acquire::https::CaInfo "{bundle_path}";')
    if settings.conda_mirror:
        variables["MAMBA_CHANNEL_ALIAS"] = remove_credentials(settings.conda_mirror)
    texts = {
        "environment.sh": "".join(
            f"export {name}={shlex.quote(value)}\n" for name, value in variables.items()
        ),
        "apt.conf": "".join(f"{line}\n" for line in apt_lines),
        "apt-netrc": "".join(
            _format_netrc_entry(mirror, "{0.scheme}://{0.netloc}")
            for mirror in (settings.debian_mirror, settings.debian_security_mirror)
        ),
        "netrc": "".join(map(_format_netrc_entry, (settings.python_index, settings.conda_mirror))),
        "npmrc": settings.npm_credentials + _format_npm_login(settings.npm_registry),
        **{f"public/{path}": text for path, text in _render_mirror_files(settings).items()},
    }
    files = {name: create_text_entry(text) for name, text in texts.items()}
    return files | {"ca.crt": FileEntry(settings.certificates, 0o644)}


def _format_netrc_entry(url: str, machine: str = "{0.hostname}") -> str:
    parts = urlsplit(url)
    if not parts.username:
        return ""
    name = machine.format(urlsplit(remove_credentials(url)))
    login, password = unquote(parts.username), unquote(parts.password or "")
    return f"machine {name} login {login} password {password}\n"


def _format_npm_login(url: str) -> str:
    parts = urlsplit(url)
    if not parts.username:
        return ""
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
    registry_path = remove_credentials(url).partition(":")[2].rstrip("/")
    return f"{registry_path}/:_auth={base64.b64encode(login.encode()).decode()}\n"


def _render_mirror_files(settings: BuildSettings) -> dict[str, str]:
    """The image keeps its mirrors, so that the agent installs from them too."""
    files = {}
    if sources := settings.debian_sources:
        files["etc/apt/sources.list"] = sources
    if index := settings.python_index:
        files["etc/pip.conf"] = f"[global]\nindex-url = {index}\n"
        if index.startswith("http:"):
            files["etc/pip.conf"] += f"trusted-host = {urlsplit(index).hostname}\n"
        files["etc/uv/uv.toml"] = f'[[index]]\nurl = "{index}"\ndefault = true\n'
    if registry := settings.npm_registry:
        files["etc/npmrc"] = f"registry={registry}\n"
    if alias := settings.conda_mirror:
        files["etc/conda/condarc"] = f'channel_alias: "{alias}"\n'
    mirrors = {"apt": sources, "pip": index, "npm": registry, "conda": alias}
    files |= {f"etc/secdev/mirrors/{tool}": f"{urls}\n" for tool, urls in mirrors.items() if urls}
    return {path: remove_credentials(text) for path, text in files.items()}
