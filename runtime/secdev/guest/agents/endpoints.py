"""Which endpoints may receive the token of a vendor's sign-in.

Every CLI sends that token to whatever base URL is configured. Loopback is no exception to the
check: a port there can be a tunnel to another machine.
"""

from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from secdev.common.errors import SecdevError

PROXY_VARIABLE = "SUBSCRIPTION_PROXY_URL"
_DEFAULT_PORTS = {"http": 80, "https": 443}


def _parse_origin(url: object) -> tuple[str, str, int] | None:
    """Return `(scheme, host, port)`, or None if `url` is not an unambiguous HTTP(S) URL."""
    if not isinstance(url, str) or "\\" in url:  # JavaScript reads a backslash as a slash
        return None
    try:
        parts = urlsplit(url.strip())
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError, KeyError:
        return None
    return (parts.scheme, parts.hostname, port) if parts.hostname else None


def is_subscription_proxy(url: object, environment: Mapping[str, str]) -> bool:
    """Whether the user has declared that the origin of `url` forwards to their subscription."""
    origin = _parse_origin(url)
    return origin is not None and origin == _parse_origin(environment.get(PROXY_VARIABLE))


def is_third_party(
    url: object, vendor_hosts: Collection[str], environment: Mapping[str, str]
) -> bool:
    """Whether `url` is set, and is neither the vendor's nor the user's subscription proxy."""
    is_vendor = _parse_origin(url) in [("https", host, 443) for host in vendor_hosts]
    return bool(url) and not is_vendor and not is_subscription_proxy(url, environment)


def make_endpoint_error(cli_title: str, setting: str, url: object, hint: str) -> SecdevError:
    """The message shows only the origin of `url`, since the rest can contain a password."""
    origin = _parse_origin(url)
    endpoint = "{}://{}:{}".format(*origin) if origin else "an invalid URL"
    return SecdevError(
        f"{cli_title} would send its sign-in token to {endpoint} ({setting}).",
        f"{hint} If that endpoint is a proxy for your subscription, export "
        f"{PROXY_VARIABLE} with its URL and pass --env {PROXY_VARIABLE}.",
    )
