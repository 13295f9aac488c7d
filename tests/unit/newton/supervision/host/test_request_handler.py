"""The channel without Mattermost, and the requests that the daemon rejects."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev_newton.supervision import limits
from secdev_newton.supervision.host.extension import SupervisionExtension
from secdev_newton.supervision.host.route import get_channel_directory


def list_stored_reports(supervision):
    return json.loads(supervision.run_inbox("--all", "--json"))["reports"]


def post_files(supervision, *files, **options):
    with tempfile.TemporaryFile(buffering=0) as bundle:
        bundle.write(b"".join(content for _, content in files))
        bundle.seek(0)
        entries = [(name, len(content)) for name, content in files]
        return supervision.send_request(
            "report.post", [bundle.fileno()], **{"files": entries} | options
        )


def test_an_unused_channel_creates_no_state(supervision):
    assert (supervision.service.on_exit(), supervision.service.get_busy_reason()) == ([], None)
    assert SupervisionExtension(supervision.project).get_status(True).lines == ()
    assert not get_channel_directory(supervision.project).exists()


def test_a_conversation_through_the_inbox(supervision):
    assert "is in the user's inbox" in supervision.run_report("Gap\x1b]0;x\x07", "closes")
    assert supervision.service.on_exit() == ["1 unread report: secdev inbox"]
    assert supervision.service.get_busy_reason() is None
    output = supervision.run_inbox()
    assert "[1] Report from alice" in output
    assert "    Gap\\x1b]0;x\\x07 closes" in output
    assert "Nothing is new" in supervision.run_inbox()
    supervision.run_inbox("--to", "1", "--reply", "-", input="Try L=14.\r\n")
    for number in ("0", "2", "9" * 30):
        with pytest.raises(SecdevError, match="There is no report"):
            supervision.run_inbox("--to", number, "--reply", "Astray")
    assert supervision.post_report("Next")["report"] is None
    assert "Reply from alan to [1]" in supervision.run_inbox("--all")


def test_the_inbox_works_and_empties_the_queue_with_no_sandbox(supervision, mattermost):
    mattermost.is_down = True
    supervision.post_report("Stuck")
    supervision.stop_daemon()
    safe_path.remove_tree(supervision.project.run_directory)
    assert "queued for Mattermost" in supervision.run_inbox()
    mattermost.is_down = False
    assert "No agent is running" in supervision.run_inbox("--reply", "Seen.")
    assert len(mattermost.reports) == 1
    supervision.start_daemon()
    assert supervision.read_replies() == [("alan", "new", "Seen.")]


def test_the_guided_contract_rejects_reports_but_accepts_alerts(supervision):
    supervision.post_report("Allowed")
    supervision.run_inbox("--reply", "Unread")
    supervision.write_contract("guided-researcher", unattended=False)
    for arguments in (["Forbidden"], ["--read"]):
        assert "guided-researcher" in supervision.run_report(*arguments, status=1)
    assert supervision.send_request("human.notify", text="The login has expired.") == {
        "accepted": True
    }
    assert [report["kind"] for report in list_stored_reports(supervision)] == ["report", "call"]
    assert "a call for you" in SupervisionExtension(supervision.project).get_status(True).brief


def test_alerts_are_rate_limited_and_mention_the_supervisors(supervision, mattermost):
    supervision.write_config(server=mattermost.url, token="madeuptokenofemmy", supervisors=["ada"])
    texts = ["same", "same", *map(str, range(limits.ALERTS_PER_HOUR))]
    accepted = [supervision.send_request("human.notify", text=text)["accepted"] for text in texts]
    assert accepted == [True, False, *[True] * (limits.ALERTS_PER_HOUR - 1), False]
    supervision.read_replies()
    assert len(mattermost.reports) == limits.ALERTS_PER_HOUR
    assert "**needs a human** · @ada" in mattermost.reports[0]["message"]


def test_reports_are_limited_in_rate(supervision, monkeypatch):
    monkeypatch.setattr(limits, "REPORTS_PER_HOUR", 2)
    supervision.post_report("1")
    supervision.post_report("2")
    with pytest.raises(SecdevError, match="within an hour"):
        supervision.post_report("3")
    assert len(list_stored_reports(supervision)) == 2


def test_file_names_stay_inside_the_reports_directory(supervision):
    post_files(
        supervision,
        ("../../x", b"1"),
        (".bashrc", b"2"),
        ("a\n\udcff", b"3"),
        *[("é" * 300, b"4")] * 2,
    )
    files = list(map(Path, list_stored_reports(supervision)[0]["files"]))
    assert [path.read_bytes() for path in files] == [b"1", b"2", b"3", b"4", b"4"]
    assert len(set(files)) == 5
    assert {path.parents[1] for path in files} == {
        get_channel_directory(supervision.project) / "files"
    }
    assert not any(path.name.startswith(".") for path in files)


def test_only_files_that_the_user_has_seen_are_evicted(supervision, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STORED_BYTES", 10)
    post_files(supervision, ("a", b"123456"))
    with pytest.raises(SecdevError, match="have not reached the user"):
        post_files(supervision, ("b", b"123456"))
    supervision.run_inbox()
    post_files(supervision, ("b", b"123456"))
    assert [len(report["files"]) for report in list_stored_reports(supervision)] == [0, 1]


def test_malformed_requests_store_nothing(supervision, monkeypatch, caplog):
    post_files(supervision, ("a", b"1"), text="fine")
    question = {"question": "q", "default": "d"}
    for fields in (
        {"text": 1},
        {"text": "x" * (limits.MAX_TEXT_LENGTH + 1)},
        {"agent": "@all"},
        {"files": [["a", 2]]},
        {"files": [["a", -1], ["b", 2]]},
        {"files": ["a"]},
        {"files": [["a", 0]] * limits.MAX_FILES + [["b", 1]]},
        question | {"timeout": float("nan")},
        question | {"timeout": 1e99},
        question | {"timeout": 1.0, "default": " "},
    ):
        with pytest.raises(SecdevError) as raised:
            post_files(supervision, ("a", b"1"), **fields)
        assert "Daemon request" not in str(raised.value)
        assert not any(record.exc_info for record in caplog.records)  # no handler crashed
    pipe = os.pipe()
    with pytest.raises(SecdevError, match="not a regular file"):
        supervision.send_request("report.post", pipe[:1], files=[["a", 1]])
    for descriptor in pipe:
        os.close(descriptor)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 3)
    with pytest.raises(SecdevError, match="larger than"):
        post_files(supervision, ("a", b"1234"))
    assert len(list_stored_reports(supervision)) == 1


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        ([], 2, "Give the report's text"),
        ([" "], 2, "empty"),
        (["--ask", "Go on?"], 2, "--default and --timeout"),
        (["--read", "text"], 2, "alone"),
        (["--attach", "gone.png"], 1, "gone.png does not exist"),
        (["Plots", "--attach", "LOG.md", "PLAN.md"], 2, "its own --attach"),
    ],
)
def test_invalid_arguments_are_reported(supervision, arguments, status, output):
    assert output in supervision.run_report(*arguments, status=status)
    assert list_stored_reports(supervision) == []
