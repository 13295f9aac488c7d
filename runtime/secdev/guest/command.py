"""Shared code of the guest commands. They use argparse, which starts in a tenth of typer's time."""

import argparse
import functools
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from secdev.common.errors import SecdevError
from secdev.common.text import escape_controls
from secdev.protocol import layout


class Parser(argparse.ArgumentParser):
    def __init__(
        self, prog: str, description: str = "", example: str = "", **options: object
    ) -> None:
        super().__init__(
            prog,
            description=description,
            epilog="example:\n  " + example.replace("\n", "\n  ") if example else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **options,  # type: ignore[arg-type]
        )

    def error(self, message: str) -> NoReturn:
        raise SecdevError(f"{message}.", f"See `{self.prog} --help`.", exit_status=2)


def parse_positive_integer(text: str) -> int:
    """An argument's type."""
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def entry_point(main: Callable[[], int | None]) -> Callable[[], NoReturn]:
    """Turn `main` into an entry point that exits with its status and prints errors briefly."""

    @functools.wraps(main)
    def run_main() -> NoReturn:
        try:
            status = main()
            sys.stdout.flush()
        except BrokenPipeError:
            os._exit(128 + signal.SIGPIPE)
        except (SecdevError, OSError) as error:
            print(f"{Path(sys.argv[0]).name}: {escape_controls(str(error))}", file=sys.stderr)
            status = error.exit_status if isinstance(error, SecdevError) else 1
        except KeyboardInterrupt:
            status = 128 + signal.SIGINT
        sys.exit(status)

    return run_main


def get_project_root() -> Path:
    root = os.environ.get(layout.PROJECT_VARIABLE)
    if not root:
        raise SecdevError("This command runs inside a sandbox.", "Start one: secdev newton")
    return Path(root)
