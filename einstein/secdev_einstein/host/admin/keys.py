"""The site's dedicated key, and the record of where it has been installed."""

import re
import socket

import paramiko
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from secdev.common.storage import load_struct, save_struct, write_atomically
from secdev.sandbox.project import get_state_root
from secdev_einstein.host.records import InstalledKeysRecord
from secdev_einstein.host.site import Address, Site


class SiteKey:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._record_path = site.directory / "installed.json"
        get_state_root().mkdir(parents=True, exist_ok=True, mode=0o700)
        site.directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        record = load_struct(self._record_path, InstalledKeysRecord) or InstalledKeysRecord()
        # A replaced key's line stays in the record until it is removed from the account.
        self._installed_lines = record.lines

    def generate_key(self) -> None:
        private_key = Ed25519PrivateKey.generate().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        write_atomically(self._site.key_path, private_key, mode=0o600)

    def load_private_key(self) -> paramiko.PKey:
        return paramiko.Ed25519Key.from_private_key_file(str(self._site.key_path))

    def build_authorized_line(self) -> str:
        """All hosts get the same authorized_keys line, since a jump host may share the home."""
        jump_targets = {host.address for host in self._site.hosts.values() if host.jump}
        destinations = sorted(set(map(_format_destination, jump_targets)))
        options = ["restrict", "pty"]
        if destinations:
            options += ["port-forwarding", *(f'permitopen="{name}"' for name in destinations)]
        comment = re.sub(r"[^\w.@-]", "-", f"secdev@{socket.gethostname()}")
        return f"{','.join(options)} ssh-ed25519 {self.load_private_key().get_base64()} {comment}"

    def get_installed_line(self, address: Address) -> str | None:
        return self._installed_lines.get(str(address))

    def save_installed_line(self, address: Address, line: str | None) -> None:
        self._installed_lines.pop(str(address), None)
        self._installed_lines |= {str(address): line} if line else {}
        save_struct(self._record_path, InstalledKeysRecord(self._installed_lines))

    def list_unlisted_accounts(self) -> list[str]:
        """Return the accounts that have this site's key but are no longer in its manifest."""
        listed_accounts = {
            str(address) for host in self._site.hosts.values() for address in host.hops.values()
        }
        return sorted(self._installed_lines.keys() - listed_accounts)


def get_public_key(line: str) -> str:
    return line.split()[2]


def _format_destination(address: Address) -> str:
    host = f"[{address.host}]" if ":" in address.host else address.host
    return f"{host}:{address.port}"
