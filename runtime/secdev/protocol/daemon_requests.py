"""Requests from the `secdev` command to the daemon itself. Services define their own."""

from secdev.protocol.requests import RpcRequest


class ReadyRequest(RpcRequest, frozen=True):
    """Answered once the daemon serves the sandbox, or has found that it is gone."""

    operation = "ready"


class EnterRequest(RpcRequest, frozen=True):
    """A command is about to enter: reset the idle timer, and let the services catch up."""

    operation = "entering"


class ExitRequest(RpcRequest, frozen=True):
    """A command has ended: collect the services' notices for the user."""

    operation = "leaving"


class ActivityRequest(RpcRequest, frozen=True):
    """Whether the sandbox is busy, and which services are not running."""

    operation = "activity"


class StopRequest(RpcRequest, frozen=True):
    operation = "stop"
    reason: str
