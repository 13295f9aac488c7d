"""`secdev allow`: show and change what a project's sandbox may reach."""

import shlex
import textwrap
from dataclasses import replace
from typing import Annotated

import typer

from secdev.common import console
from secdev.common.errors import SecdevError
from secdev.common.schema import decode_message
from secdev.common.text import format_labelled_rows
from secdev.features.egress.models import ApplyPolicyRequest, ApplyPolicyResponse
from secdev.protocol.destinations import parse_rule
from secdev.sandbox import daemon_client, mount_policy
from secdev.sandbox.network_options import (
    PRESETS,
    apply_network_flags,
    describe_mode,
    get_effective_mode,
    normalize_entry,
)
from secdev.sandbox.options import Options
from secdev.sandbox.project import Project


def allow(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(metavar="HOST[:PORT]", help="Or a preset.", show_default=False),
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take these off the list.")] = False,
    network: Annotated[
        str | None, typer.Option(metavar="MODE", help="Also switch to listed, public or none.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """Let this project's sandbox reach a host, at once and from now on. Alone, show the list.

    A name opens ports 80 and 443. With a port, it opens that port, even at a private address.
    Presets: github, huggingface, pytorch, julia, conda.

    Example: secdev allow github zenodo.org localhost:11434
    """
    project = Project.find_enclosing()
    if remove and not hosts:
        raise SecdevError("--remove needs a host or preset.", "`secdev allow` shows the list.")
    entries = [normalize_entry(host) for host in hosts or ()]
    has_changes = bool(entries) or network is not None
    if has_changes:
        mount_policy.check_project(project)
        # Validates before any write.
        _apply_changes(Options.load(project), entries, remove, network)
        project.register()
        with Options.lock_for_update(project) as stored_options:
            _apply_changes(stored_options, entries, remove, network).save(project)
    options = Options.load(project)
    allowed_hosts, errors = None, []
    if daemon_client.check_running(project):
        message = daemon_client.send_request(project, ApplyPolicyRequest())
        response = decode_message(message, ApplyPolicyResponse, "The daemon's response")
        allowed_hosts, errors = response.allowed_hosts, response.errors
    if as_json:
        summary = {"project": str(project.root), "mode": get_effective_mode(options)}
        console.print_json({**summary, "allow": options.allow, "in_force": allowed_hosts})
    elif has_changes:
        _print_changes(project, options, entries, remove, network)
    else:
        _print_allowlist(options, allowed_hosts)
    for error in errors:
        console.print_notice(error)


def _apply_changes(
    options: Options, entries: list[str], remove: bool, network: str | None
) -> Options:
    if not remove:
        return apply_network_flags(options, entries, network)
    if missing_entries := [entry for entry in entries if entry not in options.allow]:
        raise SecdevError(
            f"{missing_entries[0]} is not among this project's entries.",
            f"They are: {shlex.join(options.allow) or 'none'}. The image's own hosts stay.",
        )
    remaining_entries = tuple(entry for entry in options.allow if entry not in entries)
    return apply_network_flags(replace(options, allow=remaining_entries), (), network)


def _print_changes(
    project: Project, options: Options, entries: list[str], remove: bool, network: str | None
) -> None:
    for entry in entries:
        if remove:
            console.print_result(f"Removed {entry} for {project.root}.")
        else:
            console.print_result(f"Allowed {entry} ({_describe_entry(entry)}) for {project.root}.")
    if network is not None or get_effective_mode(options) != "listed":
        console.print_result(f"Network: {describe_mode(options)}.")


def _describe_entry(entry: str) -> str:
    if entry in PRESETS:
        return ", ".join(PRESETS[entry]) or "the image's conda host"
    rule = parse_rule(entry)
    if rule.port is None:
        return "ports 80 and 443"
    return "public addresses only" if rule.host.startswith("*") else "even at a private address"


def _print_allowlist(options: Options, allowed_hosts: list[str] | None) -> None:
    rows = [("Network", describe_mode(options))]
    added = [f"{entry} ({_describe_entry(entry)})" for entry in options.allow] or ["nothing"]
    rows += [("" if index else "Added", text) for index, text in enumerate(added)]
    if allowed_hosts is None:
        rows.append(("In force", "shown while the sandbox runs, with the image's own hosts"))
    elif allowed_hosts:
        rows.append(("In force", ", ".join(allowed_hosts)))
    wrapper = textwrap.TextWrapper(88, break_on_hyphens=False, break_long_words=False)
    console.print_result(format_labelled_rows([(name, wrapper.fill(text)) for name, text in rows]))
