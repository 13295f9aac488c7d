"""The request with which `research-init` creates the user's files in `.plan/`."""

import msgspec

from secdev.protocol.requests import RpcRequest


class FillPlanRequest(RpcRequest, frozen=True):
    """Create each of `files` (name to text) that is absent. It works once per project."""

    operation = "plan.fill"
    files: dict[str, str]


class FillPlanResponse(msgspec.Struct, frozen=True):
    written_names: list[str] = msgspec.field(name="written")
    kept_names: list[str] = msgspec.field(name="kept")  # these existed already
