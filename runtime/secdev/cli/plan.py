"""`secdev plan edit`, `accept` and `log`."""

import difflib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from secdev.cli.common_options import JsonOption
from secdev.common import console, process
from secdev.common.errors import SecdevError
from secdev.common.storage import sync_directory
from secdev.features.plan import links
from secdev.features.plan.store import PlanStore, Revision, compute_content_id
from secdev.images.manifest import load_readable_images
from secdev.launcher.extensions import load_all_extensions
from secdev.protocol import layout
from secdev.protocol.plan_header import check_label, parse_header
from secdev.sandbox import daemon_client, mount_policy
from secdev.sandbox.project import Project


def open_store(*, create: bool = False) -> PlanStore:
    """Return this project's store, up to date. A fresh clone has a plan but no state yet."""
    project = Project.from_cwd()
    if not (project.root / layout.PLAN_DIRECTORY).is_dir():
        project = Project.find_enclosing() if create else Project.find_registered()
    mount_policy.check_project(project)
    project.register()
    daemon_client.check_running(project)
    store = PlanStore(project)
    with store.hold_lock():
        store.record_versions()
        links.restore_links(store)
        links.collect_proposals(store)
    return store


def _resolve_file_name(argument: str) -> str:
    for name in layout.USER_FILES:
        if Path(argument).name.lower() in (name.lower(), name.lower().removesuffix(".md")):
            return name
    raise SecdevError(
        f"{argument} is not one of your files.", f"Use {', '.join(layout.USER_FILES)}."
    )


def _validate_content(store: PlanStore, name: str, content: bytes) -> str | None:
    """Return why `content` is invalid. It is checked first, since a running agent reads it."""
    try:
        if (label := parse_header(content, name).get("label")) is not None:
            check_label(label)
        for extension in load_all_extensions(store.project, load_readable_images().values()):
            extension.validate_user_file(name, content)
    except SecdevError as error:
        return f"{error.message} {error.hint}".strip()
    return None


def _edit_until_valid(store: PlanStore, editor: str, temporary_path: Path) -> int:
    while not (exit_status := _run_editor(editor, temporary_path)) and sys.stdin.isatty():
        error_text = _validate_content(store, temporary_path.name, temporary_path.read_bytes())
        if not error_text or not console.ask_confirmation(f"{error_text}\nEdit it again?", flag=""):
            break
    return exit_status


def _run_editor(editor: str, temporary_path: Path) -> int:
    """Leave SIGINT to the editor: Emacs sends it for C-g."""
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        command = f"trap : INT; {editor} {shlex.quote(str(temporary_path))}"
        return subprocess.call(command, shell=True, cwd=temporary_path.parent)
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def edit(file: Annotated[str, typer.Argument(help="Which of your files.")] = "PLAN.md") -> None:
    """Edit the plan, contract, roles or handoff in $EDITOR. A running agent sees the new text.

    Example: secdev plan edit roles
    """
    name, store = _resolve_file_name(file), open_store(create=True)
    old_content = store.read_file(name)
    if old_content is None and (store.project.root / name).is_file():
        raise SecdevError(
            f"{name} is an ordinary file so far, which the agent may have written.",
            f"Read it, then make it yours: mkdir -p .plan && mv {name} .plan/",
        )
    configured_editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not configured_editor and not sys.stdin.isatty():
        raise SecdevError(
            "There is no terminal for an editor.", "Set EDITOR to a command that edits."
        )
    editor = configured_editor or next(filter(process.find_program, ("editor", "nano")), "vi")
    # Run outside the project, where the editor could load settings that the agent wrote.
    with tempfile.TemporaryDirectory(dir=store.project.state) as directory:
        temporary_path = Path(directory, name)
        temporary_path.write_bytes(old_content or b"")
        exit_status = _edit_until_valid(store, editor, temporary_path)
        new_content = temporary_path.read_bytes()
    editor_error = f"The editor ({editor}) exited with status {exit_status}." if exit_status else ""
    if new_content == (old_content or b""):
        if editor_error:
            raise SecdevError(editor_error, "Set EDITOR.")
        console.print_notice(f"{name} is unchanged.")
        return
    try:
        if editor_error or store.read_file(name) != old_content:
            raise SecdevError(editor_error or f"{name} changed while you were editing.")
    except SecdevError as error:
        store.proposals.add_revision(name, new_content)
        raise SecdevError(error.message, "Your text is kept: see `secdev plan accept`.") from None
    if error_text := _validate_content(store, name, new_content):
        store.declined.add_revision(name, new_content)
        hint = f"`secdev plan log {compute_content_id(new_content)}` prints your text."
        raise SecdevError(error_text, f"{name} is unchanged; {hint}")
    store.save_file(name, new_content)
    console.print_notice(f"Saved {name}.")


def accept(
    proposal: Annotated[
        str | None, typer.Argument(help="A proposal's id, or a prefix of it.", show_default=False)
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Accept it without confirmation.")
    ] = False,
    decline: Annotated[
        bool, typer.Option("--decline", help="Decline it, or all proposals.")
    ] = False,
) -> None:
    """Show what replaced a link such as PLAN.md as a diff, and accept or decline it.

    Example: secdev plan accept 3f2a --yes
    """
    store = open_store()
    proposals = [
        revision for revision in store.proposals if revision.id.startswith(proposal or "")
    ][::-1]
    if not proposals:
        if proposal:
            raise SecdevError(
                f"No proposal has the id {proposal}.", "List them: secdev plan accept"
            )
        console.print_notice("No proposal is pending.")
        return
    if decline:
        for revision in proposals:
            store.declined.move_in(revision)
        console.print_notice(f"Declined {len(proposals)}; `secdev plan log` still lists the texts.")
        return
    for revision in proposals:
        _print_diff(store, revision)
        if not yes and sys.stdin.isatty():
            if console.ask_confirmation(f"Make this your {revision.name}?", flag="--yes"):
                _accept_proposal(store, revision)
            else:
                store.declined.move_in(revision)
    if yes and len(proposals) == 1:
        _accept_proposal(store, proposals[0])
    elif yes or not sys.stdin.isatty():
        raise SecdevError(
            "Nothing was accepted"
            + (f": {len(proposals)} proposals are pending." if proposals[1:] else "."),
            f"Name one, as in `secdev plan accept {proposals[0].id} --yes`, or use --decline.",
        )


def _accept_proposal(store: PlanStore, revision: Revision) -> None:
    content = revision.path.read_bytes()
    if error_text := _validate_content(store, revision.name, content):
        raise SecdevError(
            error_text, f"It was not accepted; `secdev plan log {revision.id}` prints it."
        )
    store.save_file(revision.name, content)
    revision.path.unlink()
    sync_directory(revision.path.parent)
    console.print_notice(f"{revision.name} now has the proposed text.")


def _print_diff(store: PlanStore, revision: Revision) -> None:
    old_lines, new_lines = (
        content.decode(errors="replace").replace("\r\n", "\n").split("\n")
        for content in (store.read_file(revision.name) or b"", revision.path.read_bytes())
    )
    title = f"proposal {revision.id}, {_format_time(revision)}"
    console.print_result(
        "\n".join(difflib.unified_diff(old_lines, new_lines, revision.name, title, lineterm=""))
    )


def _format_time(revision: Revision) -> str:
    return revision.time.astimezone().strftime("%Y-%m-%d %H:%M:%S")


def log(
    version: Annotated[
        str | None, typer.Argument(help="Print the text with this id.", show_default=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List every version of your files, newest first, or print one.

    Example: secdev plan log 3f2a > old-plan.md
    """
    store = open_store()
    directories = {
        "version": store.versions,
        "proposal": store.proposals,
        "declined": store.declined,
    }
    revisions = sorted(
        ((revision, kind) for kind, directory in directories.items() for revision in directory),
        reverse=True,
    )
    if version:
        matches = {
            revision.id: revision for revision, _ in revisions if revision.id.startswith(version)
        }
        if len(matches) != 1:
            raise SecdevError(
                f"{len(matches)} texts have the id {version}.", "See `secdev plan log`."
            )
        console.print_result(
            matches.popitem()[1].path.read_text(errors="replace").removesuffix("\n")
        )
    elif as_json:
        console.print_json(
            [
                {
                    "id": revision.id,
                    "time": revision.time.isoformat(),
                    "file": revision.name,
                    "kind": kind,
                    "path": str(revision.path),
                }
                for revision, kind in revisions
            ]
        )
    else:
        rows = [
            [revision.id, _format_time(revision), revision.name, kind]
            for revision, kind in revisions
        ]
        console.print_table(["ID", "TIME", "FILE", "KIND"], rows)
