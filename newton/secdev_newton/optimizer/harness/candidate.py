"""The candidate's worker for one seed. The agent's code can change it, so it is untrusted."""

import base64
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from secdev.common.rpc import Message
from secdev_newton.optimizer import OPTIMIZER
from secdev_newton.optimizer.harness import SCRATCH, sources
from secdev_newton.optimizer.harness.connection import PeerConnection
from secdev_newton.optimizer.snapshot import ENTRY_POINT


class _CallAborted(BaseException):
    """An evaluator callback raised, which aborts this call of `optimize`."""


def run_worker(request: Message, descriptors: list[int]) -> None:
    directory = SCRATCH / OPTIMIZER
    for name, content in request["files"].items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(base64.b64decode(content))
    for name in request["programs"]:
        (directory / name).chmod(0o755)
    os.chdir(directory)

    def create_proxy(callback_index: int) -> Callable[..., Any]:
        def call_back(*arguments: object, **keywords: object) -> Any:
            connection.send("call", (callback_index, arguments, keywords))
            kind, value = connection.receive()
            if kind != "return":
                raise _CallAborted
            return value

        return call_back

    connection = PeerConnection(descriptors[0], create_proxy)
    try:
        optimize = sources.load_function(directory / ENTRY_POINT, "optimize")
        connection.send("return")
        while True:
            try:
                arguments, keywords = connection.receive()[1]
            except EOFError, ConnectionError:
                return
            with suppress(_CallAborted):
                connection.send("return", optimize(*arguments, **keywords))
    except BaseException as error:
        connection.send("raise", sources.report_exception(error))
