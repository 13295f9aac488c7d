import random

from secdev_newton.record import log, log_index
from tests.support.record import write_long_log


def test_the_index_agrees_with_the_log_after_any_edit(research, monkeypatch):
    monkeypatch.setattr(log_index, "_CHUNK_BYTES", 2000)
    write_long_log(research.root, 60, lambda number: "data/x")
    generator = random.Random(1)
    for number in range(40):
        texts = [entry.text for entry in research.entries]
        outcome = generator.choice(["", "done", "long " * 2000])
        entry = log.compose(f"Edit {number}", goal="g", method="m", outcome=outcome)
        start = generator.choice([0, len(texts), generator.randrange(len(texts))])
        texts[start : start + generator.randrange(2)] = [entry.text] * generator.randrange(3)
        research.write("LOG.md", "".join(texts).replace("\n", "\r\n" if number % 9 == 8 else "\n"))
        closed_ids = [entry.id for entry in reversed(research.entries) if not entry.is_open]
        with log_index.open_index(research.root) as index:
            assert [entry.id for entry in index.iterate_newest("entries")] == closed_ids
            assert index.count_entries("entries") == len(closed_ids)
            assert [entry.id for entry in index.notable_log.open_entries] == [
                entry.id for entry in research.entries if entry.is_open
            ]


def test_an_edit_has_only_its_chunk_parsed(research, monkeypatch):
    monkeypatch.setattr(log_index, "_CHUNK_BYTES", 2000)
    write_long_log(research.root, 200, lambda number: "data/x")
    research("status")
    parsed_chunks, parse_chunk = [], log_index._parse_chunk
    monkeypatch.setattr(
        log_index, "_parse_chunk", lambda data: parsed_chunks.append(data) or parse_chunk(data)
    )
    research.replace("LOG.md", "seed 100;", "another seed;")
    research("status")
    assert 0 < sum(map(len, parsed_chunks)) < 6000
