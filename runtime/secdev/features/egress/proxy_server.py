"""The listeners inside a sandbox: the proxy port, and forwards to the host's loopback."""

import errno
import socket
import threading
import time
from functools import partial

from secdev.common.directory_watcher import ENTRY_EVENTS, SAVE_EVENTS, DirectoryWatcher
from secdev.common.errors import SecdevError
from secdev.features.egress import relay
from secdev.features.egress.live_policy import LivePolicy
from secdev.features.egress.models import ApplyPolicyResponse
from secdev.features.egress.policy import Policy
from secdev.features.egress.proxy import Proxy
from secdev.features.egress.refusals import RefusalLog
from secdev.plugins import ServiceContext
from secdev.protocol.destinations import LOOPBACK_HOSTS, Destination

CONNECTIONS_PER_SECOND = 1000
_POLL_INTERVAL_SECONDS = 15
_MAX_REFUSAL_LINES = 3


class ProxyServer:
    def __init__(self, context: ServiceContext) -> None:
        self._context = context
        self._live_policy = LivePolicy(context)
        self._refusal_log = RefusalLog(context.project)
        self._proxy = Proxy(self._live_policy.get_policy, self._refusal_log.record_refusal)
        self._forward_listeners: dict[Destination, socket.socket] = {}
        self._applied_policy: Policy | None = None
        self._apply_lock = threading.Lock()

    def accept_connections(
        self, listener: socket.socket, destination: Destination | None = None
    ) -> None:
        """Pass connections to the proxy until `listener` is shut down."""
        while True:
            try:
                self._proxy.handle_connection(listener.accept()[0], destination)
            except OSError as error:
                if error.errno in (errno.EINVAL, errno.EBADF):
                    return
                time.sleep(0.1)
            time.sleep(1 / CONNECTIONS_PER_SECOND)

    def watch_policy_files(self) -> None:
        watcher = DirectoryWatcher(
            {path.parent: [path.name] for path in self._live_policy.source_paths},
            ENTRY_EVENTS | SAVE_EVENTS,
        )
        while not self._context.stopping.is_set():
            self.apply_policy()
            watcher.wait_for_change(_POLL_INTERVAL_SECONDS)

    def apply_policy(self) -> ApplyPolicyResponse:
        """Update open connections and port forwards to match the current policy."""
        with self._apply_lock:
            if (policy := self._live_policy.get_policy()) is not self._applied_policy:
                self._proxy.close_disallowed_connections()
                self._refusal_log.remove_allowed(policy)
                self._applied_policy = policy
            errors = self._update_port_forwards(policy)
        if self._live_policy.last_error:
            errors.append(f"Everything is refused: {self._live_policy.last_error}")
        return ApplyPolicyResponse(sorted(map(str, policy.rules | policy.explicit_rules)), errors)

    def describe_new_refusals(self) -> list[str]:
        refusals = self._refusal_log.take_unreported()
        lines = [
            f"Refused {refusal.destination} ({refusal.reason})."
            + (f" To allow it, run on the host: {refusal.command}" if refusal.command else "")
            for refusal in refusals[-_MAX_REFUSAL_LINES:]
        ]
        if len(refusals) > _MAX_REFUSAL_LINES:
            lines.append(
                f"`secdev status` shows {len(refusals) - _MAX_REFUSAL_LINES} more refused hosts."
            )
        return lines

    def _update_port_forwards(self, policy: Policy) -> list[str]:
        loopback_rules = [
            rule for rule in sorted(policy.explicit_rules, key=str) if rule.host in LOOPBACK_HOSTS
        ]
        requested = {
            port: Destination(host, port) for host, port in loopback_rules if port
        }.values()
        for destination in self._forward_listeners.keys() - requested:
            with self._forward_listeners.pop(destination) as listener:
                relay.shut_down_socket(listener)
        errors = []
        for destination in set(requested) - self._forward_listeners.keys():
            try:
                listener = self._context.listen_inside(destination.port)
                self._forward_listeners[destination] = listener
                self._context.start_worker(partial(self.accept_connections, listener, destination))
            except OSError, SecdevError:
                errors.append(
                    f"Port {destination.port} is in use or reserved in the sandbox, so "
                    f"{destination} is reachable only by clients that use the proxy for it."
                )
        return errors
