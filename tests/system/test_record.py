"""The research record in a real newton sandbox, with no network."""

import json
import random

import pytest

from secdev.protocol.layout import USER_FILES
from secdev_newton.literature import bibtex, tex
from secdev_newton.literature.paper import Paper
from tests.support.project import open_project
from tests.support.terminal import open_terminal

PLOT = """\
import matplotlib.pyplot as plt
plt.plot([4, 8, 12], [0.39, 0.20, 0.13])
plt.xlabel("L (sites)")
plt.ylabel("gap (J)")
plt.savefig("draft/gap.pdf")
"""


@pytest.fixture(scope="module")
def newton(main_host):
    with open_project(main_host, "newton") as sandbox:
        sandbox.write("PLAN.md", "# Mine\n\nFind the gap.\n")
        sandbox.run_inside(
            "research-init --multi-agent --label ising_1d --yes", "--network", "none"
        )
        yield sandbox


def run_in_copy(sandbox, script, **options):
    """Keeps the shared project as it is."""
    copy = 'copy=$(mktemp -d); cp -a . "$copy"; cd "$copy"; export SECDEV_PROJECT=$copy; '
    return sandbox.run_inside(copy + script, **options)


def filter_findings(completed_process, check):
    return [
        finding
        for finding in json.loads(completed_process.stdout)["findings"]
        if finding["check"] == check
    ]


def test_the_scaffold_compiles_and_the_audit_is_silent(newton):
    completed_process = newton.run_inside("research-audit --build")
    assert completed_process.stdout + completed_process.stderr == ""
    assert "ising_1d" in newton.run_inside("pdftotext paper/main.pdf -").stdout
    assert (newton.root / "PLAN.md").read_text() == "# Mine\n\nFind the gap.\n"


def test_the_audit_reports_unprotected_user_files(newton):
    newton.run_inside("research-audit; ! echo x 2>/dev/null >> ROLES.md")
    writable = filter_findings(run_in_copy(newton, "research-audit --json", status=1), "protection")
    assert [f["file"] for f in writable] == [f".plan/{name}" for name in USER_FILES]


def test_from_a_run_to_a_figure_a_citation_and_the_page(newton):
    newton.write("code/ising/plot.py", PLOT)
    figure = r"\\includegraphics{gap} \\cite{arxiv-2301.01234}"
    newton.run_inside(f"""
        git add -A; git commit -qm Plot
        research-run "Plot the gap" --timeout 2m -- python code/ising/plot.py
        research-paper 2301.01234 --note "Recorded offline"
        research-log Gap --goal g --method code/ising/plot.py --outcome draft/gap.pdf \\
            --claim "It falls" --grade verified --evidence draft/gap.pdf
        sed -i 's/^.section{{Notes}}/& {figure}/' draft/main.tex
        research-status --html
    """)
    log = (newton.root / "LOG.md").read_text()
    assert "secdev/newton:" in log
    assert "- **Files:**    draft/gap.pdf (" in log
    assert "data:image/png;base64,iVBOR" in (newton.root / "research-status.html").read_text()
    audit = json.loads(newton.run_inside("research-audit --json").stdout)
    checks = [finding["check"] for finding in audit["findings"]]
    assert checks == ["clone", "bibliography", "cards"]  # the evidence is not committed
    newton.run_inside(
        "research-paper draft/gap.pdf --key own; cmp draft/gap.pdf data/literature/own.pdf"
    )


def test_a_build_error_has_its_file_and_line(newton):
    inject_error = r"sed -i '12s/^/\\absent /' draft/main.tex"
    script = f"rm paper/main.tex; {inject_error}; research-audit --build --json"
    (finding,) = filter_findings(run_in_copy(newton, script, status=1), "build")
    assert (finding["file"], finding["line"]) == ("draft/main.tex", 12)
    assert "Undefined control sequence" in finding["message"]


def test_every_accepted_character_and_formula_compiles(newton):
    characters = [chr(code) for code in range(0x3000) if tex.to_tex(chr(code))[:4] != "{[U+"]
    texts = ["".join(characters[index : index + 20]) for index in range(0, len(characters), 20)]
    commands = sorted(set().union(*tex.load_known_commands().values()))
    texts += [f"${command}{{a}}{{b}}$ $a^{command}{{b}}$ $\\bar{command}$" for command in commands]
    generator, pieces = (
        random.Random(1),
        [*"{}^_a1~, ", r"\frac", r"\sqrt", r"\bar", r"\rm", r"\,", *"[]"],
    )
    texts += [
        " ".join(f"${''.join(generator.choices(pieces, k=4))}$" for _ in range(10))
        for _ in range(200)
    ]
    papers = [
        Paper(
            "article",
            text,
            (f"{text[:30]}{number}",),
            "2020",
            text,
            doi="10.5555/a_<b>#%",
            url="http://x/%20#_~",
        )
        for number, text in enumerate(texts)
    ]
    entries = (
        bibtex.render_entry(p.kind, f"k{n}", p.to_bibtex_fields()) for n, p in enumerate(papers)
    )
    cite_all = r"sed -i 's/^.bibliographystyle/\\nocite{*}&/' paper/main.tex"
    script = f"cat > references.bib; rm draft/main.tex; {cite_all}; research-audit --build --json"
    assert (
        filter_findings(run_in_copy(newton, script, input="\n".join(entries), status=1), "build")
        == []
    )


def test_ctrl_c_at_a_terminal_ends_a_run_and_is_logged(newton):
    with open_terminal(newton) as terminal:
        script = "read line; echo got-$line; exec sleep 300"
        terminal.type(f"secdev newton -- research-run Asking -- sh -c 'echo $((6*7)); {script}'")
        terminal.wait_for_text("42")
        terminal.type("this")
        terminal.wait_for_text("got-this")
        terminal.press("C-c")
        terminal.wait_for_text("killed by SIGINT")
    assert "killed by SIGINT" in (newton.root / "LOG.md").read_text()


def test_the_user_switches_the_contract_while_the_sandbox_runs(newton):
    newton.run_secdev("plan", "contract", "fully-autonomous-researcher")
    completed_process = newton.run_inside("research-status; cat CONTRACT.md; research-audit")
    assert completed_process.stdout.startswith(
        "ising_1d, under the fully-autonomous-researcher contract"
    )
    assert "Working with other agents" in completed_process.stdout
