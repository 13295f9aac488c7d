"""Installing and revoking a site's key, and recording its host keys."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import paramiko

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.storage import write_atomically
from secdev.sandbox.project import Project
from secdev_einstein.host.admin import transport
from secdev_einstein.host.admin.checks import build_tunnel, is_key_accepted
from secdev_einstein.host.admin.keys import SiteKey, get_public_key
from secdev_einstein.host.admin.user_ssh import UserSsh
from secdev_einstein.host.binding import SiteBinding
from secdev_einstein.host.connection import send_control_command
from secdev_einstein.host.site import Address, Host, Site


@dataclass
class SiteSetup:
    site: Site
    confirm_host_key: Callable[[Address, str], bool]  # called with a host key's fingerprint
    ssh_command: str = "ssh"
    print_only: bool = False  # print the authorized_keys changes for an admin to make
    new_host_keys: bool = False

    def __post_init__(self) -> None:
        self._key = SiteKey(self.site)
        self._user_ssh = UserSsh(self.site, self.ssh_command)

    def install_key(self, *, rotate: bool = False) -> bool:
        """Return True if the hosts are ready, and False if an admin must install the key first."""
        if rotate or not self.site.key_path.exists():
            self._key.generate_key()
            self._close_connections()
            fingerprint = self._key.load_private_key().fingerprint
            console.print_result(f"Generated the key {fingerprint} in {self.site.directory}")
        line, pending_addresses = self._key.build_authorized_line(), set()
        for host, address, jump in self._list_accounts():
            if jump in pending_addresses:
                continue  # unreachable until the admin has installed the key on the jump host
            self._record_host_key(host, address, jump)
            if host.login != "kerberos" and not self._ensure_authorized(host, address, jump, line):
                pending_addresses.add(address)
        os.utime(self.site.known_hosts_path)  # makes daemons retry a refused login
        self._report_unlisted_accounts()
        return not pending_addresses

    def revoke_key(self) -> None:
        self.site.key_path.unlink(missing_ok=True)
        self._close_connections()
        console.print_result("Deleted the key and closed its connections.")
        for _, address, jump in self._list_accounts():
            if old_line := self._key.get_installed_line(address):
                self._replace_line(address, jump, old_line, None)
        self._report_unlisted_accounts()

    def _list_accounts(self) -> Iterator[tuple[Host, Address, Address | None]]:
        """Yield each account once, and a jump host before the hosts behind it."""
        seen = set()
        for host in self.site.hosts.values():
            for alias, address in host.hops.items():
                if address not in seen:
                    seen.add(address)
                    yield host, address, host.jump if alias == host.role else None

    def _record_host_key(self, host: Host, address: Address, jump: Address | None) -> None:
        tunnel = build_tunnel(self.site, host) if jump else None
        if jump and host.login != "key":
            tunnel = transport.Tunnel(
                transport.build_tunnel_argv(self._user_ssh.build_argv(jump), address)
            )
        key, name = transport.fetch_host_key(address, tunnel), address.known_hosts_name
        self.site.known_hosts_path.touch(0o600)
        known_hosts = paramiko.HostKeys(str(self.site.known_hosts_path))
        if known_hosts.check(name, key):
            return
        if known_hosts.lookup(name) and not self.new_host_keys:
            raise SecdevError(
                f"The host key of {name} has changed, to {key.fingerprint}.",
                "This may be an attack. If the site's admins confirm the key, add --new-host-keys.",
            )
        console.print_result(f"{name} presents the host key {key.get_name()} {key.fingerprint}")
        if not self.confirm_host_key(address, key.fingerprint):
            raise SecdevError(
                f"The host key of {name} was not accepted.",
                "Compare it with the fingerprint that the site publishes, then run this again.",
            )
        lines = self.site.known_hosts_path.read_text().splitlines()
        other_lines = [line for line in lines if line.split()[:1] != [name]]
        host_key_line = f"{name} {key.get_name()} {key.get_base64()}"
        write_atomically(
            self.site.known_hosts_path, "\n".join([*other_lines, host_key_line, ""]), mode=0o600
        )

    def _ensure_authorized(
        self, host: Host, address: Address, jump: Address | None, line: str
    ) -> bool:
        old_line = self._key.get_installed_line(address)
        if old_line == line and (host.login != "key" or is_key_accepted(self.site, host, address)):
            return True
        self._replace_line(address, jump, old_line, line)
        return not self.print_only

    def _replace_line(
        self, address: Address, jump: Address | None, old_line: str | None, new_line: str | None
    ) -> None:
        if not self.print_only:
            self._user_ssh.replace_authorized_line(
                address, jump, old_line=old_line, new_line=new_line
            )
            console.print_result(
                f"{'Installed the key on' if new_line else 'Removed the key from'} {address}"
            )
        else:
            console.print_result(f"For the admin, in the authorized_keys of {address}:")
            if old_line and old_line != new_line:
                console.print_result(f"remove the line that contains {get_public_key(old_line)}")
            if new_line:
                console.print_result(f"add this line:\n{new_line}")
        self._key.save_installed_line(address, new_line)

    def _close_connections(self) -> None:
        """Connections outlive the key that opened them."""
        for binding in map(SiteBinding, Project.list_all()):
            if (site := binding.load_site()) and site.name == self.site.name:
                for socket_path in binding.directory.glob("*.sock"):
                    send_control_command(socket_path, "exit")

    def _report_unlisted_accounts(self) -> None:
        for account in self._key.list_unlisted_accounts():
            console.print_notice(
                f"{account} has left the manifest, but its authorized_keys still has a secdev line."
            )
