"""Whole rows of results that were plainly copied.

Results agree far more often than a model's inputs do: a prediction follows from its probability,
and models err together. So, unlike in `repeats`, mere repeats prove nothing. What counts here is a
pattern of repeats that independent draws do not give.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from certlearn.draws.hashes import row_hashes
from certlearn.draws.readings import first_of_each
from certlearn.draws.repeats import SLIGHT_SHARE
from certlearn.draws.surveys import DistinctRows, Survey
from certlearn.tables import Table, read_table

# A saved index numbers the copies too.
_ROW_NUMBERS = re.compile(r"unnamed[_: ]*\d+|index|level_0|__index_level_0__", re.IGNORECASE)
# With fewer distinct rows a table is a count of a few outcomes, and its counts may be round.
_LEAST_DISTINCT = 30
_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?", re.IGNORECASE)
_LEAST_MEASUREMENTS, _DEFAULT_ROWS = 3, 3
_COLUMNS_FOR_EACH_FINEST, _MOST_FINEST = 6, 3
_FLAGS = frozenset(["0", "1", "true", "false", "True", "False"])
# An oversampled class has at least this share of copies, and so many times that of the others.
_OVERSAMPLED_SHARE, _OVERSAMPLED_RATIO = 0.25, 3


class CopiedRows(NamedTuple):
    evidence: str
    # Whether counting them once would move a bound much.
    matter: bool

    @property
    def note(self) -> str:
        return (
            f"{self.evidence} Each bound holds whether they are real repeats or copies; "
            "--repeats real or --repeats copies settles it."
        )


def copies_among(survey: Survey, label: str, unused: Sequence[str]) -> CopiedRows | None:
    """`unused` are the columns that the job does not read."""
    names = _compared(survey.readable)
    label = label if label in names else ""
    if survey.has_unique_column(names) or _are_cleared_cheaply(survey, names, label, unused):
        return None
    found = survey.distinct_rows(names, label)
    return _copies_in(found) or _equal_measurements(survey, unused, found.sizes)


def _equal_measurements(
    survey: Survey, unused: Sequence[str], sizes: NDArray[np.int64]
) -> CopiedRows | None:
    """Rows do not agree by chance in several columns of fractions, as a model's inputs may be."""
    if not _has_measurements(survey, unused) or _share_of_repeats(sizes) <= SLIGHT_SHARE:
        return None
    share = 1 - len(sizes) / sizes.sum()
    return CopiedRows(f"Of the rows, {share:.0%} equal an earlier one in every column.", True)


def _has_measurements(survey: Survey, unused: Sequence[str]) -> bool:
    cells = (survey.head.get(name, ()) for name in unused)
    fractions = (set(filter(_FRACTION.fullmatch, column)) for column in cells)
    return sum(len(found) >= _LEAST_DISTINCT for found in fractions) >= _LEAST_MEASUREMENTS


def _share_of_repeats(sizes: NDArray[np.int64]) -> float:
    """The commonest rows are left aside: they may be defaults, such as all zeros."""
    others = np.sort(sizes)[:-_DEFAULT_ROWS]
    return float(1 - len(others) / others.sum()) if len(others) else 0.0


def _are_cleared_cheaply(
    survey: Survey, names: Sequence[str], label: str, unused: Sequence[str]
) -> bool:
    """Whether a few columns show that there are no copies, so that the rest need not be read."""
    counted = survey.counted
    if counted and 2 * counted.table.n_rows > counted.counts.sum():
        telling = list(counted.table.columns)
    elif counted and set(names) <= set(counted.table.columns):
        return False
    else:
        first = {name: set(survey.head[name]) for name in names}
        rows = set(zip(*(survey.head[name] for name in names), strict=True))
        if all(cells <= _FLAGS for cells in first.values()) and len(rows) < _LEAST_DISTINCT:
            return True
        if not (finest := finest_columns(survey)):
            return False
        telling = list(dict.fromkeys(filter(None, (label, *finest))))
    if set(names) <= set(telling):
        return False
    found = survey.distinct_rows(telling, label)
    is_fine = 2 * len(found.sizes) > found.sizes.sum()
    is_clear = (
        not _has_measurements(survey, unused) or _share_of_repeats(found.sizes) <= SLIGHT_SHARE
    )
    return is_fine and is_clear and _copies_in(found) is None


def finest_columns(survey: Survey) -> list[str]:
    """A few of the columns whose first rows mostly differ. They often show that no row repeats."""
    names, head = _compared(survey.readable), survey.head
    values = {name: len(set(head[name])) for name in names}
    fine = [name for name in names if 2 * values[name] > len(head[name])]
    most = min(1 + len(names) // _COLUMNS_FOR_EACH_FINEST, _MOST_FINEST)
    return sorted(fine, key=lambda name: -values[name])[:most]


def _copies_in(found: DistinctRows) -> CopiedRows | None:
    sizes = found.sizes
    if len(sizes) < _LEAST_DISTINCT or sizes.max() == 1:
        return None
    if (factor := int(np.gcd.reduce(sizes))) > 1:
        multiple = ", or a multiple of that" if sizes.max() > factor else ""
        return CopiedRows(f"Every row occurs {factor:,} times{multiple}.", matter=True)
    if _is_oversampled(found):
        evidence = "The rows of one class repeat far more than the others, as after oversampling."
        return CopiedRows(evidence, matter=True)
    if times := _peak(sizes):
        share = 1 - len(sizes) / sizes.sum()
        evidence = (
            f"Of the rows, {share:.0%} equal an earlier one in every column, and too many occur "
            f"exactly {times} times for chance."
        )
        return CopiedRows(evidence, matter=share > SLIGHT_SHARE)
    return None


def without_copied_rows(source: Any, as_text: Sequence[str]) -> tuple[Table, int]:
    """The first of each set of rows that are equal in every column, and how many others went."""
    table = source if isinstance(source, Table) else read_table(source, as_text=as_text)
    columns = (table.columns[name] for name in _compared(list(table.columns)))
    rows = first_of_each(row_hashes(columns, table.n_rows))
    return table.take(rows), table.n_rows - len(rows)


def _compared(names: Sequence[str]) -> list[str]:
    return [name for name in names if not _ROW_NUMBERS.fullmatch(name)] or list(names)


def _is_oversampled(found: DistinctRows) -> bool:
    """Whether a class has fewer distinct rows than the others have, many of which repeat."""
    rows, distinct = np.bincount(found.classes, found.sizes), np.bincount(found.classes)
    repeated = np.bincount(found.classes, found.sizes > 1)
    other_rows, other_distinct = rows.sum() - rows, distinct.sum() - distinct
    share, other_share = 1 - distinct / rows, 1 - other_distinct / np.maximum(other_rows, 1)
    least = np.maximum(_OVERSAMPLED_SHARE, _OVERSAMPLED_RATIO * other_share)
    # A score that saturates repeats one value, whereas oversampling repeats many.
    are_many = repeated >= np.maximum(10, distinct / 4)
    is_minority = (distinct < other_distinct) & (rows < 2 * other_rows)
    return bool((are_many & is_minority & (share >= least)).any())


def _peak(sizes: NDArray[np.int64]) -> int | None:
    """A number of occurrences k that too many distinct rows have.

    Independent draws from any distribution give counts that are close to a Poisson mixture. With
    f(k) rows that occur k times, k·f(k)² is then about (k + 1)·f(k − 1)·f(k + 1) at most.
    """
    times, rows = np.unique(sizes, return_counts=True)
    f = dict(zip(times.tolist(), rows.tolist(), strict=True))

    def most(k: int) -> float:
        return (math.sqrt(f.get(k, 0)) + 2) ** 2

    for k, count in f.items():
        least = max(math.sqrt(count) - 2, 0) ** 2
        if k > 1 and k * least**2 > 2 * (k + 1) * most(k - 1) * most(k + 1):
            return int(k)
    return None
