"""Delimited and whitespace-separated tables, as a list of rows."""

import csv
import io
import re
from collections import Counter

from secdev.common.errors import ValidationError
from secdev_newton.values.formatting import is_number
from secdev_newton.values.guest.keys import Node, Record, normalize_name

_DELIMITERS = "\t;,|"  # a tie goes to the first, since decimal commas also split evenly
_SAMPLE_LENGTH = 64 * 1024
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_COMMA_DECIMAL = re.compile(
    rf"[-+−]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[. '][0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}"
)
_POINT_DECIMAL = re.compile(
    rf"[-+−]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[, '][0-9]{{3}})+)(?:\.[0-9]*)?{_EXPONENT}"
)
_POINT_GROUPED = re.compile(r"[-+−]?[1-9][0-9]{0,2}\.[0-9]{3}")
AMBIGUOUS_POINT = re.compile(rf"{_POINT_GROUPED.pattern} or [-+−]?[0-9]+")
NON_FINITE = re.compile(r"[-+]?(?:nan|inf(?:inity)?)", re.I)
MISSING = re.compile(r"|null|none|n/?a|#[a-z/0]+[!?]?", re.I)  # the last is a spreadsheet's error

type _Row = tuple[int, list[str]]  # with its line number


def _is_numeric(cell: str) -> bool:
    return is_number(cell.replace(",", ".")) or bool(NON_FINITE.fullmatch(cell))


def _split_rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, list(map(normalize_name, cells))) for cells in reader)
    return [row for row in rows if any(row[1])]


def _count_regular_rows(text: str, delimiter: str) -> int:
    widths = Counter(len(cells) for _, cells in _split_rows(text, delimiter) if len(cells) > 1)
    return max(widths.values(), default=0)


def _mark_ambiguous_points(rows: list[_Row]) -> None:
    """Rewrite `1.234` as `1.234 or 1234`, unless its own column shows decimal commas. A comma in
    another column may belong to a label, such as the pair `0,1`."""
    comma_columns = {
        index
        for _, row in rows
        for index, cell in enumerate(row)
        if _COMMA_DECIMAL.fullmatch(cell) and not _POINT_DECIMAL.fullmatch(cell)
    }
    for _, row in rows:
        for index, cell in enumerate(row):
            if index not in comma_columns and _POINT_GROUPED.fullmatch(cell):
                row[index] = f"{cell} or {cell.replace('.', '')}"


def _normalize_numbers(rows: list[_Row]) -> None:
    """Remove digit grouping and decimal commas, if the cells agree on one convention."""
    cells = {cell for _, row in rows for cell in row}
    conventions = {
        (bool(_POINT_DECIMAL.fullmatch(cell)), bool(_COMMA_DECIMAL.fullmatch(cell)))
        for cell in cells
    }
    has_points, has_commas = (True, False) in conventions, (False, True) in conventions
    if has_points and not has_commas:
        pattern, table = _POINT_DECIMAL, str.maketrans("", "", ", '")
    elif has_commas and not has_points:
        _mark_ambiguous_points(rows)
        pattern, table = _COMMA_DECIMAL, str.maketrans(",", ".", ". '")
    else:
        pattern, table = (
            re.compile(r"[-+−]?[0-9]{1,3}(?:[ '][0-9]{3})+"),
            str.maketrans("", "", " '"),
        )
    for _, row in rows:
        row[:] = [cell.translate(table) if pattern.fullmatch(cell) else cell for cell in row]


def _is_units_row(cells: list[str], next_cells: list[str]) -> bool:
    """Whether `cells` has no number, and names a unit above two or more of them."""
    units = [cell for cell, other in zip(cells, next_cells, strict=False) if is_number(other)]
    has_unit = not all(map(MISSING.fullmatch, units))
    return len(units) > 1 and has_unit and not any(map(_is_numeric, cells))


def _build_records(header: list[str], rows: list[_Row], source: str) -> list[Node]:
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise ValidationError(
                f"Line {line} of {source} has {len(cells)} cells, and its header {len(header)}.",
                "Write a name for each column, and quote cells that contain the delimiter.",
            )
    return [
        Record([field for field in zip(header, cells, strict=False) if any(field)])
        for _, cells in rows
        if cells != header
    ]


def parse_delimited_table(text: str, source: str) -> Node:
    try:
        if match := re.match(r'"?sep=([^\w\n"])"?(?=\n)', text):
            rows = _split_rows(text[match.end() :], match[1])
        else:
            sample = text[:_SAMPLE_LENGTH]
            delimiter = max(_DELIMITERS, key=lambda item: _count_regular_rows(sample, item))
            rows = _split_rows(text, delimiter)
    except csv.Error as error:
        raise ValidationError(f"{source} is not a valid table: {error}.") from None
    comments = [cells for _, cells in rows if cells[0].startswith("#")]
    rows = [row for row in rows if not row[1][0].startswith("#")]
    width = max((sum(map(bool, cells)) for _, cells in rows), default=0)
    while width > 1 and not any(rows[0][1][1:]):  # a title
        del rows[0]
    if not rows:
        return []
    first_cells = rows[0][1]
    if all(_is_numeric(cell) for cell in first_cells if cell):
        _normalize_numbers(rows)
        if comments and len(comments[-1]) == len(first_cells):  # as numpy.savetxt writes it
            return _build_records([cell.lstrip("# ") for cell in comments[-1]], rows, source)
        return [list[Node](cells) for _, cells in rows]
    if (
        len(first_cells) == width == 2
        and _is_numeric(first_cells[1])
        and not any(_is_numeric(cells[0]) for _, cells in rows)
    ):
        _normalize_numbers(rows)
        return Record([(cells[0], "".join(cells[1:2])) for _, cells in rows])
    _normalize_numbers(rows[1:])
    if len(rows) > 2 and _is_units_row(rows[1][1], rows[2][1]):
        del rows[1]
    return _build_records(first_cells, rows[1:], source)


def parse_whitespace_table(text: str, source: str) -> Node | None:
    """Return None unless `text` is columns of numbers, below an optional header or comments."""
    header: list[str] = []
    rows: list[_Row] = []
    for line, content in enumerate(text.split("\n"), 1):
        cells = content.lstrip("#% \t").split()
        is_comment = content.lstrip().startswith(("#", "%"))
        if not cells or (is_comment and rows):
            continue
        if not is_comment and all(is_number(cell) or NON_FINITE.fullmatch(cell) for cell in cells):
            rows.append((line, cells))
        elif rows or (not is_comment and re.search("[=:]", content)):
            return None
        else:
            header = cells
    if len({len(cells) for _, cells in rows}) != 1:
        return None
    if len(header) == len(rows[0][1]):
        return _build_records(header, rows, source)
    return [cells[0] if len(cells) == 1 else list[Node](cells) for _, cells in rows]
