"""Selects the environment variables that a manifest records. Manifests are committed."""

import os
import re
import shlex
import zlib
from collections.abc import Mapping

from secdev_newton.provenance.guest.trace import is_utf8

# Set by init: `NAME=CRC32` for each variable of a new shell, and `NAME` for each forwarded one.
_INITIAL_VARIABLES = "SECDEV_INITIAL_VARIABLES"
_SESSION_NAME = re.compile(
    r"_|(OLD)?PWD|SHLVL|SHELL|USER|LOGNAME|COLUMNS|LINES|PS\d|LS_COLORS|(NO_|FORCE_)COLOR|COLORTERM"
    r"|(GIT_|GH_)?(PAGER|EDITOR)|TERM(_.*)?|TMUX.*|SSH_.*|SECDEV_.*|.*_PROXY|.*_proxy"
    r"|(CLAUDE|ANTHROPIC|CODEX|OPENAI|GEMINI|OPENCODE|COREPACK|OTEL_|BASH_FUNC_).*"
    r"|(AI_)?AGENT|NoDefaultCurrentDirectoryInExePath"
)
_SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!IZER|S)|SECRET|PASS(W|PHRASE|$|_)|PWD|CREDENTIAL|AUTH(?!OR(?!I[SZ]))|COOKIE"
    r"|WEBHOOK|DSN|(^|_)(PAT|PIN|PW)($|_)",
    re.IGNORECASE,
)
# A URL with credentials, a private key, or a token with a known prefix.
_CREDENTIAL_VALUE = re.compile(
    r"://[^/\s]*@|-----BEGIN|(?i:token|key|password|secret)=|\b(sk|hf|gh[opsu]|glpat|xox.)[-_]\w{8}"
)
_RANDOM_WORD = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20}")
_MIN_SECRET_LENGTH = 8  # a shorter value would occur in others by chance


def select_variables(environment: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Return the variables that differ from a new shell's, and the names of the withheld ones."""
    if _INITIAL_VARIABLES not in environment:
        return {}, []
    items = (word.partition("=") for word in environment[_INITIAL_VARIABLES].split())
    checksums = {name: checksum for name, _, checksum in items}
    secret_values = [
        value
        for name, value in environment.items()
        if len(value) >= _MIN_SECRET_LENGTH
        and not name.endswith("PWD")
        and (checksums.get(name) == "" or _SECRET_NAME.search(name))
    ]
    variables, withheld_names = {}, []
    for name, value in sorted(environment.items()):
        checksum = f"{zlib.crc32(os.fsencode(value)):x}"
        if checksums.get(name) == checksum or _SESSION_NAME.fullmatch(name) or not is_utf8(name):
            continue
        if (
            checksums.get(name) == ""
            or _SECRET_NAME.search(name)
            or _CREDENTIAL_VALUE.search(value)
            or _RANDOM_WORD.search(value)
            or any(secret in value for secret in secret_values)
            or not is_utf8(value)
        ):
            withheld_names.append(name)
        else:
            variables[name] = value
    return variables, withheld_names


def mask_secret_arguments(argv: list[str], environment: Mapping[str, str]) -> list[str]:
    """Return an equivalent command that names each secret variable instead of holding its value."""
    names_by_value = {
        value: name
        for name, value in environment.items()
        if len(value) >= _MIN_SECRET_LENGTH
        and any(value in word for word in argv)
        and re.fullmatch(r"(?!_$)[A-Za-z_]\w*", name, re.ASCII)
        and not value.startswith("/")  # as in PWD and KEY_FILE
        and (_SECRET_NAME.search(name) or _CREDENTIAL_VALUE.search(value))
    }
    if not names_by_value:
        return argv
    pattern = "|".join(map(re.escape, sorted(names_by_value, key=len, reverse=True)))
    words = (
        "".join(
            f'"${{{names_by_value[part]}:?}}"' if index % 2 else shlex.quote(part)
            for index, part in enumerate(re.split(f"({pattern})", word))
            if part or not word
        )
        for word in argv
    )
    return ["bash", "-c", f"exec {' '.join(words)}"]


def select_exported_variables(variables: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
    """Like `select_variables`, for those that a job is given."""
    selected, withheld_names = select_variables({_INITIAL_VARIABLES: "", **os.environ, **variables})
    recorded = {name: value for name, value in selected.items() if name in variables}
    return recorded, [name for name in withheld_names if name in variables]
