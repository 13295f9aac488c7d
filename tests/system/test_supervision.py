"""Promises P4 and P9 for reports, in a real sandbox. Only the Mattermost server is a fake."""

import os
import signal
import subprocess

import pytest

from tests.support.mattermost import TOKEN, FakeMattermost
from tests.support.project import open_project
from tests.support.waiting import wait_until

PLOT_SCRIPT = """python - <<'END'
import matplotlib.pyplot as plt
from matplotlib.backends.backend_pdf import PdfPages
plt.plot([1, 0.5, 0.33])
plt.savefig("gap.pdf")
with PdfPages("notes.pdf") as notes:
    notes.savefig()
    notes.savefig()
END"""


@pytest.fixture(scope="module")
def mattermost():
    with FakeMattermost() as fake_server:
        yield fake_server


@pytest.fixture(scope="module")
def sandbox(main_host, mattermost):
    with open_project(main_host, "newton") as sandbox:
        sandbox.configure(
            f"mattermost:\n  server: {mattermost.url}\n  token: {TOKEN}\n  poll: 0.2s\n"
        )
        first_result = sandbox.run_inside(
            "research-init --contract fully-autonomous-researcher --channel ising --yes\n"
            "research-report 'Before the confirmation'"
        )
        assert "secdev inbox --confirm" in first_result.stderr
        assert sandbox.get_status()["channel"]["unconfirmed"] == "ising"
        assert not mattermost.requests
        assert "Before the confirmation" in sandbox.run_secdev("inbox").stdout
        sandbox.run_secdev("inbox", "--confirm")
        yield sandbox


def test_pdf_figures_arrive_as_png(sandbox, mattermost):
    sandbox.run_inside(
        f"{PLOT_SCRIPT}\nresearch-report 'The gap' --attach gap.pdf --attach notes.pdf"
    )
    files = dict(mattermost.files[file_id] for file_id in mattermost.reports[-1]["file_ids"])
    assert list(files) == ["gap.png", "notes-1.png", "notes-2.png", "notes.pdf"]
    assert files["gap.png"].startswith(b"\x89PNG")
    post_count = len(mattermost.reports)
    broken = sandbox.run_inside("echo no > bad.pdf; research-report --attach bad.pdf", status=1)
    assert "bad.pdf cannot be rendered" in broken.stderr
    assert len(mattermost.reports) == post_count


def test_the_token_and_the_hosts_files_stay_outside(sandbox, mattermost):
    config = sandbox.directory / "config/secdev/config.yaml"
    sandbox.run_inside("research-report --attach PLAN.md")
    refused = sandbox.run_inside(f"ln -s {config} link; research-report --attach link", status=1)
    assert "does not exist" in refused.stderr
    guest_output = sandbox.run_inside(
        "env; cat /proc/[0-9]*/{environ,cmdline} || true; grep -rah '' . ~ /run/secdev || true",
        text=False,
        input=b"",
    ).stdout
    assert b"channel: " in guest_output
    assert TOKEN.encode() not in guest_output
    assert TOKEN not in (sandbox.project.state / "warden.log").read_text()
    assert mattermost.requests[-1][2]["Authorization"] == f"Bearer {TOKEN}"


def test_a_question_is_posted_once_and_answered_after_the_daemon_is_killed(sandbox, mattermost):
    def kill_daemon():
        os.kill(sandbox.daemon_pid, signal.SIGKILL)
        mattermost.expire_pending_ids()

    mattermost.is_down = True
    argv = ["research-report", "--ask", "Go to L=16?", "--default", "No", "--timeout", "2m"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with sandbox.popen(
        "secdev", "newton", "--", *argv, stdin=subprocess.DEVNULL, **pipes
    ) as ask_process:
        try:
            assert "is queued" in ask_process.stderr.readline()
            assert "queued for Mattermost" in sandbox.get_status()["busy"]
            post_count, daemon_pid = len(mattermost.reports), sandbox.daemon_pid
            mattermost.inject_fault("POST", "/posts", kill_daemon, after=True)
            mattermost.is_down = False
            # The daemon's backoff has grown with the length of the outage.
            wait_until(lambda: len(mattermost.reports) > post_count, timeout=70)
            wait_until(lambda: not sandbox.get_status()["channel"]["queued"])
            assert sandbox.daemon_pid != daemon_pid
            mattermost.add_post("ada", "Yes, go.", mattermost.reports[-1]["id"])
            assert "Answered by ada: Yes, go." in ask_process.communicate(timeout=30)[0]
        finally:
            ask_process.kill()
    assert (ask_process.returncode, len(mattermost.reports)) == (0, post_count + 1)
    assert (sandbox.root / "LOG.md").read_text().count("Answered by ada: Yes, go.") == 1
