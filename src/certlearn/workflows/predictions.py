"""Counting a table of labels and predictions."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from certlearn.certificate import Request, Settings
from certlearn.errors import InputError
from certlearn.evidence import Evidence, Observed, match, tally
from certlearn.evidence.labels import are_numbered, as_numbered
from certlearn.tables import Counted, Texts, count_rows, find_name


@dataclass(frozen=True)
class Tallied:
    """`settings` spell the columns as the table does."""

    name: str | None
    rows: int
    settings: Settings
    tallies: list[Evidence]
    notes: list[str]


def tally_predictions(source: Any, settings: Settings, request: Request) -> Tallied:
    grouping = () if settings.group is None else (settings.group,)
    counted = count_rows(source, [settings.label, *settings.predictions, *grouping])
    table, rows = counted.table, int(counted.counts.sum())
    if rows == 0:
        raise InputError(f"{table.name or 'The table'} has no rows to certify on.")
    columns = {name: c for name, c in table.columns.items() if isinstance(c, Texts)}
    label, *predictions = (find_name(n, columns) for n in (settings.label, *settings.predictions))
    if label in predictions:
        raise InputError(f"The labels and the predictions are the same column, {label!r}.")

    if are_numbered(columns[label]):
        columns |= {n: as_numbered(columns[n], table.decimal) for n in (label, *predictions)}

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
        evidence
        for name in predictions
        for evidence in tally(
            Observed(
                name,
                columns[label],
                columns[name],
                counts=counted.counts,
                groups=groups,
                case=settings.case,
                unmatched=settings.unmatched,
            ),
            request.sides(),
            request.terms,
        )
    ]
    found = msgspec.structs.replace(
        settings, label=label, predictions=tuple(predictions), group=group
    )
    return Tallied(table.name, rows, found, tallies, notes)


def _missing(counted: Counted, column: str, gaps: NDArray[np.bool_]) -> str:
    total, places = int(counted.counts[gaps].sum()), counted.locate(np.flatnonzero(gaps))
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    values = "1 missing value" if total == 1 else f"{total:,} missing values"
    return f"Column {column!r} has {values}, in {', '.join(places)}{more}"
