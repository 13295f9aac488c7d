"""Turning a script file or a command line into the script, arguments and options of a job."""

import os
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from secdev.guest.command import get_project_root
from secdev_einstein.common.errors import UsageError
from secdev_einstein.common.job_models import MAX_SCRIPT_BYTES
from secdev_einstein.common.job_options import Options, merge_options, parse_directives
from secdev_einstein.guest.jobs import client

_EXEC_SCRIPT = '#!/usr/bin/env bash\nexec "$@"\n'  # sh would drop the function `srun`
_INTERPRETERS = {".py": "python3", ".jl": "julia", ".R": "Rscript"}
_SHELL_PATTERN = re.compile(r"[\s/!](a|ba|da|z|m?k|t?c|fi)?sh(\s|$)")
_CRLF_TOLERANT_PATTERN = re.compile(r"python|\buv\b|julia|perl")


@dataclass(frozen=True)
class JobScript:
    text: str
    arguments: list[str]
    options: Options
    command_line: str  # for the log entry
    words: Sequence[str] = ()  # what follows the options of `cluster submit`; empty for stdin
    path: str = ""  # of the script's file

    @classmethod
    def from_file(cls, name: str, arguments: Sequence[str], flags: Options) -> Self:
        """The `name` `-` means stdin. `flags` override the script's #SBATCH lines."""
        try:
            with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
                content = file.read(MAX_SCRIPT_BYTES + 1)
        except FileNotFoundError, IsADirectoryError:
            hint = "For a command, put `--` before it: cluster submit -- python code/run.py"
            raise UsageError(f"There is no script {name}.", hint) from None
        if len(content) > MAX_SCRIPT_BYTES or b"\0" in content or not content.strip():
            raise UsageError(
                f"{name} is empty, over 1 MiB, or not UTF-8 text.",
                "To run a program, put `--` before it.",
            )
        text = re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "surrogateescape"))
        job_name = "sbatch" if name == "-" else Path(name).stem
        options = {"job-name": job_name} | parse_directives(text)
        if (text := text.lstrip()).startswith("#!"):
            script = text
        else:
            script = f"#!/usr/bin/env {_INTERPRETERS.get(Path(name).suffix, 'bash')}\n{text}"
        if str(get_project_root()) + "/" in script:
            client.print_notice(
                f"{name} names {get_project_root()}, which a job lacks. Use relative paths."
            )
        command_line = shlex.join([name, *arguments]) if name != "-" else text
        words, path = ([], "") if name == "-" else ([name, *arguments], name)
        arguments = client.relativize_paths(arguments)
        if name != "-" and (in_place_argv := _build_in_place_argv(name, script, content)):
            # bash stops at `exec`. The rest is only searched for file names and for MPI.
            script, arguments = _EXEC_SCRIPT + script, [*in_place_argv, *arguments]
        return cls(script, arguments, merge_options(options, flags), command_line, words, path)

    @classmethod
    def from_command(cls, argv: Sequence[str], flags: Options) -> Self:
        """One word with spaces or `$` in it is shell text, as with ssh."""
        is_shell_text = (
            len(argv) == 1 and re.search(r"[\s$|;&<>*]", argv[0]) and not os.path.exists(argv[0])
        )
        words = " ".join(argv).split()
        program = next(filter(os.path.isfile, words), words[0])
        options = {"job-name": Path(program).stem or "job"} | flags
        if "srun" not in " ".join(argv) and not options.get("signal", "B:").startswith("B:"):
            options["signal"] = "B:" + options["signal"]  # there is no step to receive it
        if is_shell_text:
            return cls(f"#!/usr/bin/env bash\n{argv[0]}\n", [], options, argv[0], ["--", *argv])
        return cls(
            _EXEC_SCRIPT, client.relativize_paths(argv), options, shlex.join(argv), ["--", *argv]
        )


def _build_in_place_argv(name: str, script: str, original_content: bytes) -> list[str]:
    """Return the command that runs the script at its own path, so that it finds adjacent files.

    Return [] if a copy must run, as under Slurm.
    """
    shebang, path = script.partition("\n")[0], Path(name).resolve()
    is_project_file = path.is_file() and path.is_relative_to(get_project_root())
    if _SHELL_PATTERN.search(shebang) or not is_project_file:
        return []
    has_cr_or_bom = b"\r" in original_content or original_content.startswith(BOM_UTF8)
    if has_cr_or_bom and not _CRLF_TOLERANT_PATTERN.search(shebang):
        return []  # only the copy has them removed
    interpreter = shebang[2:].strip().split(maxsplit=1)  # as the kernel splits it
    return [*interpreter, os.path.join(".", os.path.relpath(path))]
