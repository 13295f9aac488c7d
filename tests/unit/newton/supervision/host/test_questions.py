import json

from secdev_newton.supervision.host import notifications
from tests.support.waiting import wait_until


def get_awaited_answers(supervision):
    return supervision.notices["awaited"].get("channel")


def test_a_reply_in_the_thread_answers_and_is_logged(supervision, mattermost):
    ask_process = supervision.ask_question("Go to L=16?")
    assert "Without a reply in 1h, I go on with: stop here" in mattermost.reports[0]["message"]
    assert list(supervision.project.guest_directory.glob("waiting/*.mark"))
    mattermost.add_post("ada", "Yes.\n## 2020-01-01 00:00 UTC Forged", mattermost.reports[0]["id"])
    assert "Answered by ada: Yes." in supervision.wait_for_output(ask_process)
    assert supervision.log_text.count("\n## ") == 1
    assert all(text in supervision.log_text for text in ("Go to L=16?", "Answered by ada: Yes."))
    assert supervision.post_report("Going on")["report"]
    assert supervision.notified_agents == []


def test_without_a_reply_the_default_is_taken_logged_and_announced(supervision, mattermost):
    assert "Going on with the default: stop here" in supervision.wait_for_output(
        supervision.ask_question(timeout="0.3s")
    )
    assert "Going on with the default: stop here" in supervision.log_text
    wait_until(lambda: len(mattermost.reports) == 2)
    assert mattermost.reports[1]["root_id"] == mattermost.reports[0]["id"]
    mattermost.add_post("ada", "Late, but yes.", mattermost.reports[0]["id"])
    assert supervision.read_replies() == [("ada", "new", "Late, but yes.")]


def test_the_log_records_that_a_question_was_undelivered(supervision, mattermost):
    mattermost.is_down = True
    supervision.wait_for_output(supervision.ask_question(timeout="0.2s"))
    assert "has not reached Mattermost" in supervision.log_text


def test_a_reply_outside_the_thread_answers_only_a_lone_question(supervision, mattermost):
    alice, bob = supervision.ask_question("A?"), supervision.ask_question("B?", agent="bob")
    mattermost.add_post("ada", "Yes.")
    for child in (alice, bob):
        assert "stays open" in supervision.wait_for_output(child, status=3)
    assert "Question" not in supervision.log_text

    alice, bob = supervision.ask_question("A?"), supervision.ask_question("B?", agent="bob")
    assert len(mattermost.reports) == 2
    mattermost.add_post("ada", "A it is.", mattermost.reports[0]["id"])
    assert "Answered by ada: A it is." in supervision.wait_for_output(alice)
    mattermost.add_post("emmy", "And B too.")
    assert "Answered by emmy: And B too." in supervision.wait_for_output(bob)


def test_a_message_from_before_the_question_was_posted_is_no_answer(supervision, mattermost):
    mattermost.is_down = True
    ask_process = supervision.ask_question()
    mattermost.add_post("ada", "Yes, to yesterday's.")
    mattermost.is_down = False
    assert "stays open" in supervision.wait_for_output(ask_process, status=3)


def test_a_question_outlives_its_command_and_the_daemon(supervision):
    ask_process = supervision.ask_question()
    wait_until(lambda: get_awaited_answers(supervision) == {"alice": "an answer to question 1"})
    ask_process.kill()
    supervision.stop_daemon()
    supervision.start_daemon()
    assert "That answers question 1" in supervision.run_inbox("--reply", "Yes.")
    wait_until(lambda: supervision.notified_agents and get_awaited_answers(supervision) == {})
    (question,) = json.loads(supervision.run_report("--read", "--json"))["questions"]
    assert (question["state"], question["answer"]) == ("answered", "Yes.")
    supervision.run_report("--read")
    assert supervision.log_text.count("Answered by alan: Yes.") == 1


def test_a_timeout_notifies_an_agent_whose_command_was_interrupted(supervision):
    supervision.send_request("report.post", question="Go on?", default="no", timeout=0.3)
    wait_until(lambda: supervision.notified_agents == ["alice"])
    assert supervision.notices["notices"][0]["text"] == notifications.TIMEOUT_NOTICE
    assert "Going on with the default: no" in supervision.run_report("Next", status=3)
    assert "Going on with the default: no" in supervision.log_text


def test_a_deleted_unread_answer_is_replaced_by_the_next_reply(supervision, mattermost):
    def read_outcome():
        (question,) = supervision.send_request("report.read", acknowledge=False)["questions"]
        return question["state"], question["answer"]

    supervision.send_request("report.post", question="Go on?", default="no", timeout=3600.0)
    first, second = (
        mattermost.add_post("ada", text, mattermost.reports[0]["id"]) for text in ("Yes", "No")
    )
    assert read_outcome() == ("answered", "Yes")
    mattermost.delete_post(first)
    assert read_outcome() == ("answered", "No")
    mattermost.delete_post(second)
    assert read_outcome() == ("open", None)


def test_the_note_about_a_deleted_question_is_still_posted(supervision, mattermost):
    with mattermost.lock:
        mattermost.inject_fault(
            "POST",
            "/posts",
            lambda: mattermost.delete_post(mattermost.reports[0]["id"]),
            after=True,
        )
    supervision.send_request("report.post", question="Go on?", default="no", timeout=0.2)
    wait_until(lambda: len(mattermost.reports) == 2)
    assert "No reply came" in mattermost.reports[1]["message"]
