"""A client for the required subset of Mattermost's API v4. Only this module sends the token."""

import json
import logging
import os
import ssl
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import httpx

from secdev.common.errors import SecdevError
from secdev.common.text import escape_line
from secdev.protocol.destinations import LOOPBACK_HOSTS
from secdev_newton.supervision.host.settings import MattermostSettings

Post = dict[str, Any]

MAX_SINCE_POSTS = 1000  # a `since` query that returns this many has omitted arbitrary posts
FILES_PER_POST = 5  # servers accept 10, but the specification guarantees 5
_PAGE_SIZE = 200
_TIMEOUT_SECONDS = 20
_MIN_UPLOAD_BYTES_PER_SECOND = 100_000
_MAX_RESPONSE_BYTES = 96 * 1024**2
_MAX_RETRY_AFTER_SECONDS = 300
_HINTS_BY_STATUS = {
    401: "Check mattermost.token in config.yaml; it may have been revoked.",
    403: "Add the token's account to the team and the channel, and let it post.",
    404: "Check mattermost.server in config.yaml, and the channel in PLAN.md.",
}

# At DEBUG, httpcore logs response headers, in which a server may echo the token.
logging.getLogger("httpcore").setLevel(logging.INFO)


class MattermostError(SecdevError):
    """`status_code` is 0 if there was no usable response.

    `error_id` is set only if Mattermost itself responded, rather than a proxy in front of it.
    """

    def __init__(
        self, message: str, status_code: int = 0, error_id: str = "", retry_after_seconds: float = 0
    ) -> None:
        super().__init__(message, _HINTS_BY_STATUS.get(status_code, ""))
        self.status_code = status_code
        self.error_id = error_id
        self.retry_after_seconds = retry_after_seconds


class PostPage(NamedTuple):
    posts: list[Post]
    posts_by_id: dict[str, Post]  # also contains the roots of their threads


@cache
def _create_tls_context(server_url: str) -> ssl.SSLContext:
    """Trust the system's CAs and the user's bundles, instead of httpx's default, certifi."""
    context = ssl.create_default_context()
    if server_url.startswith("https:"):
        for bundle in filter(None, map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))):
            context.load_verify_locations(bundle)
    return context


def _find_proxy(server_url: str) -> httpx.Proxy | None:
    url = urlsplit(server_url)
    proxy_url = urllib.request.getproxies().get(url.scheme)
    if not proxy_url or url.hostname in LOOPBACK_HOSTS or urllib.request.proxy_bypass(url.netloc):
        return None
    try:
        parts = urlsplit(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
        if (
            parts.scheme not in ("http", "https")
            or "@" in parts.path + parts.query + parts.fragment
        ):
            raise ValueError
        tls_context = _create_tls_context(server_url) if parts.scheme == "https" else None
        return httpx.Proxy(parts.geturl(), ssl_context=tls_context)
    except ValueError, httpx.InvalidURL:  # their messages may quote the proxy's password
        raise MattermostError(
            f"{url.scheme}_proxy is not an http:// or https:// URL with a percent-encoded password."
        ) from None


class MattermostClient:
    def __init__(self, settings: MattermostSettings) -> None:
        self._server_url = settings.server
        self._token = settings.load_token()

    def get_json(self, *path: str, **query: str | int) -> Any:
        return self._call_api(path, query)

    def create_post(self, post: Post) -> Post:
        return dict(self._call_api(["posts"], {}, json.dumps(post).encode(), "application/json"))

    def upload_file(self, channel_id: str, name: str, content: bytes) -> str:
        query = {"channel_id": channel_id, "filename": name}
        response = self._call_api(["files"], query, content, "application/octet-stream")
        return str(response["file_infos"][0]["id"])

    def list_posts(self, channel_id: str, **query: str | int) -> PostPage:
        response = self.get_json("channels", channel_id, "posts", **query)
        posts_by_id = response["posts"] or {}
        return PostPage([posts_by_id[post_id] for post_id in response["order"] or ()], posts_by_id)

    def iter_pages(self, channel_id: str, floor_at: int) -> Iterator[PostPage]:
        """Yield every undeleted post created after `floor_at`, newest first. Pages may overlap.

        Page numbers would skip posts after concurrent deletions, and `before` skips posts of the
        same millisecond. So `before` is the oldest post that is newer than the page's last.
        """
        query: dict[str, Any] = {"page": 0}
        while True:
            page = self.list_posts(channel_id, per_page=_PAGE_SIZE, **query)
            yield page
            posts = page.posts
            if len(posts) < _PAGE_SIZE or (oldest_at := posts[-1]["create_at"]) <= floor_at:
                return
            if newer_posts := [post for post in posts if post["create_at"] > oldest_at]:
                query = {"page": 0, "before": newer_posts[-1]["id"]}
            else:
                query["page"] += 1

    def _call_api(
        self,
        path: Sequence[str],
        query: Mapping[str, str | int],
        body: bytes | None = None,
        content_type: str = "",
    ) -> Any:
        timeout = httpx.Timeout(_TIMEOUT_SECONDS + len(body or b"") / _MIN_UPLOAD_BYTES_PER_SECOND)
        try:
            request = httpx.Request(
                "GET" if body is None else "POST",
                f"{self._server_url}/api/v4/{'/'.join(quote(part, safe='') for part in path)}",
                params=query,
                content=body,
                headers={
                    "Authorization": f"Bearer {self._token}",
                    "User-Agent": "secdev",
                    "Accept-Encoding": "identity",  # decompression would defeat the size limit
                    **({"Content-Type": content_type} if content_type else {}),
                },
                extensions={"timeout": timeout.as_dict()},
            )
            response, content = self._send_request(request)
        except (OSError, httpx.HTTPError, httpx.InvalidURL) as error:
            reason = self._sanitize_text(error).rstrip(".")
            raise MattermostError(f"{self._server_url} does not respond: {reason}.") from None
        try:
            # Someone may paste the token into the channel, and a server may echo it.
            document = json.loads(content.replace(self._token.encode(), b"[token]"))
        except ValueError, RecursionError:
            document = None
        if response.status_code >= 300:
            raise self._build_error(response, document if isinstance(document, dict) else {})
        if not isinstance(document, dict | list):
            raise MattermostError(f"{self._server_url} did not return a Mattermost API response.")
        return document

    def _send_request(self, request: httpx.Request) -> tuple[httpx.Response, bytearray]:
        """Send `request` once, and return the response and its body.

        This uses a bare transport, which follows no redirect and logs nothing. `httpx.Client` logs
        each status line, in which a server may echo the token.
        """
        tls_context, proxy = _create_tls_context(self._server_url), _find_proxy(self._server_url)
        with (
            httpx.HTTPTransport(verify=tls_context, proxy=proxy) as transport,
            closing(transport.handle_request(request)) as response,
        ):
            content = bytearray()
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > _MAX_RESPONSE_BYTES:
                    raise MattermostError(
                        f"{self._server_url} sent a response of over {_MAX_RESPONSE_BYTES:,} bytes."
                    )
            return response, content

    def _build_error(self, response: httpx.Response, error_body: dict[str, Any]) -> MattermostError:
        status_code, headers = response.status_code, response.headers
        if status_code < 400:
            return MattermostError(
                f"{self._server_url} redirects to {self._sanitize_text(headers.get('Location'))}, "
                "and the token is not sent there. Correct mattermost.server in config.yaml."
            )
        # The specification calls X-RateLimit-Reset an epoch time, but servers send a duration.
        raw_delay = headers.get("Retry-After") or headers.get("X-RateLimit-Reset") or ""
        retry_after_seconds = 0
        if status_code in (429, 503) and raw_delay.isdecimal():
            retry_after_seconds = min(int(raw_delay[:6]), _MAX_RETRY_AFTER_SECONDS)
        detail = self._sanitize_text(error_body.get("message") or response.reason_phrase)
        message = f"{self._server_url} returned status {status_code}: {detail.rstrip('.')}."
        error_id = str(error_body.get("id", ""))
        return MattermostError(message, status_code, error_id, retry_after_seconds)

    def _sanitize_text(self, value: object) -> str:
        return escape_line(str(value).replace(self._token, "[token]"))[:200]
