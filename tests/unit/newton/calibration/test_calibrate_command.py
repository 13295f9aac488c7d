"""research-calibrate with the daemon's service in this process. The system test has the rest."""

import json
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import msgspec
import pytest

from secdev.common.errors import SecdevError
from secdev.plugins import Request
from secdev.sandbox.project import Project
from secdev_newton.calibration import corpus
from secdev_newton.calibration.guest import review_runner, scoring, trial
from secdev_newton.calibration.host.service import CalibrationService

DATA = Path(__file__).parents[3] / "data/calibration"
ACCEPT = """echo '{"verdict": "accept"}'"""
ONE_PAIR = "version: 1\npairs:\n  one: {sound: good, flawed: bad, flaw: leakage}\n"


@pytest.fixture
def project(bare, tmp_path, monkeypatch):
    project = Project(bare.root, tmp_path / "state/projects/one")
    project.state.mkdir(parents=True)
    handlers = CalibrationService(SimpleNamespace(project=project)).get_guest_handlers()

    def send_message(message, descriptors=()):
        channel = SimpleNamespace(take_descriptors=lambda: [*map(os.dup, descriptors)])
        request = Request(json.loads(json.dumps(message)), channel)
        return json.loads(msgspec.json.encode(handlers[message["op"]](request)))

    def send_request(request, descriptors=()):
        return send_message(request.to_message(), descriptors)

    def send_raw_request(name, operation, **fields):
        return send_message({"op": f"calibrate.{operation}", "name": name, **fields})

    monkeypatch.setattr(trial, "send_request", send_request)
    bare.send_raw_request = send_raw_request
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    bare.git("config", "user.name", "Agent")
    bare.git("config", "user.email", "agent@example.org")
    bare.state, bare.trial = project.state, trial.Trial(bare.root, "t")
    write_pair(bare)
    return bare


def write_pair(project):
    project.write("set/corpus.yaml", ONE_PAIR)
    for case, data in (("good", "training"), ("bad", "test")):
        project.write(f"set/{case}/abstract.md", "We fit a model.\n")
        project.write(f"set/{case}/code/fit.py", f"load()\nsplit()\n\ntune on {data} set\n")


def freeze_trial(
    project, first=ACCEPT, second=ACCEPT, *, seal=(), flags=("--no-rehearsal",), status=0, **extra
):
    project("calibrate", "seal", "t", "set", *seal)
    predictions = {"specificity": [0.5, 1]}
    arms = {"a": first, "b": second}
    arms = {name: {"command": arms[name], "predictions": {**predictions}} for name in arms}
    design = {"version": 1, "hypothesis": "Alike", "arms": arms, **extra}
    project.write("calibration/t/design.yaml", json.dumps(design))
    return project("calibrate", "freeze", "t", *flags, status=status)


def run_trial(project, *extra):
    return json.loads(project("calibrate", "run", "t", "--json", *extra).stdout)


@pytest.mark.parametrize(
    ("count", "total", "interval"), [(13, 15, "0.595–0.983"), (48, 50, "0.863–0.995")]
)
def test_known_intervals(project, count, total, interval):
    assert project("calibrate", "interval", count, total).stdout.strip() == interval


def test_the_test_corpus_has_every_default_flaw():
    labels = [case["label"] for case in corpus.load_corpus(DATA / "corpus")["cases"]]
    assert {label["flaw"] for label in labels} == {"", *corpus.load_default_flaws()}
    assert labels[1]["places"] == [("case.md", 4, 4)]


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("bad/code/fit.py", "load()\r\nsplit()\r\ntune on training set", "say the same"),
        ("bad/code/fit.py", "quite another text about quite another thing", "are no match"),
        ("bad/extra.md", "more", "differ in file names"),
        ("bad/abstract.md", b"\xff\xfe", "not UTF-8"),
        ("corpus.yaml", ONE_PAIR.replace("leakage", "typo"), "unknown flaw typo"),
        ("corpus.yaml", ONE_PAIR + "flaws: {units: Wrong units.}", "unknown flaw leakage"),
        ("corpus.yaml", ONE_PAIR.replace("good", "../good"), "does not lie in"),
        ("corpus.yaml", ONE_PAIR.replace("}", ", place: code/fit.py:9}"), "is not in one"),
        ("corpus.yaml", ONE_PAIR + "  two: {sound: good, flawed: bad, flaw: leakage}", "twice"),
        ("corpus.yaml", "version: 1\npairs: []", "pairs is not a section"),
    ],
)
def test_a_bad_corpus_is_refused_and_stays(project, name, content, expected_error):
    corpus.load_corpus(project.root / "set")
    project.write(f"set/{name}", content)
    assert expected_error in project("calibrate", "seal", "t", "set", status=1).stderr
    assert (project.root / "set/good/abstract.md").exists()
    assert trial.list_trials() == []


def test_a_corpus_that_size_gives_away_is_refused(tmp_path):
    shutil.copytree(DATA / "corpus", tmp_path / "set")
    for path in tmp_path.glob("set/*-flawed.md"):
        path.write_text(path.read_text() + "An afterthoughtfulness-of-extraordinary-length. " * 4)
    with pytest.raises(SecdevError, match="Size alone"):
        corpus.load_corpus(tmp_path / "set")


def test_a_corpus_in_git_is_sealed_only_with_a_note_in_the_report(project):
    project.commit()
    project.git("rm", "-rq", "--cached", "set")
    project.git("commit", "-qm", "Only the history has it")
    assert "git holds" in project("calibrate", "seal", "t", "set", status=1).stderr
    freeze_trial(project, seal=["--keep"])
    assert "could have read the labels" in project("calibrate", "run", "t").stdout


def test_the_reviewer_sees_nothing_that_tells_the_cases_apart(project, tmp_path):
    list_command = (
        f"find . -printf '%p %m %T@\\n' | sort >> {tmp_path}/seen; cat > {tmp_path}/request"
    )
    freeze_trial(project, f"{list_command}; env >> {tmp_path}/request; {ACCEPT}")
    assert not (project.root / "set").exists()
    names = json.loads(project.read("calibration/t/seal.json"))["cases"]
    assert names == sorted(names)
    run_trial(project)
    seen = (tmp_path / "seen").read_text().splitlines()
    assert seen[:4] == seen[4:]
    request = (tmp_path / "request").read_text()
    assert "- leakage: " in request
    assert "4\ttune on" in request
    assert not any(name in request for name in names)


def test_each_operation_requires_its_stage(project):
    project("calibrate", "seal", "u", "set", "--keep")
    sealed_trial = trial.Trial(project.root, "u")
    case = sealed_trial.fetch_status().seal.cases[0]
    for operation in ("case", "verdict", "open", "release"):
        with pytest.raises(SecdevError, match="is sealed"):
            project.send_raw_request(
                "u", operation, arm="a", case=case, verdict={"verdict": "accept"}, give_up=True
            )
    assert "not ready" in project("calibrate", "freeze", "u", status=1).stderr

    freeze_trial(project)
    case, other = project.trial.fetch_status().seal.cases
    assert case not in sealed_trial.fetch_status().seal.cases
    project.send_raw_request("t", "case", arm="a", case=case)
    project.send_raw_request("t", "verdict", arm="a", case=case, verdict={"verdict": "reject"})
    for operation, fields, expected_error in (
        ("verdict", {"case": case}, "first verdict stands"),
        ("verdict", {"case": other}, "has not been given"),
        ("case", {"case": "../secret.json"}, "no such arm or case"),
        ("release", {"case": case}, "is frozen"),
        ("open", {"give_up": False}, "stays sealed"),
        ("freeze", {"commit": "0" * 40, "arms": ["a", "b"]}, "is frozen"),
    ):
        with pytest.raises(SecdevError, match=expected_error):
            project.send_raw_request(
                "t", operation, arm="a", verdict={"verdict": "accept"}, **fields
            )
    assert project.send_raw_request("t", "reviews", arm="a")[case]["verdict"] == {
        "verdict": "reject"
    }
    with pytest.raises(SecdevError, match="spent"):
        project.send_raw_request("u", "freeze", commit="0" * 40, arms=["a", "b"])


def test_the_frozen_design_runs_whatever_happens_to_the_files(project):
    project.write("calibration/t/review.sh", ACCEPT)
    project.write("staged.txt", "another agent's work")
    project.git("add", "staged.txt")
    freeze_trial(project, 'sh "$FROZEN/review.sh"')
    assert "staged.txt" not in project.git("ls-tree", "calibration/t")
    frozen = project.git("rev-parse", "HEAD").strip()
    project.write("calibration/t/review.sh", "exit 1")
    project.replace("calibration/t/design.yaml", "Alike", "As it turned out")
    project.commit()
    assert run_trial(project)["hypothesis"] == "Alike"
    project.git("tag", "-f", "calibration/t")
    assert frozen in project("calibrate", "report", "t", status=1).stderr


def test_a_mistyped_reviewer_does_not_spend_the_corpus(project):
    refused = freeze_trial(project, ACCEPT, 'sh "$FROZEN/review.sh"', flags=(), status=1)
    assert "b gave no verdict on a sample case" in refused.stderr
    assert (trial.list_trials()[0]["stage"], project.git("tag")) == ("sealed", "")
    project.write("calibration/t/review.sh", ACCEPT)
    project("calibrate", "freeze", "t")
    assert [arm["repeats"] for arm in run_trial(project)["arms"].values()] == [0, 0]


def test_a_run_resumes_and_repeats_no_verdict(project, tmp_path):
    count = f"echo >> {tmp_path}/calls"
    freeze_trial(project, f"{count}; {ACCEPT}", f"test -e {tmp_path}/up && {ACCEPT}")
    assert "lacks 2 verdicts" in project("calibrate", "run", "t", status=1).stderr
    assert not (project.root / "calibration/t/labels.json").exists()
    assert "frozen, 2 cases; a judged 2; b judged 0" in project("calibrate", "status").stdout
    (tmp_path / "up").touch()
    assert [arm["repeats"] for arm in run_trial(project)["arms"].values()] == [0, 2]
    assert (tmp_path / "calls").read_text() == "\n\n"


def test_silence_counts_against_a_reviewer(project):
    freeze_trial(project, "cat", "sleep 60", timeout="0.3s")
    for arm in run_trial(project, "--give-up", "--jobs", "4")["arms"].values():
        assert arm["missing"] == 2
        assert [figures["count"] for figures in arm["measures"].values()] == [0, 0, 0, 0]
        assert arm["measures"]["specificity"]["as_predicted"] is False


def test_the_report_regenerates_and_refuses_changed_files(project):
    freeze_trial(project)
    run_trial(project)
    reports = {path: path.read_bytes() for path in project.trial.directory.glob("report.*")}
    for path in reports:
        path.unlink()
    project("calibrate", "report", "t")
    assert {path: path.read_bytes() for path in reports} == reports
    assert len(ElementTree.parse(project.trial.directory / "report.svg").findall("{*}circle")) == 8
    for name, old, new in (
        ("labels", "leakage", "false-novelty"),
        ("verdicts", "accept", "reject"),
    ):
        project.replace(f"calibration/t/{name}.json", old, new)
        assert f"{name}.json was changed" in project("calibrate", "report", "t", status=1).stderr
        run_trial(project)
    shutil.rmtree(project.state / "calibration")  # as in a clone
    assert "unconfirmed" in project("calibrate", "report", "t").stdout
    project.replace("calibration/t/labels.json", "leakage", "false-novelty")
    project("calibrate", "report", "t", status=1)


def test_a_used_corpus_is_spent_and_an_unused_one_comes_back(project):
    before = corpus.load_corpus(project.root / "set")
    project("calibrate", "seal", "u", "set")
    project("calibrate", "abandon", "u")
    (project.root / "calibration/u/corpus").rename(project.root / "set")
    assert corpus.load_corpus(project.root / "set") == before
    freeze_trial(project)
    run_trial(project)
    again = ("calibrate", "seal", "v", "calibration/t/corpus")
    assert "is spent" in project(*again, status=1).stderr
    (project.root / "calibration/t/corpus/SPENT").unlink()
    assert "used 2 of its cases" in project(*again, status=1).stderr


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ('{"verdict": "reject"} On reflection:\n```json\n{ "verdict": "Accept" }\n```', "accept"),
        ('{"flaw": "Multiple testing", "line": "4", "verdict": "reject", "x": {"y": 1}}', "reject"),
        ('{"verdict": "accept"} {"verdict": "reject", "line": FOUR}', None),
        ('{"verdict": "accept"} {"verdict": "maybe"}', None),
        ("I accept it.", None),
    ],
)
def test_reading_a_verdict(answer, expected):
    if not expected:
        with pytest.raises(review_runner.NoVerdictError):
            review_runner.parse_verdict(answer)
        return
    verdict = review_runner.parse_verdict(answer)
    assert verdict["verdict"] == expected
    assert expected == "accept" or (verdict["flaw"], verdict["line"]) == ("multiple-testing", 4)


@pytest.mark.parametrize(
    ("change", "is_hit"),
    [
        ({}, True),
        ({"line": 7, "file": "/tmp/review-x/case/a.md"}, True),
        ({"line": 8}, False),
        ({"line": None}, False),
        ({"file": "b.md"}, False),
        ({"flaw": "false-novelty"}, False),
    ],
)
def test_a_hit_needs_the_right_flaw_at_the_right_location(change, is_hit):
    label = {"flaw": "leakage", "places": [["a.md", 4, 6]], "is_folder": True}
    verdict = {"verdict": "reject", "flaw": "leakage", "file": "./a.md", "line": 3}
    assert scoring.is_hit(label, verdict | change, slack=1) == is_hit
