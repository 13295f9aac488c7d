"""The extent of a number in normalized text: its sign, digits, uncertainty and power of ten."""

import re

from secdev_newton.citations.normalization import MINUS, SCRIPT_END, SUBSCRIPT, SUPERSCRIPT

_WINDOW_LENGTH = 120  # characters examined on each side of an index
_SIGN = rf"(?:[-+±∓{MINUS}]|\+/?-|\+ ?/ ?[-{MINUS}])"
_TIMES = r"(?:[×xX·∙*]|\\times|\\cdot)"
_SCRIPT = rf"[{SUPERSCRIPT}{SUBSCRIPT}][^{SUPERSCRIPT}{SUBSCRIPT}{SCRIPT_END}]*{SCRIPT_END}"
_ERROR_LABEL = r"[(\[](?i:stat|sys|th|exp|lum|norm|ext|mod)[A-Za-z. ]{0,12}[)\]]"
_MAGNITUDE = r"(?:hundred|thousand|[mb]illion|trillion|dozen)\b"
_NUMERAL = (
    r"\b(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty)"
)
# A command between digits is a space or an operator, unless it is one of these.
_TEXT_COMMAND = r"[a-z]*(?:cite|ref|note|item|section|paragraph|caption|begin|end|line|rule|skip)"

_CONTINUATIONS = (
    # Decimal marks and group separators: 1.5, 1,5, 1'000, 12:30, and 1 . 5 in math mode.
    r"(?:[.,'·:٫٬．，]| \. )\d+",
    # Digit groups: 7.478 060 32, 3.14159 26535, 1 000 000, and 10, 000 as TeX sets $10,000$.
    *(rf"(?<=[.,·]\d{{{n}}})(?: \d{{{n}}})*(?: \d{{1,{n + 1}}})(?![.,]?\d)" for n in (3, 4, 5)),
    r"(?<!\d{4}) \d{3}(?!\d)",
    r"(?<!\d{4})(?<![.,]\d)(?<![.,]\d\d), \d{3}(?!\d)",
    # Fractions and ranges.
    r" ?(?:\d+[/⁄]\d+|[¼-¾⅐-⅞])",
    r"[-—/⁄]\d+",
    # Exponents: 1.e-5, 1.5 E+3, 3 x 10, 1.5 10^{-3}, 10**3, (1.2 ± 0.3) x 10.
    rf"\.?[eEdD]{_SIGN}?\d+| [eE] ?{_SIGN} ?\d+| E\d+",
    rf" ?[)\]]? ?{_TIMES} ?10(?!\d)",
    rf"[)\]]? ?10(?= ?{SUPERSCRIPT})",
    rf" ?(?:\*\*|\^) ?\(?{_SIGN}?\d+",
    rf" ?{_SCRIPT}",
    # Uncertainties: 1.23(4), 1.23 (4), 1.2 ± 0.3 (stat) ± 0.1 (syst), 1.2 (+0.3/-0.1).
    r"(?:\(|(?<!\d{4}) \(|(?<=[.,]\d{4}) \(|(?<=\d{5}) \()\d{1,3}(?:[.,]\d+)?\)|\(\d+\)",
    rf" ?\({_SIGN} ?\d[-+{MINUS}\d.,/ ]*\)",
    rf" ?{_SIGN} ?\.?\d+",
    rf" ?{_ERROR_LABEL}",
    # LaTeX that was not expanded: 1\hspace{1pt}000, 5\e{-3}, 0.\overline{3}, \frac{1}{2}.
    rf"\.? ?\\(?!{_TEXT_COMMAND})[A-Za-z]+(?:\{{{_SIGN}?[\d.]+\}}|(?:\{{[^{{}}]*\}})? ?\d+)",
    rf"\}}\{{{_SIGN}?\d+",
    # Scale.
    rf"[)\]]? ?[%‰°]| (?:per ?cent\b|{_MAGNITUDE})|[百千万萬億亿]",
)
_NUMBER = re.compile(
    rf"(?:(?:{_SIGN} ?)?\.?\d+|{_NUMERAL}(?= {_MAGNITUDE}))(?:{'|'.join(_CONTINUATIONS)})*"
)


def is_inside_number(text: str, index: int) -> bool:
    """Whether one number includes both `text[index - 1]` and `text[index]`."""
    matches = _NUMBER.finditer(text, max(0, index - _WINDOW_LENGTH), index + _WINDOW_LENGTH)
    return any(match.start() < index < match.end() for match in matches)
