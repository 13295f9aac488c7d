"""The socket between scorer and candidate. It carries plain data: no message can run code."""

import base64
import json
from collections import deque
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

MAX_BYTES = 256 * 1024**2
_NUMERIC_KINDS = "biufc"  # NumPy's kinds of dtype


class PeerConnection:
    """Only the scorer can send functions. The candidate, which has `create_proxy`, calls them."""

    def __init__(
        self, descriptor: int, create_proxy: Callable[[int], object] | None = None
    ) -> None:
        self._connection = Connection(descriptor)
        self._create_proxy = create_proxy
        self.callbacks: list[Callable[..., object]] = []

    def serialize(self, kind: str, value: object) -> bytes:
        return json.dumps([kind, self._encode_value(value)]).encode()

    def send(self, kind: str, value: object = None) -> bytes:
        """Return the message as it was sent."""
        message = self.serialize(kind, value)
        if len(message) > MAX_BYTES:
            raise ValueError("more than 256 MiB cannot pass between evaluator and optimizer")
        self._send_bytes(message)
        return message

    def receive(self) -> tuple[str, Any]:
        kind, value = json.loads(self._receive_bytes(), object_hook=self._decode_value)
        return kind, value

    def _send_bytes(self, message: bytes) -> None:
        self._connection.send_bytes(message)

    def _receive_bytes(self) -> bytes:
        return self._connection.recv_bytes(MAX_BYTES)

    def _encode_value(self, value: Any) -> object:
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list):
            return [self._encode_value(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self._encode_value(list(value))}
        if isinstance(value, dict):
            return {"dict": [self._encode_value(list(pair)) for pair in value.items()]}
        if isinstance(value, bytes):
            return {"bytes": base64.b64encode(value).decode()}
        if isinstance(value, complex):
            return {"complex": [value.real, value.imag]}
        if callable(value) and not self._create_proxy:
            self.callbacks.append(value)
            return {"function": len(self.callbacks) - 1}
        if (
            hasattr(value, "__array__")
            and (array := value.__array__()).dtype.kind in _NUMERIC_KINDS
        ):
            if not array.shape:
                return self._encode_value(array.item())
            return {"array": [array.dtype.str, array.shape, self._encode_value(array.tobytes())]}
        raise TypeError(
            f"a {type(value).__name__} cannot pass between evaluator and optimizer; use numbers, "
            "text, bytes, lists, tuples, dicts and numeric arrays"
        )

    def _decode_value(self, tagged: dict[str, Any]) -> object:
        [(tag, value)] = tagged.items()
        match tag:
            case "tuple":
                return tuple(value)
            case "dict":
                return dict(value)
            case "bytes":
                return base64.b64decode(value)
            case "complex":
                return complex(*value)
            case "function" if self._create_proxy:
                return self._create_proxy(value)
            case "array":
                import numpy

                dtype, shape, content = value
                if numpy.dtype(dtype).kind in _NUMERIC_KINDS:
                    return numpy.frombuffer(content, dtype).reshape(shape).copy()
        raise ValueError(f"{tag!r} is not plain data")


class ReplayConnection(PeerConnection):
    """Stores the candidate's messages. With `is_replaying`, returns those and sends nothing."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor)
        self.is_replaying = False
        self._messages: deque[bytes] = deque()

    def _send_bytes(self, message: bytes) -> None:
        if not self.is_replaying:
            super()._send_bytes(message)

    def _receive_bytes(self) -> bytes:
        if self.is_replaying:
            return self._messages.popleft()
        self._messages.append(super()._receive_bytes())
        return self._messages[-1]
