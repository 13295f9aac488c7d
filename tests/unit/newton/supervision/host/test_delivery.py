import json
import threading
import time

import pytest

from secdev_newton.supervision.host import request_handler
from secdev_newton.supervision.host.extension import SupervisionExtension
from tests.support.mattermost import TOKEN, ApiError
from tests.support.waiting import wait_until


def list_post_bodies(mattermost):
    return [post["message"].partition("\n\n")[2] for post in mattermost.reports]


def test_an_outage_queues_reports_across_a_restart(supervision, mattermost):
    mattermost.is_down = True
    output = supervision.run_report("One")
    assert "is queued" in output
    assert "does not respond" in output
    supervision.post_report("Two")
    assert "queued" in supervision.service.get_busy_reason()
    assert SupervisionExtension(supervision.project).describe_unsaved_state()
    supervision.stop_daemon()
    mattermost.add_post("ada", "Written during the outage")
    mattermost.is_down = False
    supervision.start_daemon()
    wait_until(lambda: len(mattermost.reports) == 2 and not supervision.service.get_busy_reason())
    assert list_post_bodies(mattermost) == ["One", "Two"]
    assert supervision.read_replies() == [("ada", "new", "Written during the outage")]
    assert not SupervisionExtension(supervision.project).describe_unsaved_state()


@pytest.mark.parametrize("outcome", [None, ApiError(504)])
@pytest.mark.parametrize("part_index", [0, 1, 2])
def test_a_post_whose_response_was_lost_is_not_sent_again(
    supervision, mattermost, outcome, part_index
):
    def drop_response():
        mattermost.expire_pending_ids()
        if outcome:
            raise outcome

    mattermost.inject_fault("POST", "/posts", drop_response, after=True, skip=part_index)
    text = "\n".join(f"line {number}" for number in range(900))
    supervision.post_report(text)
    wait_until(lambda: not supervision.service.get_busy_reason())
    assert "\n".join(list_post_bodies(mattermost)) == text
    assert [post["root_id"] for post in mattermost.reports] == [
        "",
        *[mattermost.reports[0]["id"]] * 2,
    ]


def test_a_post_that_the_server_does_not_list_yet_is_not_sent_again(supervision, mattermost):
    def drop_response():
        mattermost.inject_fault("GET", "/posts", lambda: (200, {"order": [], "posts": {}}))

    mattermost.inject_fault("POST", "/posts", drop_response, after=True)
    supervision.post_report("Once")
    wait_until(lambda: not supervision.service.get_busy_reason())
    assert [request[0] for request in mattermost.requests].count("POST") == 2
    assert list_post_bodies(mattermost) == ["Once"]


def test_repeating_an_interrupted_command_creates_no_duplicate(supervision, mattermost):
    supervision.post_report("Same", acknowledge=False)
    assert supervision.post_report("Same")["report"]["number"] == 1
    assert supervision.post_report("Same")["report"]["number"] == 2
    assert list_post_bodies(mattermost) == ["Same", "Same"]


def test_concurrent_reports_are_posted_exactly_once(supervision, mattermost):
    senders = [
        threading.Thread(
            target=supervision.post_report, args=[f"r{index}"], kwargs={"agent": f"a{index}"}
        )
        for index in range(12)
    ]
    for method_name in ("start", "join"):
        for sender in senders:
            getattr(sender, method_name)()
    assert sorted(list_post_bodies(mattermost)) == sorted(f"r{index}" for index in range(12))


def test_retry_after_is_respected(supervision, mattermost):
    mattermost.inject_fault("POST", "/posts", ApiError(429, headers={"Retry-After": 1}))
    start_time = time.monotonic()
    assert supervision.post_report("Later")["report"]["state"] == "queued"
    supervision.read_replies()
    wait_until(lambda: mattermost.reports)
    assert time.monotonic() - start_time >= 1


def test_a_hanging_server_does_not_block_the_agent(supervision, mattermost, monkeypatch):
    monkeypatch.setattr(request_handler, "SYNC_TIMEOUT_SECONDS", 0.1)
    release = threading.Event()
    mattermost.inject_fault("POST", "/posts", lambda: release.wait(20) and None)
    assert supervision.post_report("Patient")["report"]["state"] == "queued"
    release.set()
    assert wait_until(lambda: list_post_bodies(mattermost)) == ["Patient"]


@pytest.mark.parametrize("malformed_body", [b"<html>Sign in</html>", {"order": ["x"]}, []])
def test_a_malformed_response_is_retried(supervision, mattermost, malformed_body):
    mattermost.inject_fault("POST", "/posts", lambda: (200, malformed_body))
    supervision.post_report("Kept")
    assert wait_until(lambda: list_post_bodies(mattermost)) == ["Kept"]


def test_an_invalid_config_delays_reports_until_it_is_fixed(supervision, mattermost):
    supervision.config_path.write_text("mattermost: [")
    response = supervision.post_report("Kept")
    assert (response["report"]["state"], "config.yaml" in response["trouble"]) == ("queued", True)
    supervision.write_config(server=mattermost.url, token=TOKEN)
    supervision.read_replies()
    assert list_post_bodies(mattermost) == ["Kept"]


def test_a_rejected_report_goes_to_the_inbox_and_does_not_block_the_queue(supervision, mattermost):
    mattermost.inject_fault(
        "POST", "/posts", ApiError(400, "plugin.rejected", "Rejected by a plugin.")
    )
    assert supervision.post_report("Rude")["report"]["state"] == "refused"
    supervision.post_report("Polite")
    assert list_post_bodies(mattermost) == ["Polite"]
    assert "Rejected by a plugin" in supervision.run_inbox()


def test_long_text_fits_an_old_server_and_mentions_nobody(supervision, mattermost):
    mattermost.max_message_length = 4000
    supervision.run_report("-", input="\ufeff" + "𝛼 @channel @ALL\r\n" * 1500, agent="here")
    assert sum(body.count("𝛼") for body in list_post_bodies(mattermost)) == 1500
    assert not mattermost.channel_mention_posts
    assert all(post["props"]["unsafe_links"] for post in mattermost.reports)


def test_files_beyond_the_limit_per_post_continue_in_the_thread(supervision, mattermost):
    arguments = []
    for number in range(12):
        (supervision.project.root / f"{number}.png").write_text(f"plot {number}")
        arguments += ["--attach", f"{number}.png"]
    supervision.run_report(*arguments, "Plots")
    files = [
        mattermost.files[file_id] for post in mattermost.reports for file_id in post["file_ids"]
    ]
    assert files == [(f"{number}.png", b"plot %d" % number) for number in range(12)]


@pytest.mark.parametrize("server_settings", [{"max_file_bytes": 2}, {"drop_attachments": True}])
def test_a_file_that_does_not_arrive_is_reported_and_kept(supervision, mattermost, server_settings):
    vars(mattermost).update(server_settings)
    (supervision.project.root / "gap.png").write_text("plot")
    assert "complete only in the user's inbox" in supervision.run_report(
        "See", "--attach", "gap.png"
    )
    assert list_post_bodies(mattermost)[0].startswith("See")
    (report,) = json.loads(supervision.run_inbox("--json"))["reports"]
    assert report["files"][0].endswith("/gap.png")
