"""A normal form of titles and names: without typography, with every sign and symbol."""

import re
import unicodedata
from functools import cache

lazy from pylatexenc.latex2text import get_default_latex_context_db

# Accents, fonts and spacing. Any other command may name a particle, so it is kept.
_TYPOGRAPHY = re.compile(
    r"\\(?:[`'^~=.\"/!,;:()-]|(?:[urHvcdbk]|emph|em|it|bf|rm|sc|sf|tt|cal|mbox|hbox|bm|boldsymbol"
    r"|boldmath|ensuremath|left|right|relax|protect|textsuperscript|textsubscript"
    r"|text(?:it|bf|rm|sc|tt|sf|sl|normal)?|math(?:rm|it|bf|sf|cal|bb))(?![A-Za-z]))"
)
# `tex.to_tex` writes these commands in a formula that it cannot keep.
_ESCAPES = {
    r"\textbackslash{}": "\\",
    r"\textasciicircum{}": "^",
    r"\textbraceleft{}": "{",
    r"\textbraceright{}": "}",
    "⁻": "^-",  # a charge, which NFKD would turn into a hyphen
}
_COMMAND_TEXTS = {"to": "→", "bar": "¯", "overline": "¯", "prime": "'", "ast": "*", "le": "≤"}
_EQUIVALENTS = str.maketrans(
    {
        **dict.fromkeys("‐‑–—−", "-"),
        **dict.fromkeys("’′ʼ", "'"),
        **dict(zip("∗ıłŁøØ", "*ilLoO", strict=True)),
        "ß": "ss",
        "&": " and ",
        "~": " ",
    }
)
_QUOTED = re.compile(r"(?<!\w)[`‘]+([^`‘]*?)'+(?!\w)")
_PUNCTUATION_DASH = re.compile(r"(?<=[\w)])-(?=[^\W\d])|(?<=[^\W\d])-(?=\d)|(?<!\^)--+| - ")
_DIGIT_SEPARATOR = re.compile(r"(?<=\d)(?:([.,])|-+)(?=\d)")


@cache
def _expand_command(name: str) -> str:
    text = getattr(get_default_latex_context_db().get_macro_spec(name), "simplify_repl", None)
    is_symbol = isinstance(text, str) and len(text) == 1
    return _COMMAND_TEXTS.get(name) or (str(text) if is_symbol else name)


def _decode_tex(tex: str) -> str:
    for escape, character in _ESCAPES.items():
        tex = tex.replace(escape, character)
    text = re.sub(r"\[U\+([0-9A-F]{4,5})\]", lambda match: chr(int(match[1], 16)), tex)
    text = re.sub(r"\\([A-Za-z]+)", lambda m: _expand_command(m[1]), _TYPOGRAPHY.sub("", text))
    # NFKD would split the overline into a space and a combining mark, and strip ≠ of its stroke.
    text = "¯".join(unicodedata.normalize("NFKD", part) for part in text.split("¯"))
    text = re.sub("[\u0300-\u0337{}$\\\\]", "", text)
    return " ".join(text.translate(_EQUIVALENTS).split())


def normalize_text(tex: str) -> str:
    """Return a string that is equal for two spellings of one title or name."""
    text = _QUOTED.sub(r"\1", _decode_tex(tex)).replace("->", "→")
    text = _DIGIT_SEPARATOR.sub(lambda match: "·" if match[1] else "÷", text)
    return "".join(
        character if "Α" <= character <= "ω" else character.lower()  # Λ is not λ
        for character in _PUNCTUATION_DASH.sub("", text)
        if character.isalnum()
        or character in "-'*/#%·¯\u0338"
        or unicodedata.category(character) == "Sm"
    )


def _extract_formula_symbols(tex: str) -> str:
    return re.sub(r"[^\w^]", "", _decode_tex(" ".join(re.findall(r"\$([^$]*)\$", tex))))


def _have_different_formulas(first: str, second: str) -> bool:
    """Whether they differ only in what the normal form drops: $B$ and $b$, or $x^2$ and $x_2$."""
    symbols = {_extract_formula_symbols(title) for title in (first, second)}
    return len({text.lower().replace("^", "_") for text in symbols}) < len(symbols)


def _have_different_compounds(first: str, second: str) -> bool:
    """Whether one has CO where the other has Co. An upper-case title is inconclusive."""
    texts = [_decode_tex(title) for title in (first, second)]
    if any(text.isupper() for text in texts):
        return False
    words, other_words = (set(re.findall(r"\b[A-Z][A-Za-z]\b", text)) for text in texts)
    return any(word.upper() in map(str.upper, other_words - words) for word in words - other_words)


def are_same_title(first: str, second: str) -> bool:
    return (
        normalize_text(first) == normalize_text(second)
        and not _have_different_formulas(first, second)
        and not _have_different_compounds(first, second)
    )
