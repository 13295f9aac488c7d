"""The host configuration that rootless Podman depends on."""

import os
from pathlib import Path

from secdev.common import process
from secdev.engine.base import CGROUP_CONTROLLERS, PrerequisiteCheck
from secdev.engine.host import get_user_name, read_system_file
from secdev.engine.oci import OciEngine


def get_default_storage_directory() -> Path | None:
    """The image directory, or None if the storage is configured explicitly."""
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    config_paths = (f"{config_home}/containers/storage.conf", "/etc/containers/storage.conf")
    variables = ("STORAGE_DRIVER", "CONTAINERS_STORAGE_CONF")
    if any(map(os.path.exists, config_paths)) or any(map(os.environ.get, variables)):
        return None
    return data_home / "containers/storage"


def read_delegated_controllers() -> tuple[str, ...]:
    """The controllers that systemd delegates to this user's session, on cgroup v2."""
    uid = os.geteuid()
    cgroup = f"/sys/fs/cgroup/user.slice/user-{uid}.slice/user@{uid}.service"
    delegated_names = read_system_file(f"{cgroup}/cgroup.controllers").split()
    return tuple(name for name in CGROUP_CONTROLLERS if name in delegated_names)


def check_subordinate_ids() -> PrerequisiteCheck:
    name, user = "subuid ranges", get_user_name()
    if not process.find_program("newuidmap"):
        detail = "Rootless Podman needs newuidmap, which is not installed."
        return PrerequisiteCheck(name, False, detail, "sudo apt-get install uidmap")
    tables = [
        [line.split(":") for line in read_system_file(path).splitlines() if line.count(":") == 2]
        for path in ("/etc/subuid", "/etc/subgid")
    ]
    has_ranges = all(any(row[0] in (user, str(os.geteuid())) for row in table) for table in tables)
    if has_ranges or "subid:" in read_system_file("/etc/nsswitch.conf"):
        return PrerequisiteCheck(name, True, f"{user} has subordinate ids.")
    range_ends = [
        int(start) + int(count)
        for table in tables
        for _, start, count in table
        if start.isdigit() and count.isdigit()
    ]
    first_id = max(range_ends, default=100000)
    id_range = f"{first_id}-{first_id + 65535}"
    return PrerequisiteCheck(
        name,
        False,
        f"Rootless Podman needs ranges for {user} in /etc/subuid and /etc/subgid.",
        f"sudo usermod --add-subuids {id_range} --add-subgids {id_range} {user}"
        " && podman system migrate",
    )


def check_user_namespaces(engine: OciEngine) -> PrerequisiteCheck:
    result = engine.run_command("unshare", "true", accept=None)
    if result.returncode == 0:
        return PrerequisiteCheck("user namespaces", True, "Podman can create one.")
    hint = "sudo sysctl -w user.max_user_namespaces=28633"
    if read_system_file("/proc/sys/kernel/unprivileged_userns_clone") == "0":
        hint = "sudo sysctl -w kernel.unprivileged_userns_clone=1"
    elif read_system_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
        hint = "sudo apparmor_parser --replace /etc/apparmor.d/podman"
    detail = f"Podman cannot create one: {process.get_error_output(result)}"
    return PrerequisiteCheck("user namespaces", False, detail, hint)
