"""The egress service. The proxy is imported in a worker thread, so that it delays no start."""

import threading
from collections.abc import Mapping
from contextlib import suppress

from secdev.common.errors import SecdevError
from secdev.features.egress.models import ApplyPolicyRequest
from secdev.plugins import RequestHandler, Service
from secdev.protocol import layout
from secdev.protocol.destinations import LOOPBACK_HOSTS, parse_rule
from secdev.sandbox.options import Options
lazy from secdev.features.egress.proxy_server import ProxyServer


class EgressService(Service):
    _server: ProxyServer | None = None

    def on_start(self) -> None:
        self._server_lock = threading.Lock()
        self._listener = self.context.listen_inside(layout.PROXY_PORT)
        self.context.start_worker(lambda: self._get_server().accept_connections(self._listener))
        self.context.start_worker(lambda: self._get_server().watch_policy_files())
        self.on_enter()

    def on_enter(self) -> None:
        """Forward the allowed ports of the host's loopback before the command runs."""
        # `apply_policy` reports a damaged allowlist.
        with suppress(SecdevError, OSError, TypeError, ValueError):
            entries = Options.load(self.context.project).allow
            if any(parse_rule(entry).host in LOOPBACK_HOSTS for entry in entries):
                self._get_server().apply_policy()

    def get_host_handlers(self) -> Mapping[str, RequestHandler]:
        return {ApplyPolicyRequest.operation: lambda _: self._get_server().apply_policy()}

    def on_exit(self) -> list[str]:
        return self._server.describe_new_refusals() if self._server else []

    def _get_server(self) -> ProxyServer:
        with self._server_lock:
            if not self._server:
                self._server = ProxyServer(self.context)
            return self._server
