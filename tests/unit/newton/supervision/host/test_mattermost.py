import logging
import socketserver
import ssl
import threading

import pytest
import trustme

from secdev.common.errors import SecdevError
from secdev_newton.supervision.host import mattermost as client_module
from secdev_newton.supervision.host.mattermost import MattermostClient, MattermostError
from secdev_newton.supervision.host.settings import MattermostSettings
from tests.support import web
from tests.support.mattermost import TOKEN, ApiError, FakeMattermost


def test_the_token_follows_no_redirect(supervision, fake_server):
    supervision.write_config(server=fake_server.url, token=TOKEN)
    supervision.write_plan("ising")
    with FakeMattermost() as other:
        fake_server.inject_fault(
            "GET", "/me", ApiError(302, headers={"Location": f"{other.url}/api/v4/users/me"})
        )
        with pytest.raises(SecdevError, match="redirects"):
            supervision.run_inbox("--confirm")
        assert not other.requests


def test_the_token_reaches_no_output_or_file_even_if_the_server_echoes_it(
    supervision, mattermost, caplog
):
    mattermost.add_post("ada", f"The token is {TOKEN}.")
    assert supervision.read_replies() == [("ada", "new", "The token is [token].")]
    for _ in range(50):
        mattermost.inject_fault("GET", "/posts", ApiError(500, message=f"Bad header {TOKEN}"))
    assert "Bad header [token]" in supervision.post_report("hello")["trouble"]
    assert TOKEN not in caplog.text
    files = list(supervision.project.state.glob("channel/*.sqlite"))
    assert files
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("trusted", [True, False])
def test_https_needs_a_trusted_certificate(supervision, tmp_path, monkeypatch, trusted):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with FakeMattermost(tls) as fake_server:
        supervision.write_config(server=fake_server.url, token=TOKEN)
        supervision.write_plan("ising")
        if trusted:
            assert "lab/ising" in supervision.run_inbox("--confirm")
        else:
            with pytest.raises(SecdevError, match="certificate"):
                supervision.run_inbox("--confirm")
            assert not fake_server.requests


def test_the_callers_proxy_is_used_and_sees_no_token(supervision, monkeypatch):
    proxy_requests = []

    class ProxyHandler(socketserver.BaseRequestHandler):
        def handle(self):
            proxy_requests.append(self.request.recv(4096).decode())
            self.request.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")

    supervision.write_config(server="https://chat.invalid", token=TOKEN)
    supervision.write_plan("ising")
    with socketserver.TCPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_address[1]}")
        monkeypatch.setenv("no_proxy", "")
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        with pytest.raises(SecdevError, match="403 Forbidden"):
            supervision.run_inbox("--confirm")
    assert proxy_requests[0].startswith("CONNECT chat.invalid:443")
    assert TOKEN not in proxy_requests[0]


def get_account(server_url):
    return MattermostClient(MattermostSettings(server_url, TOKEN)).get_json("users", "me")


def test_an_echoed_token_is_not_logged_at_any_level(caplog):
    class EchoHandler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(f"HTTP/1.1 500 Bad {TOKEN}\r\nX-Echo: {TOKEN}\r\n\r\n".encode())

    caplog.set_level(logging.DEBUG)
    with (
        web.run_server(EchoHandler) as server,
        pytest.raises(MattermostError, match=r"Bad \[token"),
    ):
        get_account(f"http://127.0.0.1:{server.port}")
    assert TOKEN not in caplog.text


def test_the_response_size_is_limited(fake_server, monkeypatch):
    assert get_account(fake_server.url)["username"] == "bot"
    monkeypatch.setattr(client_module, "_MAX_RESPONSE_BYTES", 10)
    with pytest.raises(MattermostError, match="over 10 bytes"):
        get_account(fake_server.url)


def test_a_hanging_request_times_out_and_is_not_repeated(fake_server, monkeypatch):
    monkeypatch.setattr(client_module, "_TIMEOUT_SECONDS", 0.5)
    release = threading.Event()
    fake_server.inject_fault("GET", "/me", lambda: release.wait(20) and None)
    with pytest.raises(MattermostError, match="timed out"):
        get_account(fake_server.url)
    release.set()
    assert len(fake_server.requests) == 1


@pytest.mark.parametrize(
    "proxy_url", ["socks5://ada:secret@127.0.0.1", "http://ada:secret/x@127.0.0.1"]
)
def test_an_invalid_proxy_url_is_not_quoted(monkeypatch, proxy_url):
    monkeypatch.setenv("https_proxy", proxy_url)
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(MattermostError, match="https_proxy is not") as raised:
        get_account("https://chat.invalid")
    assert "secret" not in str(raised.value)


def test_a_loopback_server_bypasses_the_proxy(fake_server, monkeypatch):
    with FakeMattermost() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert get_account(fake_server.url)["username"] == "bot"
        assert not proxy.requests
