"""The daemon is restarted after a crash, and no restart, upgrade or other machine ends work."""

import json
import os
import signal
import subprocess

import pytest

from secdev.common import rpc
from secdev.common.errors import SecdevError
from tests.support.daemon import kill_process, kill_supervisor_and_daemon, list_daemon_processes
from tests.support.waiting import wait_until

WORKLOAD = "while sleep 0.1; do touch heartbeat; done &>/dev/null & echo $! > workload.pid"
PLUGIN = """
from secdev.plugins import Service

class Probe(Service):
    def on_start(self):
        (self.context.project.root / "probe-started").touch()

    def get_guest_handlers(self):
        return {"probe": lambda _: __import__("lazy_module").RESPONSE}
"""
# Holds the lock and answers `ready` as the daemon of commit 6135dbb does.
UNSUPERVISED_DAEMON = """
import os, pathlib, sys
from secdev.common import rpc, storage

state = pathlib.Path(sys.argv[2])
with storage.hold_file_lock(state / "warden.lock") as lock_fd:
    os.pwrite(lock_fd, b"%10d" % os.getpid(), 0)
    listener = rpc.listen(state / "run/control.sock")
    print(flush=True)
    while True:
        with rpc.Channel(listener.accept()[0]) as connection:
            connection.receive()
            connection.send({"running": True})
"""


@pytest.fixture
def busy_sandbox(sandbox):
    sandbox.env["PYTHONPATH"] = str(sandbox.mkdir(sandbox.directory / "plugins"))
    sandbox.run_inside(WORKLOAD)
    return sandbox


def assert_workload_runs(sandbox):
    (sandbox.root / "heartbeat").unlink(missing_ok=True)
    wait_until((sandbox.root / "heartbeat").exists)


def assert_nothing_remains(sandbox):
    assert not sandbox.project.run_directory.exists()
    assert not list_daemon_processes(sandbox)
    containers = sandbox.host.call_engine(
        "ps", "-aq", f"--filter=name={sandbox.project.container_name}"
    )
    assert (containers.returncode, containers.stdout) == (0, "")


def load_run_record(sandbox):
    return json.loads((sandbox.project.run_directory / "sandbox.json").read_text())


def update_run_record(sandbox, **fields):
    sandbox.write(
        sandbox.project.run_directory / "sandbox.json",
        json.dumps(load_run_record(sandbox) | fields),
    )


def count_in_log(sandbox, text):
    return (sandbox.project.state / "warden.log").read_text().count(text)


def request_probe(sandbox):
    with rpc.connect(sandbox.project.daemon_directory / "warden.sock") as connection:
        connection.send({"op": "probe"})
        return connection.receive_response(60)


def crash_daemon(sandbox):
    """Kill the daemon, and wait for the next one without running a `secdev` command."""
    wait_until(lambda: count_in_log(sandbox, "serving "))
    start_count = count_in_log(sandbox, "serving ")
    kill_process(sandbox.daemon_pid)
    wait_until(lambda: count_in_log(sandbox, "serving ") > start_count, timeout=90)


def test_each_crash_is_followed_by_a_restart_and_stop_leaves_no_process(busy_sandbox):
    for _ in range(3):
        crash_daemon(busy_sandbox)
        assert rpc.is_listening(busy_sandbox.project.daemon_directory / "warden.sock")
    assert len(list_daemon_processes(busy_sandbox)) == 2
    assert [count_in_log(busy_sandbox, f"restart in {delay} s") for delay in (0.5, 1.0, 2.0)] == [
        1
    ] * 3
    assert_workload_runs(busy_sandbox)
    kill_process(busy_sandbox.daemon_pid)
    busy_sandbox.run_secdev("stop")  # during the backoff
    assert_nothing_remains(busy_sandbox)


def test_a_missing_plugin_is_reported_and_its_service_starts_once_installed(busy_sandbox):
    sandbox, record = busy_sandbox, load_run_record(busy_sandbox)
    update_run_record(
        sandbox,
        services=["late_plugin:Probe", *record["services"]],
        protocol_version=0,
        extensions=[*record["extensions"], "absent_plugin:Extension"],
        drifting=["absent_plugin:Extension"],
        idle_seconds=2,
    )
    crash_daemon(sandbox)
    problems = " ".join(sandbox.get_status()["problems"])
    assert "No module named 'late_plugin'" in problems
    assert "No module named 'absent_plugin'" in problems
    assert "protocol version 0" in problems
    assert "late_plugin:Probe is not running" in sandbox.run_inside("true").stderr
    assert_workload_runs(sandbox)
    with pytest.raises(ConnectionError):  # which guests retry, unlike a SecdevError
        request_probe(sandbox)

    sandbox.write(sandbox.directory / "plugins/late_plugin.py", PLUGIN)
    wait_until((sandbox.root / "probe-started").exists)
    assert "late_plugin" not in sandbox.run_inside("kill $(cat workload.pid)").stderr
    wait_until(lambda: not list_daemon_processes(sandbox), timeout=60)
    assert_nothing_remains(sandbox)
    assert sandbox.get_status()["last_stop"] == "It was idle."


def test_a_plugin_named_by_class_path_is_served_across_a_crash_and_an_upgrade(sandbox):
    sandbox.env["PYTHONPATH"] = str(
        sandbox.write(sandbox.directory / "plugins/own_plugin.py", PLUGIN).parent
    )
    manifest = "extends: base\nservices: ['own_plugin:Probe']\n"
    sandbox.write(sandbox.directory / "config/secdev/images/own.yaml", manifest)
    sandbox.run_inside("rm probe-started")
    services = load_run_record(sandbox)["services"]
    assert (services[0], services[-1]) == ("service.plan", "own_plugin:Probe")
    crash_daemon(sandbox)
    assert (sandbox.root / "probe-started").exists()

    sandbox.run_inside(WORKLOAD)
    with pytest.raises(SecdevError, match="ModuleNotFoundError"):  # no upgrade yet, so no restart
        request_probe(sandbox)
    sandbox.write(
        sandbox.directory / "plugins/own_plugin.py", PLUGIN + "RESPONSE = {'version': 2}\n"
    )
    sandbox.write(sandbox.directory / "plugins/lazy_module.py", "from own_plugin import RESPONSE\n")
    with pytest.raises(ConnectionError):
        request_probe(sandbox)
    wait_until(lambda: count_in_log(sandbox, "serving ") == 3)
    assert request_probe(sandbox) == {"version": 2}
    assert_workload_runs(sandbox)


def test_an_unsupervised_daemon_of_an_upgraded_installation_is_replaced(busy_sandbox):
    sandbox = busy_sandbox
    kill_supervisor_and_daemon(sandbox)
    argv = [sandbox.host.bin_directory / "python", "-c", UNSUPERVISED_DAEMON, "secdev.warden"]
    options = {"stdout": subprocess.PIPE, "start_new_session": True}
    with sandbox.popen(*argv, sandbox.project.state, **options) as old_daemon:
        old_daemon.stdout.readline()
        assert sandbox.get_status()["problems"] == []
        assert old_daemon.wait(20) == -signal.SIGKILL
    assert len(list_daemon_processes(sandbox)) == 2
    assert_workload_runs(sandbox)


def test_a_restarted_daemon_waits_for_a_slow_init(busy_sandbox):
    sandbox = busy_sandbox
    update_run_record(sandbox, idle_seconds=2)
    inspection = sandbox.host.call_engine(
        "inspect", "--format={{.State.Pid}}", sandbox.project.container_name
    )
    init_pid = int(inspection.stdout)
    os.kill(init_pid, signal.SIGSTOP)
    try:
        crash_daemon(sandbox)
        assert_workload_runs(sandbox)
    finally:
        os.kill(init_pid, signal.SIGCONT)
    wait_until(lambda: not sandbox.get_status()["problems"], timeout=60)
    sandbox.run_inside("exec 3<>/dev/tcp/127.0.0.1/3128")  # the proxy's listener
    assert_workload_runs(sandbox)


def test_a_daemon_that_cannot_start_leaves_the_work_running_and_stop_works(busy_sandbox):
    sandbox = busy_sandbox
    sandbox.write(
        sandbox.directory / "plugins/inotify_simple.py", "raise ImportError('broken upgrade')"
    )
    kill_process(sandbox.daemon_pid)
    wait_until(lambda: count_in_log(sandbox, "ImportError: broken upgrade") >= 2)
    clean_shell = {"PYTHONPATH": ""}
    assert "warden.log" in sandbox.run_secdev("status", env=clean_shell).stdout
    assert_workload_runs(sandbox)
    sandbox.run_secdev("stop", env=clean_shell)
    assert_nothing_remains(sandbox)


@pytest.mark.parametrize("kill_daemon", [False, True])
def test_a_run_record_of_an_unknown_version_is_reported_and_stop_works(busy_sandbox, kill_daemon):
    sandbox = busy_sandbox
    update_run_record(sandbox, version=99)
    if kill_daemon:
        kill_process(sandbox.daemon_pid)
    status = sandbox.get_status()
    assert status["running"]
    assert "format version 99" in status["problems"][0]
    assert "secdev stop" in sandbox.run_inside("true", status=125).stderr
    sandbox.run_secdev("clean")
    assert_workload_runs(sandbox)
    sandbox.run_secdev("stop")
    assert_nothing_remains(sandbox)


def test_no_command_on_a_second_machine_touches_the_sandbox(busy_sandbox):
    sandbox = busy_sandbox
    # As a second machine sees a shared home: a free lock, and sockets that refuse connections.
    kill_supervisor_and_daemon(sandbox)
    update_run_record(sandbox, machine="node-7")
    init_socket = sandbox.project.init_socket.rename(sandbox.project.run_directory / "hidden.sock")
    rpc.listen(sandbox.project.init_socket).close()
    expected_files = sorted(sandbox.project.run_directory.rglob("*"))
    for command in (
        *("status", "ls", "clean", "clean --forget --force --yes", "clean --home --yes", "stop"),
        *("stop --all", "stop --name claude", "base -- true", "sync", "allow", "logs", "attach"),
        *("pause", "resume", "plan log", "plan accept", "site adopt"),
    ):
        result = sandbox.run_secdev(*command.split(), status=None)
        assert "node-7" in result.stdout + result.stderr, command
        assert sorted(sandbox.project.run_directory.rglob("*")) == expected_files, command
    nested_project = sandbox.mkdir("nested/.plan").parent
    assert "overlaps" in sandbox.run_inside("true", cwd=nested_project, status=125).stderr
    assert_workload_runs(sandbox)

    # If init answers, the sandbox is on this machine under its former name.
    init_socket.replace(sandbox.project.init_socket)
    assert sandbox.get_status()["busy"]

    kill_supervisor_and_daemon(sandbox)
    sandbox.host.call_engine("rm", "--force", "--volumes", sandbox.project.container_name)
    assert "secdev stop --force" in sandbox.run_secdev("stop", status=1).stderr
    sandbox.run_secdev("stop", "--force")
    assert_nothing_remains(sandbox)
