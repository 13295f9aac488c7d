import shutil

import pytest

from secdev_newton.audit import checks, project
from tests.support.recorded_runs import record_run

ENTRY = """
## 2027-01-02 10:00 UTC  By hand
- **Goal:** g
- **Method:** m
- **Substeps:** none
- **Outcome:** o
- **Next:** none
"""
END = r"\end{document}"


@pytest.fixture
def valid_project(research):
    """A project that uses everything that is audited."""
    research.write("code/plot.py", "savefig('draft/figures/gap.pdf')")
    for name in ("draft/figures/gap.pdf", "data/gap.csv", "data/proof.tex"):
        research.write(name, "x")
    research.append("references.bib", "@misc{known, title = {T}, doi = {10.5555/a}}\n")
    research.replace(
        "draft/main.tex", END, "\\includegraphics{figures/gap}\\citep[p. 1]{known}\n" + END
    )
    research.write("data/known.txt", "The gap is known to close.")
    card = ["--kind", "theorem", "--scope", "all", "--quote", "known to close"]
    research("cite", "add", "known", "--source", "data/known.txt", *card)
    claim = ["--claim", "It closes", "--grade", "verified", "--evidence", "data/proof.tex:1"]
    research.commit()
    research.first_entry_id = research.add_entry("First", *claim, outcome="see data/gap.csv.")
    research.add_entry("Second")
    assert research("audit").stdout == ""
    return research


def make_remover(name):
    return lambda record: (record.root / name).unlink()


def make_appender(name, text):
    return lambda record: record.append(name, text)


def make_replacer(name, old, new):
    return lambda record: record.replace(name, old, new)


def track_large_file(record):
    record.write("data/big.csv", b"0" * (project.MAX_TRACKED_BYTES + 1))
    record.git("add", "--intent-to-add", "data/big.csv")


def replace_link(record):
    (record.root / "PLAN.md").unlink()
    record.write("PLAN.md", "Mine")


def make_team_without_roles(record):
    record.replace(".plan/CONTRACT.md", "agent: false", "agent: true")
    record.write(".plan/HANDOFF.md", "A topic")


def delete_last_entry(record):
    record.replace("LOG.md", record.entries[-1].text, "")


def alter_entry_and_checksums(record):
    record.commit()
    record.replace("LOG.md", "seen", "proved")
    (record.root / ".record/seals").unlink()


def change_figure_script(record):
    record_run(record, {"paper/plot.pdf": "x"}, ["code/plot.py"])
    record.replace("paper/main.tex", END, "\\includegraphics{plot}" + END)
    record.append("code/plot.py", "# fixed")


# The check, the fault, and the file and some text of the line that the finding must point at.
FAULTS = [
    ("protection", replace_link, "PLAN.md", ""),
    ("protection", make_remover("CONTRACT.md"), "CONTRACT.md", ""),
    ("scaffold", make_remover("TASKS.md"), "TASKS.md", ""),
    ("scaffold", make_remover(".plan/CONTRACT.md"), "CONTRACT.md", ""),
    ("scaffold", make_team_without_roles, "ROLES.md", ""),
    ("scaffold", make_replacer(".plan/PLAN.md", "channel:", "channel: ["), "PLAN.md", ""),
    ("large-files", track_large_file, "data/big.csv", ""),
    ("seals", make_replacer("LOG.md", "seen", "proved"), "LOG.md", "Second"),
    ("seals", make_replacer("LOG.md", "  seen", ""), "LOG.md", "Second"),
    ("seals", make_appender("LOG.md", "- **Claim:** [unverified] more\n"), "LOG.md", "Second"),
    ("seals", delete_last_entry, "LOG.md", ""),
    ("seals", alter_entry_and_checksums, "LOG.md", "Second"),
    (
        "entries",
        make_appender("LOG.md", ENTRY.replace("- **Next:** none\n", "")),
        "LOG.md",
        "By hand",
    ),
    ("entries", make_appender("LOG.md", ENTRY.replace("01-02", "13-02")), "LOG.md", "By hand"),
    (
        "entries",
        make_appender("LOG.md", ENTRY.replace("- **Go", "- **A:** b\n- **Go")),
        "LOG.md",
        "By hand",
    ),
    ("entries", make_appender("LOG.md", ENTRY.replace("## ", "### ")), "LOG.md", "By hand"),
    ("entries", lambda record: record.append("LOG.md", record.entries[1].text), "LOG.md", "Second"),
    ("entries", make_appender("LOG.md", "\n>>>>>>> theirs\n"), "LOG.md", "theirs"),
    ("pointers", make_remover("data/gap.csv"), "LOG.md", "data/gap.csv"),
    ("claims", make_remover("data/proof.tex"), "LOG.md", "It closes"),
    ("claims", make_appender("LOG.md", ENTRY + "- **Claim:** Surely\n"), "LOG.md", "Surely"),
    (
        "claims",
        make_appender("LOG.md", ENTRY + "- **claim**: [Verified] Surely\n"),
        "LOG.md",
        "Surely",
    ),
    (
        "bibliography",
        make_appender("references.bib", "@misc{Known, title={U}}"),
        "references.bib",
        "{U}",
    ),
    (
        "bibliography",
        make_appender("references.bib", "@misc{b, title={U}"),
        "references.bib",
        "{U}",
    ),
    (
        "citations",
        make_replacer("paper/main.tex", END, "9\\% \\cite{known,\nno}"),
        "paper/main.tex",
        "9",
    ),
    (
        "cards",
        lambda record: record.write("citations/a.yaml", "key: known"),
        "citations/a.yaml",
        "",
    ),
    (
        "manifests",
        lambda record: record.write(".record/provenance/a.json", "{}"),
        ".record/provenance/a.json",
        "",
    ),
    ("stale", change_figure_script, "paper/main.tex", "{plot}"),
    ("figures", make_remover("draft/figures/gap.pdf"), "draft/main.tex", "{figures/gap}"),
    ("figures", make_remover("code/plot.py"), "draft/main.tex", "{figures/gap}"),
    ("values", make_replacer("paper/main.tex", END, "\\result{a}"), "paper/main.tex", "{a}"),
]


@pytest.mark.parametrize(("check", "inject_fault", "file", "expected_line_text"), FAULTS)
def test_each_check_reports_its_fault(valid_project, check, inject_fault, file, expected_line_text):
    inject_fault(valid_project)
    (finding,) = [
        f for f in valid_project.list_findings() if (f["check"], f["severity"]) == (check, "error")
    ]
    assert finding["file"] == file
    assert finding["remedy"]
    assert (
        not expected_line_text
        or expected_line_text in valid_project.read(file).split("\n")[finding["line"] - 1]
    )
    assert f"{file}:{finding['line']}: error: " in valid_project("audit", status=1).stdout


def test_every_check_has_an_injected_fault():
    # These give only warnings, which commands/test_value.py and test_clone.py inject.
    assert {fault[0] for fault in FAULTS} == set(checks.ALWAYS) - {"numbers", "clone"}


def test_harmless_edits_cause_no_findings(valid_project):
    valid_project.commit()
    valid_project.append("LOG.md", "\nA remark on data/elsewhere.csv.\n" + ENTRY)
    valid_project.write("data/a b (1).csv", "")
    valid_project.add_entry(
        outcome="**data/gap.csv**, data/*.csv, `data/a b (1).csv`, http://x.org/data/y.z"
    )
    valid_project.add_entry(outcome="blocked: data/absent.h5 is missing")
    valid_project.replace(
        "draft/main.tex", END, "% \\cite{no}\n\\verb|\\cite{no}| \\nocite{*}" + END
    )
    valid_project.write(
        "LOG.md", valid_project.read("LOG.md").replace("\n", " \r\n").replace(":**   ", ":** ")
    )
    assert valid_project.list_findings() == []


def test_the_next_write_checksums_a_handwritten_entry(valid_project):
    valid_project.append("LOG.md", ENTRY)
    valid_project.add_entry()
    valid_project.replace("LOG.md", "- **Outcome:** o\n", "- **Outcome:** better\n")
    assert [finding["check"] for finding in valid_project.list_findings()] == ["seals"]


def test_following_the_hints_clears_the_findings(valid_project):
    shutil.move(valid_project.root / "data/proof.tex", valid_project.root / "code/proof.tex")
    (valid_project.root / "data/gap.csv").unlink()
    assert len(valid_project.list_findings()) == 2
    valid_project.add_entry(
        "Tidy", "--moved", "data/proof.tex", "code/proof.tex", "--removed", "data/gap.csv"
    )
    valid_project.commit()
    assert valid_project.list_findings() == []
    (valid_project.root / "code/proof.tex").unlink()
    assert len(valid_project.list_findings()) == 1
    valid_project.add_entry("Retract", "--corrects", valid_project.first_entry_id)
    assert valid_project.list_findings() == []


def test_a_figure_is_traced_by_a_comment_or_by_the_run_that_made_it(valid_project):
    valid_project.write(
        "code/make.sh", "echo > draft/figures/L$1.pdf; echo > draft/figures/M$1.pdf"
    )
    valid_project.spawn("run", "Plot", "--", "sh", "code/make.sh", "8").communicate()
    valid_project.write("draft/figures/N.png", "")
    figure_commands = (
        "\\includegraphics{figures/L8.pdf}\n\\includegraphics{figures/N} % source: code/make.sh\n"
    )
    valid_project.replace("draft/main.tex", END, figure_commands + END)
    assert ["not committed" in finding["message"] for finding in valid_project.list_findings()] == [
        True
    ] * 2
    valid_project.commit()
    assert valid_project.list_findings() == []
