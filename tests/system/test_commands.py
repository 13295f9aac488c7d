"""A command in the sandbox behaves like a local one."""

import os
import signal
import subprocess

import pytest

from tests.support.project import open_project
from tests.support.terminal import open_terminal
from tests.support.waiting import wait_until

# One child in the background, one in a session of its own, and one that ignores signals.
PROCESS_TREE_SCRIPT = (
    "sleep 901 & setsid sleep 902 & (trap '' TERM INT HUP; sleep 903) & echo up; wait"
)


@pytest.fixture(scope="module")
def shared_sandbox(engine_host):
    with open_project(engine_host) as sandbox:
        sandbox.run_inside("true")
        yield sandbox


def count_sleep_processes(sandbox):
    return sandbox.run_inside("pgrep -xc sleep || true").stdout.strip()


def test_streams_and_status_pass_through(shared_sandbox):
    result = shared_sandbox.run_inside("cat; echo warning >&2; exit 7", input="text\n", status=7)
    assert (result.stdout, result.stderr) == ("text\n", "warning\n")


def test_binary_data_and_arguments_arrive_unchanged(shared_sandbox):
    data = os.urandom(5_000_000)
    assert shared_sandbox.run_secdev("base", "--", "cat", input=data, text=False).stdout == data
    arguments = ["a b", "", "$HOME", "--help", "--", "é\n"]
    assert (
        shared_sandbox.run_secdev("base", "--", "printf", "%s|", *arguments).stdout
        == "|".join(arguments) + "|"
    )


def test_merged_streams_keep_their_order(shared_sandbox):
    merged = shared_sandbox.run_on_host("secdev base -- sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1")
    assert merged.stdout == "1\n2\n3\n"


def test_a_closed_pipe_ends_the_writer(shared_sandbox):
    assert (
        shared_sandbox.run_on_host("secdev base -- yes | head -1; echo ${PIPESTATUS[0]}").stdout
        == "y\n141\n"
    )


def test_a_command_runs_with_closed_standard_streams(shared_sandbox):
    shared_sandbox.run_on_host("secdev base -- touch ran <&- >&- 2>&-")
    assert (shared_sandbox.root / "ran").exists()


def test_launch_failures_have_distinct_exit_statuses(shared_sandbox):
    assert (
        "no such command" in shared_sandbox.run_secdev("base", "--", "nonesuch", status=127).stderr
    )
    assert (
        "Permission denied"
        in shared_sandbox.run_secdev("base", "--", "/etc/passwd", status=126).stderr
    )
    assert (
        "--nonesuch"
        in shared_sandbox.run_secdev("base", "--nonesuch", "--", "true", status=125).stderr
    )
    shared_sandbox.run_inside("kill -9 $$", status=137)


def test_a_shell_reads_piped_commands(shared_sandbox):
    assert (
        shared_sandbox.run_secdev("base", input="echo $((6 * 7)); exit 3\n", status=3).stdout
        == "42\n"
    )


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_an_interrupted_command_leaves_nothing_running(shared_sandbox, name):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with shared_sandbox.popen(
        "secdev", "base", "--", "bash", "-c", PROCESS_TREE_SCRIPT, **streams
    ) as client:
        assert client.stdout.readline() == b"up\n"
        wait_until(lambda: count_sleep_processes(shared_sandbox) == "3")
        client.send_signal(signal_number := getattr(signal, name))
        assert client.wait(30) in (-signal_number, 128 + signal_number)
    wait_until(lambda: count_sleep_processes(shared_sandbox) == "0")


def test_a_command_can_handle_the_interrupt(shared_sandbox):
    script = "trap 'echo saved; exit 5' INT; echo up; while :; do sleep 0.05; done"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with shared_sandbox.popen("secdev", "base", "--", "bash", "-c", script, **streams) as client:
        client.stdout.readline()
        client.send_signal(signal.SIGINT)
        assert (client.stdout.read(), client.wait()) == (b"saved\n", 5)


def test_a_background_job_outlives_a_successful_command(shared_sandbox):
    shared_sandbox.run_inside("nohup sleep 900 >/dev/null 2>&1 &")
    wait_until(lambda: shared_sandbox.get_status()["busy"] == "running sleep")
    shared_sandbox.run_inside("pkill -x sleep")


def test_a_terminal_has_size_colours_and_ctrl_c(shared_sandbox):
    with open_terminal(shared_sandbox, columns=111, rows=33) as terminal:
        terminal.type("secdev base")
        terminal.type("stty size; tty; echo colours=$(tput colors)")
        for text in ("33 111", "/dev/pts/", "colours=256"):
            terminal.wait_for_text(text)
        terminal.tmux("resize-window", "-x", "90", "-y", "30")
        terminal.type("until [ $(tput cols) = 90 ]; do :; done; stty size; sleep 900")
        terminal.wait_for_text("30 90")
        wait_until(lambda: count_sleep_processes(shared_sandbox) == "1")
        terminal.press("C-c")
        terminal.type("echo status=$?; exit 9")
        terminal.wait_for_text("status=130")
        wait_until(lambda: terminal.screen().rstrip().endswith("host$"))
        terminal.type("echo left=$?; stty -a | grep -o ' icanon' | tr a-z A-Z")
        terminal.wait_for_text("left=9\n ICANON")
        terminal.type("secdev base -- sh -c 'test -t 1 || echo pi$0' ped | cat")
        terminal.wait_for_text("piped")
