"""How the status and the audit show stale, forged and reproduced results."""

import json

import pytest

from secdev_newton.provenance.guest import current_files
from secdev_newton.provenance.manifests import load_manifests
from secdev_newton.provenance.models import Tolerance
from secdev_newton.provenance.reproductions import (
    ReplayedOutput,
    ReplayedRun,
    ReplayRecord,
    Reproductions,
)
from secdev_newton.status import results as status_results
from secdev_newton.status import results_cache
from tests.support.recorded_runs import add_claim, list_claim_flags, record_run

SCRIPT, GAP, PLOT = "code/gap.py", "data/gap.csv", "paper/gap.pdf"
HANDWRITTEN_ENTRY = """
## 2027-01-02 10:00 UTC  By hand
- **Goal:** g
- **Method:** m
- **Substeps:** none
- **Outcome:** o
- **Next:** none
- **Claim:** [verified] Surely
- **Evidence:** data/gap.csv
"""


@pytest.fixture
def project(research):
    research.write(SCRIPT, "savefig('paper/gap.pdf')")
    research.gap_run = record_run(research, {GAP: "0.25"}, [SCRIPT])
    research.plot_run = record_run(research, {PLOT: "plot"}, [GAP])
    research.claim_id = add_claim(research, PLOT)
    research.commit()
    assert research("audit").stdout == ""
    return research


def list_findings(project):
    return [(f["check"], f["severity"], f["file"]) for f in project.list_findings()]


def get_status(project):
    return json.loads(project("status", "--json").stdout)


def use_in_paper(project, text):
    project.replace("paper/main.tex", r"\end{document}", text + r"\end{document}")


def test_every_view_has_the_first_changed_file_and_the_chain(project):
    assert "stale" not in project("status").stdout.lower()
    project.write(SCRIPT, "fixed")
    chain = [SCRIPT, f"run {project.gap_run.id}", GAP, f"run {project.plot_run.id}", PLOT]
    reason = f"{SCRIPT} has changed: {' -> '.join(chain)}"
    assert f"[verified, stale] The gap is 0.25\n    stale: {reason}\n" in project("status").stdout
    status = get_status(project)
    assert status["claims"][0]["staleness"]["chain"] == chain
    assert [item["first_changed_file"] for item in status["stale"]["shown"]] == [SCRIPT] * 3
    project("status", "--html")
    assert reason.replace(">", "&gt;") in project.read("research-status.html")
    assert reason in project("audit", status=1).stdout
    assert list_findings(project) == [
        ("claims", "error", "LOG.md"),
        ("stale", "warning", GAP),
        ("stale", "warning", PLOT),
        ("clone", "warning", "LOG.md"),
    ]


def test_an_unchanged_project_is_served_from_the_cache(project, monkeypatch):
    monkeypatch.setattr(current_files, "is_recently_changed", lambda status: False)
    expected_status = get_status(project)
    with monkeypatch.context() as patch:
        patch.setattr(results_cache, "ProjectResults", None)
        assert get_status(project) == expected_status
        project.add_entry("Unrelated")
        assert get_status(project)["claims"] == expected_status["claims"]
    project.write(SCRIPT, "fixed")
    assert get_status(project)["stale"]["total"] == 3
    project.append(f".record/provenance/{project.gap_run.id}.json", " ")
    assert get_status(project)["manifest_errors"]["total"] == 1


@pytest.mark.parametrize("text", [r"\includegraphics{gap}", r"\input{table}", r"\result{gap}"])
def test_a_stale_or_withdrawn_result_in_the_paper_is_an_error(project, text):
    record_run(project, {"paper/table.tex": "a table"}, [GAP])
    project("value", "gap", GAP)
    use_in_paper(project, text)
    error = ("stale", "error", "paper/main.tex")
    assert error not in list_findings(project)
    project.write(SCRIPT, "fixed")
    assert error in list_findings(project)
    project.git("checkout", SCRIPT)
    project.add_entry("Wrong sign", "--corrects", project.gap_run.id)
    assert error in list_findings(project)
    assert "which is withdrawn" in project("audit", status=1).stdout


def test_a_figure_edited_by_hand_is_an_error(project):
    use_in_paper(project, r"\includegraphics{gap}")
    project("audit")
    project.write(PLOT, "retouched")
    assert f"{PLOT} was changed outside a run" in project("audit", status=1).stdout


def test_a_bad_manifest_is_an_error_until_its_run_is_withdrawn(project):
    path = f".record/provenance/{project.plot_run.id}.json"
    manifest = project.read(path)
    project.replace(path, '"exit_status": 0', '"exit_status": 0 ')
    assert "does not match the checksum" in project("audit", status=1).stdout
    assert get_status(project)["claims"][0]["state"] == "stale"
    (project.root / path).unlink()
    assert ("manifests", "error", path) in list_findings(project)
    project.add_entry("Lost", "--corrects", project.plot_run.id, "--corrects", project.claim_id)
    assert list_findings(project) == []
    project.write(".record/provenance/1.json", manifest.replace(project.plot_run.id, "1"))
    assert "has no entry" in project("audit", status=1).stdout


def test_evidence_that_a_clone_lacks_is_only_a_warning(research):
    record_run(research, {"data/gap.npy": "0.25"})
    add_claim(research, "data/gap.npy")
    research.commit()
    research.git("clean", "-qfdx")
    assert ("claims", "warning", "LOG.md") in list_findings(research)
    assert "[verified, unknown]" in research("status").stdout
    assert get_status(research)["stale"]["total"] == 0


def test_a_handwritten_claim_is_valid_and_has_no_provenance(project):
    project.append("LOG.md", HANDWRITTEN_ENTRY)
    assert list_findings(project) == []
    assert "[verified] Surely\n    no provenance\n" in project("status").stdout


@pytest.mark.parametrize(
    "text",
    [
        HANDWRITTEN_ENTRY.replace("verified", "Reproduced"),
        HANDWRITTEN_ENTRY + "- **Reproduced:** yes\n",
    ],
)
def test_an_entry_cannot_call_itself_reproduced(project, text):
    flags = list_claim_flags(GAP, grade="reproduced")
    assert "Only the daemon" in project("log", *flags, status=2).stderr
    project.append("LOG.md", text)
    assert "says that it is reproduced" in project("audit", status=1).stdout
    assert "reproduced" not in project("status").stdout.lower()


def set_replays(project, monkeypatch, verdict, detail):
    checksums = load_manifests(project.root).checksums

    def build_replay(run, path, verdict, detail, **fields):
        outputs = {path: ReplayedOutput(run.outputs[path], verdict, detail)}
        return ReplayedRun(
            checksum=checksums[run.id], time=1, tolerance=Tolerance(1e-6), outputs=outputs, **fields
        )

    runs = {
        project.gap_run.id: build_replay(project.gap_run, GAP, "not replayed", "a cluster job"),
        project.plot_run.id: build_replay(
            project.plot_run,
            PLOT,
            verdict,
            detail,
            dependencies={project.gap_run.id: [GAP]},
            user_inputs=["data/measured.csv"],
            agent_inputs=[SCRIPT],
        ),
    }
    reproductions = Reproductions(ReplayRecord(runs))
    monkeypatch.setattr(status_results, "load_reproductions", lambda root: reproductions)


def test_a_reproduced_claim_shows_its_limits_until_it_is_stale(project, monkeypatch):
    set_replays(project, monkeypatch, "equivalent", "")
    project("status", "--html")
    for text in (project("status").stdout, project.read("research-status.html")):
        assert "reproduced within tolerance (relative 1e-06, absolute 0)" in text
        assert "s inputs: data/measured.csv" in text
        assert f"written by the agent with no run: {SCRIPT}" in text
        assert f"not replayed: run {project.gap_run.id}, a cluster job" in text
    assert "[verified, reproduced]" in project("status").stdout
    project.write(SCRIPT, "fixed")
    assert "reproduced" not in project("status").stdout


def test_a_failed_replay_shows_its_difference(project, monkeypatch):
    set_replays(project, monkeypatch, "different", "line 1: 0.25, then <b>0.3")
    assert "[verified, replay failed]" in project("status").stdout
    (failure,) = get_status(project)["failed_replays"]["shown"]
    assert (failure["file"], failure["difference"]) == (PLOT, "line 1: 0.25, then <b>0.3")
    project("status", "--html")
    assert "0.25, then &lt;b&gt;0.3" in project.read("research-status.html")
