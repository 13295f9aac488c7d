"""Requests about agents.

The host sends a lifecycle request by running `libexec/agent call OPERATION FIELDS` in the sandbox,
so that the agent inherits the caller's environment. The start request is an `AgentConfig`.
"""

from secdev.protocol.requests import RpcRequest


class ResumeRequest(RpcRequest, frozen=True, kw_only=True):
    operation = "resume"
    name: str
    until: float | None = None
    max_turns: int | None = None


class ReopenRequest(RpcRequest, frozen=True, kw_only=True):
    operation = "reopen"
    name: str


class PauseRequest(RpcRequest, frozen=True, kw_only=True):
    operation = "pause"
    name: str


class EndRequest(RpcRequest, frozen=True, kw_only=True):
    operation = "end"
    name: str
    reason: str


class NotifyUserRequest(RpcRequest, frozen=True, kw_only=True):
    """From a monitor to the daemon. Only an image with a supervision channel handles it."""

    operation = "human.notify"
    agent: str
    text: str
