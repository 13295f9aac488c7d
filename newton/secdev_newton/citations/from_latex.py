"""The text of LaTeX. A command that is not known to be harmless stays as it is written.

Converters drop what they do not know, and that may be a sign or a negation.
"""

import re
import unicodedata
from functools import cache

lazy from pylatexenc.latex2text import get_default_latex_context_db

from secdev_newton.citations.normalization import defer_newlines

_TOKEN = re.compile(r"\\(?:[A-Za-z]+|.)|\$\$?|---?|``|''|[^\\${}^_~`'\-]+|.", re.S)
_NOT_TYPESET = re.compile(
    r"(\\[\\%])|%[^\n]*(\n[ \t]*)?|\\begin\{comment\}.*?(?:\\end\{comment\}|\Z)"
    r"|\\iffalse\b.*?(?:\\else\b|\\fi\b|\Z)|\\end\{document\}.*",
    re.S,
)
_INVISIBLE = re.compile(r"\\(?:label|index)\{[^{}\n]*\}")
_SPACED_LETTER = re.compile(r"(\\(?:AA|aa|AE|ae|OE|oe|ss|[OoLl])) +")  # TeX drops that space
_MATH_ENVIRONMENT = re.compile(
    r"\\(begin|end)\{(?:equation|align|gather|multline|eqnarray|displaymath|math)\*?\}"
)
_STYLES = re.compile(
    r"\\(?:emph|em|it|bf|rm|sc|tt|text(?:it|bf|rm|sc|tt|sf|sl|normal)?|math(?:rm|it|bf|sf|cal|bb)"
    r"|mbox|bm|boldsymbol|operatorname|left|right|[bB]igg?[lr]?|displaystyle|noindent|[-/!@])"
)
_ACCENTS = dict(
    zip(
        (*"`'^~=u.\"rHvc", "hat", "tilde", "bar", "dot"),
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
        "\u0302\u0303\u0304\u0307",
        strict=True,
    )
)
_ACCENTED = re.compile(
    r"(\\\\)|\\([`'^~=.\"]|(?:[urHvc]|hat|tilde|bar|dot)\b) *"
    r"(?:\{(\\i|[A-Za-z])\}|(\\i\b|[A-Za-z]))"
)
_TEXT_MODE = {"--": "–", "---": "—", "``": '"', "''": '"', "`": "'"}
_COMMAND_TEXTS = {
    **{f"\\{name}": " " for name in (*" ,;:\\", "quad", "qquad", "par")},
    **{f"\\{name}space": " " for name in ("thin", "med", "thick", "en", "nobreak")},
    **{f"\\{char}": char for char in "%&#$_{}"},
    "\\not": "\u0338",
    "\\ne": "≠",
    "\\le": "≤",
    "\\ge": "≥",
    "\\to": "→",
    "\\|": "‖",
    "\\colon": ":",
    "\\\n": "\n",
}
_SCRIPTS = {"^": "^", "_": "_", "\\textsuperscript": "^", "\\textsubscript": "_"}


@cache
def _expand_symbol(command: str) -> str:
    """Return the character that `command` prints, or the name of a function such as `\\log`."""
    spec = get_default_latex_context_db().get_macro_spec(command[1:])
    text = getattr(spec, "simplify_repl", None)
    if isinstance(text, str) and text == command[1:]:
        return f"{text} "
    return text if isinstance(text, str) and (len(text.strip()) == 1 or text == "...") else ""


def _compose_accent(match: re.Match[str]) -> str:
    if match[1]:
        return match[1]
    return unicodedata.normalize("NFC", (match[3] or match[4])[-1] + _ACCENTS[match[2]])


def convert_fragment(latex: str, *, math: bool = False) -> str:
    """Keeps every newline. `%` is text here: `convert_document` removes the comments."""
    latex = _ACCENTED.sub(_compose_accent, _INVISIBLE.sub("", latex))
    latex = _SPACED_LETTER.sub(r"\1{}", latex)
    latex = _MATH_ENVIRONMENT.sub(lambda match: r"\[" if match[1] == "begin" else r"\]", latex)
    parts, closers = [""], list[str]()
    script = ""  # the marker of a script whose argument is still to come
    takes_arguments = False  # after an unknown command, braces delimit its arguments
    for match in _TOKEN.finditer(latex):
        token = text = match[0]
        follows_unknown, takes_arguments = takes_arguments, False
        if token == "{":
            text = f"{script}{{" if script or follows_unknown else ""
            closers.append("}" if text else "")
            script = ""
        elif token == "}":
            text = closers.pop() if closers else ""
            takes_arguments = bool(text) and latex[match.end() : match.end() + 1] == "{"
        elif token in _SCRIPTS:
            text, script = "", _SCRIPTS[token]
        elif token in ("$", "$$", r"\(", r"\)", r"\[", r"\]"):
            math = not math if token[0] == "$" else token[1] in "(["
            text = " " if token in ("$$", r"\[", r"\]") else ""
        elif token in _TEXT_MODE and not math:
            text = _TEXT_MODE[token]
        elif token == "~":  # after a space, it is more likely meant as "about"
            text = " " if latex[match.start() - 1 : match.start()].strip() else "~"
        elif _STYLES.fullmatch(token):
            text = ""
        elif token[0] == "\\":
            text = _COMMAND_TEXTS.get(token) or _expand_symbol(token) or f"{token} "
            takes_arguments = text == f"{token} "
            if takes_arguments and not latex[match.end() : match.end() + 1].isalnum():
                text = token
        if script and (body := text.lstrip()):
            size = len(body) if token[0] == "\\" else 1  # 10^23 is 10² and a 3
            newlines = "\n" * text[: -len(body)].count("\n")
            text, script = f"{script}{{{body[:size]}}}{newlines}{body[size:]}", ""
        parts.append(text)
    return re.sub("(\u0338) *(\\S)", r"\2\1", "".join(parts))  # the stroke follows its sign


def _keep_newlines(text: str) -> str:
    return "\n" * text.count("\n")


def convert_document(latex: str) -> str:
    """Return the typeset text, with each part on its source line."""
    # A comment includes its newline.
    latex = _NOT_TYPESET.sub(lambda m: m[1] or ("\0" if m[2] else _keep_newlines(m[0])), latex)
    latex = defer_newlines(latex)
    preamble, marker, body = latex.partition("\\begin{document}")
    return convert_fragment(_keep_newlines(preamble) + body if marker else latex)


def can_be_latex(quote: str, *, in_latex: bool) -> bool:
    """Whether a quotation can be read as LaTeX without losing a dollar sign."""
    if in_latex:
        return len(re.findall(r"(?<!\\)\$", quote)) % 2 == 0
    text_without_math = re.sub(r"\\\$|\$\$|\$[^$]*[^$\s]\$(?!\d)", "", quote)
    return "$" not in text_without_math and bool(re.search(r"[\\$]|--|``", quote))
