"""Scores one snapshot on a list of seeds. Timeouts are enforced here, outside the containers."""

import base64
import math
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from secdev.common import rpc
from secdev.common.text import escape_controls, escape_line
from secdev.common.units import format_duration
from secdev_newton.isolation.host.containers import IsolatedContainer
from secdev_newton.optimizer.harness.fingerprints import Fingerprints
from secdev_newton.optimizer.host.containers import ContainerPair
from secdev_newton.optimizer.snapshot import Snapshot

MAX_OUTPUT_BYTES = 64 * 1024**2  # for each seed
OUTPUT_TAIL_BYTES = 8000
MAX_SCORE = 1e150  # its square must be finite too
_IMPORT_TIMEOUT_SECONDS = 300
_RESPONSE_TIMEOUT_SECONDS = 60
_SAMPLING_SECONDS = 30


class Outcome(NamedTuple):
    scores: list[float]  # empty after a failure
    failure: str
    seconds: float
    output: str  # the end of what the last seed printed
    fingerprints: dict[int, Fingerprints]  # by scored seed; each is empty without `record_calls`


class _EvaluationError(Exception):
    """The message is the reason why a seed has no score."""


def evaluate_snapshot(
    pair: ContainerPair,
    snapshot: Snapshot,
    seeds: Sequence[int],
    timeout: float,
    *,
    record_calls: bool = False,
    replay_seed: int | None = None,
) -> Outcome:
    """The first seed that fails ends the evaluation.

    With `replay_seed`, each score is the one that the answers for that seed get on `replay_seed`.
    """
    files = {name: base64.b64encode(content).decode() for name, content in snapshot.files.items()}
    code = {"files": files, "programs": snapshot.executable_paths}
    options: rpc.Message = {"record_calls": record_calls}
    if replay_seed is not None:
        options["replay_seed"] = replay_seed
    start, scores, failure = time.monotonic(), [], ""
    fingerprints = {}
    for seed in seeds:
        seed_evaluation = _SeedEvaluation(pair)
        try:
            scores.append(seed_evaluation.compute_score(code, {"seed": seed, **options}, timeout))
            fingerprints[seed] = seed_evaluation.fingerprints
        except _EvaluationError as reason:
            scores, failure = [], escape_line(f"on seed {seed}, {reason}")
            break
    return Outcome(scores, failure, time.monotonic() - start, seed_evaluation.output, fingerprints)


def sample_inputs(pair: ContainerPair, seeds: Sequence[int]) -> dict[int, Fingerprints]:
    """Fingerprint the evaluator's first call on as many of `seeds` as time allows.

    No candidate runs, so a seed costs only the generation of its problem.
    """
    return _SeedEvaluation(pair).sample_inputs(seeds)


class _SeedEvaluation:
    """The workers, pipes and output of one seed."""

    def __init__(self, pair: ContainerPair) -> None:
        self._pair = pair
        self._started: list[IsolatedContainer] = []
        self._output_tails: dict[int, bytes] = {}  # by pipe; the candidate could read a shared pipe
        self._output_byte_count = 0
        self._exit_stack = ExitStack()
        self.fingerprints = Fingerprints([], [], [])

    @property
    def output(self) -> str:
        return escape_controls(
            b"".join(reversed(self._output_tails.values())).decode(errors="replace")
        )

    def compute_score(self, code: rpc.Message, request: rpc.Message, timeout: float) -> float:
        with self._exit_stack:
            try:
                result = self._run_workers(code, request, timeout)
            except _EvaluationError as failure:
                result = {"failure": str(failure)}
            except OSError:
                result = {"failure": None, "of": "evaluator"}
            exit_reports = self._stop_workers()
        for role, exit_report in exit_reports.items():
            if not exit_report:
                raise _EvaluationError(f"the {role}'s container stopped responding")
            if exit_report["out_of_memory"]:
                raise _EvaluationError(f"the {role} ran out of memory")
        if "score" not in result:
            role = result.get("of", "optimizer")
            raise _EvaluationError(
                result["failure"] or f"the {role} {_describe_exit(exit_reports[role]['status'])}"
            )
        score = float(result["score"])
        if not abs(score) <= MAX_SCORE:
            raise _EvaluationError(f"the score is {'NaN' if math.isnan(score) else score}")
        self.fingerprints = _decode_fingerprints(result)
        return score

    def sample_inputs(self, seeds: Sequence[int]) -> dict[int, Fingerprints]:
        fingerprints = {}
        with self._exit_stack:
            with suppress(_EvaluationError, OSError):
                scorer, candidate_socket = self._start_scorer({"sample_seeds": list(seeds)})
                candidate_socket.close()
                self._receive_message(scorer, _IMPORT_TIMEOUT_SECONDS, "the evaluator's imports")
                deadline = time.monotonic() + _SAMPLING_SECONDS
                for seed in seeds:
                    message = self._receive_message(scorer, deadline - time.monotonic(), "sampling")
                    fingerprints[seed] = _decode_fingerprints(message)
            self._stop_workers()
        return fingerprints

    def _start_scorer(self, request: rpc.Message) -> tuple[rpc.Channel, socket.socket]:
        """Return the channel to the scorer, and the candidate's end of their connection."""
        scorer_socket, candidate_socket = socket.socketpair()
        local_socket, peer_socket = socket.socketpair()
        self._exit_stack.enter_context(candidate_socket)
        scorer = self._exit_stack.enter_context(rpc.Channel(local_socket))
        with scorer_socket, peer_socket:
            self._start_worker(self._pair.scorer, request, scorer_socket, peer_socket)
        return scorer, candidate_socket

    def _run_workers(self, code: rpc.Message, request: rpc.Message, timeout: float) -> rpc.Message:
        scorer, candidate_socket = self._start_scorer(request)
        with candidate_socket:
            loaded = self._receive_message(
                scorer, _IMPORT_TIMEOUT_SECONDS, "the evaluator's imports"
            )
            if "loaded" not in loaded:
                return loaded
            self._start_worker(self._pair.candidate, code, candidate_socket)
        return self._receive_message(scorer, timeout, "the evaluation")

    def _start_worker(
        self, container: IsolatedContainer, request: rpc.Message, *sockets: socket.socket
    ) -> None:
        self._started.append(container)
        read_fd, write_fd = os.pipe()
        self._exit_stack.callback(os.close, read_fd)
        self._output_tails[read_fd] = b""
        try:
            container.channel.send(request, [write_fd, *(peer.fileno() for peer in sockets)])
        finally:
            os.close(write_fd)

    def _receive_message(self, scorer: rpc.Channel, timeout: float, activity: str) -> rpc.Message:
        deadline, poll = time.monotonic() + timeout, select.poll()
        for descriptor in (scorer.socket.fileno(), *self._output_tails):
            poll.register(descriptor, select.POLLIN)
        while (remaining_seconds := deadline - time.monotonic()) > 0:
            for descriptor, _ in poll.poll(1000 * remaining_seconds):
                if descriptor not in self._output_tails:
                    return scorer.receive(_RESPONSE_TIMEOUT_SECONDS)
                if not self._read_output(descriptor):
                    poll.unregister(descriptor)
            if self._output_byte_count > MAX_OUTPUT_BYTES:
                raise _EvaluationError("more than 64 MiB were printed")
        raise _EvaluationError(f"{activity} took longer than {format_duration(timeout)}")

    def _read_output(self, pipe: int) -> bool:
        chunk = os.read(pipe, 1024**2)
        self._output_byte_count += len(chunk)
        self._output_tails[pipe] = (self._output_tails[pipe] + chunk)[-OUTPUT_TAIL_BYTES:]
        return bool(chunk)

    def _stop_workers(self) -> dict[str, rpc.Message]:
        """Kill the seed's processes. A container that does not respond gets an empty report."""
        for container in self._started:
            with suppress(OSError):
                container.channel.send({})
        exit_reports = {}
        for role, container in zip(("evaluator", "optimizer"), self._started, strict=False):
            try:
                exit_report = container.channel.receive(_RESPONSE_TIMEOUT_SECONDS)
            except OSError:
                exit_report = {}
            exit_reports[role] = exit_report if "out_of_memory" in exit_report else {}
        for pipe in self._output_tails:
            os.set_blocking(pipe, False)
            with suppress(BlockingIOError):
                self._read_output(pipe)
        return exit_reports


def _decode_fingerprints(message: rpc.Message) -> Fingerprints:
    return Fingerprints(*(message.get(field, []) for field in Fingerprints._fields))


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status} and no result"
    return f"died: {signal.strsignal(-status)}"
