"""The base class of requests to the daemon and to init."""

from typing import ClassVar

import msgspec

from secdev.common.rpc import Message


class RpcRequest(msgspec.Struct, frozen=True, kw_only=True):
    """A subclass sets `operation`, and declares the request's fields.

    A running sandbox keeps the code that it started with. So keep each field's name in the
    message, with `msgspec.field(name=...)` if necessary, and give every new field a default.
    """

    operation: ClassVar[str]

    def to_message(self) -> Message:
        return {"op": self.operation, **msgspec.to_builtins(self)}
