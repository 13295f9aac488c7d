"""The YAML loader, with errors that name the file, line and key.

It does not apply YAML 1.1's implicit types, which read `010` as 8, `8:00` as 480 and `no` as false.
Keys are strings. An unquoted value is null, `true` or `false`, or a number whose `str()` equals
its source text; all others stay strings, for `scalars` to convert where a key requires it.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from secdev.common.errors import ValidationError
from secdev.common.text import escape_line

MAX_BYTES = 1024**2
MAX_DEPTH = 32
# Common mistakes that the parser's own messages do not explain.
_HINTS_BY_PATTERN = {
    r"^ *\t": "Indent with spaces, not tabs.",
    r"^```": "Remove the ``` lines.",
    r"\xa0": "Replace the no-break spaces, as in text from a web page, with plain ones.",
    r"^ *[\w-]+: +\w[^#\n]*: ": "Put a value that holds a colon in quotes.",
}
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")
_STRING_TAG = "tag:yaml.org,2002:str"
_QUOTE_HINT = "Remove it, or put the value in quotes."


class _NodeError(Exception):
    """Well-formed YAML that the loader refuses."""

    def __init__(self, event: Any, message: str, hint: str) -> None:
        super().__init__(message)
        self.line_number = event.start_mark.line + 1
        self.hint = hint


def _read_events(content: bytes | str) -> Iterator[Any]:
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _NodeError(event, f"nesting goes deeper than {MAX_DEPTH} levels", "Flatten it.")
        yield event


def _check_node_properties(event: Any, key_path: str) -> None:
    """Aliases can expand without bound. Tags and anchors drop the start of an unquoted value."""
    subject = key_path[:200] or "the document"
    if isinstance(event, yaml.AliasEvent):
        message = f"{subject} starts with *, and aliases are not supported"
        raise _NodeError(event, message, "Repeat the value, or put it in quotes.")
    if event.tag and not (event.tag == _STRING_TAG and isinstance(event, yaml.ScalarEvent)):
        tag = event.tag.replace("tag:yaml.org,2002:", "!!")
        raise _NodeError(event, f"{subject} has the unsupported tag {tag!r:.80}", _QUOTE_HINT)
    if event.anchor:
        message = f"{subject} has the anchor &{event.anchor:.80}, and aliases are not supported"
        raise _NodeError(event, message, _QUOTE_HINT)


def _resolve_plain_scalar(text: str) -> object:
    if match := _NUMBER.fullmatch(text):
        number = float(text) if match[1] else int(text)
        return number if str(number) == text else text
    return _CONSTANTS.get(text, text)


class _DocumentBuilder:
    def __init__(self, content: bytes | str, *, allow_tilde: bool) -> None:
        self._events = _read_events(content)
        self._allow_tilde = allow_tilde

    def build_document(self) -> object:
        document, is_first = None, True
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                if not is_first:
                    raise _NodeError(event, "a second document starts here", "Remove the `---`.")
                document, is_first = self._build_value(next(self._events), ""), False
        return document

    def _read_children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _build_value(self, event: Any, key_path: str) -> object:
        _check_node_properties(event, key_path)
        if isinstance(event, yaml.MappingStartEvent):
            return self._build_mapping(key_path)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._build_value(child, key_path) for child in self._read_children()]
        if event.style or event.tag:
            return event.value
        if event.value == "~" and not self._allow_tilde:
            raise _NodeError(
                event,
                f"{key_path[:200] or 'the document'} is an unquoted ~, which is null in YAML",
                'Write "~" for the home directory, or remove the key.',
            )
        return _resolve_plain_scalar(event.value)

    def _build_mapping(self, key_path: str) -> dict[str, object]:
        mapping: dict[str, object] = {}
        prefix = f"{key_path[:200]}." if key_path else ""
        for event in self._read_children():
            _check_node_properties(event, f"a key of {key_path or 'the document'}")
            if not isinstance(event, yaml.ScalarEvent):
                message = f"{key_path[:200] or 'the document'} has a list or mapping as a key"
                raise _NodeError(event, message, "Put a value that starts with { or [ in quotes.")
            child_path = escape_line(prefix + event.value[:80])
            if event.value == "<<" and not event.style:
                message = f"{child_path} is a merge key, which is not supported"
                raise _NodeError(event, message, "Write out the merged keys.")
            if event.value in mapping:
                raise _NodeError(event, f"the key {child_path!r} appears twice", "Remove one.")
            mapping[event.value] = self._build_value(next(self._events), child_path)
        return mapping


def _find_hint(content: bytes | str, line_number: int) -> str:
    """The parser may detect a mistake only on the next non-blank line."""
    text = content.decode(errors="replace") if isinstance(content, bytes) else content
    nonblank_lines = [
        line for line in text.splitlines()[:line_number] if not re.match(r" *(#|$)", line)
    ]
    nearby_text = "\n".join(nonblank_lines[-2:])
    hints = (
        hint
        for pattern, hint in _HINTS_BY_PATTERN.items()
        if re.search(pattern, nearby_text, re.MULTILINE)
    )
    return next(hints, "Correct the YAML there.")


def parse_mapping(content: bytes | str, source: str, *, allow_tilde: bool = True) -> dict[Any, Any]:
    if len(content) > MAX_BYTES:
        raise ValidationError(f"{source} is larger than 1 MiB.", "Shorten it.")
    try:
        document = _DocumentBuilder(content, allow_tilde=allow_tilde).build_document()
    except _NodeError as error:
        raise ValidationError(f"{source}, line {error.line_number}: {error}.", error.hint) from None
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 0
        location = f"{source}, line {line_number}" if line_number else source
        raise ValidationError(
            f"{location}: {error.problem}.", _find_hint(content, line_number)
        ) from None
    except (yaml.reader.ReaderError, UnicodeEncodeError) as error:
        raise ValidationError(f"{source}: {error.reason}.", "Save it as UTF-8 text.") from None
    if not isinstance(document, dict | None):
        raise ValidationError(
            f"{source} does not hold keys and values.", "Write lines like `key: value`."
        )
    return document or {}


def load_mapping(path: Path) -> dict[Any, Any]:
    """Load a settings file. These hold paths, so an unquoted `~` is ambiguous and is refused."""
    with path.open("rb") as file:
        return parse_mapping(file.read(MAX_BYTES + 1), str(path), allow_tilde=False)


def parse_yaml_1_1_mapping(content: bytes) -> dict[Any, Any] | None:
    """Parse with YAML 1.1's implicit types, or return None if `content` is invalid.

    This is only for immutable files that were validated under those rules when they were stored.
    """
    try:
        if len(content) > MAX_BYTES or any(
            isinstance(event, yaml.AliasEvent) for event in _read_events(content)
        ):
            return None
        document = yaml.load(content, yaml.CSafeLoader)
    except _NodeError, yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError:
        return None  # PyYAML's constructors raise built-in errors for a value that its tag excludes
    return document if isinstance(document, dict) else None
