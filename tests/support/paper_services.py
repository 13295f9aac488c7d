"""A mock of arXiv and doi.org on loopback, with their known quirks. The papers are made up."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit
from xml.sax.saxutils import escape

DOI = "10.5555/(SICI)1<2>3;4_x"
PREPRINTS = {
    "2301.01234": ("The $\\mathbb{Z}_2$ gap at 100% of\n  $h_c^2$ & Schr\\\"odinger's #1", DOI),
    "quant-ph/9705001": ("An old-style identifier", ""),
}
RECORDS = {
    DOI.lower(): {
        "type": "journal-article",
        "title": "The <i>gap</i> of H<sub>2</sub>O &amp;amp; α–β {chains Ж 量",
        "author": [{"family": "Müller", "given": "Ał"}, {"name": "Test and Example Group"}],
        "container-title": "Tests &amp; Examples",
        "issued": {"date-parts": [[2023, 9]]},
        "volume": "7",
        "page": "11–19",
    },
    "10.48550/arxiv.2301.01234": {"type": "article", "title": "Known to DataCite"},
}
PAGE = '<meta name="citation_title" content="A page on 50% &amp; more"><title>Ignored</title>'


def _render_atom_entry(arxiv_id):
    title, doi = PREPRINTS[arxiv_id]
    return (
        f"<entry><id>http://arxiv.org/abs/{arxiv_id}v2</id><title>{escape(title)}</title>"
        "<published>2023-01-03T00:00:00Z</published><author><name>Ał Müller</name></author>"
        f"<arxiv:doi>{escape(doi)}</arxiv:doi></entry>"
    )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, media_type, body = self._build_response(urlsplit(self.path))
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def _build_response(self, url):
        if url.path.startswith(self.server.failing_prefixes):
            return 429, "text/plain", "Rate exceeded."
        if url.path == "/api/query":
            arxiv_ids = [
                name.removesuffix("v2") for name in parse_qs(url.query)["id_list"][0].split(",")
            ]
            namespaces = (
                'xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"'
            )
            entries = "".join(_render_atom_entry(name) for name in arxiv_ids if name in PREPRINTS)
            return 200, "application/atom+xml", f"<feed {namespaces}>{entries}</feed>"
        if url.path.startswith("/pdf/"):
            return 200, "application/pdf", f"%PDF-1.4 {url.path}"
        if url.path.startswith(("/page", "/10.5555/landing")):
            return 200, "text/html", PAGE
        if (record := RECORDS.get(unquote(url.path[1:]).lower())) and "csl" in self.headers[
            "Accept"
        ]:
            return 200, "application/vnd.citationstyles.csl+json", json.dumps(record)
        return 404, "text/plain", "Not found"

    def log_message(self, *_):
        pass


@contextmanager
def serve_paper_services():
    """Paths that start with one of `server.failing_prefixes` get a 429."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.failing_prefixes = [], ()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
