import os
import re
import signal
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.record import fields, files, log
from secdev_newton.record.entry import Claim, Step
from tests.support.recorded_runs import record_run

SYNTAX_FRAGMENTS = [
    "\n",
    "\r",
    " ",
    "\t",
    "\u2028",
    "## 2027-01-01 10:00 UTC  x",
    "- **Outcome:** y",
    "[x]",
]
ADVERSARIAL_TEXT = st.lists(
    st.sampled_from([*SYNTAX_FRAGMENTS, "- **Id:** 1", "**", "---"]) | st.text(max_size=4)
).map(lambda parts: "a" + "".join(parts))

HANDWRITTEN_ENTRY = """\
## 2027-01-02 9:05 UTC Typed by hand
* **goal**: see
  over two lines
* **Method:** look
* **Substeps:**
  - [X] one
  - [ ] two
* **Outcome:** pending
* **Next:**
* **Mood:** hopeful

A remark below.
"""


def test_an_entry_has_the_documented_format(research):
    research.add_entry("Title", "--todo", "todo", "--done", "done", "--next", "more")
    assert re.search(
        r"\n\n## \d{4}-\d\d-\d\d \d\d:\d\d UTC  Title\n"
        + re.escape(
            "- **Goal:**     why\n- **Method:**   how\n- **Substeps:** [ ] todo   [x] done\n"
            "- **Outcome:**  seen\n- **Next:**     more\n- **Author:**   shell\n"
        ),
        research.read("LOG.md"),
    )


@given(ADVERSARIAL_TEXT, ADVERSARIAL_TEXT)
def test_any_text_stays_inside_its_field(text, other):
    composed_entry = log.compose(
        other[:10],
        goal=text,
        method=other,
        steps=[Step(text), Step(other, True)],
        claims=[Claim(text, "unverified")],
        entry_id="abc",
    )
    (entry,) = log.Log("# Log\n\n" + composed_entry.text).sections
    assert (entry.get("Goal"), entry.get("Method")) == (
        fields.clean_text(text),
        fields.clean_text(other),
    )
    assert entry.steps == [Step(fields.flatten_text(text)), Step(fields.flatten_text(other), True)]
    assert entry.claims == [Claim(fields.clean_text(text), "unverified")]
    assert (entry.id, entry.is_open, entry.list_format_errors()) == ("abc", True, [])


@given(
    st.lists(st.sampled_from([*SYNTAX_FRAGMENTS, "\n## ", "\n##\t"]) | st.text(max_size=4)).map(
        "".join
    )
)
def test_any_file_reads_the_same_from_both_ends(text):
    snapshot = log.Log(text)
    forward_texts = [entry.text for entry in snapshot.sections if entry.is_entry]
    assert [entry.text for entry in snapshot.newest_first()] == forward_texts[::-1]
    assert text.endswith("".join(entry.text for entry in snapshot.sections))


def test_only_its_author_changes_an_open_entry_and_nobody_a_closed_one(research, monkeypatch):
    monkeypatch.setenv("SECDEV_AGENT", "ada")
    first = research.add_entry("Scan", "--todo", "small", "--todo", "large", outcome="")
    research.add_entry("Later")
    research("log", "--tick", "1", "--todo", "plot")
    monkeypatch.setenv("SECDEV_AGENT", "bob")
    assert "belongs to ada" in research("log", first, "--tick", "2", status=1).stderr
    research("log", "scan", "--take-over", "--tick", "larg", "--outcome", "done")
    before = research.read("LOG.md")
    assert "is closed" in research("log", first, "--tick", "3", status=1).stderr
    assert research.read("LOG.md") == before
    entry = research.entries[0]
    assert entry.steps == [Step("small", True), Step("large", True), Step("plot")]
    assert [entry.get(name) for name in ("Next", "Author", "Started by")] == ["none", "bob", "ada"]
    assert research.list_findings() == []


@pytest.mark.parametrize(
    ("flags", "expected_error"),
    [
        (["--claim", "x"], "needs one grade"),
        (["--claim", "x", "--grade", "sure"], "needs one grade"),
        (["--claim", "x", "--grade", "verified"], "needs evidence"),
        (["--claim", "x", "--grade", "verified", "--evidence", "data/no"], "does not exist"),
        (["--claim", "x", "--grade", "verified", "--evidence", "/dev/null"], "ends with"),
        (["--claim", "x", "--grade", "verified", "--evidence", "."], "no evidence"),
        (["--outcome", "see data/gpa.csv"], "data/gpa.csv does not exist"),
        (["--grade", "verified"], "belong to a claim"),
        (["--corrects", "nothing"], "no entry"),
        (["--goal", " "], "Goal is empty"),
        (["--outcome", "x" * 100_001], "at most"),
    ],
)
def test_bad_input_writes_nothing(research, flags, expected_error):
    completed_process = research("log", "T", "--goal", "g", "--method", "m", *flags, status=None)
    assert completed_process.returncode
    assert expected_error in completed_process.stderr
    assert research.entries == []


def test_repeating_the_command_with_an_outcome_closes_the_open_entry(research):
    first = research.add_entry("Scan", outcome="")
    other = research("log", "Scan", "--goal", "another", "--method", "how").stdout.split()[0]
    assert research.add_entry("Scan", outcome="-1.3e-4") == first
    assert "stays" in research("log", other, "--goal", "easier", "--method", "m", status=1).stderr
    assert [(e.id, e.get("Outcome")) for e in research.entries] == [(first, "-1.3e-4"), (other, "")]


def test_a_wrong_path_can_be_fixed_until_the_entry_is_closed(research):
    research("log", "Scan", "--goal", "g", "--method", "code/planned.py")
    research.write("code/written.py", "")
    assert "code/planned.py" in research("log", "--outcome", "done", status=1).stderr
    assert research.entries[0].is_open
    research("log", "--method", "code/written.py", "--outcome", "done")
    research.add_entry("Tidy", "--removed", "data/old.csv", outcome="deleted data/old.csv")
    research.add_entry("Recall", outcome="data/old.csv was no use, nor the data/theory match")
    assert [finding["severity"] for finding in research.list_findings()] == ["warning"]


def test_a_placeholder_with_trailing_spaces_leaves_the_entry_open():
    assert log.Log(
        HANDWRITTEN_ENTRY.replace("* **Outcome:** pending", "- **Outcome:** in progress  ")
    ).open_entries


def test_no_break_spaces_hide_no_entry(research):
    research.write("LOG.md", HANDWRITTEN_ENTRY.replace("* **", "*\xa0**").replace("## ", "##\xa0"))
    research("log", "--outcome", "fine")
    assert [entry.title for entry in research.entries] == ["Typed by hand"]
    assert research.list_findings() == []


def test_several_claims_each_keep_their_grade_and_evidence(research, monkeypatch):
    record_run(research, {"data/a b.csv": "1"})
    monkeypatch.chdir("data")
    first = ["--claim", "A", "--grade", "verified", "--evidence", "a b.csv"]
    research.add_entry("T", *first, "--claim", "B", "--grade", "Partially_Verified")
    claims = [Claim("A", "verified", ("data/a b.csv",)), Claim("B", "partially verified")]
    assert research.entries[-1].claims == claims


@pytest.mark.parametrize(("start", "line_end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n")])
def test_what_was_written_by_hand_is_read_and_kept(research, start, line_end):
    before = start + (b"Caf\xe9 notes\n\n" + HANDWRITTEN_ENTRY.encode()).replace(b"\n", line_end)
    research.write("LOG.md", before)
    research("log", "--tick", "two", "--outcome", "fine")
    research.add_entry()
    expected = (
        before.replace(b"[ ] two", b"[x] two")
        .replace(b"* **Outcome:** pending", b"- **Outcome:**  fine")
        .replace(b"* **Next:**", b"- **Next:**     none")
    )
    assert (research.root / "LOG.md").read_bytes().startswith(expected + line_end + b"## ")
    assert research.entries[0].get("Goal") == "see\nover two lines"
    assert research.list_findings() == []


@pytest.mark.parametrize(
    "content", [HANDWRITTEN_ENTRY.encode("utf-16"), HANDWRITTEN_ENTRY.replace("\n", "\r").encode()]
)
def test_a_log_in_another_encoding_is_left_alone(research, content):
    research.write("LOG.md", content)
    assert "UTF-8" in research("log", "T", "--goal", "g", "--method", "m", status=1).stderr
    assert (research.root / "LOG.md").read_bytes() == content


def test_a_repeated_append_adds_one_entry(research):
    entry = log.compose("Job", goal="g", method="m", outcome="ok", extra=[("Job", "7")])
    log.append(research.root, entry)
    log.append(research.root, entry)
    assert [entry.get("Job") for entry in research.entries] == ["7"]


def test_a_shell_append_during_a_write_is_not_lost(research):
    with files.editing(research.root, "LOG.md") as buffer:
        buffer.append("ours\n")
        with open("LOG.md", "a") as file:
            file.write("theirs\n")
    assert research.read("LOG.md").endswith("ours\ntheirs\n")


def fork_child(run_child):
    if child_pid := os.fork():
        return child_pid
    try:
        run_child()
        os._exit(0)
    finally:
        os._exit(1)


def test_fifty_writers_lose_nothing(research):
    def run_child(number):
        entry_id = research.add_entry(f"T{number}", outcome="")
        research("deadend", f"D{number}", "--tried", "a", "--why", "b", "--reopen", "c")
        research("log", entry_id, "--outcome", f"O{number}")

    child_pids = [fork_child(lambda number=number: run_child(number)) for number in range(50)]
    assert [os.waitpid(child_pid, 0)[1] for child_pid in child_pids] == [0] * 50
    written = sorted((entry.title, entry.get("Outcome")) for entry in research.entries)
    assert written == sorted((f"T{number}", f"O{number}") for number in range(50))
    assert research.read("PROBLEMS.md").count("\n### ") == 50
    assert research.list_findings() == []


def test_a_killed_writer_leaves_no_partial_entry(research):
    read_descriptor, write_descriptor = os.pipe()

    def run_child():
        while True:
            entry = log.compose("T", goal="g" * 50_000, method="m", outcome="whole")
            os.write(write_descriptor, log.append(research.root, entry).id.encode())

    for attempt in range(20):
        child_pid = fork_child(run_child)
        time.sleep(0.01 + attempt / 1000)  # a different moment each time
        os.kill(child_pid, signal.SIGKILL)
        os.waitpid(child_pid, 0)
        assert all(entry.is_final and entry.get("Id") for entry in research.entries)
    os.write(write_descriptor, research.add_entry().encode())
    confirmed_ids = set(re.findall(".{8}", os.read(read_descriptor, 1 << 16).decode()))
    assert confirmed_ids <= {entry.id for entry in research.entries}
    assert research.list_findings() == []
    assert list(research.root.glob(".*.tmp")) == []
