"""Which numbers in a LaTeX text look like results. docs/values.md has the measured error rates."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from secdev_newton.paper.sources import iterate_matches
from secdev_newton.values import markup

_CONTEXT_LENGTH = 300  # characters examined on each side of a number
_SPACE = r"(?:[\s~$]|\\[,;:! ]|\\q?quad\b){0,20}+"
_DIGITS = r"(?:[0-9]{1,3}(?:(?:,|\{,\}|\\,)[0-9]{3})+(?![0-9])|[0-9]+)"
_DECIMAL = rf"(?:{_DIGITS}(?:\.[0-9]+(?:\\,[0-9]+)*)?|\.[0-9]+)"
_POWER = rf"(?:[eE][-+]?[0-9]+|{_SPACE}(?:\\times|\\cdot|×){_SPACE}10\^(?:\{{[^{{}}]*\}}|[0-9]))"
_BOUND = rf"\s*[_^]\{{\s*[-+]\s*{_DECIMAL}\s*\}}"
_LITERAL = re.compile(
    rf"(?<![0-9A-Za-z_.#])(?P<digits>{_DECIMAL})(?!\.?[0-9])"
    rf"(?P<uncertainty>\([0-9.]+\)|{_SPACE}(?:\\pm|±|\+/?-){_SPACE}{_DECIMAL}|{_BOUND}{_BOUND})?"
    rf"(?P<power>{_POWER})?(?P<percent>{_SPACE}(?:\\%|per ?cent\b))?"
)
_GLUED_COMMAND = re.compile(r"\\(?:approx|sim|simeq|[lg]eq?|[a-z]+sim|pm|times)(?=[0-9.])")
_MATHEMATICAL_CONSTANTS = (
    *("3.14159265358979", "6.28318530717959", "2.71828182845905", "1.41421356237310"),
    *("0.70710678118655", "1.73205080756888", "0.69314718055995", "0.57721566490153"),
    *("1.61803398874989", "1.96", "137.035999"),
)

_SENTENCE_BOUNDARY = re.compile(
    r"(?<!\bal)(?<!\be\.g)(?<!\bi\.e)(?<!\b[Rr]ef)(?<!\bRefs)(?<!\b[Ff]ig)(?<!\bEq)(?<!\bSec)"
    r"(?<!\bvs)(?<!\bcf)[.?!][)}$]*\s|\n\n|\\(?:item|caption|(?:sub)*section|paragraph)\b"
)
_COMPARISON = (
    r"agree\w*|consistent|compar\w+|than|whereas|while|unlike|versus|vs|match\w*|close to|but"
    r"|similar|in line|against|improv\w+|differs?"
)
_CLAUSE_BOUNDARY = re.compile(rf"(?<!\\)[,;](?!\s*\$?-?[0-9])\s|\b(?:{_COMPARISON})\b")
_CITATION = re.compile(r"\\[A-Za-z]*[cC]ite[a-z]*|\bet al\b|\s\[[0-9]{1,3}\]")
_ATTRIBUTION = re.compile(
    r"\\(?:citet|textcite|citeauthor|onlinecite|citealt)|\bet al\b|\b(?:Refs?\.|by|from|in|of)"
    r"[\s~]*\\cite|\\cite[a-z]*\s+(?:\w+\s+)?(?:report|found|find|obtain"
    r"|measur|estimat|show|give|gave)"
)
_FIRST_PERSON = re.compile(r"\b(?:[Ww]e|[Oo]ur|I|[Hh]ere|[Tt]his work)\b")
_PARAMETER_CUE = re.compile(
    r"\b(?:set|sets|setting|fix(?:ed|ing)?|cho(?:ose|osen?|osing)|adopt\w*|assum\w+|take|taking"
    r"|us(?:e[sd]?|ing)|consider\w*|suppose|let|defin\w+|prior|tolerance|threshold|cut-?off"
    r"|steps?|timestep|spacing|learning rate|weight decay|dropout|momentum|seed|grid|bins?"
    r"|initiali[sz]\w+|initial|inject\w+|fiducial|nominal|default|significance|sampled|drawn"
    r"|uniform\w*|var(?:y|ied|ying)|select\w*|requir\w+|restrict\w*|limit(?:ed)? to|example"
    r"|add(?:ed|ing)?|constrain|target|tuning)\b",
    re.I,
)
_RESULT_CUE = re.compile(
    r"\b(?:find|finds|found|obtain\w*|yield\w*|giv(?:es?|ing)|gave|get|measured?|estimated?"
    r"|computed?|calculated?|extracted|bias|degrad\w+|exhibits?|varies|residuals?|exceeds?"
    r"|achiev\w+|reach\w*|attain\w*|converge[sd]?|extrapolat\w+|result(?:s|ed|ing)? in"
    r"|improv\w+|reduc\w+|increas\w+|decreas\w+|drops?|rises?|falls?|outperform\w*|observed?"
    r"|best-fit|recover\w*|accuracy|errors?(?! bars?)|speed-?up|agree\w*|deviat(?:es?|ing)"
    r"|infer(?:red)?|scores?)\b",
    re.I,
)
_REFERENCE_PREFIX = re.compile(
    r"(?:\b(?:Sec(?:tion)?|Chap(?:ter)?|Ch|Eqn?|Equation|Fig(?:ure)?|Tab(?:le)?|Theorem|Thm|Lemma"
    r"|Prop(?:osition)?|Corollary|Definition|Remark|Example|Appendix|Algorithm|Assumption|version"
    r"|release|v|No|grant|pp?|Python|Julia|CUDA|Ubuntu|PyTorch|NumPy|SciPy|Mathematica)s?\.?|§|\\S)"
    r"[\s~(]*(?:[0-9.]+\)?(?:,|--?| and| to)[\s~(]*)*$|(?<![\\A-Za-z])[A-Za-z]+-$",
    re.I,
)
_RELATION = r"(?:=|\\(?:approx|simeq|sim|to|rightarrow)\b|≈)"
_INEQUALITY = r"(?:[<>]|\\(?:[lg]eq?|leqslant|geqslant|lesssim|gtrsim|ll|gg)\b)"
_SIGN = rf"{_SPACE}[-+]?{_SPACE}"
_AFTER_EQUALS = re.compile(rf"={_SPACE}&?(?:\\(?:SI|num|qty)\{{)?{_SIGN}$")
_AFTER_RELATION = re.compile(rf"{_RELATION}{_SIGN}$")
_UNIT_ENDING_FORMULA = re.compile(
    r"(?:\s|\\[,;:! ])*\\?[A-Za-z]+(?:_(?:\w|\\[a-z]+|\{[^{}]*\}))?[\s,]*(?:\$|\\end|\\[\])]|$)"
)
_AFTER_INEQUALITY = re.compile(rf"{_INEQUALITY}{_SIGN}$")
_BEFORE_INEQUALITY = re.compile(rf"[^$]{{0,20}}?{_INEQUALITY}")
_AFTER_COPULA = re.compile(
    rf"(?:\b(?:is|are|was|were|be|equals?)(?: (?:about|approximately|roughly|around|only|just))?"
    rf"|\\(?:approx|simeq)\b|≈){_SPACE}(?:\\(?:SI|num|qty)\{{)?{_SIGN}$"
)
_AFTER_CONDITION = re.compile(
    r"\b(?:[Aa]t|[Ff]or|[Ww]ith|[Ww]hen|[Ii]f|[Ww]here)[\s~]+(?:[\w-]+\s+){0,3}"
    r"(?:\$[^$]*\$,?\s+(?:and\s+)?)*\$?[^$=\s]{1,30}\s*=[-+\s0-9.,$]*$"
)
_AFTER_OPERATOR = re.compile(
    r"(?:[\w})\]]\s*[-+]|[*/^_]\{?\s*-?|\\(?:times|cdot|[dt]?frac\{|sqrt\{)|\}\{|\\left\()\s*$"
)
_BEFORE_OPERAND = re.compile(
    r"(?:\s|\\[,;:! ])*(?:[-+*/(^]|[A-Za-z](?![A-Za-z])|\\(?:left|[dt]?frac|sqrt|log|ln|exp|sin|cos"
    r"|cdot|times\s*[^\s$]|pi|sigma|alpha|beta|gamma|delta|epsilon|lambda|theta|phi|omega|tau|rho"
    r"|(?:rm|mathrm|text)\{[^{}]*\}\s*[-+]))"
)
_INTERVAL = re.compile(
    r"(?:(?:\\in|interval|range)[\s$]*(?:\\left)?(?:[\[(]|\\\{)|\\math(?:cal|rm)\{[UN]\}\s*[\[(])[^$)\]]*$"
)
_CONFIDENCE_LEVEL = re.compile(
    r"[\s$~}\\-]*(?:\w+\s+){0,2}(?:confiden|credib|C\.?[IL]\b|interval|quantile|percentile|level|HDI"
    r"|HPD|upper|lower|contour|significance)"
)


class Literal(NamedTuple):
    text: str  # with its uncertainty and its power of ten
    digits: str  # the leading number, without grouping
    line: int


def _find_span(spans: list[tuple[int, int]], offset: int) -> tuple[int, int] | None:
    index = bisect_right(spans, offset, key=lambda span: span[0]) - 1
    return spans[index] if index >= 0 and offset < spans[index][1] else None


def _count_significant_digits(digits: str) -> int:
    return len(digits.replace(".", "").strip("0"))


def _is_mathematical_constant(digits: str) -> bool:
    decimal_count = len(digits.partition(".")[2])
    return any(
        digits == constant
        or (decimal_count >= 3 and digits in (constant[: len(digits)], rounded_constant))
        for constant in _MATHEMATICAL_CONSTANTS
        for rounded_constant in [f"{float(constant):.{decimal_count}f}"]
    )


def _is_quoted(before: str, after: str) -> bool:
    """Whether the sentence attributes the number to a citation, and does not just compare it."""
    clause_before = _CLAUSE_BOUNDARY.split(before)[-1]
    if _FIRST_PERSON.search(clause_before) and _RESULT_CUE.search(clause_before):
        return False
    if _CITATION.search(_CLAUSE_BOUNDARY.split(after)[0]):
        return True
    return bool(_ATTRIBUTION.search(_FIRST_PERSON.split(before)[-1]))


def _is_parameter(before: str) -> bool:
    """Whether the nearest cue before the number describes a choice."""
    clause = _RESULT_CUE.split(before)[-1]
    if not (cues := list(_PARAMETER_CUE.finditer(clause))):
        return False
    # In "Using DMRG, the gap is 0.25", the cue belongs to another clause.
    return not re.search(r",\s.*\b(?:is|are|was|were|has|have)\b", clause[cues[-1].end() :], re.S)


def _is_equation_constant(before: str, after: str, digit_count: int) -> bool:
    """A coefficient or a term. In `E = -1.274 J`, the number is a value with a unit."""
    if _AFTER_RELATION.search(before):
        if digit_count >= 3 and _UNIT_ENDING_FORMULA.match(after):
            return False
    elif _AFTER_OPERATOR.search(before):
        return True
    return bool(_BEFORE_OPERAND.match(after))


def _is_table_result(text: str, match: re.Match[str], span: tuple[int, int]) -> bool:
    """The first column usually holds the parameter, and a row with a citation is quoted."""
    before = text[max(span[0], match.start() - 1000) : match.start()].rpartition("\\\\")[2]
    after = text[match.end() : min(span[1], match.end() + 1000)].partition("\\\\")[0]
    cells = before.split("&")
    if len(cells) == 1 or _CITATION.search(cells[0] + cells[-1] + after.partition("&")[0]):
        return False
    is_setting = len(cells) + after.count("&") <= 3 and _PARAMETER_CUE.search(cells[0])
    if is_setting or re.search(r"\[[^\]]*$", cells[-1]):  # or the bound of an interval
        return False
    if _AFTER_EQUALS.search(cells[-1]) and _count_significant_digits(match["digits"]) < 3:
        return False
    return not _CITATION.search(after.rpartition("&")[2])


def _is_prose_result(text: str, match: re.Match[str], digits: str, is_math: bool) -> bool:
    before = text[max(0, match.start() - _CONTEXT_LENGTH) : match.start()]
    before = _SENTENCE_BOUNDARY.split(before)[-1]
    after = _SENTENCE_BOUNDARY.split(text[match.end() : match.end() + _CONTEXT_LENGTH])[0]
    nearby = before[-80:]
    if _REFERENCE_PREFIX.search(nearby) or _is_quoted(before, after):
        return False
    if match["uncertainty"]:
        return not _is_parameter(before)
    if match["percent"] and _CONFIDENCE_LEVEL.match(after):
        return False
    digit_count = _count_significant_digits(digits)
    if _is_mathematical_constant(digits):
        return False
    if is_math and not match["percent"] and _is_equation_constant(nearby, after, digit_count):
        return False
    if condition := _INTERVAL.search(nearby) or _AFTER_CONDITION.search(nearby):
        # In "For $L=12$, $E=0.2513$", the second formula is the statement.
        return digit_count >= 4 and bool("$," in condition[0] or _RESULT_CUE.search(before))
    decimal_count = len(digits.partition(".")[2])
    is_far_from_cue = not _PARAMETER_CUE.search(before[-50:])
    if match["percent"] and decimal_count and is_far_from_cue:
        return True
    if _is_parameter(before):
        return digit_count >= 4 and bool(is_far_from_cue or _AFTER_COPULA.search(nearby))
    if digit_count >= 3:
        return True
    if _AFTER_INEQUALITY.search(nearby) or (is_math and _BEFORE_INEQUALITY.match(after)):
        return False
    has_near_cue = bool(_RESULT_CUE.search(_CLAUSE_BOUNDARY.split(nearby)[-1]))
    if (decimal_count >= 2 or match["power"]) and not _AFTER_EQUALS.search(nearby):
        has_near_cue |= bool(_RESULT_CUE.search(before))
    if match["percent"]:
        has_near_cue |= bool(_RESULT_CUE.search(" ".join(after.split()[:3])))
    is_precise = digit_count == 2 or bool(match["percent"] or match["power"])
    return has_near_cue or (is_precise and bool(_AFTER_COPULA.search(nearby)))


def iterate_result_literals(text: str) -> Iterator[Literal]:
    """`text` is a `Document.text`, in which comments and verbatim text are masked."""
    text = markup.mask_markup(text)
    # The number in `\approx0.25` must start a word.
    text = _GLUED_COMMAND.sub(lambda match: match[0] + " ", text)
    math_spans, table_spans = markup.list_math_spans(text), markup.list_table_spans(text)
    for match, line in iterate_matches(_LITERAL, text):
        digits = re.sub(r"[^0-9.]", "", match["digits"])
        if not ("." in digits or any(match.group("uncertainty", "power", "percent"))):
            continue
        if table_span := _find_span(table_spans, match.start()):
            is_result = _is_table_result(text, match, table_span)
        else:
            is_math = bool(_find_span(math_spans, match.end() - 1))
            is_result = _is_prose_result(text, match, digits, is_math)
        if is_result:
            yield Literal(" ".join(match[0].replace("$", "").split()), digits, line)
