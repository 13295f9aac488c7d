"""Escaping any text as LaTeX that compiles with no extra package and runs no command."""

import re
import unicodedata
from functools import cache
from pathlib import Path

lazy from pylatexenc.latex2text import LatexNodes2Text
lazy from pylatexenc.latexencode import get_builtin_uni2latex_dict

_SPECIAL_CHARACTERS = {
    **{char: "\\" + char for char in "#$%&_"},
    # BibTeX counts braces even when they are escaped.
    "{": r"\textbraceleft{}",
    "}": r"\textbraceright{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
_COMMAND = re.compile(r"\\(?:[A-Za-z]+|.)", re.S)
_MATH_TOKEN = re.compile(r"\\(?:[A-Za-z]+|.)|\S", re.S)
_MATH_CHARACTERS = re.compile(r"[A-Za-z0-9+\-=<>()\[\]/|.,;:!*~]")
_MAX_FORMULA_LENGTH = 200


@cache
def load_known_commands() -> dict[str, set[str]]:
    groups: dict[str, set[str]] = {}
    for line in Path(__file__).with_name("tex-commands.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            group, *names = line.split()
            groups.setdefault(group, set()).update("\\" + name for name in names)
    return groups


@cache
def _encode_character(char: str) -> str:
    if char in _SPECIAL_CHARACTERS:
        return _SPECIAL_CHARACTERS[char]
    if char.isspace() or unicodedata.category(char) == "Cc":
        return " "
    if char.isascii():
        return char

    latex: str = get_builtin_uni2latex_dict().get(ord(char), "")
    math_match = re.fullmatch(r"\\ensuremath\{(.*)\}", latex)
    if latex and (
        _is_safe_formula(math_match[1])
        if math_match
        else set(_COMMAND.findall(latex)) <= load_known_commands()["text"]
    ):
        return f"{{{latex}}}"  # BibTeX takes such a group for one letter
    parts = unicodedata.normalize("NFKD", char)
    if parts != char:
        return "".join(map(_encode_character, parts))
    return "" if unicodedata.category(char) in ("Mn", "Cf") else f"{{[U+{ord(char):04X}]}}"


def to_tex(text: str) -> str:
    return "".join(map(_encode_character, unicodedata.normalize("NFC", text)))


def _is_safe_formula(formula: str) -> bool:
    """Whether `formula` consists of known commands, each with its arguments."""
    tokens = _MATH_TOKEN.findall(formula)[::-1]
    commands = load_known_commands()

    def parse_argument() -> bool:
        token = tokens[-1] if tokens else ""
        return (token == "{" or token.isalnum() or token in commands["letter"]) and parse_atom()

    def is_script() -> bool:
        return tokens[-1] in commands["script"] | commands["letter"] or tokens[-1][0] not in "\\~"

    def parse_atom() -> bool:
        token = tokens.pop()
        if token == "{":
            return parse_sequence() and bool(tokens) and tokens.pop() == "}"
        if token in commands["binary"]:
            return parse_argument() and parse_argument()
        if token in commands["unary"]:
            return parse_argument()
        is_plain = token in commands["letter"] or token in commands["symbol"]
        return is_plain or bool(_MATH_CHARACTERS.fullmatch(token))

    def parse_sequence() -> bool:
        scripts = ""
        while tokens and tokens[-1] != "}":
            if tokens[-1] in ("^", "_"):
                scripts += tokens.pop()
                if scripts.count(scripts[-1]) > 1 or not tokens or not is_script():
                    return False
            elif tokens[-1] in commands["spacing"]:
                tokens.pop()
                scripts = ""
                continue
            else:
                scripts = ""
            if not parse_atom():
                return False
        return True

    return 0 < len(formula.strip()) <= _MAX_FORMULA_LENGTH and parse_sequence() and not tokens


def title_to_tex(title: str) -> str:
    """Like `to_tex`, but simple `$...$` formulas stay formulas."""
    parts = re.split(r"(\$[^$]+\$)", title)
    return "".join(
        part if index % 2 and _is_safe_formula(part[1:-1]) else to_tex(part)
        for index, part in enumerate(parts)
    )


def from_tex(text: str, *, keep_formulas: bool = True) -> str:
    """Resolve the accents and markup that authors type."""
    if not re.search(r"[\\{$]", text):
        return text

    mode = "verbatim" if keep_formulas else "text"
    escaped_text = re.sub(r"(?<!\\)([%&#])", r"\\\1", text)
    try:
        return str(LatexNodes2Text(math_mode=mode).latex_to_text(escaped_text))
    except Exception:  # the library fails in many ways on commands that lack their arguments
        return text
