"""A run's log. It has stdout and stderr from two pipes, so their relative order is random."""

from collections.abc import Sequence
from typing import IO

from secdev_newton.provenance.comparison.models import Difference, Tolerance
from secdev_newton.provenance.comparison.text import CHUNK_BYTES, compare_chunks, read_chunks

_MAX_STATE_COUNT = 100


def compare_log(expected: IO[bytes], streams: Sequence[IO[bytes]], tolerance: Tolerance) -> None:
    """Raise `Difference` unless `expected` has exactly the lines of `streams`, each in order."""
    # A line may match several streams, so each state is one possible offset in each stream.
    states, line_number = [(0,) * len(streams)], 0
    for line_number, line in enumerate(read_chunks(expected), 1):
        next_states, differences = set(), []
        for offsets in states:
            for index, stream in enumerate(streams):
                stream.seek(offsets[index])
                if not (actual_line := stream.readline(CHUNK_BYTES)):
                    continue
                try:
                    compare_chunks(iter([line]), iter([actual_line]), tolerance, line_number)
                except Difference as difference:
                    differences.append(difference)
                else:
                    next_states.add((*offsets[:index], stream.tell(), *offsets[index + 1 :]))
        if not next_states:
            end = Difference(f"line {line_number}", repr(line[:200]), "the end of the file")
            raise differences[0] if differences else end
        states = sorted(next_states)[-_MAX_STATE_COUNT:]
    if tuple(stream.seek(0, 2) for stream in streams) not in states:
        raise Difference(f"line {line_number + 1}", "the end of the file", "more output")
