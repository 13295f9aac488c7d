"""The services of one daemon, and the errors of those that could not be started."""

import importlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from secdev.common.errors import SecdevError
from secdev.common.logger import log
from secdev.common.upgrade import exit_if_upgraded
from secdev.plugins import RequestHandler, Service, ServiceContext
from secdev.sandbox import entry_points


class ServiceSet:
    def __init__(self, plugin_ids: Iterable[str], context: ServiceContext) -> None:
        self._context = context
        self._pending: dict[str, Service | None] = dict.fromkeys(plugin_ids)
        self._errors: dict[str, str] = {}
        self.running: list[Service] = []
        self.guest_handlers: dict[str, RequestHandler] = {}
        self.host_handlers: dict[str, RequestHandler] = {}

    @property
    def is_complete(self) -> bool:
        return not self._pending

    def load_all(self) -> None:
        """Import every service now, and raise the first error."""
        self._pending = {plugin_id: self._create_service(plugin_id) for plugin_id in self._pending}

    def start_pending(self, *, raise_errors: bool = False) -> None:
        """Start each service that is not running. One that fails is retried by the next call."""
        if self._errors:
            importlib.invalidate_caches()  # a missing package may have been installed since
        for plugin_id, loaded_service in list(self._pending.items()):
            if self._context.stopping.is_set():
                return
            self._pending[plugin_id] = None
            with self._record_error(plugin_id, raise_errors):
                service = loaded_service or self._create_service(plugin_id)
                service.on_start()
                self._register_handlers(service)
                self.running.append(service)
                del self._pending[plugin_id]
                self._errors.pop(plugin_id, None)

    def describe_errors(self) -> list[str]:
        return [
            f"The service {plugin_id} is not running: {message}"
            for plugin_id, message in self._errors.copy().items()
        ]

    def notify_all(self, callback: Callable[[Service], None]) -> None:
        """Call `callback` for each running service, last first, and log its errors."""
        for service in reversed(self.running):
            try:
                callback(service)
            except Exception:
                log.exception("%s failed", service)

    def _register_handlers(self, service: Service) -> None:
        guest_handlers, host_handlers = service.get_guest_handlers(), service.get_host_handlers()
        duplicates = self.guest_handlers.keys() & guest_handlers
        duplicates |= self.host_handlers.keys() & host_handlers
        if duplicates:
            message = f"Two services handle the operation {min(duplicates)!r}."
            raise SecdevError(message, f"Rename it in {type(service).__name__}.")
        self.guest_handlers.update(guest_handlers)
        self.host_handlers.update(host_handlers)

    def _create_service(self, plugin_id: str) -> Service:
        service: Service = entry_points.load_entry_point(plugin_id)(self._context)
        return service

    @contextmanager
    def _record_error(self, plugin_id: str, raise_errors: bool) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if raise_errors:
                raise
            message = error.message if isinstance(error, SecdevError) else repr(error)
            if self._errors.get(plugin_id) != message:
                log.exception("continuing without the service %s", plugin_id)
            self._errors[plugin_id] = message
            exit_if_upgraded()
