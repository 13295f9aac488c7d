"""The proxy on socket pairs, with a resolver that maps every name to 127.0.0.1."""

import base64
import hashlib
import os
import socket
import socketserver
import ssl
import threading
from contextlib import ExitStack, suppress
from ipaddress import ip_address

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from secdev.features.egress import http_messages, proxy
from secdev.features.egress.allowlist import ImageHosts, build_policy
from secdev.features.egress.client_hello import ACCESS_DENIED_ALERT
from secdev.features.egress.connector import UnreachableError, connect_to_first
from secdev.features.egress.upstream import UpstreamProxy, should_bypass_proxy
from secdev.protocol.destinations import parse_destination
from secdev.sandbox.options import Options
from tests.support import web
from tests.support.waiting import wait_until

LOOPBACK_ADDRESS = ip_address("127.0.0.1")
CREDENTIALS = "ada:p@ss word"
CA = trustme.CA()


class ProxyFixture:
    def __init__(self):
        self.environment, self.resolved_names, self.refusal_causes = {}, [], []
        self.sockets = ExitStack()
        self.set_allowlist()
        self.proxy = proxy.Proxy(
            lambda: self.policy,
            lambda refusal: self.refusal_causes.append(refusal.cause),
            environment=self.environment,
            resolve_name=lambda name: self.resolved_names.append(name) or [LOOPBACK_ADDRESS],
        )

    def set_allowlist(self, *entries):
        self.policy = build_policy(ImageHosts(), Options(allow=entries), "public")

    def open_client(self, data=b""):
        client, proxy_side = socket.socketpair()
        client.settimeout(10)
        self.proxy.handle_connection(proxy_side)
        with suppress(BrokenPipeError):
            client.sendall(data.encode() if isinstance(data, str) else data)
        return self.sockets.enter_context(client)

    def send_request(self, data):
        return read_to_end(self.open_client(data))

    def get_http(self, url, headers=""):
        return self.send_request(f"GET {url} HTTP/1.1\r\nHost: ignored.test\r\n{headers}\r\n")

    def open_tunnel(self, target, early_data=b""):
        client = self.open_client(f"CONNECT {target} HTTP/1.0\r\n\r\n".encode() + early_data)
        assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 200")
        return client

    def get_https(self, target, name):
        context = ssl.create_default_context(cadata=CA.cert_pem.bytes().decode())
        with context.wrap_socket(self.open_tunnel(target), server_hostname=name) as client:
            client.sendall(b"GET /hello HTTP/1.0\r\n\r\n")
            return read_to_end(client)


def read_to_end(client):
    return b"".join(iter(lambda: client.recv(1 << 20), b""))


def read_until(client, terminator):
    data = b""
    while not data.endswith(terminator):
        data += (byte := client.recv(1))
        assert byte, data
    return data


@pytest.fixture
def harness():
    harness = ProxyFixture()
    with harness.sockets:
        yield harness


@pytest.fixture
def http_server(harness, tmp_path):
    with web.run_site(tmp_path) as server:
        server.target = f"data.test:{server.port}"
        harness.set_allowlist(server.target)
        yield server


@pytest.fixture
def https_server(harness, tmp_path):
    with web.run_site(tmp_path, CA.issue_cert("data.test", "other.test", "127.0.0.1")) as server:
        server.target = f"data.test:{server.port}"
        harness.set_allowlist(server.target, f"127.0.0.1:{server.port}")
        yield server


@pytest.fixture
def echo_server(harness):
    with web.run_server(web.EchoHandler) as server:
        server.target = f"data.test:{server.port}"
        harness.set_allowlist(server.target)
        yield server


@pytest.fixture(params=["http", "https"])
def upstream_proxy(request, harness, http_server, https_server, echo_server, tmp_path, monkeypatch):
    CA.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    certificate = CA.issue_cert("127.0.0.1") if request.param == "https" else None
    routes = {
        "data.test:80": http_server.port,
        "data.test:443": https_server.port,
        "ssh.test:443": echo_server.port,
    }
    with web.run_upstream_proxy(CREDENTIALS, routes, certificate) as server:
        url = f"{request.param}://ada:p%40ss%20word@127.0.0.1:{server.port}"
        harness.environment.update(HTTPS_PROXY=url, http_proxy=url)
        harness.set_allowlist("data.test", "gone.test", "ssh.test")
        yield server


def test_a_refusal_names_the_command_and_resolves_no_name(harness, http_server):
    assert harness.get_http(f"http://{http_server.target}/hello").endswith(b"hello\n")
    for response in (
        harness.get_http("http://no.test/"),
        harness.send_request("CONNECT no.test:443 HTTP/1.0\r\n\r\n"),
    ):
        status_line, *_, body = response.splitlines()
        assert status_line == b"HTTP/1.1 403 " + body
        assert body.endswith(b": secdev allow no.test")
    assert harness.resolved_names == ["data.test"]
    assert harness.refusal_causes == ["unlisted"] * 2


def test_the_tls_server_name_must_match_the_connect_target(harness, https_server):
    assert harness.get_https(https_server.target, "data.test").endswith(b"hello\n")
    assert harness.get_https(f"127.0.0.1:{https_server.port}", "127.0.0.1").endswith(b"hello\n")
    for target in (https_server.target, f"127.0.0.1:{https_server.port}"):
        with pytest.raises(ssl.SSLError, match="ACCESS_DENIED"):
            harness.get_https(target, "other.test")
    assert len(https_server.seen) == 2
    assert harness.refusal_causes == ["other name"] * 2


@pytest.mark.parametrize("name", ["other.test", None])
def test_a_mismatched_hello_is_not_forwarded_even_if_sent_early(harness, echo_server, name):
    valid_hello = web.build_client_hello("data.test")
    read_until(harness.open_tunnel(echo_server.target, valid_hello), b"ready\n" + valid_hello)
    assert read_to_end(
        harness.open_tunnel(echo_server.target, web.build_client_hello(name))
    ).endswith(ACCESS_DENIED_ALERT)
    assert sum(echo_server.seen) == len(valid_hello)


def test_a_tunnel_relays_large_data_and_propagates_a_half_close(harness, echo_server):
    data, client = b"x" + os.urandom(20_000_000), harness.open_tunnel(echo_server.target)
    assert read_until(client, b"\n") == b"ready\n"
    threading.Thread(target=lambda: (client.sendall(data), client.shutdown(socket.SHUT_WR))).start()
    assert hashlib.sha256(read_to_end(client)).digest() == hashlib.sha256(data).digest()


def test_streams_are_unbuffered_and_have_no_idle_timeout(harness, http_server, monkeypatch):
    monkeypatch.setattr(http_messages, "HEAD_TIMEOUT_SECONDS", 0.2)
    direct = harness.open_client(
        f"GET http://{http_server.target}/stream HTTP/1.1\r\nHost: x\r\n\r\n"
    )
    tunnelled = harness.open_tunnel(http_server.target, b"GET /stream HTTP/1.1\r\nHost: x\r\n\r\n")
    for client in (direct, tunnelled):
        read_until(client, b"first\n")
    assert harness.send_request("GET http://") == b""  # an incomplete head does time out
    http_server.release.release(2)
    for client in (direct, tunnelled):
        read_until(client, b"last\n")


def test_plain_http_cannot_name_another_site(harness, http_server):
    pipelined_request = "\r\nGET http://other.test/hello HTTP/1.1\r\nHost: other.test\r\n"
    response = harness.get_http(
        f"http://{http_server.target}/hello", "Proxy-Authorization: x\r\n" + pipelined_request
    )
    assert response.count(b"hello") == 1
    assert b"Connection: close" in response
    assert http_server.seen == [("/hello", {"Host": http_server.target, "Connection": "close"})]


@pytest.mark.parametrize("chunked", [False, True])
def test_uploads(harness, http_server, chunked):
    body = os.urandom(3_000_000)
    length = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {len(body)}"
    head = (
        f"POST http://{http_server.target}/ HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n{length}"
    )
    client = harness.open_client(head + "\r\n\r\n")
    assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 100")
    client.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body) if chunked else body)
    assert hashlib.sha256(body).hexdigest().encode() in read_to_end(client)


def test_websockets(harness, http_server):
    upgrade = "Host: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    client = harness.open_client(f"GET http://{http_server.target}/socket HTTP/1.1\r\n{upgrade}")
    assert read_until(client, b"\r\n\r\n").startswith(b"HTTP/1.1 101")
    client.sendall(b"ping\n")
    assert read_to_end(client) == b"PING\n"


def test_a_policy_change_closes_only_disallowed_connections(harness, echo_server):
    other = f"other.test:{echo_server.port}"
    harness.set_allowlist(echo_server.target, other)
    allowed_client, refused_client = (
        harness.open_tunnel(echo_server.target, b"a"),
        harness.open_tunnel(other, b"a"),
    )
    for client in (allowed_client, refused_client):
        read_until(client, b"ready\na")
    harness.set_allowlist(echo_server.target)
    harness.proxy.close_disallowed_connections()
    assert read_to_end(refused_client) == b""
    allowed_client.sendall(b"b")
    assert allowed_client.recv(1) == b"b"


@pytest.mark.parametrize(
    "invalid_request",
    [
        "CONNECT data.test HTTP/1.0\r\n\r\n",
        "CONNECT no.test\0.{} HTTP/1.0\r\n\r\n",
        "GET /hello HTTP/1.1\r\nHost: {}\r\n\r\n",
        "GET http://{}@no.test/ HTTP/1.0\r\n\r\n",
        "GET ftp://{}/ HTTP/1.0\r\n\r\n",
        "POST http://{}/ HTTP/1.0\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        pytest.param("GET http://{}/ HTTP/1.0\r\n" + "A: b\r\n" * 30_000, id="endless"),
    ],
)
def test_invalid_requests_get_status_400(harness, http_server, invalid_request):
    assert harness.send_request(invalid_request.format(http_server.target)).startswith(
        b"HTTP/1.1 400 secdev"
    )
    assert harness.resolved_names == []


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@given(st.sampled_from([b"", b"CONNECT ", b"GET http://"]), st.binary(max_size=30))
def test_garbage_requests_are_rejected(prefix, garbage):
    harness = ProxyFixture()
    with harness.sockets:
        assert harness.send_request(prefix + garbage + b" HTTP/1.0\r\n\r\n").startswith(
            b"HTTP/1.1 40"
        )


class SilentHandler(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.stop_event.wait(20)


def test_connections_are_bounded_and_a_silent_server_leaks_none(monkeypatch):
    monkeypatch.setattr(proxy, "MAX_CONNECTIONS", 2)
    harness = ProxyFixture()
    with (
        harness.sockets,
        web.run_server(SilentHandler, stop_event=threading.Event()) as silent_server,
    ):
        harness.set_allowlist(target := f"data.test:{silent_server.port}")
        first, _ = harness.open_tunnel(target), harness.open_tunnel(target)
        assert read_until(harness.open_client(), b"\r\n").startswith(
            b"HTTP/1.1 503 secdev's proxy is full"
        )
        first.close()
        wait_until(
            lambda: (
                b" 403 " in read_until(harness.open_client("CONNECT a.test:1 HTTP/1.0\n\n"), b"\n")
            )
        )
        silent_server.stop_event.set()


def test_a_failed_address_falls_back_to_the_next(harness, echo_server):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.2", echo_server.port))
        with connect_to_first(
            [ip_address("127.0.0.2"), LOOPBACK_ADDRESS], echo_server.port
        ) as server:
            assert server.recv(9) == b"ready\n"
        harness.set_allowlist(target := f"127.0.0.2:{echo_server.port}")
        assert b"502 secdev's proxy could not connect" in harness.get_http(f"http://{target}/")


def test_behind_an_upstream_proxy(harness, upstream_proxy, http_server, tmp_path):
    (tmp_path / "large").write_bytes(large := os.urandom(5_000_000))
    assert harness.get_https("data.test:443", "data.test").endswith(b"hello\n")
    assert harness.get_http("http://data.test/large").endswith(large)
    client = harness.open_tunnel("data.test:80", b"GET /hello HTTP/1.1\r\nHost: other.test\r\n\r\n")
    assert read_to_end(client).endswith(b"hello\n")
    assert http_server.seen[-1][1]["Host"] == "data.test"
    assert b" 403 " in harness.get_http("http://no.test/")
    assert upstream_proxy.seen == [
        "data.test:443",
        "http://data.test/large",
        "http://data.test/hello",
    ]
    assert harness.resolved_names == []


def test_port_443_carries_only_tls_unless_it_is_listed_by_number(
    harness, upstream_proxy, echo_server
):
    assert read_to_end(harness.open_tunnel("ssh.test:443", b"SSH-2.0\n")).endswith(
        ACCESS_DENIED_ALERT
    )
    assert (echo_server.seen, harness.refusal_causes) == ([], ["not TLS"])
    harness.set_allowlist("ssh.test:443")
    read_until(harness.open_tunnel("ssh.test:443", b"SSH-2.0\n"), b"SSH-2.0\n")


def test_no_response_contains_the_upstream_proxys_password(harness, upstream_proxy):
    def iter_error_responses():
        yield harness.get_http("http://gone.test/")
        yield harness.send_request("CONNECT gone.test:443 HTTP/1.0\r\n\r\n")
        yield harness.send_request("TRACE http://data.test/ HTTP/1.0\r\nMax-Forwards: 0\r\n\r\n")

    responses = list(iter_error_responses())
    harness.environment.update(
        {name: url.replace("ada", "bob") for name, url in harness.environment.items()}
    )
    responses += iter_error_responses()
    assert [int(response.split()[1]) for response in responses] == [503, 502, 400, 502, 502, 400]
    assert b"requires credentials" in responses[3]
    for secret in (b"word", base64.b64encode(CREDENTIALS.encode())[4:]):
        assert secret not in b"".join(responses)


@pytest.mark.parametrize(
    "url", ["socks5://u:secret@p.test", "http://u:secret/x@p.test", "http://u:1#secret@p.test", ":"]
)
def test_an_unusable_upstream_setting_is_named_but_not_quoted(url):
    assert (
        UpstreamProxy.from_environment({"all_proxy": "u:secret@p.test:8080"}, "https").port == 8080
    )
    with pytest.raises(UnreachableError, match="all_proxy") as raised:
        UpstreamProxy.from_environment({"ALL_PROXY": url}, "https")
    assert "secret" not in str(raised.value)


def test_no_proxy():
    environment = {"NO_PROXY": " .Lab.test, b.test:8443,10.0.0.0/8 [fd00::1],*.c.test"}
    for target in ("lab.test", "a.lab.test", "b.test:8443", "10.1.1.1", "[fd00::1]", "a.c.test"):
        assert should_bypass_proxy(environment, parse_destination(target, 443))
    for target in ("xlab.test", "b.test", "11.0.0.0"):
        assert not should_bypass_proxy(environment, parse_destination(target, 443))
        assert should_bypass_proxy({"no_proxy": "*"}, parse_destination(target, 443))
    assert should_bypass_proxy({}, parse_destination("localhost:1"))
