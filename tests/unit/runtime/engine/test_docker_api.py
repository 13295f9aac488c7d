"""Docker's image transfers, against a mock of the daemon's API on a Unix socket."""

import hashlib
import json
import os
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest

from secdev.engine import docker_api
from secdev.engine.errors import ImageNotFoundError, OperationFailedError

REFERENCE = "registry.test/secdev/base:0123"
IMAGE_STORE = docker_api.DockerImageStore(engine=None)  # transfers do not use the command line


class ApiHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.paths.append(self.path)
        is_version = self.path.endswith("/version")
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in [{"ApiVersion": "1.44"}] if is_version else self.server.events:
            chunk = event if isinstance(event, bytes) else json.dumps(event).encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def daemon(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("DOCKER_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    with (
        tempfile.TemporaryDirectory() as directory,  # tmp_path can be too long for a socket
        socketserver.ThreadingUnixStreamServer(f"{directory}/api.sock", ApiHandler) as server,
    ):
        server.paths, server.events, server.daemon_threads = [], [], True
        monkeypatch.setenv("DOCKER_HOST", f"unix://{server.server_address}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_pull_reports_the_bytes_of_all_layers(daemon):
    daemon.events = [
        {"id": layer_id, "progressDetail": {"current": current, "total": total}}
        for layer_id, current, total in (("a", 10, 100), ("b", 5, 50), ("a", 100, 100))
    ]
    IMAGE_STORE.pull_image(REFERENCE, {}, progress := mock.Mock())
    counts = [call.args for call in progress.report_bytes.call_args_list]
    assert counts == [(10, 100), (15, 150), (105, 150)]


@pytest.mark.parametrize(
    ("reason", "error_type"),
    [("manifest unknown", ImageNotFoundError), ("unauthorized", OperationFailedError)],
)
def test_an_error_event_fails_a_pull(daemon, reason, error_type):
    daemon.events = [{"status": "Pulling"}, {"errorDetail": {"message": reason}}]
    with pytest.raises(error_type, match=reason):
        IMAGE_STORE.pull_image(REFERENCE, {}, mock.Mock())


def test_several_images_are_saved_in_one_archive(daemon, tmp_path):
    daemon.events = [b"first", b"second"]
    IMAGE_STORE.save_archive(["a:1", "b:2"], tmp_path / "images.tar", progress := mock.Mock())
    assert parse_qs(urlsplit(daemon.paths[-1]).query) == {"names": ["a:1", "b:2"]}
    assert (tmp_path / "images.tar").read_bytes() == b"firstsecond"
    progress.report_bytes.assert_called_with(11, None)


def test_the_current_context_applies_unless_docker_host_is_set(daemon, tmp_path, monkeypatch):
    context_directory = tmp_path / "contexts/meta" / hashlib.sha256(b"test").hexdigest()
    context_directory.mkdir(parents=True)
    endpoints = {"docker": {"Host": os.environ["DOCKER_HOST"], "SkipTLSVerify": False}}
    metadata = {"Name": "test", "Metadata": {}, "Endpoints": endpoints}
    (context_directory / "meta.json").write_text(json.dumps(metadata))
    (tmp_path / "config.json").write_text('{"currentContext": "test"}')

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(OperationFailedError), docker_api._connect_api():
        pass
    assert daemon.paths == []

    monkeypatch.delenv("DOCKER_HOST")
    # Fail before any connection if the context were ignored in favour of the machine's daemon.
    monkeypatch.setattr("docker.utils.utils.DEFAULT_UNIX_SOCKET", f"http+unix://{tmp_path}/absent")
    with docker_api._connect_api() as api:
        assert api.api_version == "1.44"
    assert daemon.paths == ["/version"]
