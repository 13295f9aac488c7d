"""What `secdev` prints. All of it may quote the agent, so control codes are escaped."""

import json
import sys

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls, format_table


def print_result(text: str) -> None:
    """A command's result."""
    print(escape_controls(text), flush=True)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2), flush=True)


def print_notice(text: str) -> None:
    """A notice, on stderr so that it stays out of pipes."""
    print(f"secdev: {escape_controls(text)}", file=sys.stderr, flush=True)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print(format_table([header, *rows]), end="", flush=True)


def ask_confirmation(question: str, *, flag: str) -> bool:
    """Ask at a terminal; without one, name the flag that answers."""
    if not sys.stdin.isatty():
        raise SecdevError(f"There is no terminal to ask: {question}", f"To go ahead, add {flag}.")
    print(f"{escape_controls(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
