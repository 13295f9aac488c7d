"""`secdev site setup`, `login` and `adopt`."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

import typer

from secdev.cli.common_options import YesOption
from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.storage import hold_file_lock, write_atomically
from secdev.plugins import CheckResult
from secdev.sandbox import daemon_client, mount_policy
from secdev.sandbox.project import Project, get_config_directories
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.site_models import SiteChangedRequest
from secdev_einstein.host import site_file
from secdev_einstein.host.binding import SiteBinding
from secdev_einstein.host.site import Address
from secdev_einstein.host.workspace import Workspace
lazy from secdev_einstein.host.admin.checks import check_site
lazy from secdev_einstein.host.admin.setup import SiteSetup


def setup(
    trust: Annotated[
        list[str] | None,
        typer.Option(metavar="FINGERPRINT", help="Accept this host key without being asked."),
    ] = None,
    ssh: Annotated[
        str, typer.Option(metavar="COMMAND", help="Your own ssh, such as 'ssh -i ~/.ssh/uni'.")
    ] = "ssh",
    print_key: Annotated[
        bool, typer.Option("--print-key", help="Print the key's line for an admin to install.")
    ] = False,
    new_host_keys: Annotated[
        bool, typer.Option("--new-host-keys", help="Offer to replace host keys that have changed.")
    ] = False,
    rotate: Annotated[bool, typer.Option("--rotate", help="Replace the key everywhere.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Remove the key everywhere.")] = False,
) -> None:
    """Generate the site's key, install it, record the host keys and check each host.

    Without a site manifest, it writes one for you to fill in. Run it again at any time.

    Example: secdev site setup
    """
    if rotate and revoke:
        raise UsageError("--rotate and --revoke exclude each other.", "Give one of them.")
    binding = SiteBinding(Project.find_enclosing())
    manifest_path = binding.find_manifest()
    if not manifest_path:
        raise _write_example()
    site = site_file.load_site(manifest_path)
    if manifest_path.read_bytes() == site_file.EXAMPLE_PATH.read_bytes():
        raise SecdevError(f"{manifest_path} is still the example.", "Name your hosts there first.")

    def confirm_host_key(_: Address, fingerprint: str) -> bool:
        if trust:
            return fingerprint in trust
        return console.ask_confirmation(
            "Is that the site's host key?", flag=f"--trust {fingerprint}"
        )

    site_setup = SiteSetup(site, confirm_host_key, ssh, print_key, new_host_keys)
    with hold_file_lock(site.directory / "setup.lock"):
        if revoke:
            site_setup.revoke_key()
        elif site_setup.install_key(rotate=rotate):
            _print_check_results(check_site(site, binding.directory))
        else:
            console.print_result(
                "Once the admin has done that, run `secdev site setup --print-key` again."
            )


def login(
    host: Annotated[
        str | None, typer.Argument(metavar="HOST", help="cluster, gpu or math; all by default.")
    ] = None,
    close: Annotated[bool, typer.Option("--close", help="End the logins instead.")] = False,
) -> None:
    """Open this project's connections to hosts that require a second factor or Kerberos.

    They stay open across the sandbox's restarts. `secdev status` shows when one has expired.

    Example: secdev site login cluster
    """
    workspace = _open_workspace()
    remotes = [workspace.get_host(host)] if host else workspace.hosts.values()
    connections = [remote.connection for remote in remotes if remote.host.login != "key"]
    if not connections:
        console.print_result(
            "The site's key is enough there. For a second factor, set `login: prompt`."
        )
    for connection in connections:
        if close:
            connection.close()
        elif (
            connection.host.login == "prompt" and not connection.is_open and not sys.stdin.isatty()
        ):
            raise SecdevError(
                f"{connection.host.role} prompts for input at login.", "Run this in a terminal."
            )
        else:
            connection.log_in()
        _notify_daemon(workspace)
        console.print_result(
            f"The login to {connection.host.role} is {'closed' if close else 'open'}."
        )


def adopt(yes: YesOption = False) -> None:
    """Give this project the remote directory of its plan's label, even if another holds it.

    The files there stay. The project that held it loses its access.

    Example: secdev site adopt
    """
    workspace = _open_workspace()
    binding = workspace.binding
    label = binding.read_planned_label() or binding.get_label()
    try:
        label_info = workspace.inspect_label(label)
        holder, directory = label_info["holder"], label_info["directory"]
        if holder and holder["token"] != binding.get_identity()["token"]:
            question = f"{holder['root']} on {holder['machine']} holds {directory}. Take it over?"
        else:
            question = f"{directory} holds files. Give them to this project's agent?"
            yes = yes or bool(holder) or not label_info["has_files"]
        if not (yes or console.ask_confirmation(question, flag="--yes")):
            raise SecdevError("Nothing was changed.")
        workspace.adopt_label(label)
    finally:
        if not daemon_client.is_alive(binding.project):
            workspace.close()
    _notify_daemon(workspace)
    console.print_result(f"This project now holds {directory}, which is ~/remote/{label} inside.")


def _open_workspace() -> Workspace:
    """Use the running sandbox's site, or else the site that a start would use."""
    project = Project.find_enclosing()
    mount_policy.check_project(project)
    binding = SiteBinding(project)
    site = binding.load_site() if daemon_client.check_running(project) else None
    if not site and (manifest_path := binding.find_manifest()):
        project.register()
        site = binding.bind_site(manifest_path)
    if not site:
        raise site_file.NoSiteError()
    return Workspace(project, site)


def _notify_daemon(workspace: Workspace) -> None:
    project = workspace.binding.project
    if daemon_client.check_running(project):
        with suppress(SecdevError):  # the running image may not be einstein
            daemon_client.send_request(project, SiteChangedRequest(), timeout=180)


def _write_example() -> SecdevError:
    path = get_config_directories()[-1] / "site.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, site_file.EXAMPLE_PATH.read_bytes())
    return SecdevError(
        f"There was no site manifest, so {path} now holds a commented example.",
        "Name your hosts there, then run `secdev site setup` again.",
    )


def _print_check_results(results: Iterable[CheckResult]) -> None:
    has_failed = False
    for result in results:
        console.print_result(
            f"{result.level:<4}  {result.name}: {result.detail} {result.hint}".strip()
        )
        has_failed |= result.level == "fail"
    if has_failed:
        raise SecdevError("The site is not ready.", "Fix the failed checks, then run this again.")
