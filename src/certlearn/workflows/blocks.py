"""Reading one table or log of results, and checking its cells."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.certificate import Request, Settings
from certlearn.errors import InputError
from certlearn.evidence import match
from certlearn.evidence.labels import are_numbered, as_numbered
from certlearn.evidence.observed import Floats
from certlearn.tables import Counted, Texts, column_names, count_rows, is_log, read_log, read_table
from certlearn.tables.columns import Rows
from certlearn.tables.files import path_of
from certlearn.tables.numerals import is_number
from certlearn.workflows.roles import OUTPUTS, resolved

Cells = Texts | Floats
_FEW_CLASSES = 1000


@dataclass(frozen=True)
class Block:
    """Rows that some candidates share. Columns go by the names of Observed's fields."""

    # The value in the candidate column, if there is one.
    name: str | None
    counts: NDArray[np.int64]
    shared: dict[str, Cells]
    # By the name of each candidate's column.
    outputs: dict[str, dict[str, Cells]]


@dataclass(frozen=True)
class Results:
    name: str | None
    rows: int
    settings: Settings
    blocks: list[Block]
    notes: list[str]


def take(cells: Cells, rows: Rows) -> Cells:
    return cells.take(rows) if isinstance(cells, Texts) else cells[rows]


def read_results(
    source: Any, header: list[str], given: Settings, request: Request, *, joined: bool
) -> Results:
    """`joined` says that there are other tables, so that item ids matter even if none repeats."""
    path = path_of(source)
    name = path.name if path else None
    notes = []
    if is_log(source):
        source = read_log(source)
        values = given.values or (list(source.columns)[2],)
        if not given.values and len(scores := list(source.columns)[2:]) > 1:
            notes.append(f"The score is {scores[0]!r}. --score chooses from {scores}.")
        item = "item" if given.item is None else given.item
        given = replace(given, values=values, item=item, candidate=given.candidate or "candidate")
    if not any(getattr(given, role) for role in OUTPUTS):
        raise InputError(
            f"Say what {name or 'the table'} holds: --label with --prediction or --probability, "
            "or else --score or --loss."
        )
    settings = resolved(given, source, header or column_names(source), name)
    is_regression = any(metric.quantity == "regression" for metric in request.sides())
    count = partial(_counted, in_order=request.sequential or settings.about is not None)
    try:
        counted = count(source, settings, is_regression, joined)
    except InputError:
        if not (words := _wordy(source, settings, given)):
            raise
        settings = replace(settings, values=tuple(v for v in settings.values if v not in words))
        notes.append(f"Left out {', '.join(map(repr, words))}, where there are no numbers.")
        counted = count(source, settings, is_regression, joined)
    if request.sequential:
        counted = _labelled_so_far(counted, settings, notes)
    table, rows = counted.table, int(counted.counts.sum())
    if rows == 0:
        raise InputError(f"{name or 'The table'} has no rows to certify on.")
    columns = {k: c if isinstance(c, Texts) else c.values for k, c in table.columns.items()}
    if settings.item not in columns or (
        given.item is None and not (joined or settings.candidate) and _is_single(counted, settings)
    ):
        settings = replace(settings, item="")
    classes = {
        k: c
        for k in (settings.label, *settings.predictions)
        if isinstance(c := columns.get(k), Texts)
    }
    if settings.label in classes and are_numbered(classes[settings.label]):
        columns |= {key: as_numbered(column, table.decimal) for key, column in classes.items()}
    notes += [*table.notes, *_checked(counted, columns, settings, request)]
    notes += _foreign_answers(columns, settings)
    return Results(name, rows, settings, _blocks(counted, columns, settings, request), notes)


def stem(name: str | None) -> str:
    return Path((name or "table").removesuffix(".gz")).stem


def _labelled_so_far(counted: Counted, settings: Settings, notes: list[str]) -> Counted:
    """Rows at the end that await their labels are no gaps: one may stop at any row."""
    table = counted.table
    columns = [table.columns[name] for name in settings.values or [settings.label]]
    waiting = np.all([_gaps(c if isinstance(c, Texts) else c.values) for c in columns], axis=0)
    done = int(np.flatnonzero(~waiting).max(initial=-1)) + 1
    if done < table.n_rows:
        notes.append(f"The last {table.n_rows - done:,} rows have no label yet, and are not read.")
    return Counted.singly(table.take(np.arange(done)))


def _counted(
    source: Any, settings: Settings, is_regression: bool, joined: bool, *, in_order: bool
) -> Counted:
    classes = [name for name in (settings.label, *settings.predictions) if name]
    numbers = [*settings.probabilities, *settings.values, *classes * is_regression]
    texts = [name for name in (settings.group, settings.by, settings.candidate) if name]
    if both := set(texts) & set(numbers):
        raise InputError(f"Column {both.pop()!r} cannot hold both results and their grouping.")
    item = settings.item or None
    if item and (joined or settings.candidate):
        texts, item = [*texts, item], None
    texts += classes * (not is_regression)
    return count_rows(source, texts, numbers=numbers, if_repeated=item, in_order=in_order)


def _wordy(source: Any, settings: Settings, given: Settings) -> list[str]:
    """Columns that a pattern such as * matched, but that hold no number at all."""
    if not any("*" in pattern for pattern in given.values):
        return []
    matched = [name for name in settings.values if name not in given.values]
    words = [
        name
        for name, column in read_table(source, only=matched).columns.items()
        if isinstance(column, Texts)
        and not any(is_number(text) or text.lower() in ("true", "false") for text in column.levels)
    ]
    return words if len(words) < len(settings.values) else []


def _is_single(counted: Counted, settings: Settings) -> bool:
    ids = counted.table.columns[settings.item or ""]
    assert isinstance(ids, Texts)
    return bool(np.bincount(ids.codes + 1, counted.counts)[1:].max(initial=0) <= 1)


def _checked(
    counted: Counted, columns: dict[str, Cells], settings: Settings, request: Request
) -> list[str]:
    """Refuse gaps and values out of range, or return notes on the gaps that are allowed."""
    notes = []
    for role in ("group", "item", "by", "candidate"):
        if (name := getattr(settings, role)) and (gaps := _gaps(columns[name])).any():
            what = "a slice" if role == "by" else f"its {role}"
            way_out = ", or pass --item none" * (role == "item")
            raise InputError(f"{_found(counted, name, gaps)}. Give every row {what}{way_out}.")
    for name in filter(None, (settings.label, *(n for r in OUTPUTS for n in getattr(settings, r)))):
        cells = columns[name]
        if not isinstance(cells, Texts):
            _check_range(counted, name, cells, settings, request)
        if not (gaps := _gaps(cells)).any():
            continue
        if settings.missing == "error":
            raise InputError(
                f"{_found(counted, name, gaps)}. Leaving such rows out would bias the bound: "
                'fill them in, or pass --missing worst (missing="worst") to count them against it.'
            )
        notes.append(f"{_found(counted, name, gaps)}. Each counts against the claims.")
    return notes


def _foreign_answers(columns: dict[str, Cells], settings: Settings) -> Iterator[str]:
    """A stray spelling counts as a mistake, which in a baseline would flatter its rivals."""
    labels = columns.get(settings.label)
    if not isinstance(labels, Texts) or len(labels.levels) > _FEW_CLASSES:
        return
    for name in settings.predictions:
        if isinstance(guesses := columns[name], Texts) and len(guesses.levels) <= _FEW_CLASSES:
            classes, codes = match(
                [labels, guesses], np.ones(len(labels.codes), np.int64), "ignore"
            )
            if len(foreign := np.setdiff1d(codes[1], np.append(codes[0], -1))):
                listed = ", ".join(repr(classes[at][:40]) for at in foreign[:5])
                yield f"{name!r} has answers that no label has, which count as wrong: {listed}."


def _check_range(
    counted: Counted, name: str, cells: Floats, settings: Settings, request: Request
) -> None:
    if name in settings.values:
        low, high = request.terms.range
        advice = "Give the range that any row could have with --range LOW HIGH (range=...)"
    elif name in settings.probabilities and any(
        m.family != "auc"
        for m in request.sides()
        if m.quantity == "probability" or request.mode == "threshold"
    ):
        low, high, advice = 0, 1, "It must hold probabilities"
    else:
        return
    if np.fmin.reduce(cells) < low or np.fmax.reduce(cells) > high:
        outside = (cells < low) | (cells > high)
        found = _found(counted, name, outside, f"value{{}} outside the range {low:g} to {high:g}")
        raise InputError(f"{found}, such as {cells[outside][0]:g}. {advice}.")


def _gaps(cells: Cells) -> NDArray[np.bool_]:
    return cells.codes < 0 if isinstance(cells, Texts) else np.isnan(cells)


def _found(
    counted: Counted, column: str, rows: NDArray[np.bool_], what: str = "missing value{}"
) -> str:
    total, places = int(counted.counts[rows].sum()), counted.locate(np.flatnonzero(rows))
    more = f" and {total - len(places):,} more" if total > len(places) else ""
    source = f" of {counted.table.name}" if counted.table.name else ""
    values = what.format("s" * (total > 1))
    return f"Column {column!r}{source} has {total:,} {values}, in {', '.join(places)}{more}"


def _blocks(
    counted: Counted, columns: dict[str, Cells], settings: Settings, request: Request
) -> list[Block]:
    roles = {"labels": settings.label, "groups": settings.group, "items": settings.item}
    shared = {role: columns[n] for role, n in {**roles, "slices": settings.by}.items() if n}
    outputs = _outputs(columns, settings, request)
    if not settings.candidate:
        return [Block(None, counted.counts, shared, outputs)]
    column = columns[settings.candidate]
    assert isinstance(column, Texts)
    names, [codes] = match([column], counted.counts, settings.case, "candidates")
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.searchsorted(codes[order], np.arange(1, len(names))))
    return [
        Block(
            name,
            counted.counts[rows],
            {role: take(cells, rows) for role, cells in shared.items()},
            {key: {r: take(c, rows) for r, c in own.items()} for key, own in outputs.items()},
        )
        for name, rows in zip(names, parts, strict=True)
    ]


def _outputs(
    columns: dict[str, Cells], settings: Settings, request: Request
) -> dict[str, dict[str, Cells]]:
    given = {role: [columns[name] for name in getattr(settings, role)] for role in OUTPUTS}
    names = settings.predictions or settings.probabilities or settings.values
    if len(chances := [c for c in given["probabilities"] if not isinstance(c, Texts)]) > 1:
        totals = np.sum(chances, axis=0)
        if np.isfinite(totals).any() and not (np.abs(totals - 1) > 0.02).any():
            if len(request.terms.classes) != len(chances):
                raise InputError(
                    "The probabilities add up to 1, so there is one column for each class. Give "
                    "the positive class's alone, or name their classes in order with --classes."
                )
            given["probabilities"] = [np.column_stack(chances)]
            names = settings.predictions or ("probabilities",)
    if any(len(found) not in (0, len(names)) for found in given.values()):
        raise InputError("Give one column of probabilities for each column of predictions.")
    return {
        name: {role: found[at] for role, found in given.items() if found}
        for at, name in enumerate(names)
    }
