"""The messages between `secdev allow` and the egress service."""

import msgspec

from secdev.protocol.requests import RpcRequest


class ApplyPolicyRequest(RpcRequest, frozen=True):
    operation = "network"


class ApplyPolicyResponse(msgspec.Struct, frozen=True):
    allowed_hosts: list[str] = msgspec.field(name="hosts")
    errors: list[str] = msgspec.field(name="faults")
