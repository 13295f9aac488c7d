"""Fingerprints of the calls of `optimize`, by which `verify` recognises a repeated problem."""

import hashlib
import json
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

MAX_CALLS = 1000  # for each seed; later calls are not recorded
_MAX_SPLIT_MESSAGES = 32  # for each seed; the arguments in later ones are not recorded
_MAX_ARGUMENTS_PER_MESSAGE = 32
# Different problems may well share an answer that holds less information, such as a class label.
_MIN_COMPRESSED_ANSWER_BYTES = 128
_COMPRESSED_PREFIX_BYTES = 16 * 1024


class Fingerprints(NamedTuple):
    inputs: list[str]  # for each call: of its arguments and its callbacks' results
    answers: list[str]  # of each return value that is too long to recur by chance
    arguments: list[str]  # of each single argument, field of an argument and callback result


def _compute_fingerprint(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=12).hexdigest()


def _split_arguments(value: Any, path: tuple[object, ...]) -> Iterator[bytes]:
    """Encode each value in the nested tuples and dicts of `value`, together with its position."""
    match value:
        case {"tuple": items} | ([{}, *_] as items):  # a list counts as one value if it is flat
            for index, item in enumerate(items):
                yield from _split_arguments(item, (*path, index))
        case {"dict": pairs}:
            for key, item in pairs:
                yield from _split_arguments(item, (*path, key))
        case _:
            yield json.dumps([path, value]).encode()


class CallRecorder:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._call_count = 0
        self._hashes: list[hashlib.blake2b] = []
        self._answers: list[str] = []
        self._arguments: list[str] = []
        self._message_count = 0

    def record_message(self, kind: str, message: bytes) -> None:
        """`message` is what `PeerConnection.serialize` returned for `kind`."""
        self._call_count += kind == "call"
        if self._call_count > MAX_CALLS:
            return
        if kind == "call":
            self._hashes.append(hashlib.blake2b(digest_size=12))
            if b"%d" % self._seed in message:
                message = json.dumps(self._mask_seed(json.loads(message))).encode()
        self._hashes[-1].update(message)
        self._message_count += 1
        if self._message_count <= _MAX_SPLIT_MESSAGES:
            arguments = _split_arguments(json.loads(message)[1], (kind,))
            self._arguments += map(
                _compute_fingerprint, islice(arguments, _MAX_ARGUMENTS_PER_MESSAGE)
            )

    def record_answer(self, message: bytes) -> None:
        if self._call_count > MAX_CALLS:
            return
        if len(zlib.compress(message[:_COMPRESSED_PREFIX_BYTES])) >= _MIN_COMPRESSED_ANSWER_BYTES:
            self._answers.append(_compute_fingerprint(message))

    def get_fingerprints(self) -> Fingerprints:
        inputs = [call_hash.hexdigest() for call_hash in self._hashes]
        return Fingerprints(inputs, self._answers, self._arguments)

    def _mask_seed(self, value: object) -> object:
        """The seed as an argument makes every call unique, though the problem may be the same."""
        if isinstance(value, list):
            return [self._mask_seed(item) for item in value]
        if isinstance(value, dict) and value.keys() & {"tuple", "dict"}:
            return {tag: self._mask_seed(items) for tag, items in value.items()}
        is_seed = type(value) in (int, str) and str(value) == str(self._seed)
        return {"seed": None} if is_seed else value
