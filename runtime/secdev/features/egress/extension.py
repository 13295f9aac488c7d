"""The egress hooks of the `secdev` command: proxy variables, CA bundle, status and checks."""

import os
from collections.abc import Iterator
from pathlib import Path
lazy import ssl

from secdev.common.errors import SecdevError
from secdev.common.text import format_count
from secdev.images.certificates import read_host_certificates
from secdev.plugins import CheckResult, Extension, Mount, Requirements, StatusSection
from secdev.protocol import layout
from secdev.sandbox.config import load_caps
from secdev.sandbox.options import Options
lazy from secdev.features.egress.allowlist import ImageHosts, build_policy
lazy from secdev.features.egress.connector import UnreachableError
lazy from secdev.features.egress.refusals import load_refusal_counts
lazy from secdev.features.egress.upstream import UpstreamProxy
lazy from secdev.sandbox.network_options import describe_mode, get_effective_mode

_GUEST_CA_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
_MAX_STATUS_LINES = 10

_PROXY_URL = f"http://127.0.0.1:{layout.PROXY_PORT}"
# Docker sets any omitted variable from the host's configuration, including proxy passwords.
_PROXY_SETTINGS = {
    **dict.fromkeys(("http_proxy", "https_proxy", "ftp_proxy", "all_proxy"), _PROXY_URL),
    "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0",
}
ENVIRONMENT = {
    **_PROXY_SETTINGS,
    **{name.upper(): value for name, value in _PROXY_SETTINGS.items()},
    "NODE_USE_ENV_PROXY": "1",
}


class EgressExtension(Extension):
    @property
    def _ca_bundle_path(self) -> Path:
        return self.project.run_directory / _GUEST_CA_BUNDLE.name

    def prepare_start(self) -> list[str]:
        self._ca_bundle_path.write_bytes(_require_certificates())
        self._ca_bundle_path.chmod(0o644)
        return []

    def get_requirements(self) -> Requirements:
        return Requirements((Mount(self._ca_bundle_path, _GUEST_CA_BUNDLE),), ENVIRONMENT)

    def get_status(self, running: bool) -> StatusSection:
        options = Options.load(self.project)
        policy = build_policy(ImageHosts(), options, load_caps().network)
        all_counts = load_refusal_counts(self.project)
        counts = [count for count in all_counts if not policy.would_now_allow(count.refusal)]
        counts.sort(key=lambda count: (-count.hit_count, -count.last_time))
        lines = [describe_mode(options)]
        lines += (count.format_line() for count in counts[:_MAX_STATUS_LINES])
        if len(counts) > _MAX_STATUS_LINES:
            lines.append(f"and {len(counts) - _MAX_STATUS_LINES} more, which --json shows")
        refused = [count.to_json() for count in counts]
        data = {"mode": get_effective_mode(options), "allow": options.allow, "refused": refused}
        brief = f"{format_count(len(counts), 'host')} refused" if counts else ""
        return StatusSection("network", data, tuple(lines), brief)

    def run_checks(self) -> Iterator[CheckResult]:
        yield _check_certificates()
        yield _check_upstream()


def _require_certificates() -> bytes:
    if not (certificates := read_host_certificates()):
        raise SecdevError(
            "This host has no CA certificates, so HTTPS would fail in the sandbox.",
            "Install ca-certificates, or name a bundle in SSL_CERT_FILE.",
        )
    return certificates


def _check_certificates() -> CheckResult:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(cadata=_require_certificates().decode())
    except SecdevError as error:
        return CheckResult("CA", "fail", error.message, error.hint)
    except ssl.SSLError, ValueError:
        hint = "Fix the CA bundle (see SSL_CERT_FILE), or run: sudo update-ca-certificates"
        return CheckResult("CA", "fail", "A certificate that this host trusts is damaged.", hint)
    return CheckResult("CA", "ok", f"{context.cert_store_stats()['x509']} certificates")


def _check_upstream() -> CheckResult:
    try:
        proxies = [
            UpstreamProxy.from_environment(os.environ, scheme) for scheme in ("https", "http")
        ]
    except UnreachableError as error:
        hint = "export https_proxy=http://USER:PASSWORD@HOST:PORT http_proxy=... (percent-encoded)"
        return CheckResult("Upstream proxy", "fail", str(error), hint)
    names = dict.fromkeys(f"{proxy.host}:{proxy.port}" for proxy in proxies if proxy)
    return CheckResult("Upstream proxy", "ok", ", ".join(names) or "none is set")
