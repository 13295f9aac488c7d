"""Masking the LaTeX whose numbers are not typeset as prose, mathematics or table cells."""

import re

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_OPTIONS = r"\*?(?:\s*+\[[^\]]{0,500}+\])*+"
_SKIPPED_ENVIRONMENTS = (
    "tikzpicture|pgfpicture|picture|pspicture|circuitikz|quantikz|tikzcd|overpic|thebibliography"
    "|filecontents|algorithmic|Verbatim|alltt|acknowledge?ments?|CCSXML|quote|quotation"
)
# By the number of leading arguments that are names, lengths, addresses or settings.
_COMMANDS_BY_ARGUMENT_COUNT = {
    1: "label|[A-Za-z]*ref|url|path|doi|eprint|arxiv|(?:raw)?result|input|include[a-z]*|[vh]space"
    "|documentclass|usepackage|[a-z]*setup|[a-z]+set|(?:new)?geometry|scalebox|rotatebox|raisebox"
    "|parbox|adjustbox|linespread|setstretch|[a-z]*color|[a-z]*affil[a-z]*|author|address|email"
    "|date|thanks|orcid[a-z]*|pacs|keywords|software|texttt|code|lstinline|tag|[vh]?phantom"
    "|bibliography[a-z]*|addlinespace|specialrule|[a-z]*rule|fig[a-z]*|plotone|cline|movetabledown",
    2: "setlength|addtolength|setcounter|resizebox|fontsize|multicolumn|multirow|rule",
    3: "definecolor|colorlet|newcolumntype",
}
_LENGTH_REGISTER = r"\\(?:[a-z]*(?:width|height|skip|sep|indent)|[hv]size)(?![a-z])"
_LENGTH = r"[-+]?[0-9]*\.?[0-9]+ ?(?:pt|em|ex|mm|cm|in|bp|mu|pc)\b"
_MASKED = re.compile(
    "|".join(
        [
            rf"\\begin\{{({_SKIPPED_ENVIRONMENTS})\*?\}}.*?(?:\\end\{{\1\*?\}}|\Z)",
            r"\\end\{document\}.*",
            r"\\iffalse\b.*?\\(?:fi|else)\b",
            r"\\section\*?\{(?:Acknowledge?ments?|Funding)\}.*?(?=\\section|\\appendix|\\bibl|\Z)",
            *(
                rf"\\(?:{names})(?![A-Za-z]){_OPTIONS}(?:\s*+{_GROUP}){{1,{count}}}"
                for count, names in sorted(_COMMANDS_BY_ARGUMENT_COUNT.items(), reverse=True)
            ),
            rf"\\(?:renewcommand|def)\*?\{{?\\[a-z]+(?:stretch|fraction)\}}?{_GROUP}",
            r"(?<=[A-Za-z}])\[\s*[A-Za-z][A-Za-z -]+=[^\]]{0,500}+\]",  # key=value options
            rf"[0-9]*\.?[0-9]+\s*{_LENGTH_REGISTER}",
            rf"(?<=[{{\[]){_LENGTH}(?=[}}\]])|(?:skip|kern|sep|indent)\s*=?\s*{_LENGTH}",
            r"https?://\S+|\b10\.[0-9]{4,}/\S+|\b[0-9]{4}\.[0-9]{4,5}v[0-9]+|(?i:arxiv):\s*\S+",
        ]
    ),
    re.S,
)
_CITATION_ARGUMENTS = re.compile(rf"(\\[A-Za-z]*[cC]ite[a-z]*)({_OPTIONS}\s*+\{{[^{{}}]*+\}})")
_MATH_ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math"
_MATH = re.compile(
    rf"\\begin\{{({_MATH_ENVIRONMENTS})\*?\}}.*?(?:\\end\{{\1\*?\}}|\Z)"
    r"|\\\[.*?(?:\\\]|\Z)|\\\(.*?(?:\\\)|\Z)|\$\$.*?\$\$|\$(?:[^$\\]|\\.)++\$|(\\.)",
    re.S,
)
_TABLE = re.compile(
    r"\\begin\{(tabular[xy]?|longtable|tblr|NiceTabular)\*?\}.*?(?:\\end\{\1\*?\}|\Z)"
    r"|\\startdata.*?(?:\\enddata|\Z)",
    re.S,
)


def _mask_text(text: str) -> str:
    """Newlines stay, for the line numbers."""
    return re.sub(".", " ", text)


def mask_markup(text: str) -> str:
    """Replace markup with spaces. A citation keeps its command, and loses its arguments."""
    text = _CITATION_ARGUMENTS.sub(lambda match: match[1] + _mask_text(match[2]), text)
    return _MASKED.sub(lambda match: _mask_text(match[0]), text)


def list_math_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _MATH.finditer(text) if not match[2]]


def list_table_spans(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _TABLE.finditer(text)]
