"""The supported sbatch options. The guest parses them, and the daemon validates them again."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from secdev.common.errors import ValidationError
from secdev.common.text import escape_line
from secdev_einstein.common.errors import UsageError

Options = dict[str, str]  # by long name; a switch has an empty value


class Option(NamedTuple):
    pattern: str  # empty for a switch
    example: str = ""
    short: str = ""


_COUNT = r"[1-9]\d{0,5}"
_SIZE = Option(r"\d{1,9}(?:\.\d{1,3})?(?i:[kmgt]i?b?)?", "4G")
_GPUS = Option(r"(?:[\w.-]{1,40}:)?\d{1,4}", "1 or a100:1")
_WORD = r"[\w.-]{1,64}"
_GRES = r"(?:gpu(?::[\w.-]{1,40}){0,2}|(?:lscratch|scratch|tmp|tmpspace|nvme):\d{1,9}[KMGT]?)"
_RANGE = r"\d{1,7}(?:-\d{1,7}(?::[1-9]\d{0,6})?)?"
_DEPENDENCY = r"after(?:ok|any|notok)(?::\d{1,10})+"
_LINE = r"[^\x00-\x1f\x7f]{1,200}"
_NODES = Option(r"[\w.,\[\]-]{1,1000}", "node[1-4]")

OPTIONS = {
    "time": Option(r"[\w:. -]{1,20}", "90 (minutes), 1:30:00, 2-12 or 1h30m", "t"),
    "cpus-per-task": Option(_COUNT, "4", "c"),
    "ntasks": Option(_COUNT, "4", "n"),
    "ntasks-per-node": Option(_COUNT, "4"),
    "ntasks-per-core": Option("[1-8]", "1"),
    "cpus-per-gpu": Option(_COUNT, "4"),
    "nodes": Option(rf"{_COUNT}(?:-{_COUNT})?", "2", "N"),
    "mem": _SIZE,
    "mem-per-cpu": _SIZE,
    "mem-per-gpu": _SIZE,
    "tmp": _SIZE,
    "gres": Option(rf"{_GRES}(?:,{_GRES}){{0,3}}", "gpu:1 or gpu:a100:1"),
    "gpus": _GPUS._replace(short="G"),
    "gpus-per-node": _GPUS,
    "gpus-per-task": _GPUS,
    "partition": Option(rf"{_WORD}(?:,{_WORD}){{0,9}}", "short", "p"),
    "account": Option(_WORD, "physics", "A"),
    "qos": Option(_WORD, "normal", "q"),
    "constraint": Option(r"[\w.&|,()-]{1,200}", "avx512&ib", "C"),
    "nodelist": _NODES._replace(short="w"),
    "exclude": _NODES._replace(short="x"),
    "hint": Option("(?:no)?multithread|compute_bound|memory_bound", "nomultithread"),
    "threads-per-core": Option("[1-8]", "1"),
    "distribution": Option(r"(?:block|cyclic)(?::(?:block|f?cyclic)){0,2}", "block:cyclic", "m"),
    "gpu-bind": Option(r"[\w:,]{1,200}", "closest"),
    "licenses": Option(r"[\w:,.-]{1,200}", "scratch", "L"),
    "nice": Option(r"\d{1,9}", "100"),
    "begin": Option(r"[\w:+-]{1,30}", "now+1hour", "b"),
    "array": Option(rf"{_RANGE}(?:,{_RANGE})*(?:%{_COUNT})?", "0-99, 1,3,7 or 0-99:2%10", "a"),
    "dependency": Option(rf"{_DEPENDENCY}(?:,{_DEPENDENCY})*", "afterok:12:13 or afterany:12", "d"),
    "signal": Option(r"(?:B:)?\w{1,8}(?:@\d{1,5})?", "B:USR1@120"),
    "requeue": Option(""),
    "no-requeue": Option(""),
    "job-name": Option(_LINE, "scan", "J"),
    "comment": Option(_LINE, "what the job is for"),
    "output": Option(_LINE, "logs/%x-%j.out", "o"),
    "error": Option(_LINE, "logs/%x-%j.err", "e"),
    "open-mode": Option("append|truncate", "append"),
    "export": Option(r"[^\x00]+", "ALL,SIZE=12"),
    "chdir": Option(r"\./?", ".", "D"),  # any other directory is refused
    "exclusive": Option(""),
    "mail-type": Option(_LINE, "END,FAIL"),
    "mail-user": Option(_LINE, "name@example.org"),
}
# By reason. Sites' example scripts have these, and work without them. Slurm never sees them.
_IGNORED_OPTIONS = {
    "no mail is sent; the job's end wakes you": ("mail-type", "mail-user"),
    "the job gets the cores that it names, and may share their nodes": ("exclusive",),
}
_MAX_VALUE_LENGTH = 16_000

_UNSAFE_OPTIONS = {
    "Slurm would use that path outside the confinement": ("chdir", "input", "i", "bbf"),
    "it would run code outside the confinement": (
        *("prolog", "epilog", "task-prolog", "task-epilog", "container", "bb"),
        *("get-user-env", "export-file", "uid", "gid"),
    ),
    "the site's caps need a fixed number of cores; request them by number": (
        *("exclusive", "ntasks-per-gpu", "overcommit", "O"),
    ),
}
# Slurm accepts one option of each group, so a flag overrides the script's other choice.
_EXCLUSIVE_GROUPS = (
    ("mem", "mem-per-cpu", "mem-per-gpu"),
    ("cpus-per-task", "cpus-per-gpu"),
    ("requeue", "no-requeue"),
)


class UnsupportedOptionError(UsageError):
    def __init__(self, flag: str) -> None:
        reasons = (reason for reason, names in _UNSAFE_OPTIONS.items() if flag.lstrip("-") in names)
        super().__init__(
            f"{escape_line(flag[:60])} is refused: {next(reasons, 'it is unknown here')}.",
            "Omit it. `sbatch --help` lists the supported options.",
        )


def validate_options(options: Mapping[str, object]) -> Options:
    for name, value in options.items():
        if name not in OPTIONS:
            raise UnsupportedOptionError(f"--{name}")
        option = OPTIONS[name]
        is_text = isinstance(value, str) and len(value) <= _MAX_VALUE_LENGTH
        if not (is_text and re.fullmatch(option.pattern, str(value), re.ASCII)):
            if name == "chdir":
                raise UnsupportedOptionError("--chdir")
            hint = f"Write it like {option.example}." if option.pattern else "It takes no value."
            raise UsageError(f"--{name} cannot be {str(value)[:60]!r}.", hint)
    return {name: str(value) for name, value in options.items()}


def describe_ignored_options(options: Options) -> Iterator[str]:
    for reason, names in _IGNORED_OPTIONS.items():
        if flags := [f"--{name}" for name in names if name in options]:
            yield f"ignoring {' and '.join(flags)}: {reason}."


def merge_options(script_options: Options, flags: Options) -> Options:
    overridden = {name for group in _EXCLUSIVE_GROUPS if flags.keys() & group for name in group}
    return {name: value for name, value in script_options.items() if name not in overridden} | flags


def parse_options(
    words: Sequence[str], extra_options: Mapping[str, Option] | None = None
) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the leading options as (name, value), as getopt reads them, and the other words."""
    known_options = {**OPTIONS, **(extra_options or {})}
    long_names = {option.short: name for name, option in known_options.items() if option.short}
    pairs = []
    remaining_words = list(words)
    while remaining_words and re.match(r"-(?!-?\Z)", remaining_words[0]):  # not `-` or `--`
        word = remaining_words.pop(0)
        if word.startswith("--"):
            flag, attached, value = word.partition("=")
            name = flag[2:]
        else:
            flag, attached, value = word[:2], word[2:], word[2:].removeprefix("=")
            name = long_names.get(word[1], "")
        if name not in known_options:
            raise UnsupportedOptionError(flag)
        if known_options[name].pattern and not attached:
            if not remaining_words:
                raise UsageError(f"{flag} needs a value, such as {known_options[name].example}.")
            value = remaining_words.pop(0)
        pairs.append((name, value))
    return pairs, remaining_words


def collect_options(pairs: Iterable[tuple[str, str]]) -> Options:
    """Return the job's options among `pairs`. The last value of each wins."""
    options: Options = {}
    for name, value in pairs:
        options = merge_options(options, {name: value} if name in OPTIONS else {})
    return options


def parse_directives(script: str) -> Options:
    """Parse the #SBATCH lines of `script`. One that Slurm would silently skip is an error."""
    options: Options = {}
    has_command = has_heredoc = False
    for line_number, line in enumerate(script.split("\n"), 1):
        text = line.strip()
        try:
            if not re.match(r"#SBATCH(\s|$)", text):
                if text and not text.startswith("#"):
                    has_command = True
                    has_heredoc |= "<<" in text
            elif not has_command:
                pairs, remaining_words = parse_options(shlex.split(_strip_comment(text[7:])))
                if remaining_words:
                    raise UnsupportedOptionError(remaining_words[0])
                options = merge_options(options, validate_options(collect_options(pairs)))
            elif not has_heredoc:  # in a here-document it belongs to another script
                raise UsageError("#SBATCH comes after the first command.", "Move it up.")
        except ValueError as error:
            raise UsageError(f"Line {line_number} of the script: {error}.") from None
        except ValidationError as error:
            message = f"Line {line_number} of the script: {error.message}"
            raise UsageError(message, error.hint) from None
    return options


def _strip_comment(text: str) -> str:
    match = re.match(r"""(?:[^#"'\\]|\\.|"[^"]*"|'[^']*')*(?=#)""", text)
    return match[0] if match else text
