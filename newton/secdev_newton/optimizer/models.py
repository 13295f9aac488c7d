"""The messages between `research-optimize` and the daemon."""

import msgspec

from secdev.protocol.requests import RpcRequest


class RunStateRequest(RpcRequest, frozen=True):
    operation = "optimize.state"

    wait: bool = False  # respond only after the experiment in progress is recorded


class RunState(msgspec.Struct):
    run_name: str | None = msgspec.field(name="run")  # the open run, or else the latest
    is_open: bool = msgspec.field(name="open")
    current_idea: str | None = msgspec.field(name="evaluating")


class ExperimentRequest(RpcRequest, frozen=True):
    operation = "optimize.try"

    idea: str
    number: int  # that the caller expects the experiment to get
    commit: str
    objects: list[str]  # as `snapshot.encode_object` returns them


class BestCodeRequest(RpcRequest, frozen=True):
    operation = "optimize.best"
