"""One HTTP GET request, bounded in time and size."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, NoReturn
from urllib.parse import quote, urlsplit
lazy import ssl

lazy import httpx

from secdev.common.errors import SecdevError
from secdev.common.units import format_size

MAX_SOURCE_BYTES = 200 * 1024**2
METADATA_TIMEOUT_SECONDS = 15
DOWNLOAD_TIMEOUT_SECONDS = 120
_MAX_REDIRECTS = 10


class ServiceUnavailableError(SecdevError):
    """There is no usable response now; a retry may succeed."""


class PaperNotFoundError(SecdevError):
    """The service responded that the paper does not exist."""


class Response(NamedTuple):
    content: bytes
    media_type: str


@contextmanager
def _limit_duration(timeout: float, host: str) -> Iterator[None]:
    """httpx's timeout applies to each read, so a slow response would never exceed it."""

    def raise_timeout(*_: object) -> NoReturn:
        raise ServiceUnavailableError(f"{host}: no complete response within {timeout:g} s")

    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)


def _read_response(response: httpx.Response, host: str) -> Response:
    if not response.is_success:
        is_not_found = response.status_code in (404, 410)
        error_type = PaperNotFoundError if is_not_found else ServiceUnavailableError
        # The egress proxy explains a refusal in the reason phrase.
        raise error_type(f"{host} answered {response.status_code} {response.reason_phrase}")
    content = bytearray()
    for chunk in response.iter_raw():  # decompression could exceed the limit within one chunk
        content += chunk
        if len(content) > MAX_SOURCE_BYTES:
            raise ServiceUnavailableError(f"{host} sent more than {format_size(MAX_SOURCE_BYTES)}")
    media_type = response.headers.get("Content-Type", "").partition(";")[0]
    return Response(bytes(content), media_type.strip().lower())


def fetch_url(
    url: str, *, accept: str = "*/*", timeout: float = METADATA_TIMEOUT_SECONDS
) -> Response:
    """Call from the main thread, since `timeout` uses SIGALRM."""
    headers = {
        "Accept": accept,
        "Accept-Encoding": "identity",
        "User-Agent": "secdev-research-paper/1",
    }
    host = url
    try:
        host = urlsplit(url).netloc
        # The system's trust store, in place of certifi's, includes an institute's own CA.
        client = httpx.Client(
            headers=headers, timeout=METADATA_TIMEOUT_SECONDS, verify=ssl.create_default_context()
        )
        with client, _limit_duration(timeout, host):
            request = client.build_request("GET", quote(url, safe="%/:?&=#+,;@[]"))
            # `follow_redirects` would read the body of each redirect without a size limit.
            for _ in range(_MAX_REDIRECTS + 1):
                with closing(client.send(request, stream=True)) as response:
                    if not response.next_request:
                        return _read_response(response, host)
                    request = response.next_request
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        raise ServiceUnavailableError(f"{host}: {error}") from None
    raise ServiceUnavailableError(f"{host} redirected more than {_MAX_REDIRECTS} times")
