"""The result of tracing a command. The fields are those of `RunManifest`."""

import os

import msgspec

from secdev_newton.provenance.models import InputGlob
from secdev_newton.provenance.packages import PackageEnvironment


class Trace(msgspec.Struct, kw_only=True):
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}
    executable_inputs: list[str] = []
    deleted_inputs: list[str] = []
    symlinks: dict[str, str] = {}
    input_globs: list[InputGlob] = []
    required_directories: list[str] = []
    undeclared_inputs: list[str] = []
    remote_paths: list[str] = []
    has_mathematica_run: bool = False
    environments: list[PackageEnvironment] = []
    gaps: list[str] = []  # the parts of `incomplete_reason`


def replace_invalid_bytes(text: str) -> str:
    return os.fsencode(text).decode(errors="replace")


def is_utf8(text: str) -> bool:
    """JSON cannot hold the surrogates by which Python represents other bytes."""
    return text.isascii() or text.encode(errors="replace").decode() == text
