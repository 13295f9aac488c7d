import io
import re

import pytest

from secdev.common.errors import SecdevError
from secdev.protocol.plan_header import parse_header
from secdev_newton import contract_command, scaffold
from secdev_newton.scaffold import Setup

RESEARCHERS = ["guided-researcher", "fully-autonomous-researcher"]


def read_all_files(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize("team_flags", [[], ["--multi-agent"]])
@pytest.mark.parametrize("contract", scaffold.list_contracts())
def test_a_new_scaffold_is_complete_and_a_second_run_changes_nothing(bare, contract, team_flags):
    bare(
        "init", "--contract", contract, "--label", "007", "--channel", "a: #b", "--yes", *team_flags
    )
    assert parse_header(bare.read("PLAN.md").encode()) == {"label": "007", "channel": "a: #b"}
    header = parse_header(bare.read("CONTRACT.md").encode())
    assert (header["contract"], header["format"]) == (contract, 1)
    assert header["unattended"] is (contract != "guided-researcher")
    assert (
        (bare.root / "ROLES.md").exists() == (bare.root / "HANDOFF.md").exists() == bool(team_flags)
    )
    assert ("Working with other agents" in bare.read("CONTRACT.md")) == bool(team_flags)
    assert bare("audit").stdout == ""
    before = read_all_files(bare.root)
    assert bare("init").stderr == ""
    assert read_all_files(bare.root) == before


def test_adopting_a_project_overwrites_nothing(bare):
    existing_files = {
        "PLAN.md": "Mine\n",
        ".gitignore": "x\n",
        "LOG.md": "Old notes",
        "paper/prl.tex": "%",
    }
    for name, text in existing_files.items():
        bare.write(name, text)
    completed_process = bare("init", "--yes", "--label", "mine", "--goal", "Another")
    assert {name: bare.read(name) for name in existing_files} == existing_files
    assert "--goal not applied" in completed_process.stderr
    assert not (bare.root / "paper/main.tex").exists()
    assert bare("status").stdout.startswith("mine, under")
    assert bare.git("check-ignore", "data/scan/big.h5", "paper/prl.aux").count("\n") == 2
    assert bare.list_findings() == []


def test_a_later_run_restores_files_and_names_the_ignored_flags(research):
    (research.root / "TASKS.md").unlink()
    completed_process = research("init", "--contract", "automatic-optimizer", "--label", "other")
    assert completed_process.stdout == "Wrote TASKS.md.\n"
    assert "secdev plan contract automatic-optimizer" in completed_process.stderr
    assert "--label not applied" in completed_process.stderr


def test_prompts_repeat_until_the_input_is_valid(bare, monkeypatch):
    answers = io.StringIO("9\nfully-autonomous-researcher\nyes\nno good\n\nFind $h_c$\nlab\n")
    answers.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", answers)
    bare("init")
    expected = Setup("fully-autonomous-researcher", True, "ising-chain", channel="lab")
    assert Setup.load_installed(bare.root) == expected
    assert "Find $h_c$" in bare.read("PLAN.md")
    assert r"Find \$h\_c\$" in bare.read("draft/main.tex")


def test_the_unattended_contracts_are_offered_as_experimental(bare):
    help_texts = [bare("init", "--help").stdout, bare("init", "--contract", "x", status=2).stderr]
    for name in scaffold.list_contracts():
        header = parse_header(scaffold.render_contract(Setup(name)).encode())
        for help_text in help_texts:
            assert name in help_text
            assert (f"{name} (experimental)" in help_text) == header["unattended"]


def test_nothing_is_written_after_a_refusal(bare):
    assert "--yes" in bare("init", status=2).stderr
    assert "cannot be a label" in bare("init", "--yes", "--label", "a b", status=1).stderr
    bare.write("data", "a file")
    assert "data is not a directory" in bare("init", "--yes", status=1).stderr
    assert {path.name for path in bare.root.iterdir()} == {".git", "data"}


@pytest.mark.parametrize("contract", RESEARCHERS)
def test_the_researchers_share_their_clauses_and_each_rule_names_a_helper(contract):
    text = scaffold.render_contract(Setup(contract))
    for name in ("reading", "loop", "integrity", "method", "figures"):
        assert (scaffold.TEMPLATES / f"clauses/{name}.md").read_text() in text
    rules = re.findall(r"^- \*\*.*(?:\n  .*)*", text[text.index("## Integrity") :], re.M)
    assert len(rules) == 10
    assert [rule for rule in rules if not re.search(r"`research-|`--claim", rule)] == []


def test_the_user_switches_the_contract_on_the_host(project, monkeypatch):
    monkeypatch.chdir(project.root)
    with pytest.raises(SecdevError, match="no plan yet"):
        contract_command.contract(RESEARCHERS[0])
    (project.root / ".plan").mkdir()
    (project.root / ".plan/PLAN.md").write_text("Mine\n")
    contract_command.contract(RESEARCHERS[0], multi_agent=True)
    contract_command.contract(RESEARCHERS[1])
    with pytest.raises(SecdevError, match="no contract"):
        contract_command.contract("../clauses/frame")
    assert Setup.load_installed(project.root) == Setup(RESEARCHERS[1], True)
    assert (project.root / "ROLES.md").is_symlink()
    assert (project.root / "PLAN.md").read_text() == "Mine\n"
