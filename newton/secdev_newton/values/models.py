"""The bindings of `\\result{NAME}`. The agent can write their file, so it is untrusted input."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from secdev.common import safe_path
from secdev.common.errors import StoredDataError

BINDINGS_PATH = ".record/values.json"
GENERATED_PATH = "paper/research-values.tex"
MAX_BINDINGS_BYTES = 16 * 1024**2
# No character that LaTeX, babel or a PDF bookmark treats specially inside \csname.
NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")


class ValueSpec(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `research-value`."""

    source: str  # relative to the project, or absolute for a file in a mount
    key: str = ""
    uncertainty_key: str = ""
    format: str = ""


class ValueBinding(ValueSpec, frozen=True, kw_only=True):
    digest: str  # of `source` when the value was read
    run: str  # the id of the run that wrote that version
    text: str  # the formatted value, as plain text
    is_number: bool = True

    def get_spec(self) -> ValueSpec:
        return ValueSpec(**{name: getattr(self, name) for name in ValueSpec.__struct_fields__})


class BindingsFile(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    values: dict[str, ValueBinding]


def load_bindings(root: Path) -> dict[str, ValueBinding]:
    """Return the bindings by name. Raise StoredDataError if their file is damaged."""
    try:
        content = safe_path.read_file(root, BINDINGS_PATH, MAX_BINDINGS_BYTES)
        bindings = msgspec.json.decode(content, type=BindingsFile).values
        for name, binding in bindings.items():
            if not NAME_PATTERN.fullmatch(name):
                raise ValueError(f"the name {name!r} is invalid")
            if "\0" in binding.source or ".." in binding.source.split("/"):
                raise ValueError(f"the path {binding.source!r} is not normalized")
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise StoredDataError(
            f"{BINDINGS_PATH} is damaged: {error!s:.200}.",
            "Restore it from git, or delete it and bind the values again.",
        ) from None
    return bindings
