"""Loads the user's two functions, and reports their exceptions."""

import importlib
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any


def load_function(file: Path, name: str) -> Callable[..., Any]:
    sys.path.insert(0, str(file.parent))
    function: Callable[..., Any] = getattr(importlib.import_module(file.stem), name)
    return function


def report_exception(error: BaseException) -> str:
    """Print the traceback without the harness's frames, and return a one-line summary."""
    exception = traceback.TracebackException.from_exception(error)
    harness_prefixes = (str(Path(__file__).parent), "<frozen", str(Path(importlib.__file__).parent))
    exception.stack[:] = [
        frame for frame in exception.stack if not frame.filename.startswith(harness_prefixes)
    ]
    print(*exception.format(), sep="", end="", file=sys.stderr)
    return f"{type(error).__name__}: {error}".removesuffix(": ")[:300]
