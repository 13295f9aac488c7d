"""Whatever dies or runs out, the promises hold, the cause is named and the next start recovers."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import replace

import psutil
import pytest

from secdev.images import store
from secdev.images.manifest import load_images
from tests.support import hosts
from tests.support.daemon import kill_process, kill_supervisor_and_daemon, list_daemon_processes
from tests.support.hosts import get_host, skip_or_fail
from tests.support.project import open_project
from tests.support.waiting import wait_until

PYTHON = ("base", "--", "/opt/secdev/bin/python", "-c")
FLOOD = """
import socket
from contextlib import suppress

def frame(body):
    return len(body).to_bytes(4) + body

bodies = [b"[" * 100000, b"null", b"\\xff", b'{"op": []}', b'{"op": "stop", "reason": "x"}',
          b'{"op": "plan.fill", "files": 3}', b'{"op": "plan.fill", "files": {"PLAN.md": 1}}']
payloads = [*map(frame, bodies), b"\\xff" * 9, b"\\0\\x3f\\0\\0" + b"x" * 1000000, b""]
held = []
for number in range(900):
    with suppress(OSError):
        held.append(link := socket.socket(socket.AF_UNIX))
        link.settimeout(0.02)
        link.connect("/run/secdev/warden/warden.sock")
        socket.send_fds(link, [payloads[number % len(payloads)]], [0] * 50)
"""
FORK_ALL = """
import os, time
try:
    for _ in range(99):
        if os.fork() == 0:
            break
except BlockingIOError:
    print("up", flush=True)
time.sleep(900)
"""


@pytest.fixture
def sandbox_with_plan(engine_sandbox):
    engine_sandbox.write(".plan/PLAN.md", "The plan.\n")
    engine_sandbox.run_inside("echo result > data")
    return engine_sandbox


def start_and_wait_until_up(sandbox, *arguments):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    caller = sandbox.popen("secdev", *arguments, text=True, **streams)
    assert caller.stdout.readline() == "up\n"
    return caller


def assert_recovers(sandbox):
    assert sandbox.run_inside("cat data PLAN.md; ! echo >> PLAN.md").stdout == "result\nThe plan.\n"
    sandbox.run_secdev("stop")
    assert not sandbox.project.run_directory.exists()
    assert not list_daemon_processes(sandbox)
    containers = sandbox.host.call_engine(
        "ps", "-aq", f"--filter=label=secdev.state={sandbox.project.state}"
    )
    assert (containers.returncode, containers.stdout) == (0, "")


def test_a_daemon_killed_with_its_supervisor_opens_nothing_and_is_respawned(sandbox_with_plan):
    sandbox = sandbox_with_plan
    attempts = "echo >> .plan/PLAN.md || echo locked; rm PLAN.md; touch tried; sleep 900"
    script = f"echo up; until [ -e go ]; do sleep 0.05; done; {attempts}"
    with start_and_wait_until_up(sandbox, "base", "--", "bash", "-c", script) as caller:
        kill_supervisor_and_daemon(sandbox)
        sandbox.write("go", "")
        assert caller.stdout.readline() == "locked\n"
        wait_until((sandbox.root / "tried").exists)
        assert sandbox.get_status()["busy"]
        wait_until((sandbox.root / "PLAN.md").is_symlink)
        caller.terminate()
    assert_recovers(sandbox)


def test_a_killed_container_is_reported(sandbox_with_plan):
    sandbox = sandbox_with_plan
    with start_and_wait_until_up(sandbox, "base", "--", "sh", "-c", "echo up; sleep 900") as caller:
        sandbox.host.call_engine("kill", sandbox.project.container_name)
        assert "stopped from outside" in caller.communicate(timeout=60)[1]
        assert caller.returncode == 125
    assert_recovers(sandbox)


def test_a_sandbox_outlives_a_silent_engine_and_can_be_stopped_without_it():
    with open_project(get_host("docker", "root" if os.geteuid() == 0 else "self")) as sandbox:
        real = sandbox.env.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
        (socket_link := sandbox.directory / "engine.sock").symlink_to(real)
        sandbox.env["DOCKER_HOST"] = f"unix://{socket_link}"
        sandbox.write(".plan/PLAN.md", "The plan.\n")
        sandbox.run_inside("true")
        socket_link.unlink()
        sandbox.run_inside("echo result > data; ! echo >> PLAN.md")
        sandbox.run_secdev("stop")
        assert "Docker does not answer" in sandbox.run_inside("true", status=125).stderr
        socket_link.symlink_to(real)
        assert_recovers(sandbox)


def test_moving_the_project_ends_its_sandbox(sandbox):
    with start_and_wait_until_up(sandbox, "base", "--", "sh", "-c", "echo up; sleep 900") as caller:
        sandbox.root.rename(sandbox.directory / "moved")
        assert "was moved" in caller.communicate(timeout=60)[1]
    assert not sandbox.project.run_directory.exists()


@pytest.fixture
def own_engine(sandbox):
    """A project on a dockerd that no other test uses."""
    if os.geteuid() != 0 or sandbox.host.engine != "docker":
        skip_or_fail("only root can start a dockerd")
    directory = sandbox.mkdir(sandbox.directory / "engine")
    settings = hosts.start_dockerd(directory, directory / "storage")
    sandbox.host = replace(sandbox.host, engine_variables=settings)
    sandbox.env |= settings
    try:
        sandbox.host.copy_image(store.get_reference(load_images()["base"]))
        yield sandbox
    finally:
        sandbox.run_secdev("stop", status=None)
        hosts.stop_dockerd(directory)


@contextmanager
def kill_dockerd(directory):
    pid_files = (directory / "dockerd.pid", directory / "docker/containerd/containerd.pid")
    for pid_file in pid_files:
        kill_process(int(pid_file.read_text()))
        pid_file.unlink()
    try:
        yield
    finally:
        hosts.start_dockerd(
            directory, directory / "storage"
        )  # which ends the containers that it finds


def test_a_killed_engine_opens_nothing_and_is_named(own_engine):
    sandbox = own_engine
    sandbox.write(".plan/PLAN.md", "The plan.\n")
    sandbox.run_inside("echo result > data")
    with start_and_wait_until_up(sandbox, "base", "--", "sh", "-c", "echo up; sleep 900") as caller:
        with kill_dockerd(sandbox.directory / "engine"):
            assert (
                "Read-only" in sandbox.run_inside("cat data; rm -f .plan/PLAN.md", status=1).stderr
            )
        assert "docker" in caller.communicate(timeout=60)[1]
        assert caller.returncode == 125
    assert_recovers(sandbox)


def test_killing_every_process_leaves_nothing_behind(sandbox_with_plan):
    sandbox = sandbox_with_plan
    kill_supervisor_and_daemon(sandbox)
    sandbox.host.call_engine("kill", sandbox.project.container_name)
    sandbox.host.call_engine("wait", sandbox.project.container_name)
    assert "ended early" in sandbox.run_inside("true").stderr
    assert_recovers(sandbox)


def test_a_frozen_daemon_can_be_stopped(sandbox):
    sandbox.run_inside("true")
    os.kill(sandbox.daemon_pid, signal.SIGSTOP)
    sandbox.run_secdev("stop")
    assert not list_daemon_processes(sandbox)
    assert not sandbox.project.run_directory.exists()


@pytest.mark.parametrize("stage", ["claim", "warden/handover.sock", "init.sock"])
@pytest.mark.parametrize("victim", ["command", "its children too"])
def test_a_start_that_is_killed_half_way_is_repaired(sandbox, stage, victim):
    sandbox.write(".plan/PLAN.md", "The plan.\n")
    sandbox.write("data", "result\n")
    with sandbox.popen("secdev", "base", "--", "sleep", "900", stdin=subprocess.DEVNULL) as caller:
        wait_until(
            lambda: any(
                (sandbox.project.run_directory / name).exists() for name in (stage, "init.sock")
            )
        )
        children = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    for child in children if victim != "command" else []:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    assert_recovers(sandbox)


def test_running_out_of_processes_is_named_and_stays_inside(engine_sandbox):
    sandbox = engine_sandbox
    sandbox.configure("caps: {processes: 40}")
    with start_and_wait_until_up(sandbox, *PYTHON, FORK_ALL) as caller:
        assert "limit of processes" in sandbox.run_inside("true", status=125).stderr
        sandbox.run_secdev("stop")
        caller.communicate()
    sandbox.run_inside("true")


def test_the_daemon_survives_a_flood_of_bad_requests(sandbox):
    sandbox.run_inside("true")
    daemon = psutil.Process(sandbox.daemon_pid)
    descriptors = daemon.num_fds()
    sandbox.run_secdev(*PYTHON, FLOOD)
    assert sandbox.get_status()["running"]
    assert sandbox.daemon_pid == daemon.pid
    wait_until(lambda: daemon.num_fds() <= descriptors + 2)
    assert daemon.memory_info().rss < 150 * 1024**2
    assert os.listdir(sandbox.root / ".plan") == [".gitignore"]


def test_a_full_disk_is_named_and_loses_nothing(sandbox):
    if os.geteuid() != 0:
        skip_or_fail("only root can mount a small disk")
    disk = sandbox.mkdir(sandbox.directory / "disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "small", disk], check=True)
    try:
        sandbox.root = sandbox.mkdir(disk / "project")
        sandbox.env["XDG_STATE_HOME"] = str(disk / "state")
        sandbox.write(".plan/PLAN.md", "The plan.\n")
        filled = sandbox.run_inside("echo idea > new; ! cat /dev/zero > bulk; mv new PLAN.md")
        assert "No space left" in filled.stderr
        assert sandbox.run_inside("cat PLAN.md; ! echo >> PLAN.md").stdout == "The plan.\n"
        sandbox.run_secdev("stop")
        sandbox.run_on_host("cat /dev/zero >> bulk || true")
        assert "is full" in sandbox.run_inside("true", status=125).stderr
        sandbox.run_on_host("rm bulk")
        assert "plan accept" in sandbox.run_inside("true").stderr
        assert "+idea" in sandbox.run_secdev("plan", "accept", status=1).stdout
    finally:
        sandbox.run_secdev("stop", "--all", status=None)
        subprocess.run(["umount", "--lazy", disk], check=True)
