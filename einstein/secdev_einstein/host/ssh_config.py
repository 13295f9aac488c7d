"""The generated ssh_config. With `-F`, ssh reads neither the user's nor the system's."""

from pathlib import Path

from secdev_einstein.host.site import Host, Site

_COMMON_OPTIONS = {
    "IdentitiesOnly": "yes",
    "IdentityAgent": "none",
    "StrictHostKeyChecking": "yes",
    "GlobalKnownHostsFile": "/dev/null",
    "UpdateHostKeys": "no",
    "CheckHostIP": "no",
    "ConnectTimeout": "10",
    # A dead connection is detected within 20 s.
    "ServerAliveInterval": "5",
    "ServerAliveCountMax": "3",
    "LogLevel": "ERROR",
}
_OPTIONS_BY_LOGIN = {
    "key": {"PreferredAuthentications": "publickey", "BatchMode": "yes"},
    "prompt": {"PreferredAuthentications": "publickey,keyboard-interactive,password"},
    "kerberos": {
        "PreferredAuthentications": "gssapi-with-mic,publickey,keyboard-interactive",
        "GSSAPIAuthentication": "yes",
        "GSSAPIDelegateCredentials": "yes",  # home directories there need the ticket
    },
}


def quote_path(path: Path) -> str:
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'


def render_config(site: Site, host: Host) -> str:
    lines, previous_alias = [], "none"
    for alias, address in host.hops.items():
        destination = {"HostName": address.host, "Port": address.port, "User": address.user}
        lines += [f"Host {alias}", *(f"  {key} {value}" for key, value in destination.items())]
        lines.append(f"  ProxyJump {previous_alias}")
        previous_alias = alias
    files = {
        "IdentityFile": quote_path(site.key_path),
        "UserKnownHostsFile": quote_path(site.known_hosts_path),
    }
    options = files | _COMMON_OPTIONS | _OPTIONS_BY_LOGIN[host.login]
    return "\n".join(
        [*lines, "Host *", *(f"  {key} {value}" for key, value in options.items()), ""]
    )
