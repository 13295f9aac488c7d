"""The real command, service and inbox, connected by real sockets but without a container."""

import json
import os
import socket
import subprocess
import sys
import threading

import pytest
import typer
from typer.testing import CliRunner

from secdev.common import rpc
from secdev.common.storage import load_record
from secdev.daemon import server
from secdev.features.agents import notices as agent_notices
from secdev.features.plan.store import PlanStore
from secdev.plugins import ServiceContext
from secdev.protocol import layout
from secdev_newton.supervision.host.inbox import inbox
from secdev_newton.supervision.host.service import SupervisionService
from tests.support.mattermost import TOKEN, FakeMattermost

_REPORT_SCRIPT = """
import pathlib, sys
from secdev.protocol import layout
layout.DAEMON_DIRECTORY, layout.GUEST_DIRECTORY = map(pathlib.Path, sys.argv[1:3])
sys.argv[:3] = ["research-report"]
from secdev_newton.commands.report import main
main()
"""


class SupervisionFixture:
    def __init__(self, project, config_path):
        self.project, self.config_path = project, config_path
        self.service = None
        self._children = []
        self.write_contract("fully-autonomous-researcher", unattended=True)
        self.write_plan("")
        (project.root / "LOG.md").write_text("# Log\n")

    def write_contract(self, name, unattended):
        header = f"---\ncontract: {name}\nunattended: {json.dumps(unattended)}\n---\n"
        PlanStore(self.project).save_file("CONTRACT.md", header)

    def write_plan(self, channel):
        PlanStore(self.project).save_file("PLAN.md", f"---\nlabel: gap\nchannel: {channel}\n---\n")

    def write_config(self, **mattermost):
        self.config_path.parent.mkdir(parents=True, exist_ok=True)
        self.config_path.write_text(json.dumps({"mattermost": mattermost}))

    def start_daemon(self):
        project = self.project
        for directory in (project.daemon_directory, project.guest_directory):
            directory.mkdir(parents=True, exist_ok=True)
        self.service = SupervisionService(
            ServiceContext(project, None, "", "", threading.Event(), None)
        )
        self.service.on_start()
        host_handlers = {"ready": lambda _: {"running": True}, **self.service.get_host_handlers()}
        self._listeners = []
        for path, handlers in (
            (project.daemon_directory / layout.DAEMON_SOCKET, self.service.get_guest_handlers()),
            (project.control_socket, host_handlers),
        ):
            self._listeners.append(rpc.listen(path))
            arguments = (self._listeners[-1], handlers)
            threading.Thread(target=server.serve_requests, args=arguments, daemon=True).start()

    def stop_daemon(self):
        if self.service:
            self.service.context.stopping.set()
            self.service.on_stop()
            for listener in self._listeners:
                listener.shutdown(socket.SHUT_RDWR)
                listener.close()
        self.service = None

    def close(self):
        for child in self._children:
            child.kill()
            child.wait()
        self.stop_daemon()

    def spawn_report(self, *arguments, agent="alice", **options):
        project = self.project
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = subprocess.Popen(
            [
                sys.executable,
                "-c",
                _REPORT_SCRIPT,
                project.daemon_directory,
                project.guest_directory,
                *arguments,
            ],
            env=os.environ | {"SECDEV_AGENT": agent, "SECDEV_PROJECT": str(project.root)},
            cwd=project.root,
            text=True,
            **pipes | options,
        )
        self._children.append(child)
        return child

    def ask_question(self, question="Go on?", timeout="1h", **options):
        """Return the process once the daemon has accepted the question."""
        child = self.spawn_report(
            "--ask", question, "--default", "stop here", "--timeout", timeout, **options
        )
        assert "Waiting for a reply" in child.stderr.readline()
        return child

    def wait_for_output(self, child, status=0, input=None):
        output = "".join(filter(None, child.communicate(input, timeout=30)))
        assert child.returncode == status, output
        return output

    def run_report(self, *arguments, status=0, input=None, **options):
        return self.wait_for_output(self.spawn_report(*arguments, **options), status, input)

    def send_request(self, operation, descriptors=(), *, acknowledge=True, agent="alice", **fields):
        """Speak the command's protocol directly, which saves starting a process."""
        with rpc.connect(self.project.daemon_directory / layout.DAEMON_SOCKET) as channel:
            channel.send({"op": operation, "agent": agent, **fields}, descriptors)
            response = channel.receive_response(30)
            if acknowledge and "replies" in response:
                channel.send({})
                channel.receive_response(30)
            return response

    def post_report(self, text, **options):
        return self.send_request("report.post", text=text, **options)

    def read_replies(self, agent="alice"):
        batch = self.send_request("report.read", agent=agent)["replies"]
        return [(reply["author"], reply["change"], reply["text"]) for reply in batch]

    def run_inbox(self, *arguments, input=None):
        app = typer.Typer()
        app.command()(inbox)
        return CliRunner().invoke(app, arguments, input=input, catch_exceptions=False).output

    @property
    def notices(self):
        empty = {"notices": [], "awaited": {}}
        return (
            load_record(
                agent_notices.get_notice_directory(self.project) / agent_notices.NOTICES_FILE
            )
            or empty
        )

    @property
    def notified_agents(self):
        return [notice["agent"] for notice in self.notices["notices"]]

    @property
    def log_text(self):
        return (self.project.root / "LOG.md").read_text()


@pytest.fixture
def supervision(project, tmp_path, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("LOGNAME", "alan")
    fixture = SupervisionFixture(project, tmp_path / "config/secdev/config.yaml")
    fixture.start_daemon()
    yield fixture
    fixture.close()


@pytest.fixture
def fake_server():
    with FakeMattermost() as server:
        yield server


@pytest.fixture
def mattermost(supervision, fake_server):
    """The fake server, after the user has confirmed the project's channel on it."""
    supervision.write_config(server=fake_server.url, token=TOKEN, poll="0.1s")
    supervision.write_plan("ising")
    supervision.run_inbox("--confirm")
    return fake_server
