"""Parsing a text output: JSON, a table, or lines with `key = value`, such as a run's log."""

import json
import re
from contextlib import suppress
from pathlib import PurePath

from secdev.common.errors import ValidationError
from secdev_newton.values.formatting import NUMBER_PATTERN, is_number
from secdev_newton.values.guest import tables
from secdev_newton.values.guest.keys import Node, Record, normalize_name

_MAX_LINE_LENGTH = 10_000  # of a line with `key = value`
_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:float|u?int)[0-9]+\(([^()]*)\)")
_SEPARATOR = re.compile(r"(?:(?<![<>!=])=(?!=)|≈|:(?!(?<=[0-9]:)[0-9]{2}|//))\s*")
# A number is complete unless what follows makes it a date, a fraction, a product or a word.
_COMPLETE_NUMBER = re.compile(
    rf"(?>{NUMBER_PATTERN})"
    r"(?![\w(]|[.,:'][0-9]|\s*(?:[-+−±*/^×x·]+|[eE][-+ ]?)\s*\.?[0-9]|\s*(?:±|\+/?-))"
)
_NUMBER_SEPARATOR = re.compile(r",?\s+")
_TEXT_VALUE = re.compile(r"""\"([^"]*)"|'([^']*)'|(.*?)(?=[,;]?\s+[^\s=]+\s*=|\s+#|$)""")


def _parse_json(text: str) -> Node:
    def convert_node(node: object) -> Node:
        if isinstance(node, list):
            return list(map(convert_node, node))
        return node if isinstance(node, str | Record) else json.dumps(node)

    def build_record(pairs: list[tuple[str, object]]) -> Record:
        return Record([(normalize_name(name), convert_node(node)) for name, node in pairs])

    # Numbers stay text, so that no digit passes through binary floating point.
    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=build_record
    )
    nodes, offset = [], 0
    while match := re.compile(r"\S").search(text, offset):  # JSON Lines has several
        node, offset = decoder.raw_decode(text, match.start())
        nodes.append(convert_node(node))
    return nodes[0] if len(nodes) == 1 else nodes


def _parse_numbers(line: str, offset: int) -> tuple[list[Node], int]:
    """Return the numbers that start at `offset`, and their end."""
    numbers: list[Node] = []
    end = offset
    while match := _COMPLETE_NUMBER.match(line, offset):
        numbers.append(match[0].removesuffix("."))
        end = match.end()
        if not (separator := _NUMBER_SEPARATOR.match(line, end)):
            break
        offset = separator.end()
    return numbers, end


def _parse_line(line: str) -> Node:
    """Return the line's pairs, or its numbers if it has nothing else."""
    numbers, end = _parse_numbers(line, 0)
    if end == len(line):
        return numbers[0] if len(numbers) == 1 else numbers
    fields: list[tuple[str, Node]] = []
    offset = 0
    while separator := _SEPARATOR.search(line, offset):
        label = re.split(r"[,;|]\s|^[,;]", line[offset : separator.start()])[-1]
        name, offset = normalize_name(label).strip("#-*{\"' "), separator.end()
        list_match = re.compile(r"\[\s*([^\[\]]*?)\s*\]").match(line, offset)
        numbers, end = _parse_numbers(line, offset)
        if list_match:
            fields.append((name, list[Node](re.split(r"\s*,\s*|\s+", list_match[1]))))
            offset = list_match.end()
        elif numbers:
            fields.append((name, numbers[0] if len(numbers) == 1 else numbers))
            offset = end
        elif match := _TEXT_VALUE.match(line, offset):
            fields.append((name, match[1] or match[2] or match[3] or ""))
            # After a colon, as in "INFO: spin gap = 1", the text may be the next pair's name.
            if match[3] is None or not separator[0].startswith(":"):
                offset = match.end()
            elif _SEPARATOR.search(line, offset):
                fields.pop()
    return Record([field for field in fields if field[0]], matches_last_words=True)


def parse_text_file(content: bytes, source: str) -> Node:
    text = content.decode(json.detect_encoding(content), "replace")
    if "\0" in text:
        raise ValidationError(
            f"{source} is neither text nor a NumPy or HDF5 file.",
            "Have the run write the value as JSON, CSV or `key = value`.",
        )
    text = re.sub(r"\r\n?", "\n", text).rstrip("\x1a")
    suffix = PurePath(source).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return tables.parse_delimited_table(text, source)
    if suffix in (".json", ".jsonl", ".ndjson"):
        try:
            return _parse_json(text)
        except ValueError as error:
            raise ValidationError(f"{source} is not valid JSON: {error}.") from None
    if text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return _parse_json(text)
    text = _NUMPY_SCALAR.sub(r"\1", _TERMINAL_ESCAPE.sub("", text))
    if is_number(text.strip()):
        return text.strip()
    if table := tables.parse_whitespace_table(text, source):
        return table
    lines = [line.strip() for line in text.split("\n")]
    # An overlong line is kept as one text, since a cut could split a number.
    return [_parse_line(line) if len(line) <= _MAX_LINE_LENGTH else line for line in lines]
