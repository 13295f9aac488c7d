"""The scorer's worker for one seed. It is the only process that can send the daemon a score."""

import numbers
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from secdev.common.rpc import Channel, Message
from secdev_newton.optimizer.harness import EVALUATOR_DIRECTORY, sources
from secdev_newton.optimizer.harness.connection import PeerConnection, ReplayConnection
from secdev_newton.optimizer.harness.fingerprints import CallRecorder, Fingerprints

ENTRY_POINT = "evaluate.py"


class _OptimizerProxy:
    """A proxy for `optimize`. Its failure ends the worker, so the evaluator cannot catch it."""

    def __init__(
        self, connection: PeerConnection, daemon: Channel, recorder: CallRecorder | None
    ) -> None:
        self._connection = connection
        self._recorder = recorder
        self._daemon = daemon
        self._lock = threading.Lock()

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        with self._lock:
            self._connection.callbacks.clear()  # a callback is valid for one call
            self._send_message("call", (arguments, keywords))
            result = self.receive_result()
            if self._recorder:
                self._recorder.record_answer(self._connection.serialize("return", result))
            return result

    def receive_result(self) -> Any:
        while True:
            try:
                kind, value = self._connection.receive()
                if kind == "return":
                    return value
                if kind == "raise":
                    self._exit_with_failure(f"the optimizer raised {str(value)[:300]}")
                callback_index, arguments, keywords = value
                function = self._connection.callbacks[callback_index]
            except EOFError, ConnectionError:
                self._exit_with_failure(None)
            except Exception:
                self._exit_with_failure("the optimizer sent something that is not a result")
            try:
                result = function(*arguments, **keywords)
            except BaseException:
                self._send_message("raise")
                raise
            self._send_message("return", result)

    def _send_message(self, kind: str, value: object = None) -> None:
        try:
            message = self._connection.send(kind, value)
        except ConnectionError:
            self._exit_with_failure(None)
        if self._recorder:
            self._recorder.record_message(kind, message)

    def _exit_with_failure(self, reason: str | None) -> NoReturn:
        """If `reason` is None, the daemon derives it from the candidate's exit status."""
        self._daemon.send({"failure": reason})
        os._exit(0)


def run_worker(request: Message, descriptors: list[int]) -> None:
    connection = (ReplayConnection if "replay_seed" in request else PeerConnection)(descriptors[0])
    daemon = Channel(socket.socket(fileno=descriptors[1]))
    os.chdir(EVALUATOR_DIRECTORY)
    try:
        evaluate = sources.load_function(EVALUATOR_DIRECTORY / ENTRY_POINT, "evaluate")
        daemon.send({"loaded": True})
        if "sample_seeds" in request:
            for seed in request["sample_seeds"]:
                daemon.send(_record_first_call(evaluate, seed, connection)._asdict())
            return
        recorder = CallRecorder(request["seed"]) if request.get("record_calls") else None

        def evaluate_seed(seed: int, recorder: CallRecorder | None) -> Message:
            optimize = _OptimizerProxy(connection, daemon, recorder)
            optimize.receive_result()  # keeps the candidate's imports out of the timings
            return _build_score_message(evaluate(optimize, seed))

        message = evaluate_seed(request["seed"], recorder)
        if isinstance(connection, ReplayConnection):
            connection.is_replaying = True
            message = evaluate_seed(request["replay_seed"], None)
        daemon.send(message | (recorder.get_fingerprints()._asdict() if recorder else {}))
    except BaseException as error:
        daemon.send({"failure": f"the evaluator raised {sources.report_exception(error)}"})


class _CallRecorded(BaseException):
    """Ends an evaluation at its first call. The evaluator's `except Exception` lets it pass."""


def _record_first_call(
    evaluate: Callable[..., object], seed: int, connection: PeerConnection
) -> Fingerprints:
    recorder = CallRecorder(seed)

    def record_call(*arguments: object, **keywords: object) -> NoReturn:
        connection.callbacks.clear()
        recorder.record_message("call", connection.serialize("call", (arguments, keywords)))
        raise _CallRecorded

    with suppress(_CallRecorded, Exception):  # an evaluator need not accept every seed
        evaluate(record_call, seed)
    return recorder.get_fingerprints()


def _build_score_message(score: Any) -> Message:
    if getattr(score, "shape", None) == ():
        score = score.item()
    if isinstance(score, bool) or not isinstance(score, numbers.Real):
        return {"failure": f"the evaluator returned {score!r:.60} and not a score"}
    return {"score": float(score)}
