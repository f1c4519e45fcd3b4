"""An unlabelled pool: what its columns show of each row, for aiming a sheet's labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from certlearn.certificate import Request, Settings
from certlearn.designs.aiming import MOST_SLICES, Aim
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import rows_by_code
from certlearn.metrics.rows import Floats, Mask
from certlearn.sources.judges import judge_scores
from certlearn.sources.roles import resolved
from certlearn.tables import Table, Texts, column_names, numbers_of
from certlearn.tables.columns import Rows
from certlearn.tables.labels import Codes, class_named, match, other_class, positive_class
from certlearn.tables.reading import read_for_drawing


@dataclass(frozen=True)
class Pool:
    n_rows: int
    # With the columns spelled as the table does.
    settings: Settings
    aim: Aim
    # Each slice's rows, if the sheet is to be drawn slice by slice.
    slices: Sequence[Rows]
    notes: list[str]
    take: Callable[[Rows], Table]


def read_pool(source: Any, given: Settings, request: Request, labels: int) -> Pool:
    settings = resolved(replace(given, item=""), source, column_names(source), None)
    predictions, metrics = settings.predictions, list(request.sides())
    if len(settings.probabilities) > 1:
        raise InputError("Give one column with --probability.")
    texts = [*predictions, *filter(None, [settings.by]), *(settings.judges if predictions else ())]
    by = list(dict.fromkeys([*texts, *settings.probabilities, *settings.judges]))
    table, take = read_for_drawing(source, by, texts)
    if labels > table.n_rows:
        raise InputError(f"The pool has only {table.n_rows:,} rows. Ask for fewer --labels.")
    notes, slices = list(table.notes), list[Rows]()
    if settings.by:
        names, [codes] = _matched(table, [settings.by], settings, "slices")
        if len(names) <= min(MOST_SLICES, labels // 2):
            slices = rows_by_code(codes, len(names))
        else:
            notes.append(
                f"{len(names):,} slices are too many to give each its own share of labels."
            )
    disagrees = flagged = doubts = judge = None
    if len(predictions) > 1:
        # A slice's size would not be known, unless it is drawn on its own.
        if all(metric.class_values for metric in metrics) and (slices or not settings.by):
            _, codes_of_each = _matched(table, predictions, settings, "predictions")
            disagrees = _disagreements(codes_of_each)
    else:
        flagged = _flagged(table, settings, request, metrics)
        if settings.judges and predictions:
            doubts = _judged_doubts(table, settings, request)
        elif settings.judges:
            judge = _judged_scores(table, settings.judges)
        elif settings.probabilities:
            doubts = _doubts(table, settings.probabilities[0], notes)
    about, compares = settings.about or "pool", len(predictions) > 1
    aim = Aim(metrics, about, compares, disagrees, flagged, doubts, judge)
    return Pool(table.n_rows, settings, aim, slices, notes, take)


def _texts(table: Table, name: str) -> Texts:
    column = table.columns[name]
    assert isinstance(column, Texts)
    return column


def _matched(
    table: Table, names: Sequence[str], settings: Settings, what: str
) -> tuple[tuple[str, ...], list[Codes]]:
    columns = [_texts(table, name) for name in names]
    classes, codes = match(columns, np.ones(table.n_rows, np.int64), settings.case, what)
    for name, own in zip(names, codes, strict=True):
        if (gaps := own < 0).any():
            raise InputError(
                f"Column {name!r} is empty in {table.where(int(gaps.argmax()))}, and in "
                f"{gaps.sum():,} of the rows in all. Fill them in, with a word such as 'none' if "
                "there is nothing else to say."
            )
    return classes, codes


def _disagreements(codes: Sequence[Codes]) -> Mask:
    disagrees: Mask = np.any([other != codes[0] for other in codes[1:]], axis=0)
    if not disagrees.any():
        raise InputError(
            "The predictions agree on every row of the pool, so no label can tell them apart."
        )
    return disagrees


def _flagged(
    table: Table, settings: Settings, request: Request, metrics: Sequence[Metric]
) -> Mask | None:
    """The rows predicted as the one class that the metrics are about, if there is one."""
    rates = [metric for metric in metrics if metric.rate and metric.is_of_one_class]
    if not rates or not all(metric in rates or metric.counts_mistakes for metric in metrics):
        return None
    if not settings.predictions:
        raise InputError(f"Name the column of predictions with --prediction, for {rates[0].name}.")
    classes, [codes] = _matched(table, settings.predictions, settings, "predictions")
    if len(classes) == 1 and (rare := request.terms.positive or other_class(classes[0])):
        classes = (*classes, rare)
    named = {metric.label or request.terms.positive for metric in rates}
    places = {
        positive_class(classes, rates[0].name) if name is None else class_named(classes, name)
        for name in named
    }
    if len(places) > 1:
        return None
    flagged: Mask = codes == (at := places.pop())
    if not flagged.any():
        raise InputError(
            f"No row of the pool is predicted as {classes[at]!r}, so there is no {rates[0].name} "
            "to certify. Check --prediction and --positive."
        )
    return flagged


def _judged_doubts(table: Table, settings: Settings, request: Request) -> Floats:
    """Each row's chance of a mistake, by the judges' account."""
    [name] = settings.predictions
    columns = {one: _texts(table, one) for one in (name, *settings.judges)}
    [chances] = judge_scores(columns, replace(settings, label=name), request)
    # A judge that contradicts the model is not always the one that is right.
    return 0.01 + 0.6 * chances


def _judged_scores(table: Table, judges: Sequence[str]) -> Floats:
    """The judges' average, from 0 to 1. A missing score counts as the middle."""
    total = np.zeros(table.n_rows)
    for name in judges:
        scores = numbers_of(table, name)
        if not (known := np.isfinite(scores)).any():
            raise InputError(f"The judge's column, {name!r}, is empty.")
        low, high = scores[known].min(), scores[known].max()
        if low < 0 or high > 1:
            scores = (scores - low) / (high - low or 1)
        total += np.where(known, scores, 0.5)
    return total / len(judges)


def _doubts(table: Table, name: str, notes: list[str]) -> Floats:
    """Each row's chance of a mistake, by the model's own account."""
    given = numbers_of(table, name)
    if (outside := (given < 0) | (given > 1)).any():
        raise InputError(
            f"Column {name!r} must hold probabilities from 0 to 1, but has "
            f"{given[outside][0]:g} in {table.where(int(outside.argmax()))}."
        )
    if (gaps := np.isnan(given)).all():
        raise InputError(f"Column {name!r} is empty. Name the column of the model's confidences.")
    doubts, meaning = 1 - given, "the confidence in each prediction"
    # A confidence is seldom near 0. A wrong guess here costs tightness, never validity.
    if (given < 0.25).sum() > (given < 0.5).sum() / 2:
        doubts, meaning = np.minimum(given, doubts, out=doubts), "one of two classes' probability"
    notes.append(f"Column {name!r} was read as {meaning}.")
    if gaps.any():
        notes.append(f"Rows without a value in it ({gaps.sum():,}) count as doubtful.")
        doubts[gaps] = 0.5
    return doubts
