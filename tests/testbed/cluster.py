"""Starting and removing the test bed, and creating accounts on it."""

import functools
import os
import shlex
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import paramiko
import yaml

from secdev.common import process, rpc, safe_path
from secdev.common.errors import SecdevError
from secdev.engine.oci import OciEngine
from secdev.engine.podman import build_ulimit_flags
from secdev.images import store
from secdev.images.manifest import Image
from secdev.images.manifest_file import read_manifest
from secdev_einstein.host.admin import transport
from secdev_einstein.host.site import Address

TESTBED_DIRECTORY = Path(__file__).parent
PASSWORD = "second-factor"  # asked of accounts in the group twofactor
_FAKE_DEVICES = ("/dev/nvidia0", "/dev/infiniband/uverbs0")


def load_testbed_image():
    manifest = read_manifest(TESTBED_DIRECTORY / "testbed.yaml", TESTBED_DIRECTORY / "image")
    return Image(manifest.name, manifest.summary, None, False, (manifest,))


@dataclass(frozen=True)
class Cluster:
    engine: OciEngine  # the test bed needs flags that no ContainerSpec offers
    directory: Path

    @property
    def container(self):
        return (self.directory / "container").read_text()

    def start_container(self, *, accounting=False):
        reference = store.ensure_image(self.engine, load_testbed_image())
        (self.directory / "door").mkdir(parents=True)
        self.directory.chmod(0o700)
        (self.directory / "container").write_text(f"secdev-testbed-{os.urandom(4).hex()}")
        self.engine.run_command(
            *("run", "--detach", f"--name={self.container}", "--hostname=login"),
            *("--network=none", "--cap-add=NET_ADMIN", *self._build_namespace_flags()),
            f"--volume={self.directory / 'door'}:/door",
            *(f"--volume=/dev/null:{device}" for device in _FAKE_DEVICES),
            f"--env=ACCOUNTING={'on' if accounting else 'off'}",
            *(reference, "/opt/testbed/start.sh"),
            timeout=600,
        )
        deadline = time.monotonic() + 120
        while not (self.directory / "door/control.sock").exists():
            state = self.engine.get_container_state(self.container)
            if not (state and state.is_running) or time.monotonic() > deadline:
                output = self.engine.read_container_log(self.container)
                raise SecdevError(
                    f"The test bed did not start: {output or 'a service does not answer'}",
                    f"See /var/log in the container {self.container}.",
                )
            time.sleep(0.2)

    def _build_namespace_flags(self):
        options = ["seccomp=unconfined", "apparmor=unconfined", "label=disable"]
        options.append("systempaths=unconfined" if self.engine.name == "docker" else "unmask=ALL")
        ulimit_flags = build_ulimit_flags() if self.engine.name == "podman" else []
        return [*(f"--security-opt={option}" for option in options), *ulimit_flags]

    def remove_container(self):
        if (self.directory / "container").exists():
            self.engine.run_command("kill", self.container, accept=None)
            self.engine.run_command("rm", "--force", self.container, accept=None)
        safe_path.remove_tree(self.directory)

    def run_as_root(self, script):
        """Run shell code as the cluster's admin, and return its output."""
        exec_arguments = ("exec", "--env=PATH=/usr/sbin:/usr/bin", self.container)
        return self.engine.run_command(*exec_arguments, "bash", "-ec", script).stdout.decode()

    def _call_listener_server(self, request, descriptors=()):
        with rpc.connect(self.directory / "door/control.sock") as channel:
            channel.send(request, descriptors)
            channel.receive_response(30)

    def add_account(self, name, shell="/bin/bash"):
        folder = self.directory / name
        folder.mkdir()
        process.run_process(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "own_key"]
        )
        quoted_key = shlex.quote((folder / "own_key.pub").read_text())
        output = self.run_as_root(
            f"""flock /run/accounts.lock useradd --create-home --shell {shell} {name}
            echo {name}:{PASSWORD} | flock /run/accounts.lock chpasswd
            install -d -m 700 -o {name} ~{name}/.ssh
            install -m 600 -o {name} <(printf %s {quoted_key}) ~{name}/.ssh/authorized_keys
            cat /etc/ssh/ssh_host_ed25519_key.pub"""
        )
        address, admin_address = (
            Address(*self._open_listener(key), name) for key in (name, f"{name}+")
        )
        names = f"{address.known_hosts_name},{admin_address.known_hosts_name}"
        host_key = " ".join(output.split()[:2])
        (folder / "known_hosts").write_text(f"{names} {host_key}\n")
        (folder / "ssh_config").write_text(
            _SSH_CONFIG_TEMPLATE.format(folder=folder, address=address)
        )
        return Account(self, address, admin_address, folder)

    def _open_listener(self, name):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._call_listener_server({"door": name}, [listener.fileno()])
            return listener.getsockname()


_SSH_CONFIG_TEMPLATE = """\
Host testbed
  HostName {address.host}
  Port {address.port}
  User {address.user}
Host *
  IdentityFile "{folder}/own_key"
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile "{folder}/known_hosts"
"""


@dataclass(frozen=True)
class Account:
    """A researcher's login, with a key of their own and a port of its own."""

    cluster: Cluster
    address: Address
    admin_address: Address  # for `run`, which a broken connection must not disturb
    directory: Path
    open_connections: ExitStack = field(default_factory=ExitStack)

    @property
    def home(self):
        return f"/home/{self.address.user}"

    @property
    def ssh_command(self):
        """For `secdev site setup --ssh`. With the host `testbed`, it logs in."""
        return shlex.join(["ssh", "-F", str(self.directory / "ssh_config")])

    @property
    def fingerprint(self):
        host_keys = paramiko.HostKeys(str(self.directory / "known_hosts"))
        return host_keys[self.address.known_hosts_name]["ssh-ed25519"].fingerprint

    @functools.cached_property
    def _connection(self):
        key = paramiko.Ed25519Key.from_private_key_file(str(self.directory / "own_key"))
        connection_context = transport.open_connection(
            self.admin_address, None, key, self.directory / "known_hosts"
        )
        return self.open_connections.enter_context(connection_context)

    def run(self, script):
        """Run shell code as the user, unconfined, and return its output."""
        return self._connection.run(shlex.join(["bash", "-ec", script]), hide=True).stdout

    def set_connection_state(self, state):
        """`up`, `down` or `frozen`, for this account alone. Each but `frozen` ends its logins."""
        self.cluster._call_listener_server({"door": self.address.user, "state": state})

    def render_manifest(self, **changes):
        """The text of a site manifest, in which `changes` replace keys at the top."""
        site = yaml.safe_load((TESTBED_DIRECTORY / "site.yaml").read_text())
        site |= {"user": self.address.user, "port": self.address.port}
        return yaml.safe_dump(site | changes, sort_keys=False)
