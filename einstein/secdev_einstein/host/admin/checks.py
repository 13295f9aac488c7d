"""The checks of each host, for `secdev doctor` and `secdev site setup`."""

import re
import shlex
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

import paramiko
from invoke.exceptions import CommandTimedOut

from secdev.common import process
from secdev.common.errors import SecdevError
from secdev.plugins import CheckResult
from secdev_einstein.host.admin import transport
from secdev_einstein.host.admin.keys import SiteKey
from secdev_einstein.host.confinement import ConfinementSpec
from secdev_einstein.host.connection import (
    ChangedHostKeyError,
    LoginRefusedError,
    LoginRequiredError,
    SshConnection,
    UnknownHostKeyError,
)
from secdev_einstein.host.remote_host import RemoteHost, RemotePaths
from secdev_einstein.host.site import CONFINEMENT_LEVELS, Address, Host, Site
from secdev_einstein.remote.mathematica_kernel import KERNELS

_SETUP_HINT = "Run `secdev site setup`."
_QUOTED_CHARACTERS = 500
_REQUIRED_PROGRAMS = {"cluster": ("sbatch", "squeue", "scancel", "rsync"), "gpu": ("rsync",)}


def build_tunnel(site: Site, host: Host) -> transport.Tunnel:
    """Return a tunnel through the jump host of `host`, authenticated with the site's key."""
    connection = SshConnection(site, host, site.directory)
    jump_argv = connection.build_direct_argv(f"{host.role}-jump")
    return transport.Tunnel(transport.build_tunnel_argv(jump_argv, host.address), site.directory)


def _run_with_key(site: Site, host: Host, address: Address, command: str | None) -> str:
    """Raises paramiko's exceptions if the site's key or the host key is rejected."""
    tunnel = build_tunnel(site, host) if host.jump and address == host.address else None
    with transport.open_connection(
        address, tunnel, SiteKey(site).load_private_key(), site.known_hosts_path
    ) as connection:
        if not command:
            return ""
        result = connection.run(command, hide=True, warn=True, timeout=60)
        return str(result.stdout + result.stderr)


def is_key_accepted(site: Site, host: Host, address: Address) -> bool:
    try:
        _run_with_key(site, host, address, None)
    except paramiko.AuthenticationException:
        return False
    return True


def check_site(
    site: Site, project_connection_directory: Path | None = None
) -> Iterator[CheckResult]:
    """`project_connection_directory` has the connections that `secdev site login` opened."""
    if not (site.key_path.exists() and site.known_hosts_path.exists()):
        yield CheckResult("site key", "fail", f"{site.name} has no key yet.", _SETUP_HINT)
        return
    fingerprint = SiteKey(site).load_private_key().fingerprint
    yield CheckResult("site key", "ok", f"{site.name}: {fingerprint}")
    home_ids = {}
    for role, host in site.hosts.items():
        with tempfile.TemporaryDirectory(dir=site.directory) as temporary_directory:
            login_directory = None if host.login == "key" else project_connection_directory
            connection = SshConnection(site, host, login_directory or Path(temporary_directory))
            try:
                if host.login == "key":
                    _check_login(site, host)
                elif not connection.is_open:
                    warning = LoginRequiredError(host)
                    yield CheckResult(role, "warn", warning.message, warning.hint)
                    continue
                home_ids[role] = yield from _check_host(connection)
            except SecdevError as error:
                yield CheckResult(role, "fail", error.message, error.hint)
            finally:
                if host.login == "key":
                    connection.close()
    if len(set(home_ids.values())) > 1:
        yield CheckResult(
            "remote home",
            "warn",
            f"{' and '.join(home_ids)} do not all share {site.projects}.",
            f"~/remote shows the files on {site.home_host.role}; use rsync for the others.",
        )


def _check_login(site: Site, host: Host) -> None:
    known_hosts = paramiko.HostKeys(str(site.known_hosts_path))
    if not all(known_hosts.lookup(address.known_hosts_name) for address in host.hops.values()):
        raise UnknownHostKeyError(host)
    try:
        output = _run_with_key(site, host, host.address, f"{host.python} -V")
    except paramiko.BadHostKeyException:
        raise ChangedHostKeyError(host) from None
    except paramiko.AuthenticationException:
        raise LoginRefusedError(host) from None
    except CommandTimedOut:
        raise SecdevError(f"{host.role} did not finish running its login shell.") from None
    version = re.search(r"^Python (\d+)\.(\d+)", output, re.MULTILINE)
    if not version or tuple(map(int, version.groups())) < (3, 6):
        raise SecdevError(
            f"{host.python} on {host.role} is {version[0] if version else 'missing'}.",
            "Name a Python 3.6 or later as `python` in the site manifest.",
        )


def _build_presence_check(programs: Sequence[str]) -> str:
    """Return shell code that prints `programs` if none of them is installed."""
    checks = (f"command -v {shlex.quote(program)} >&2" for program in programs)
    return " || ".join([*checks, f"echo {shlex.quote(' or '.join(programs))}"])


def _check_host(connection: SshConnection) -> Generator[CheckResult, None, str]:
    """Run a confined command in a test directory, and return the id of the host's home."""
    role, host_info = connection.host.role, {}

    def probe_host(remote: RemoteHost) -> RemotePaths:
        host_info.update(remote.call_program("probe", remote.installation))
        return RemotePaths(host_info["directory"], host_info["control"], None, None)

    remote = RemoteHost(connection, probe_host)
    kernels = (connection.site.mathematica.kernel or "").split()[:1] or KERNELS
    alternatives = [kernels] if role == "math" else [[tool] for tool in _REQUIRED_PROGRAMS[role]]
    script = "; ".join(['echo "$SECDEV_CONFINEMENT"', *map(_build_presence_check, alternatives)])
    result = remote.run_confined(script, ConfinementSpec(time_limit=50))
    if result.returncode:
        error_text = " ".join(result.stderr.decode(errors="replace").split())
        if len(error_text) > 2 * _QUOTED_CHARACTERS:  # the cause may be at either end
            error_text = f"{error_text[:_QUOTED_CHARACTERS]} […] {error_text[-_QUOTED_CHARACTERS:]}"
        raise SecdevError(
            f"A confined command failed: {error_text}", "Correct `setup` or `read_only`."
        )
    level, *missing_programs = result.stdout.decode(errors="replace").splitlines()
    detail = f"{connection.host.address}, Python {host_info['python']}, confinement {level}"
    if not level.startswith(CONFINEMENT_LEVELS[0]):
        yield CheckResult(role, "warn", detail, "Ask its admin for user namespaces or bubblewrap.")
    else:
        network_note = ", with the host's network" if connection.host.network else ""
        yield CheckResult(role, "ok", detail + network_note)
    if missing_programs:
        hint = "Load their module in `setup`, and list their directory under `read_only`."
        yield CheckResult(
            role, "warn", f"Commands cannot find {', '.join(missing_programs)}.", hint
        )
    for path in host_info["missing"]:
        yield CheckResult(role, "warn", f"{path} is not there.", "Correct the site manifest.")
    if role == "cluster" and connection.site.slurm.partitions and "sbatch" not in missing_programs:
        yield from _check_partitions(remote, connection.site.slurm.partitions)
    return str(host_info["home_id"])


def _check_partitions(remote: RemoteHost, configured: Sequence[str]) -> Iterator[CheckResult]:
    result = remote.run_unconfined(
        "env -u SINFO_PARTITION sinfo --all --noheader --format=%R", timeout=90
    )
    existing = sorted(set(result.stdout.decode(errors="replace").split()))
    if result.returncode:
        error_text = f"Slurm did not list its partitions: {process.get_error_output(result)}"
        yield CheckResult("cluster", "warn", error_text, "Try `sinfo` there.")
    elif unknown := [name for name in configured if name not in existing]:
        hint = f"In the site manifest, choose from: {', '.join(existing)}."
        yield CheckResult(
            "cluster", "warn", f"Slurm has no partition {' or '.join(unknown)}.", hint
        )
