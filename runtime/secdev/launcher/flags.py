"""Validation of command-line flags, and merging them into a project's stored options."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from secdev.common.errors import ValidationError
from secdev.common.units import parse_size
from secdev.sandbox.options import Options
from secdev.sandbox.spec import MIN_MEMORY_BYTES
lazy from secdev.sandbox.network_options import apply_network_flags

_GPU_SPEC = re.compile(r"all|[1-9]\d?|device=[\w:-]+(,[\w:-]+)*", re.ASCII)
_VARIABLE_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RESERVED_VARIABLE_NAME = re.compile(r"HOME|PATH|PWD|USER|LOGNAME|SHELL|SECDEV_.*|(?i:.*_proxy)")


@dataclass(frozen=True)
class Flags:
    cpus: float | None = None
    memory: str | None = None
    gpus: str | None = None
    mounts: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    network: str | None = None
    reset: bool = False
    sign_in: str | None = None

    def apply_to(self, stored_options: Options) -> Options:
        """Return the merged options: scalar flags replace stored values, and lists extend them."""
        options = Options() if self.reset else stored_options
        if self.cpus is not None:
            options = replace(options, cpus=_validate_cpus(self.cpus))
        if self.memory is not None:
            options = replace(options, memory=_parse_memory(self.memory))
        if self.gpus is not None:
            options = replace(options, gpus=_parse_gpus(self.gpus))
        if self.sign_in is not None:
            options = replace(options, sign_in=_validate_sign_in(self.sign_in))
        if self.allow or self.network is not None:
            options = apply_network_flags(options, self.allow, self.network)
        mounts = {
            mount[:-3]: mount for mount in (*options.mounts, *map(_normalize_mount, self.mounts))
        }
        return replace(
            options,
            mounts=tuple(sorted(mounts.values())),
            env=tuple(sorted({*options.env, *map(_validate_variable_name, self.env)})),
        )


def _validate_cpus(cpus: float) -> float:
    if not cpus >= 0.1:
        raise ValidationError(f"--cpus {cpus:g} is below the minimum.", "Use 0.1 or more.")
    return cpus


def _parse_memory(text: str) -> int:
    size = parse_size(text)
    if size < MIN_MEMORY_BYTES:
        raise ValidationError(
            f"--memory {text} is below the minimum.", "Use 64m or more, with a unit, such as 4g."
        )
    return size // 1024**2 * 1024**2


def _parse_gpus(text: str) -> str | None:
    if text != "none" and not _GPU_SPEC.fullmatch(text):
        raise ValidationError(
            f"--gpus {text} is invalid.", "Use all, none, a count, or device=0,2."
        )
    return None if text == "none" else text


def _validate_sign_in(text: str) -> str:
    if text not in ("shared", "project"):
        raise ValidationError(f"--sign-in {text} is invalid.", "Use shared or project.")
    return text


def _normalize_mount(text: str) -> str:
    path, mode = (text[:-3], text[-3:]) if text.endswith((":rw", ":ro")) else (text, ":ro")
    source = Path(os.path.expanduser(path))
    if not path or not os.path.exists(source):
        raise ValidationError(
            f"--mount {text}: {path or 'the path'} does not exist.",
            "Give PATH or PATH:rw. It appears at the same path inside.",
        )
    return f"{source.resolve()}{mode}"


def _validate_variable_name(text: str) -> str:
    name, separator, _ = text.partition("=")
    if not _VARIABLE_NAME.fullmatch(name):
        raise ValidationError(
            "--env takes the name of a variable.", "Write it like --env WANDB_API_KEY."
        )
    if separator:
        raise ValidationError(
            "--env takes no value, since other users can read command lines.",
            f"Export {name}, then pass --env {name}.",
        )
    if _RESERVED_VARIABLE_NAME.fullmatch(name):
        raise ValidationError(f"--env {name}: the sandbox sets this itself.", "Leave the flag out.")
    if name not in os.environ:
        raise ValidationError(f"--env {name}: that variable is not set.", f"Export {name} first.")
    return name


def format_flags(options: Options) -> str:
    """Return the command-line flags that produce `options`."""
    arguments = []
    if options.cpus:
        arguments += ["--cpus", f"{options.cpus:g}"]
    if options.memory:
        megabytes = options.memory // 1024**2
        arguments += ["--memory", f"{megabytes}m" if megabytes % 1024 else f"{megabytes // 1024}g"]
    if options.gpus:
        arguments += ["--gpus", options.gpus]
    if options.network != Options.network:
        arguments += ["--network", options.network]
    if options.sign_in != Options.sign_in:
        arguments += ["--sign-in", options.sign_in]
    mounts = [mount.removesuffix(":ro") for mount in options.mounts]
    for flag, values in (("--mount", mounts), ("--env", options.env), ("--allow", options.allow)):
        arguments += [argument for value in values for argument in (flag, value)]
    return shlex.join(arguments)
