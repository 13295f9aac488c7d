"""Starting the daemon's services."""

import threading
from types import SimpleNamespace

import pytest

from secdev.common.errors import SecdevError
from secdev.daemon.service_set import ServiceSet
from secdev.plugins import Service
from secdev.sandbox import entry_points


class EchoService(Service):
    def get_guest_handlers(self):
        return {"echo": lambda request: request.message}


def test_two_services_cannot_handle_one_operation(monkeypatch):
    monkeypatch.setattr(entry_points, "load_entry_point", lambda _: EchoService)
    services = ServiceSet(["first", "second"], SimpleNamespace(stopping=threading.Event()))
    with pytest.raises(SecdevError, match="Two services handle the operation 'echo'"):
        services.start_pending(raise_errors=True)
    assert (len(services.running), list(services.guest_handlers)) == (1, ["echo"])
