"""`secdev approve`, which runs on the host. It runs no gate and no other code of the project."""

import getpass
import hashlib
from typing import Annotated

import typer

from secdev.common import console, safe_path
from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev.features.agents.notices import notify_agent
from secdev.sandbox.project import Project
from secdev_newton.paper.outline import MAIN
from secdev_newton.provenance.graph import FileVersion, ProvenanceGraph
from secdev_newton.provenance.host.state import get_record_directory
from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.provenance.reproductions import Reproductions, load_record
from secdev_newton.team import coverage, pages, state
from secdev_newton.team.config import LEAD
from secdev_newton.team.status import SHORT_HASH_LENGTH, DeliverableState, Team

_MAX_PRINTED_BYTES = 256 * 1024
_APPROVAL_NOTICE = (
    "The user has answered with `secdev approve`. Run `research-team status`, and go on."
)


def approve(
    name: Annotated[
        str | None, typer.Argument(help="A deliverable; without one, list all.", show_default=False)
    ] = None,
    expected_hash: Annotated[
        str | None,
        typer.Option("--hash", metavar="HASH", help="Sign without asking, if this is its hash."),
    ] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Give a halted review loop a fresh set of rounds.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON; sign nothing.")] = False,
) -> None:
    """Read a team's deliverable and sign it off. The signature holds for that content only.

    Example: secdev approve survey
    """
    if (expected_hash or retry) and (as_json or not name or (expected_hash and retry)):
        raise SecdevError(
            "--hash and --retry each take a deliverable, and no other flag.", exit_status=2
        )
    project = Project.find_registered()
    team = Team(project.root)
    if as_json:
        names = [name] if name else team.deliverables
        console.print_json([pages.describe_deliverable(team, selected) for selected in names])
    elif name is None:
        rows = [[deliverable, *team.get_status(deliverable)] for deliverable in team.deliverables]
        console.print_table(["DELIVERABLE", "STATE", "WHY"], rows)
    elif retry:
        team.require_state(name, "retried", DeliverableState.HALTED)
        _save_approval(project, name, after_round=team.list_reviews(name)[-1].round)
        console.print_notice(f"{name} has {team.config.max_rounds} more rounds.")
    else:
        _sign_deliverable(project, team, name, expected_hash)


def _sign_deliverable(project: Project, team: Team, name: str, expected_hash: str | None) -> None:
    team.require_state(name, "approved", DeliverableState.TO_APPROVE)
    short_hash = team.get_hash(name)[:SHORT_HASH_LENGTH]
    if expected_hash:
        team.check_hash(name, expected_hash)
    else:
        for file in team.list_files(name):
            _print_file(team, file)
        results = _describe_replays(project, team, name)
        console.print_result(pages.render_deliverable(team, name, results))
        if MAIN in team.list_files(name):
            console.print_result(
                "To read it typeset, open paper/main.pdf. The hash covers its sources.\n"
            )
        if not console.ask_confirmation(
            f"Sign {name} at {short_hash}?", flag=f"--hash {short_hash}"
        ):
            console.print_notice('Not signed. To tell the team why: secdev inbox --reply "…"')
            return
    _save_approval(project, name, team.get_hash(name))
    console.print_notice(f"Signed {name} at {short_hash}.")


def _describe_replays(project: Project, team: Team, name: str) -> list[dict[str, object]]:
    """Return the daemon's verdict on each covered file or value that a run wrote."""
    manifests = load_manifests(team.root)
    graph = ProvenanceGraph(manifests.runs)
    replays = Reproductions(load_record(get_record_directory(project)))
    results: list[dict[str, object]] = []
    for file in team.list_files(name):
        version = FileVersion(file, team.get_file_hash(file))
        if binding := team.bindings.get(coverage.parse_value_name(file) or ""):
            version = FileVersion(binding.source, binding.digest)
        if graph.find_producer(version):
            replay = replays.find_reproduction(version, manifests.checksums)
            status = replay.format_summary() if replay else "not replayed"
            details = list(map(escape_line, replay.list_details())) if replay else []
            results.append(
                {"name": escape_line(file), "status": escape_line(status), "details": details}
            )
    return results


def _print_file(team: Team, file: str) -> None:
    """Each line gets a prefix, so that the content cannot imitate another file or our output."""
    if binding := team.bindings.get(coverage.parse_value_name(file) or ""):
        console.print_result(escape_line(f"== {file} = {binding.text}, from {binding.source}"))
        return
    console.print_result(
        f"== {escape_line(file)}  sha256 {team.get_file_hash(file) or 'none: it is missing'}"
    )
    try:
        content = safe_path.read_file(team.root, file, _MAX_PRINTED_BYTES)
    except (OSError, UnicodeError) as error:
        console.print_result(f"   Not shown: {getattr(error, 'strerror', error)}.\n")
        return
    if hashlib.sha256(content).hexdigest() != team.get_file_hash(file):
        raise SecdevError(f"{escape_line(file)} changed just now.", "Try again.")
    if b"\0" in content or file.endswith((".pdf", ".html")):
        console.print_result("   Not shown: open it in a viewer.\n")
    else:
        console.print_result(
            "".join(f" | {line}\n" for line in content.decode(errors="replace").splitlines())
        )


def _save_approval(
    project: Project, name: str, content_hash: str = "", after_round: int = 0
) -> None:
    approval = state.Approval(1, name, getpass.getuser(), content_hash, after_round)
    state.save_approval(project.root, approval)
    notify_agent(project, _APPROVAL_NOTICE, LEAD)
