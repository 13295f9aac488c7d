"""Contracts and the files of a project, all made from templates/.

A project's files come in layers under templates/scaffold/: `common`, then `multi-agent`, then
the contract's name. In their paths `dot-` stands for a dot, and `.j2` marks a Jinja template.
"""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

lazy import jinja2

from secdev.common.errors import SecdevError
from secdev.common.storage import create_directory, write_atomically
from secdev.protocol import layout
lazy from secdev.protocol.plan_header import parse_header
lazy from secdev_newton.literature.tex import to_tex

TEMPLATES = Path(__file__).with_name("templates")
DEFAULT_CONTRACT = "guided-researcher"
EXPERIMENTAL_CONTRACTS = ("fully-autonomous-researcher", "automatic-optimizer")


class Setup(NamedTuple):
    contract: str = DEFAULT_CONTRACT
    multi_agent: bool = False
    label: str = ""
    goal: str = ""
    channel: str = ""

    @classmethod
    def load_installed(cls, root: Path) -> Self:
        """Read the setup from those user files that exist. For use inside the sandbox."""
        plan, contract = read_header(root, "PLAN.md"), read_header(root, "CONTRACT.md")
        return cls(
            contract=str(contract.get("contract") or ""),
            multi_agent=bool(
                contract.get("multi_agent", get_user_file_path(root, "ROLES.md").exists())
            ),
            label=str(plan.get("label") or contract.get("label") or ""),
            channel=str(plan.get("channel") or ""),
        )


def get_user_file_path(root: Path, name: str) -> Path:
    """Return the path of the protected file, not of the symlink to it."""
    return root / layout.PLAN_DIRECTORY / name


def read_header(root: Path, name: str) -> dict[str, Any]:
    path = get_user_file_path(root, name)
    return parse_header(path.read_bytes(), name) if path.is_file() else {}


@cache
def _get_jinja_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        autoescape=jinja2.select_autoescape(["html.j2"], default_for_string=False),
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["tex"] = to_tex
    return environment


def render_template(template: str, **values: object) -> str:
    return _get_jinja_environment().get_template(template).render(values)


def list_contracts() -> list[str]:
    """Return the contracts' names, with the default first."""
    names = (path.name.removesuffix(".md.j2") for path in (TEMPLATES / "contracts").iterdir())
    return sorted(names, key=lambda name: (name != DEFAULT_CONTRACT, name))


def format_contract_name(name: str) -> str:
    return f"{name} (experimental)" if name in EXPERIMENTAL_CONTRACTS else name


def format_contract_choices() -> str:
    return ", ".join(map(format_contract_name, list_contracts()))


def render_contract(setup: Setup) -> str:
    name = setup.contract
    if name not in list_contracts():
        raise SecdevError(
            f"There is no contract {name!r}.",
            f"Choose from {format_contract_choices()}.",
            exit_status=2,
        )
    return render_template(f"contracts/{name}.md.j2", **setup._asdict())


def list_templates(setup: Setup) -> dict[str, Path]:
    """Return the template of each project file but the contract, by the file's name."""
    layers = ["common", *["multi-agent"] * setup.multi_agent]
    layers += [setup.contract] if setup.contract in list_contracts() else []
    templates = {}
    for layer in (TEMPLATES / "scaffold" / name for name in layers):
        for path in sorted(layer.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                name = f"/{path.relative_to(layer)}".replace("/dot-", "/.")
                templates[name[1:].removesuffix(".j2")] = path
    return templates


def _render_file(template_path: Path, setup: Setup) -> str:
    if template_path.suffix == ".j2":
        return render_template(str(template_path.relative_to(TEMPLATES)), **setup._asdict())
    return template_path.read_text("utf-8")


def render_user_files(setup: Setup) -> dict[str, str]:
    """Return the texts of the files that only the daemon and the host may write."""
    texts = {
        n: _render_file(path, setup)
        for n, path in list_templates(setup).items()
        if n in layout.USER_FILES
    }
    return {**texts, "CONTRACT.md": render_contract(setup)}


def list_missing_files(root: Path, setup: Setup) -> list[str]:
    """Return the agent's files that the project lacks. Any .tex file replaces a main.tex."""
    return [
        name
        for name in list_templates(setup)
        if name not in layout.USER_FILES
        and not os.path.lexists(root / name)
        and not (name.endswith("/main.tex") and any((root / name).parent.rglob("*.tex")))
    ]


def check_path_conflicts(root: Path, setup: Setup) -> None:
    for name in list_templates(setup):
        if (root / name).is_dir():
            raise SecdevError(
                f"{name} is a directory, but the record needs a file there.", "Rename it."
            )
        for directory in Path(name).parents:
            if os.path.lexists(root / directory) and not (root / directory).is_dir():
                raise SecdevError(
                    f"{directory} is not a directory, but the record needs one.", "Rename it."
                )


def write_missing_files(root: Path, setup: Setup) -> list[str]:
    """Call under `files.writing`."""
    templates, names = list_templates(setup), list_missing_files(root, setup)
    for name in names:
        create_directory((root / name).parent)
        mode = 0o777 if os.access(templates[name], os.X_OK) else 0o666
        write_atomically(root / name, _render_file(templates[name], setup), mode=mode)
    return names
