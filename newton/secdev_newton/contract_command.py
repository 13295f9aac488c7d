"""`secdev plan contract`, which runs on the host."""

from typing import Annotated

import typer

from secdev.common import safe_path
from secdev.common.console import print_result
from secdev.common.errors import SecdevError
from secdev.features.plan.store import PlanStore
from secdev.protocol import layout
from secdev.protocol.plan_header import parse_header
from secdev.sandbox.project import Project
from secdev_newton import scaffold

_MAX_FILE_BYTES = 16 * 1024**2


def _read_user_file(project: Project, name: str) -> bytes | None:
    try:
        return safe_path.read_file(project.root, f"{layout.PLAN_DIRECTORY}/{name}", _MAX_FILE_BYTES)
    except FileNotFoundError:
        return None


def _parse_contract_header(content: bytes | None) -> dict[str, object]:
    try:
        return parse_header(content or b"")
    except SecdevError:  # a broken contract must still be replaceable
        return {}


def contract(
    name: Annotated[str, typer.Argument(metavar="NAME", help=scaffold.format_contract_choices())],
    multi_agent: Annotated[
        bool | None,
        typer.Option(
            "--multi-agent/--no-multi-agent",
            help="Whether several agents share the project. By default it stays as it is.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Switch the project to another contract. The old text stays in `secdev plan log`.

    Example: secdev plan contract fully-autonomous-researcher
    """
    project = Project.find_registered()
    old_contract = _read_user_file(project, "CONTRACT.md")
    if old_contract is None and _read_user_file(project, "PLAN.md") is None:
        raise SecdevError("This project has no plan yet.", "Run: secdev newton -- research-init")
    header = _parse_contract_header(old_contract)
    if multi_agent is None:
        multi_agent = bool(
            header.get("multi_agent", _read_user_file(project, "ROLES.md") is not None)
        )
    setup = scaffold.Setup(name, multi_agent, label=str(header.get("label") or ""))
    texts = scaffold.render_user_files(setup)
    del texts["PLAN.md"]
    changes = {
        file: text
        for file, text in texts.items()
        if (
            text.encode() != old_contract
            if file == "CONTRACT.md"
            else _read_user_file(project, file) is None
        )
    }
    if not changes:
        print_result(f"The contract is already {name}.")
        return
    for file, text in changes.items():
        PlanStore(project).save_file(file, text)
    display_name = scaffold.format_contract_name(name)
    print_result(f"The contract is now {display_name}. `secdev plan log` lists earlier texts.")
    print_result(
        "An agent that is running goes by the old one until it is restarted or told to reread it."
    )
    if set(scaffold.list_templates(setup)) - {
        *scaffold.list_templates(scaffold.Setup()),
        *layout.USER_FILES,
    }:
        print_result(
            "To add the files that this contract uses, run: secdev newton -- research-init"
        )
