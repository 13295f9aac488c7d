"""A normal form of typeset text, applied to both sources and quotations.

Unicode's NFKC would turn 10³ into 103, so each equivalence is listed here.
"""

import re
import unicodedata
from functools import cache

SUPERSCRIPT, SUBSCRIPT, SCRIPT_END = "\ue000", "\ue001", "\ue002"  # script delimiters
SOFT_HYPHEN = "\xad"  # a hyphen at a line's end, which may or may not belong to the word
MINUS = "−"  # a dash with a space before it and none after it
UNREADABLE = "\ufffd"
LETTER = r"[^\W\d_]"

_EQUIVALENTS = {
    **dict.fromkeys("‘’‚‛′ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\u2061\u2062\ufeff", ""),
    **dict(zip("‐‑µ∆∗∼⋅⩽⩾◦∥", "--μΔ*~·≤≥∘‖", strict=True)),
    **dict(zip("ϵϕ", "εφ", strict=True)),  # fonts disagree on which is which
    "ℓ": "ℓ",  # Unicode calls it a font variant of l
    "″": "''",
    "…": "...",
}
_BARE_SCRIPT = re.compile(rf"(?<=\S)([\^_])([-+−]?(?:\d+(?:\.\d+)?|{LETTER}+)|[-+−*†⊙⊥‖∞±])")
_SCRIPT_CONTENT = f"[^{SUPERSCRIPT}{SUBSCRIPT}{SCRIPT_END}]*"


@cache
def _normalize_character(char: str) -> str:
    if char in _EQUIVALENTS:
        return _EQUIVALENTS[char]
    if char.isspace():
        return "\n" if char == "\n" else " "
    if unicodedata.category(char) in ("Cc", "Co", "Cs"):
        return UNREADABLE
    decomposition = unicodedata.decomposition(char)
    compatible_form = unicodedata.normalize("NFKC", char)
    if decomposition.startswith("<super>"):
        return SUPERSCRIPT + compatible_form + SCRIPT_END
    if decomposition.startswith("<sub>"):
        return SUBSCRIPT + compatible_form + SCRIPT_END
    return compatible_form if decomposition.startswith("<font>") or "ﬀ" <= char <= "ﬆ" else char


def _mark_scripts(text: str) -> str:
    """Replace `^{`, `_{` and their closing braces. Other braces are text."""
    closers: list[str] = []

    def replace_brace(match: re.Match[str]) -> str:
        if match[0] == "}":
            return closers.pop() if closers else "}"
        closers.append("}" if match[0] == "{" else SCRIPT_END)
        return {"^{": SUPERSCRIPT, "_{": SUBSCRIPT, "{": "{"}[match[0]]

    text = re.sub(r"[\^_]?\{|\}", replace_brace, _BARE_SCRIPT.sub(r"\1{\2}", text))
    text = re.sub(f"{SUPERSCRIPT}('+){SCRIPT_END}", r"\1", text)
    text = text.replace(f"{SUPERSCRIPT}∘{SCRIPT_END}", "°")
    return re.sub(
        f"({SUBSCRIPT}{_SCRIPT_CONTENT}{SCRIPT_END})({SUPERSCRIPT}{_SCRIPT_CONTENT}{SCRIPT_END})",
        r"\2\1",
        text,
    )


def normalize_characters(text: str) -> str:
    """The first step. It keeps every newline, so that line numbers stay valid."""
    text = unicodedata.normalize("NFC", text)
    text = re.sub(r"[^ -~\n]", lambda match: _normalize_character(match[0]), text)
    for marker in (SUPERSCRIPT, SUBSCRIPT):  # ⁻¹² is one exponent
        text = re.sub(
            f"(?:{marker}[^{SCRIPT_END}]+{SCRIPT_END}){{2,}}",
            lambda match: match[0][0] + match[0].replace(SCRIPT_END + match[0][0], "")[1:],
            text,
        )
    text = re.sub(" +", " ", _mark_scripts(text))
    text = re.sub(" ?\n ?", "\n", text)
    text = re.sub(f"{SOFT_HYPHEN}(?!\n)", "", text)
    text = re.sub(rf"(?<={LETTER}{{2}})-(?=\n+{LETTER}{{2}})", SOFT_HYPHEN, text)
    text = re.sub("[−–‒]", "-", text)
    return re.sub(rf"([^\W_]|{SCRIPT_END})(\s+)-(?=\S)", rf"\1\2{MINUS}", text)


def defer_newlines(text: str) -> str:
    """Turn each NUL into a newline at the next space, which counts a line but splits no word."""
    return re.sub(
        r"\0\S*", lambda match: match[0].replace("\0", "") + "\n" * match[0].count("\0"), text
    )


def join_lines(lines: list[str]) -> tuple[str, list[int]]:
    """The second step: return the normalized `lines` as one text, and the offset of each."""
    parts, starts, length = [], [], 0
    for line in lines:
        starts.append(length)
        if line:
            parts.append(line if re.search(rf"(?:{SOFT_HYPHEN}|\w-)\Z", line[-2:]) else line + " ")
            length += len(parts[-1])
    return "".join(parts).rstrip(" "), starts


def normalize_text(text: str) -> str:
    return join_lines(normalize_characters(text.strip()).split("\n"))[0]


def to_display_text(text: str) -> str:
    """Convert normalized `text` to its typed form, which is a valid quotation of it."""
    return text.translate(
        {ord(SUPERSCRIPT): "^{", ord(SUBSCRIPT): "_{", ord(SCRIPT_END): "}", ord(SOFT_HYPHEN): ""}
    )
