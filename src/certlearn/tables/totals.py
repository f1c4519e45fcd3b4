"""Rows that add up the rows above them, as the arithmetic shows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from certlearn.tables.cells import Cells
from certlearn.tables.columns import Numbers
from certlearn.tables.kinds import TRUTHS, as_column, is_gap
from certlearn.tables.numerals import is_number, parse_number

# With fewer numbers than this, a sum such as 1, 2, 3, 6 may be chance.
_LEAST_TERMS = 5
# With this many, or in two columns, it is none, and the row need not be called a total.
_CERTAIN_TERMS = 20
# However it is rounded, a mean must be right to two decimals, or to a sliver of the values' spread.
_MEAN_SLACK, _MEAN_SLACK_IN_SPREADS = 0.00501, 0.02


def last_row_kind(
    head: Sequence[Sequence[str]],
    last: Sequence[str],
    column: Callable[[int], list[str]],
    decimal: str | None,
) -> Literal["data", "total", "doubtful"]:
    """`head` holds the first cells of each column, and `column` gives all of one."""
    numeric = [at for at, cell in enumerate(last) if is_number(cell.strip())]
    # A total stands out from the first rows, so most files need no column added up.
    tall = [at for at in numeric if _exceeds(last[at], head[at], decimal)]
    values = {at: _numbers(column(at), decimal) for at in tall}
    telling = [v[:-1] for v in values.values() if _stands_out(v) and _ends_in_sum(v)]
    if (terms := sum(map(np.count_nonzero, telling))) < _LEAST_TERMS:
        return "data"
    rest = (_numbers(column(at), decimal) for at in numeric)
    sums = [_ends_in_sum(v) for v in rest if v[-1]]
    if 2 * sum(sums) < len(sums):
        return "data"
    words = [at for at in range(len(last)) if at not in numeric]
    recurs = any(column(at).count(last[at]) > 1 for at in words if not is_gap(last[at].strip()))
    name = "".join(last[at] for at in words if not is_gap(last[at].strip()))
    # An empty cell marks the row only in a column that is otherwise filled.
    is_marked = name.lower() == "all" or (
        not name and any(column(at).count(last[at]) == 1 for at in words)
    )
    is_certain = len(sums) > 1 or is_marked or (terms >= _CERTAIN_TERMS and bool(name))
    # A name with a digit is more likely an id.
    fits = is_certain and not any(map(str.isdigit, name))
    return "total" if all(sums) and words and fits and not recurs else "doubtful"


def sums_up(row: Sequence[str], columns: Iterable[list[str]], decimal: str | None) -> bool:
    """Whether a row that is called a total is one, and so no item or class of that name."""
    pairs = [(cell.strip(), above) for cell, above in zip(row, columns, strict=True)]
    figures = [[*above, cell] for cell, above in pairs if is_number(cell)]
    if not figures:
        # A word such as "none" that other rows have too may be a class.
        words = (not is_gap(cell) or (cell.isalpha() and cell in above) for cell, above in pairs)
        return sum(words) <= 1
    is_marked = any(not cell and all(above) for cell, above in pairs)
    for mark in decimal or ".,":
        numbers = [_terms(cells, mark) for cells in figures]
        # A value that other rows have too, such as the sum of zeros, proves nothing by itself.
        telling = [values for values in numbers if values[-1] not in values[:-1]]
        if any(map(_ends_in_rounded_sum, telling)):
            return True
        if is_marked and all(map(_ends_in_rounded_sum, numbers)):
            return True
        if len(telling) == len(numbers) and all(map(_ends_in_mean_or_count, numbers)):
            return True
    return False


def _terms(cells: list[str], decimal: str) -> NDArray[np.float64]:
    """True and false count as 1 and 0. NaN stands for the rest, which a spreadsheet passes over."""
    column = as_column(cells, decimal)
    if isinstance(column, Numbers):
        values = column.values
    else:
        texts = {cell: cell.strip() for cell in set(cells)}
        read = {cell: TRUTHS.get(t.lower(), parse_number(t, decimal)) for cell, t in texts.items()}
        values = np.array([read[cell] for cell in cells], np.float64)
    return np.where(np.abs(values) < 1e200, values, np.nan)


def _ends_in_rounded_sum(values: NDArray[np.float64]) -> bool:
    """A spreadsheet may show the terms and their sum with any number of decimals."""
    terms, stated = np.nan_to_num(values[:-1]), values[-1]
    slack = 10.0 ** -_decimals(terms) * len(terms) ** 0.5 + 10.0 ** -_decimals(values[-1:]) / 2
    return bool(abs(terms.sum() - stated) <= min(slack, 0.005 * abs(stated)))


def _ends_in_mean_or_count(values: NDArray[np.float64]) -> bool:
    known, stated = values[:-1][~np.isnan(values[:-1])], values[-1]
    if stated == len(values) - 1:
        # In a column of row numbers, it is only the next one.
        return stated - 1 not in known[-1:]
    if not len(known):
        return False
    rounding = 0.501 * 10.0 ** -_decimals(values[-1:])
    slack = min(rounding, max(_MEAN_SLACK, _MEAN_SLACK_IN_SPREADS * known.std()))
    return bool(abs(known.mean() - stated) <= slack)


def _decimals(values: NDArray[np.float64]) -> int:
    return next((d for d in range(7) if (values.round(d) == values).all()), 7)


def may_hold_total(cells: Cells, counts: NDArray[Any]) -> bool:
    """Of a column's cells in any order, each with its count: whether one adds up the others."""
    if not len(cells):
        return False
    if isinstance(cells, list) and not (is_number(top := max(cells).strip()) or is_gap(top)):
        return False
    if isinstance(cells, list) and "".join(cells).isdigit():
        # Labels and ids: a few of them already add up to more digits than any has.
        head = _numbers(cells[:1000], ".") @ counts[:1000]
        if head > 3 * 10.0 ** min(max(map(len, cells)), 300):
            return False
    values = _numbers(cells, ".")
    largest = values[np.abs(values).argmax()]
    is_alone = counts[values == largest].sum() == 1
    return bool(is_alone and np.isclose(values @ counts, 2 * largest, rtol=0.01))


def may_end_in_total(cells: Cells) -> bool:
    """Of a column's cells in their order: a quick test that most columns fail."""
    first = cells[: min(1000, len(cells) - 1)]
    ends = [*first, cells[-1]] if isinstance(first, list) else np.r_[first, cells[-1]]
    return _stands_out(_numbers(ends, "."))


def _numbers(cells: Cells, decimal: str | None) -> NDArray[np.float64]:
    """0 stands for what is no finite number."""
    column = as_column(cells, decimal)
    if not isinstance(column, Numbers):
        return np.zeros(len(cells))
    return np.where(np.abs(column.values) < 1e200, column.values, 0)


def _exceeds(cell: str, others: Sequence[str], decimal: str | None) -> bool:
    def size(text: str) -> float:
        readings = (parse_number(text.strip(), mark) for mark in (decimal or ".") + ".,")
        return abs(next((value for value in readings if value is not None), 0))

    most = size(cell)
    return all(size(other) < most for other in others)


def _stands_out(values: NDArray[np.float64]) -> bool:
    return bool(abs(values[-1]) > np.abs(values[:-1]).max(initial=0))


def _ends_in_sum(values: NDArray[np.float64]) -> bool:
    """Up to the rounding of each term, which a spreadsheet adds up before it rounds them."""
    digits = _decimals(values)
    slack = 10.0**-digits * len(values) ** 0.5 if digits else 0
    return bool(abs(values[:-1].sum() - values[-1]) <= min(slack, 0.005 * abs(values[-1])))
