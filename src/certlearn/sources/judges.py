"""From the judges' columns to one judge's score for each candidate and row."""

from collections.abc import Iterator, Mapping

import numpy as np

from certlearn.certificate import Request, Settings
from certlearn.errors import InputError
from certlearn.metrics.rows import Floats
from certlearn.tables import Numbers, Texts
from certlearn.tables.kinds import column_of
from certlearn.tables.labels import class_named, match, positive_class

Columns = Mapping[str, Texts | Floats]


def judge_scores(columns: Columns, settings: Settings, request: Request) -> list[Floats]:
    """The average of each candidate's judges. For classes, it is the chance of a mistake."""
    names, judges = settings.predictions or settings.values, settings.judges
    panels: list[tuple[str, ...]]
    if len(names) == len(judges):
        panels = [(judge,) for judge in judges]
    elif len(names) == 1 or settings.predictions:
        panels = [judges for _ in names]
    else:
        raise InputError(
            f"There are {len(names)} columns of human scores, so give {len(names)} with --judge, "
            f"in the same order, and not {len(judges)}."
        )
    return [
        _average([_scores(columns, judge, name, settings, request) for judge in panel], request)
        for name, panel in zip(names, panels, strict=True)
    ]


def judge_notes(columns: Columns, settings: Settings) -> Iterator[str]:
    for name in settings.judges:
        cells = columns[name]
        gaps = cells.codes < 0 if isinstance(cells, Texts) else ~np.isfinite(cells)
        if gaps.all():
            raise InputError(f"The judge's column, {name!r}, is empty.")
        if gaps.any():
            yield (
                f"The judge {name!r} has no score in {gaps.sum():,} of the rows. They count all "
                "the same, with the other judges' score or else the middle of the range."
            )
    names = settings.values or settings.predictions
    if len(names) == len(settings.judges) > 1:
        pairs = (
            f"{judge!r} with {name!r}" for judge, name in zip(settings.judges, names, strict=True)
        )
        yield f"The judges go in order: {', '.join(pairs)}."


def _average(scores: list[Floats], request: Request) -> Floats:
    if len(scores) == 1 and np.isfinite(scores[0]).all():
        return scores[0]
    known = np.isfinite(scores)
    counts, totals = known.sum(axis=0), np.where(known, scores, 0).sum(axis=0)
    return np.where(counts > 0, totals / np.maximum(counts, 1), sum(request.terms.range) / 2)


def _scores(
    columns: Columns, judge: str, name: str, settings: Settings, request: Request
) -> Floats:
    cells = columns[judge]
    if not isinstance(cells, Texts):
        return cells
    labels, predictions = columns[settings.label], columns[name]
    assert isinstance(labels, Texts)
    assert isinstance(predictions, Texts)
    counts = np.ones(len(cells.codes), np.int64)
    if (chances := _probabilities(cells)) is None:
        _, (truth, guess, judged) = match([labels, predictions, cells], counts, "ignore")
        if not np.isin(judged[judged >= 0], np.union1d(truth, guess)).any():
            raise InputError(
                f"The judge {judge!r} names none of the classes. Give its own label for each row, "
                "or a probability. If it says whether the prediction is right, give a column of "
                "human verdicts with --score."
            )
        return np.where(judged < 0, np.nan, judged != guess)
    # The labels are left out, so that they have no say in what the judge's score means.
    positive = request.terms.positive
    listed = (*request.terms.classes, *filter(None, [positive]))
    classes, [guess] = match([predictions], counts, "ignore", listed=listed)
    if len(classes) == 1 or (len(classes) > 2 and positive is None):
        return 1 - chances
    purpose = "The judge's probability"
    at = positive_class(classes, purpose) if positive is None else class_named(classes, positive)
    return np.where(guess == at, 1 - chances, chances)


def _probabilities(cells: Texts) -> Floats | None:
    """None unless the cells are numbers from 0 to 1, with some in between."""
    levels = column_of(list(cells.levels))
    if not isinstance(levels, Numbers):
        return None
    values = levels.values
    if ((values < 0) | (values > 1)).any() or not ((values > 0) & (values < 1)).any():
        return None
    return np.append(values, np.nan)[cells.codes]
