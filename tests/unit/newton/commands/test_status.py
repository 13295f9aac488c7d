import json

from secdev_newton.record import log
from tests.support.record import write_long_log
from tests.support.recorded_runs import record_run


def add_dead_end(research, title, why="too slow"):
    research("deadend", title, "--tried", "it", "--why", why, "--reopen", "a GPU")


def test_the_sections_are_ordered_from_the_plan_to_the_open_entries(research):
    research.append("TASKS.md", "- [x] Finished\n* [ ] Unfinished\n")
    research.replace("PROBLEMS.md", "## Dead", "- Is it linear?\n\n## Dead")
    add_dead_end(research, "Dense")
    wrong_id = research.add_entry("Wrong", "--claim", "Withdrawn", "--grade", "unverified")
    research.add_entry(
        "Right", "--claim", "Stands", "--grade", "unverified", "--corrects", wrong_id
    )
    research.add_entry("Going", "--todo", "more", outcome="")
    text = research("status").stdout
    expected_order = [
        "critical field",
        "Unfinished",
        "linear?",
        "Dense",
        "a GPU",
        "Stands",
        "Right",
        "1 more",
    ]
    assert sorted(expected_order, key=text.index) == expected_order
    assert "Finished" not in text
    assert "Withdrawn" not in text
    assert json.loads(research("status", "--json").stdout)["open"]["total"] == 1


def test_the_length_is_bounded_and_search_finds_older_entries(research):
    first_id = research.add_entry("Ancient", outcome="the Lanczos basis lost orthogonality")
    write_long_log(research.root, 500, lambda number: "data/x")
    long_text = "word " * 1000
    for name, line in ((".plan/PLAN.md", ""), ("TASKS.md", "- [ ] "), ("PROBLEMS.md", "- ")):
        research.append(name, f"{line}{long_text}\n" * 100)
    for _ in range(10):
        research.add_entry(
            "T", "--todo", long_text, "--claim", long_text, "--grade", "unverified", outcome=""
        )
        research.add_entry(outcome=long_text)
    assert len(research("status").stdout) < 25_000
    assert len(research("status", "--search", "e").stdout) < 30_000
    search_result = json.loads(research("status", "--search", "ORTHO", "lanczos", "--json").stdout)
    (match,) = search_result["shown"]
    assert "Ancient" in research.read("LOG.md").split("\n")[match["line"] - 1]
    assert research.entries[0].text.strip() in research("status", "--search", first_id).stdout


def test_dead_ends_go_into_their_section_and_cannot_inject_markup(research):
    research.append("PROBLEMS.md", "\n## Mine\n\nKept.\n")
    add_dead_end(research, "One", why="so\n## Dead ends\n### Fake\n- **Reopen if:** never")
    add_dead_end(research, "Two")
    assert research.read("PROBLEMS.md").endswith("shell\n\n## Mine\n\nKept.\n")
    dead_ends = json.loads(research("status", "--json").stdout)["dead_ends"]["shown"]
    assert [(dead_end["title"][-3:], dead_end["reopen"]) for dead_end in dead_ends] == [
        ("One", "a GPU"),
        ("Two", "a GPU"),
    ]


def test_the_page_is_self_contained_and_escapes_html(research):
    research.write("data/plot.svg", "<svg/>")
    markup = '"><script>alert(1)</script>'
    research.add_entry(markup, "--claim", markup, "--grade", "unverified", outcome="data/plot.svg")
    research("status", "--html")
    page = research.read("research-status.html")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert 'src="data:image/svg+xml;base64,PHN2Zy8+"' in page
    assert "http:" not in page
    research("status", "--html", "LOG.md", status=2)
    assert len(research.entries) == 1


def test_many_runs_do_not_displace_the_entry_that_concludes_them(research):
    research.append("LOG.md", "\n## Old notes\n")
    research.add_entry("Scan", outcome="")
    for number in range(10):
        extra = [("Command", "scan"), ("Last lines", f"start\ngap {number}")]
        log.append(research.root, log.compose("R", goal="g", method="m", outcome="ok", extra=extra))
    research("log", "--outcome", "The gap closes", "--next", "extrapolate")
    text = research("status").stdout
    for part in ("UTC): 1\n", "next: extrapolate", "finished runs: 4 of 10", "last line: gap 9"):
        assert part in text


def test_tasks_count_however_they_are_marked(research):
    research.write(
        "TASKS.md",
        "# Tasks\n- [~] Begun\n1. Plain,\n   wrapped\n   - a detail\n   - [ ] Nested\n- [X] Old\n"
        "- [link](x) first\n## Done\n- Older\n- [ ] Forgotten\n",
    )
    summary = json.loads(research("status", "--json").stdout)
    expected = ["[~] Begun", "Plain, wrapped", "Nested", "[link](x) first", "Forgotten"]
    assert (summary["tasks"]["shown"], summary["tasks_done"]) == (expected, 2)


def test_the_page_marks_evidence_that_is_gone(research):
    record_run(research, {"data/gap.csv": "1"})
    research.add_entry(
        "T", "--claim", "It closes", "--grade", "verified", "--evidence", "data/gap.csv"
    )
    research("status", "--html")
    assert ">missing<" not in research.read("research-status.html")
    (research.root / "data/gap.csv").unlink()
    research("status", "--html")
    assert ">missing<" in research.read("research-status.html")


def test_the_text_marks_missing_evidence_until_its_move_is_recorded(research):
    record_run(research, {"data/gap.csv": "1"})
    research.add_entry("T", "--claim", "C", "--grade", "verified", "--evidence", "data/gap.csv")
    assert "MISSING" not in research("status").stdout
    (research.root / "data/gap.csv").rename(research.root / "data/new.csv")
    assert "[verified, stale] C\n    MISSING evidence: data/gap.csv\n" in research("status").stdout
    research.add_entry("Tidy", "--moved", "data/gap.csv", "data/new.csv")
    assert "MISSING" not in research("status").stdout
