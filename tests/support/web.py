"""Web servers and an upstream proxy, on the host's loopback."""

import base64
import hashlib
import json
import select
import shutil
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler
from urllib.parse import urlsplit


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128
    tls_context = None

    @property
    def port(self):
        return self.server_address[1]

    def finish_request(self, request, address):
        with suppress(OSError):
            request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if not self.tls_context:
                super().finish_request(request, address)
                return
            with self.tls_context.wrap_socket(request, server_side=True) as tls_socket:
                super().finish_request(tls_socket, address)


@contextmanager
def run_server(handler, certificate=None, address="127.0.0.1", **attributes):
    """Serve `handler`, with TLS if given a trustme `certificate`. `attributes` are set on the
    server.
    """
    with _Server((address, 0), handler) as server:
        vars(server).update(attributes, seen=[])
        if certificate:
            server.tls_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(server.tls_context)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _SiteHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, request, address, server):
        super().__init__(request, address, server, directory=server.directory)

    def log_message(self, *_):
        pass

    def copyfile(self, source, sink):
        if self.server.tls_context:
            shutil.copyfileobj(source, sink, 1 << 20)
        else:
            self.connection.sendfile(source)

    def do_GET(self):
        self.server.seen.append((self.path, dict(self.headers)))
        if self.path == "/hello":
            self._send_body(b"hello\n")
        elif self.path == "/stream":
            self._send_stream()
        elif self.path == "/socket":
            self.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n")
            self.wfile.write(self.rfile.readline().upper())
            self.close_connection = True
        else:
            super().do_GET()

    def do_POST(self):
        if self.headers["Content-Length"]:
            body = self.rfile.read(int(self.headers["Content-Length"]))
        else:
            body = b""
            while size := int(self.rfile.readline(), 16):
                body += self.rfile.read(size + 2)[:-2]
            self.rfile.readline()
        self._send_body(json.dumps(hashlib.sha256(body).hexdigest()).encode())

    def _send_body(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _send_stream(self):
        """Send one chunk, and the second only after the test releases `server.release`."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"6\r\nfirst\n\r\n")
        self.server.release.acquire(timeout=200)
        self.wfile.write(b"5\r\nlast\n\r\n0\r\n\r\n")


def run_site(directory, certificate=None, address="127.0.0.1"):
    return run_server(
        _SiteHandler, certificate, address, directory=directory, release=threading.Semaphore(0)
    )


class EchoHandler(socketserver.BaseRequestHandler):
    """Sends a greeting first, as SSH does, then echoes its input."""

    def handle(self):
        self.request.sendall(b"ready\n")
        while data := self.request.recv(1 << 20):
            self.server.seen.append(len(data))
            self.request.sendall(data)


class _UpstreamProxyHandler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        lines = list(iter(lambda: self.rfile.readline().rstrip(), b""))
        method, target, version = lines[0].decode().split()
        self.server.seen.append(target)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        auth_header = b"Proxy-Authorization: Basic " + base64.b64encode(
            self.server.credentials.encode()
        )
        port = self.server.routes.get(f"{url.hostname}:{url.port or 80}")
        if auth_header not in lines or not port:  # like some real proxies, echo the request
            status = 503 if auth_header in lines else 407
            self.wfile.write(b"HTTP/1.1 %d No\r\n\r\n%s" % (status, b"\n".join(lines)))
            return
        with socket.create_connection(("127.0.0.1", port)) as server:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                lines.remove(auth_header)
                lines[0] = f"{method} {url.path} {version}".encode()
                server.sendall(b"\r\n".join(lines) + b"\r\n\r\n")
            _relay_sockets(self.request, server)


def _relay_sockets(first, second):
    peers = {first: second, second: first}
    while True:
        for source in select.select(list(peers), [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            peers[source].sendall(data)


def run_upstream_proxy(credentials, routes, certificate=None):
    """`routes` maps each known `host:port` to a loopback port."""
    return run_server(_UpstreamProxyHandler, certificate, credentials=credentials, routes=routes)


def build_client_hello(name, version=ssl.TLSVersion.TLSv1_3):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.maximum_version = False, version
    outgoing = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()
