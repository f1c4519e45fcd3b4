"""Finding the header in the first rows of a text file or a worksheet."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from certlearn.errors import InputError
from certlearn.tables.dates import is_date
from certlearn.tables.kinds import is_gap
from certlearn.tables.numerals import is_number
from certlearn.tables.settings import read_options
from certlearn.tables.table import distinct_names, require_few_columns, shown

HEAD_ROWS = 200
_RULE = re.compile(r"[ :+]*[-=][-= :+]*")
_DASHES = frozenset(["-", "--", "–", "—"])

# The line on which a row starts, and its cells.
Record = tuple[int, list[str]]


class Layout(Struct, frozen=True):
    # Each column's position in a row. Margins, which have no name and no values, are not listed.
    positions: dict[str, int]
    width: int
    header: list[str] | None
    # How many records come before the data.
    start: int
    notes: tuple[str, ...]
    has_words: bool
    # Whether a rule stands under the header, as in Markdown.
    has_rule: bool = False


def filled(row: Sequence[str]) -> int:
    return len([cell for cell in row if cell.strip()])


def is_rule(row: Sequence[str]) -> bool:
    """A line of dashes. Dashes that are few, and have no margin, may be missing values."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if not cells or not all(map(_RULE.fullmatch, cells)):
        return False
    return max(map(len, cells)) > 2 or (len(row) > 2 and row[0] == row[-1] == "")


def find_layout(head: Sequence[Record]) -> Layout:
    indexes = [i for i, (_, row) in enumerate(head) if filled(row)]
    rows = [[cell.strip() for cell in head[i][1]] for i in indexes]
    if not rows:
        raise InputError("it is empty.")
    require_few_columns(max(map(len, rows)))
    top = _top_of_table(rows)
    # Only a title can stand above a header that has a rule under it.
    rule = next((at for at in range(1, min(top + 2, len(rows))) if _underlines(rows, at, top)), 0)
    top = rule - 1 if rule else top
    first, below = rows[top], rows[(rule or top) + 1 :]
    has_header = bool(rule) or _is_header(first, below)
    if has_header and below and _may_be_units(below[0], below[1:]):
        raise InputError(
            f"the row under its header ({shown(', '.join(below[0]))}) may hold units. Delete it. "
            "If its dashes are missing values, pass --na - (na='-'); if classes, move it down."
        )
    used = [
        i
        for i in range(len(first))
        if not has_header or any(i < len(row) and row[i] for row in rows[top:])
    ]
    names = distinct_names(first if has_header else [f"x{i}" for i in range(len(first))])
    notes = [f"Skipped the title {shown(' '.join(filter(None, rows[0])))}."] if top else []
    if not has_header:
        notes.append(f"Found no header, so the columns are named x0 to {names[-1]}.")
    return Layout(
        {names[i]: i for i in used},
        len(first),
        first if has_header else None,
        indexes[rule or top] + has_header,
        tuple(notes),
        not all(is_gap(cell) or is_number(cell) for row in below[:3] for cell in row),
        bool(rule),
    )


def _underlines(rows: list[list[str]], at: int, top: int) -> bool:
    """Whether row `at` is the rule under a header, and not that under a title."""
    is_wide = len(rows[at - 1]) == len(rows[top]) and (at > top or filled(rows[at]) > 1)
    return is_wide and is_rule(rows[at])


def _top_of_table(rows: list[list[str]]) -> int:
    """The first row that is no title. A title is narrower than the header that follows it."""
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    fullest = max(map(filled, rows))
    # Rows may end in a separator that the header lacks.
    while width > 1 and not any(any(row[width - 1 :]) for row in rows):
        width -= 1
    for top, row in enumerate(rows[:30]):
        # pandas leaves the first name empty: ",score" is a header, "Scores," is a title.
        spans = 2 * filled(row) > fullest or (len(row) == width and row[-1] != "")
        spans = spans and len(row) >= width and not row[0].startswith(("# ", "sep="))
        if width == 1 and " " in row[0] and top + 2 < len(rows):
            spans = _is_value(row[0]) or not _over_values(rows[top + 1], rows[top + 2 :])
        if spans and _is_header(row, rows[top + 1 :]):
            return top
        if spans:
            # Data has begun. A line of one cell above it is a title; a wider one is its header.
            above = rows[top - 1]
            is_title = filled(above) == 1 or above[0].startswith("#")
            return top if top == 0 or (is_title and width > 1) else top - 1
    return 0


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _column(rows: list[list[str]], i: int) -> list[str]:
    return [row[i] for row in rows if i < len(row) and not is_gap(row[i])]


def _over_values(row: list[str], below: list[list[str]]) -> bool:
    """Whether a word stands over a column of numbers or dates."""
    for i, cell in enumerate(row):
        if not is_gap(cell) and not _is_value(cell):
            column = _column(below[:20], i)
            if 2 * sum(map(_is_value, column)) > len(column):
                return True
    return False


def _may_be_units(row: list[str], below: list[list[str]]) -> bool:
    """Dashes, which would pass as missing values, and perhaps words over columns of numbers."""
    dashes = _DASHES.intersection(row).difference(read_options().na or ())
    if not dashes:
        return False
    for i, cell in enumerate(row):
        column = _column(below, i)
        is_over_values = all(map(_is_value, column)) and not _is_value(cell)
        if cell and cell not in dashes and not (column and is_over_values and not is_gap(cell)):
            return False
    # A row that recurs is one of missing values.
    return bool(below) and row not in below


def _is_header(row: list[str], below: list[list[str]]) -> bool:
    if _over_values(row, below):
        return True
    values = {i: cell for i, cell in enumerate(row) if _is_value(cell)}
    if len(set(row)) > 1:
        below = [other for other in below if other != row]
    recurring = sum(cell in _column(below, i) for i, cell in enumerate(row))
    if not values:
        return 2 * recurring <= filled(row)
    # Numbers can be names: 0, 1, 2 from pandas, or years and training steps.
    if len(values) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in values.values()):
        return False
    numbers = [int(cell) for cell in values.values()]
    if numbers == list(range(len(numbers))):
        return 2 * recurring <= len(numbers)
    rising = all(a < b for a, b in pairwise(numbers))
    # Names such as 2023 are written unlike everything under them.
    unlike = all(
        not any(
            other.isdecimal() and abs(len(other) - len(cell)) < 2 for other in _column(below, i)
        )
        for i, cell in values.items()
    )
    return rising and unlike and len(below) > 1
