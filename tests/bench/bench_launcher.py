"""Entering, starting and idling, beside `srt` and the dev container CLI."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from secdev.images import store
from secdev.images.manifest import load_images
from tests.support import hosts
from tests.support.project import open_project

IDLE_SECONDS = 30


@pytest.fixture(scope="module")
def peers(main_host):
    """The peers' programs, and the base image's Node, which is new enough for them."""
    for program in ("npm", "bwrap", "socat", "rg"):
        if not shutil.which(program):
            hosts.skip_or_fail(f"the peers need {program}")
    main_host.ensure_image("base")
    directory = hosts.CACHE_DIRECTORY / "peers"
    directory.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("peers.json"), directory / "package.json")
    subprocess.run(["npm", "install", "--silent"], cwd=directory, check=True)
    if not (directory / "conda").exists():
        container_id = main_host.call_engine(
            "create", store.get_reference(load_images()["base"])
        ).stdout.strip()
        main_host.call_engine("cp", f"{container_id}:/opt/conda", directory)
        main_host.call_engine("rm", container_id)
    return f"{directory}/conda/bin:{directory}/node_modules/.bin"


@pytest.fixture
def newton(engine_host):
    with open_project(engine_host, "newton") as sandbox:
        sandbox.run_secdev("newton", "--", "research-init", "--label", "bench", "--yes")
        yield sandbox


class DevContainer:
    """The same image under the dev container CLI, with its quickest settings."""

    def __init__(self, sandbox, peers):
        self._sandbox = sandbox
        self.directory = sandbox.mkdir(sandbox.directory / "peer")
        self.env = {"PATH": f"{peers}:{sandbox.env['PATH']}"}
        engine = sandbox.write(
            sandbox.directory / sandbox.host.engine,
            f'#!/bin/sh\nexec {" ".join(sandbox.host.engine_command)} "$@"\n',
        )
        engine.chmod(0o755)
        self._flags = ["--workspace-folder", self.directory, "--docker-path", engine]
        settings = {
            "image": store.get_reference(load_images()["newton"]),
            "runArgs": ["--network=none", "--stop-signal=SIGKILL"],
            "userEnvProbe": "none",
            "updateRemoteUserUID": False,
        }
        sandbox.write(self.directory / ".devcontainer.json", json.dumps(settings))

    def up(self):
        output = self._sandbox.run("devcontainer", "up", *self._flags, env=self.env).stdout
        self._container = json.loads(output.splitlines()[-1])["containerId"]

    def enter(self):
        self._sandbox.run("devcontainer", "exec", *self._flags, "true", env=self.env)

    def remove(self):
        self._sandbox.host.call_engine("rm", "--force", self._container)


def test_enter(newton, peers, compare):
    peer = DevContainer(newton, peers)
    peer.up()
    candidates = {
        "srt": compare.timed(lambda: newton.run("srt", "true", cwd=peer.directory, env=peer.env)),
        "devcontainer exec": compare.timed(peer.enter),
    }
    try:
        best = min(
            candidates, key=lambda name: statistics.median(candidates[name]() for _ in range(5))
        )
        ours = compare.timed(lambda: newton.run_secdev("newton", "--", "true"))
        work = f"Enter, {newton.host.engine}"
        compare(work, ours, candidates[best], beside=best, target=0.5, rounds=15)
    finally:
        peer.remove()


def test_start(newton, peers, compare):
    peer = DevContainer(newton, peers)

    def ours():
        newton.run_secdev("stop")
        return compare.timed(lambda: newton.run_secdev("newton", "--", "true"))()

    def theirs():
        seconds = compare.timed(peer.up)() + compare.timed(peer.enter)()
        peer.remove()
        return seconds

    compare(
        f"Start, {newton.host.engine}", ours, theirs, beside="devcontainer up + exec", target=0.5
    )


def test_idle(newton, compare):
    """The daemon, init, and the engine's process that watches this container."""
    inspected = newton.host.call_engine(
        "inspect", "--format={{.State.Pid}}", newton.project.container_name
    )
    init = psutil.Process(int(inspected.stdout))
    processes = [psutil.Process(newton.daemon_pid), init, init.parent()]

    def cpu_seconds():
        threads = (
            item for process in processes for item in Path(f"/proc/{process.pid}/task").iterdir()
        )
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    time.sleep(3)
    shares = []
    for _ in range(2):
        before = cpu_seconds()
        time.sleep(IDLE_SECONDS)
        shares.append(100 * (cpu_seconds() - before) / IDLE_SECONDS)
    memory = sum(item.memory_info().rss for item in processes) / 1e6
    compare.absolute(f"Idle CPU, {newton.host.engine}", shares, target=0.2, unit="%")
    compare.absolute(f"Idle memory, {newton.host.engine}", [memory], target=120, unit="MB")
