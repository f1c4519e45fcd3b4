"""Counting a table of labels and predictions."""

import re
from dataclasses import dataclass
from typing import Any, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.certificate import Settings
from certlearn.errors import InputError
from certlearn.evidence import Case, Evidence, Unmatched, classification_evidence, match
from certlearn.tables import Counted, Numbers, Texts, column_of, count_rows, find_name
from certlearn.tables.kinds import is_gap

_CHOICES = {
    "missing": ("error", "worst"),
    "case": (None, *get_args(Case)),
    "unmatched": get_args(Unmatched),
}


@dataclass(frozen=True)
class Tallied:
    """`settings` spell the columns as the table does."""

    name: str | None
    rows: int
    settings: Settings
    tallies: list[Evidence]
    notes: list[str]


def tally_predictions(source: Any, settings: Settings) -> Tallied:
    for option, choices in _CHOICES.items():
        if (given := getattr(settings, option)) not in choices:
            raise InputError(f"{option} must be one of {choices}, not {given!r}.")
    grouping = () if settings.group is None else (settings.group,)
    counted = count_rows(source, [settings.label, *settings.predictions, *grouping])
    table, rows = counted.table, int(counted.counts.sum())
    if rows == 0:
        raise InputError(f"{table.name or 'The table'} has no rows to certify on.")
    columns = {name: c for name, c in table.columns.items() if isinstance(c, Texts)}
    label, *predictions = (find_name(n, columns) for n in (settings.label, *settings.predictions))
    if label in predictions:
        raise InputError(f"The labels and the predictions are the same column, {label!r}.")

    if _are_numbers(columns[label]):
        columns |= {n: _numbered(columns[n], table.decimal) for n in (label, *predictions)}

    notes = list(table.notes)
    for name in (label, *predictions):
        gaps = columns[name].codes < 0
        if gaps.any() and settings.missing == "error":
            raise InputError(
                f"{_missing(counted, name, gaps)}. Leaving such rows out would bias the bound: "
                'fill them in, or pass --missing worst (missing="worst") to count them against it.'
            )
        if gaps.any():
            notes.append(f"{_missing(counted, name, gaps)}. Each counts against the claims.")

    group, groups = None, None
    if settings.group is not None:
        group = table.find(settings.group)
        if (gaps := columns[group].codes < 0).any():
            raise InputError(f"{_missing(counted, group, gaps)}. Give every row a group.")
        names, [groups] = match([columns[group]], counted.counts, settings.case, "groups")
        notes.append(
            f"The {rows:,} rows fall into {len(names):,} groups by {group!r}. The width of the "
            "bound depends on the number of groups, not of rows."
        )

    tallies = [
        classification_evidence(
            name,
            columns[label],
            columns[name],
            counts=counted.counts,
            groups=groups,
            case=settings.case,
            unmatched=settings.unmatched,
        )
        for name in predictions
    ]
    found = msgspec.structs.replace(
        settings, label=label, predictions=tuple(predictions), group=group
    )
    return Tallied(table.name, rows, found, tallies, notes)


def _are_numbers(column: Texts) -> bool:
    levels = column_of(list(column.levels))
    return isinstance(levels, Numbers) and int(np.isfinite(levels.values).sum()) >= 2


def _numbered(column: Texts, decimal: str | None) -> Texts:
    """Among numbered classes, `-` and `null` are missing values, and `1,0` may be 1."""
    levels = column.levels
    if decimal == ",":
        levels = tuple(re.sub(r"^(-?\d+),00?$", r"\1.0", level) for level in levels)
    is_kept = np.array([*(not is_gap(level) for level in levels), False])
    return Texts(np.where(is_kept[column.codes], column.codes, np.int32(-1)), levels)


def _missing(counted: Counted, column: str, gaps: NDArray[np.bool_]) -> str:
    total, places = int(counted.counts[gaps].sum()), counted.locate(np.flatnonzero(gaps))
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    values = "1 missing value" if total == 1 else f"{total:,} missing values"
    return f"Column {column!r} has {values}, in {', '.join(places)}{more}"
