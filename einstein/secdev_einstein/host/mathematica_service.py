"""The daemon's side of `mathematica`: the site's limits, and the route to its licence server."""

import threading
from collections.abc import Mapping

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.units import format_duration
from secdev.plugins import Request, RequestHandler, Service, ServiceContext
from secdev_einstein.common.site_models import MathematicaRequest
from secdev_einstein.host.confinement import ConfinementSpec, PortForward
from secdev_einstein.host.remote_host import RemoteHost
from secdev_einstein.host.site import MathematicaSettings
from secdev_einstein.host.ssh_service import RESERVED_SESSIONS, send_streams
from secdev_einstein.host.workspace import get_workspace

_DEFAULT_TIMEOUT_SECONDS = 600
_TRANSFER_TIMEOUT_SECONDS = 900
_ENVIRONMENT = {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "MATHICS_CHARACTER_ENCODING": "UTF-8"}


class MathematicaService(Service):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context)
        self._seats: dict[str, threading.Semaphore] = {}

    def get_guest_handlers(self) -> Mapping[str, RequestHandler]:
        return {MathematicaRequest.operation: self._handle_run}

    def _handle_run(self, request: Request) -> Message:
        workspace = get_workspace(self.context.project)
        remote, settings = workspace.get_host("math"), workspace.site.mathematica
        timeout = request.decode_as(MathematicaRequest).timeout_seconds
        timeout = timeout or min(_DEFAULT_TIMEOUT_SECONDS, settings.time_limit)
        if not 0 < timeout <= settings.time_limit:
            raise SecdevError(
                f"This site allows a run at most {format_duration(settings.time_limit)}.",
                "Use a shorter --timeout, and split the work.",
            )
        seat_count = min(settings.seats, remote.host.sessions - RESERVED_SESSIONS)
        seats = self._seats.setdefault("math", threading.Semaphore(seat_count))
        if not seats.acquire(blocking=False):
            return {"seats": seat_count}
        try:
            seat_request = _build_seat_request(remote, settings, timeout)
            return send_streams(request, remote.open_session("mathematica_seat", seat_request))
        finally:
            seats.release()


def _build_seat_request(
    remote: RemoteHost, settings: MathematicaSettings, timeout: float
) -> Message:
    server = settings.licence_server
    spec = ConfinementSpec(
        # This limit holds even if the script disables mathematica_run's exact `timeout`.
        time_limit=settings.licence_wait + timeout + _TRANSFER_TIMEOUT_SECONDS,
        devices=True,
        environment=_ENVIRONMENT,
        forwards=[
            PortForward(port, (server, port), server) for port in settings.licence_ports if server
        ],
    )
    run_request = {
        "kernel": settings.kernel,
        "licence_wait": settings.licence_wait,
        "timeout": timeout,
    }
    command = "exec " + remote.build_command_line("mathematica_run", run_request)
    spec = remote.bind_programs(spec)
    return remote.build_confinement_request(command, spec) | {"seats": settings.seats}
