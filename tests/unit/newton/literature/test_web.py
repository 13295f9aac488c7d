import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from secdev_newton.literature import web

REFUSAL = "Not allowed; run secdev allow"
RESPONSE_HEADS = {
    "/ok": "200 OK\r\nContent-Type: Text/HTML; charset=utf-8\r\n\r\nbody",
    "/truncated": "200 OK\r\nContent-Length: 10\r\n\r\nbody",
    "/gone": "410 Gone\r\n\r\n",
    "/loop": "302 Found\r\nLocation: /loop\r\n\r\n",
    "/to-file": "302 Found\r\nLocation: file:///absent\r\n\r\n",
    "/endless": "200 OK\r\n\r\n",
    "/endless-redirect": "302 Found\r\nLocation: /ok\r\n\r\n",
    "/endless-header": "200 OK\r\nSlow: ",
}


class ScriptedHandler(BaseHTTPRequestHandler):
    """Refuses any other request, as the egress proxy does."""

    def do_GET(self):
        head = RESPONSE_HEADS.get(self.path, f"403 {REFUSAL}\r\n\r\n")
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.0 {head}".encode())
            while self.path.startswith("/endless"):
                self.wfile.write(b"x" * 100)
                time.sleep(0.02)

    def do_CONNECT(self):
        self.do_GET()


@pytest.fixture
def base_url(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("path", ["/ok", "/endless-redirect"])
def test_a_redirect_is_followed_without_reading_its_body(base_url, path):
    assert web.fetch_url(base_url + path) == (b"body", "text/html")


@pytest.mark.parametrize("path", ["/endless", "/endless-header"])
def test_the_timeout_covers_the_whole_response(base_url, path):
    with pytest.raises(web.ServiceUnavailableError, match=r"within 0\.3 s"):
        web.fetch_url(base_url + path, timeout=0.3)


def test_the_size_is_limited(base_url, monkeypatch):
    monkeypatch.setattr(web, "MAX_SOURCE_BYTES", 250)
    with pytest.raises(web.ServiceUnavailableError, match="more than 250 B"):
        web.fetch_url(f"{base_url}/endless")


@pytest.mark.parametrize("path", ["/truncated", "/loop", "/to-file", "x/invalid-port"])
def test_an_unusable_response_can_be_retried(base_url, path):
    with pytest.raises(web.ServiceUnavailableError):
        web.fetch_url(base_url + path)


def test_a_removed_paper_is_not_found(base_url):
    with pytest.raises(web.PaperNotFoundError):
        web.fetch_url(f"{base_url}/gone")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_proxys_refusal_is_reported(base_url, monkeypatch, scheme):
    monkeypatch.setenv("no_proxy", "localhost,::1")
    monkeypatch.setenv(f"{scheme}_proxy", base_url)
    with pytest.raises(web.ServiceUnavailableError, match=f"403 {REFUSAL}"):
        web.fetch_url(base_url.replace("http", scheme) + "/ok")
