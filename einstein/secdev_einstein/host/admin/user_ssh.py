"""The user's ssh, with their configuration and keys. Only `secdev site setup` uses it."""

import shlex
import subprocess
import sys
from importlib.resources import files

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev_einstein.host import ssh_config
from secdev_einstein.host.admin.keys import get_public_key
from secdev_einstein.host.admin.transport import build_tunnel_argv
from secdev_einstein.host.site import Address, Site


class UserSsh:
    def __init__(self, site: Site, command: str) -> None:
        program, *arguments = shlex.split(command) or ["ssh"]
        program_path = process.find_program(program)
        if not program_path:
            raise SecdevError(f"{program} is not installed.", "Install openssh-client.")
        self._base_argv = [
            program_path,
            *arguments,
            # Trust only the host keys that the user has just confirmed.
            f"-oUserKnownHostsFile={ssh_config.quote_path(site.known_hosts_path)}",
            "-oGlobalKnownHostsFile=/dev/null",
            "-oStrictHostKeyChecking=yes",
            "-oUpdateHostKeys=no",
            "-oConnectTimeout=10",
            *([] if sys.stdin.isatty() else ["-oBatchMode=yes"]),
        ]

    def build_argv(self, address: Address, *options: str) -> list[str]:
        destination = ("-p", str(address.port), "-l", address.user, address.host)
        return [*self._base_argv, *options, *destination]

    def replace_authorized_line(
        self, address: Address, jump: Address | None, *, old_line: str | None, new_line: str | None
    ) -> None:
        """Replace `old_line` with `new_line` in the account's authorized_keys."""
        options = ["-T"]
        if jump:
            tunnel = shlex.join(build_tunnel_argv(self.build_argv(jump), address))
            options.append("-oProxyCommand=" + tunnel.replace("%", "%%"))
        lines = [line for line in (old_line, new_line) if line]
        values = {
            "old": get_public_key(lines[0]),
            "new": get_public_key(lines[-1]),
            "line": new_line or "",
        }
        script = "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())
        script += files("secdev_einstein.host.admin").joinpath("authorize.sh").read_text()
        argv = [*self.build_argv(address, *options), "sh"]
        result = subprocess.run(argv, input=script.encode(), capture_output=True)
        if result.returncode:
            reason = process.get_error_output(result).rpartition("\n")[2]
            raise SecdevError(
                f"Your own ssh could not change authorized_keys on {address}: {reason}",
                "Give it options with --ssh, or add --print-key and send the line to an admin.",
            )
