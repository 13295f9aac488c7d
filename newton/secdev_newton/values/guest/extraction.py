"""From a source file and a `ValueSpec` to the formatted value."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from secdev.common import process
from secdev.common.errors import SecdevError, ValidationError
from secdev.protocol import layout
from secdev_newton.record.fields import clip_text
from secdev_newton.values import formatting
from secdev_newton.values.guest import keys, tables, text_files
from secdev_newton.values.models import ValueSpec

MAX_TEXT_FILE_BYTES = 32 * 1024**2
MAX_TEXT_LENGTH = 200
ARRAY_TIMEOUT_SECONDS = 300
_FORMATS_BY_SIGNATURE = {b"\x93NUMPY": "numpy", b"PK\x03\x04": "numpy", b"\x89HDF": "hdf5"}
_COMMA_NUMBER = re.compile(r"[-+−]?[0-9.]*,[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?")
_ACCOUNTING_NUMBER = re.compile(r"\([0-9.,]+\)|[0-9.,]+-")

type _RawValues = dict[str, str | SecdevError]


class FormattedValue(NamedTuple):
    text: str
    is_number: bool


def _read_array_values(path: Path, source: str, file_format: str, key_set: set[str]) -> _RawValues:
    script = Path(__file__).with_name("array_reader.py")
    completed_process = process.run_process(
        [layout.AGENT_PYTHON, "-I", script, file_format, path],
        env={"OPENBLAS_NUM_THREADS": "1"},
        stdin=json.dumps(list(key_set)).encode(),
        accept=None,
        timeout=ARRAY_TIMEOUT_SECONDS,
    )
    if completed_process.returncode:
        reason = process.get_error_output(completed_process).rpartition("\n")[2]
        raise ValidationError(f"Cannot read {source} as {file_format}: {reason}")
    return {
        key: response["value"]
        if "value" in response
        else ValidationError(
            f"{source} {response['error']}.", keys.format_choices(response["choices"])
        )
        for key, response in json.loads(completed_process.stdout).items()
    }


def _read_raw_values(root: Path, source: str, key_set: set[str]) -> _RawValues:
    with (root / source).open("rb") as file:
        signature = file.read(8)
        for prefix, file_format in _FORMATS_BY_SIGNATURE.items():
            if signature.startswith(prefix):
                return _read_array_values(root / source, source, file_format, key_set)
        content = signature + file.read(MAX_TEXT_FILE_BYTES)
    if len(content) > MAX_TEXT_FILE_BYTES:
        raise ValidationError(
            f"{source} is larger than {MAX_TEXT_FILE_BYTES // 1024**2} MiB.",
            "Have a run write the value to a smaller file.",
        )
    node = text_files.parse_text_file(content, source)
    raw_values: _RawValues = {}
    for key in key_set:
        try:
            raw_values[key] = keys.select_value(node, key, source)
        except SecdevError as error:
            raw_values[key] = error
    return raw_values


def _get_raw_text(raw_values: _RawValues, source: str, key: str) -> tuple[str, str]:
    """Return the value's text, and a description of it for error messages."""
    if isinstance(raw_value := raw_values[key], SecdevError):
        raise raw_value
    text = raw_value.strip()
    description = f"The value {clip_text(text, 60)!r}{f' at {key!r}' * bool(key)} in {source}"
    if text == "-" or tables.MISSING.fullmatch(text) or tables.NON_FINITE.fullmatch(text):
        raise ValidationError(f"{description} is missing or not finite.", "Check the run.")
    if _COMMA_NUMBER.fullmatch(text):
        raise ValidationError(
            f"{description} is ambiguous: its comma may be a decimal mark or a separator.",
            "Have the run write a decimal point and no digit grouping.",
        )
    if tables.AMBIGUOUS_POINT.fullmatch(text):
        raise ValidationError(
            f"{description} is ambiguous, since another column seems to have decimal commas.",
            "Have the run write JSON, or cells without commas.",
        )
    if _ACCOUNTING_NUMBER.fullmatch(text):
        message = f"{description} is ambiguous: it may be a negative number."
        raise ValidationError(message, "Have the run write a plain number, such as -1.5.")
    return text, description


def _format_value(raw_values: _RawValues, spec: ValueSpec) -> FormattedValue:
    text, description = _get_raw_text(raw_values, spec.source, spec.key)
    if not (quantity := formatting.parse_quantity(text)):
        if spec.format or spec.uncertainty_key:
            message = f"{description} is not a number."
            raise ValidationError(message, "Text takes neither --format nor --uncertainty.")
        if len(text) > MAX_TEXT_LENGTH:
            raise ValidationError(f"{description} is over {MAX_TEXT_LENGTH} characters.")
        return FormattedValue(text.encode(errors="replace").decode(), False)
    if spec.uncertainty_key:
        if quantity.uncertainty is not None:
            raise ValidationError(f"{description} has an uncertainty.", "Omit --uncertainty.")
        text, description = _get_raw_text(raw_values, spec.source, spec.uncertainty_key)
        uncertainty = formatting.parse_quantity(text)
        if not uncertainty or uncertainty.uncertainty is not None:
            raise ValidationError(f"{description} is not a plain number.")
        quantity = quantity._replace(uncertainty=uncertainty.value)
    return FormattedValue(formatting.format_quantity(quantity, spec.format), True)


def extract_values(
    root: Path, specs: Collection[ValueSpec]
) -> dict[ValueSpec, FormattedValue | SecdevError]:
    """Return the value or the error of each spec. Each source is parsed once."""
    results: dict[ValueSpec, FormattedValue | SecdevError] = {}
    for source in {spec.source for spec in specs}:
        source_specs = [spec for spec in specs if spec.source == source]
        key_set = {
            key for spec in source_specs for key in (spec.key, spec.uncertainty_key or spec.key)
        }
        try:
            raw_values = _read_raw_values(root, source, key_set)
        except SecdevError as error:
            raw_values = dict.fromkeys(key_set, error)
        except RecursionError:
            raw_values = dict.fromkeys(key_set, ValidationError(f"{source} is nested too deeply."))
        except OSError as error:
            message = f"Cannot read {source}: {error.strerror}."
            raw_values = dict.fromkeys(key_set, SecdevError(message))
        for spec in source_specs:
            try:
                results[spec] = _format_value(raw_values, spec)
            except SecdevError as error:
                results[spec] = error
    return results
