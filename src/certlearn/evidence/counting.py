"""Columns in, evidence out.

In each function, `counts` says how often each row occurs and `groups` gives each row's group as an
integer. With groups, a draw is a group's mean; without, it is a row, which `unit` describes.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certlearn.errors import InputError
from certlearn.evidence.labels import Case, Codes, match, refuse_other_coding
from certlearn.evidence.tallies import Confusion, Evidence, Successes, Unit, Values
from certlearn.tables import Texts

Unmatched = Literal["refuse", "wrong"]

# Past this many classes the labels are free text, and a confusion table would copy the data.
_MOST_CLASSES = 2000


def classification_evidence(
    candidate: str,
    labels: Texts,
    predictions: Texts,
    *,
    counts: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    unit: Unit = "rows",
    case: Case | None = None,
    unmatched: Unmatched = "refuse",
) -> Evidence:
    """Evidence on error and accuracy. A missing cell counts against each side of each claim."""
    weights = _weights(counts, len(labels.codes))
    classes, (truth, guess) = match([labels, predictions], weights, case)
    confusion = _confusion(classes, truth, guess, weights)
    if unmatched == "refuse":
        refuse_other_coding(confusion)
    kept = confusion if len(classes) <= _MOST_CLASSES else None
    if groups is None:
        return Evidence(candidate, "classification", unit, kept or confusion.mistakes())
    wrong = np.where((truth < 0) | (guess < 0), np.nan, truth != guess)
    means = _values(wrong, 1.0, weights, groups)
    return Evidence(candidate, "classification", "groups", means, rows=kept)


def absolute_error_evidence(
    candidate: str,
    errors: ArrayLike,
    cap: float,
    *,
    counts: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    unit: Unit = "rows",
) -> Evidence:
    """Evidence on the mean of min(|error|, cap). The cap must not come from these rows."""
    if not 0 < cap < math.inf:
        raise InputError(f"The cap on absolute errors must be a positive number, not {cap}.")
    losses = np.minimum(np.abs(np.asarray(errors, float)), cap)
    tally = _values(losses, float(cap), _weights(counts, len(losses)), groups)
    return Evidence(candidate, "absolute_error", unit if groups is None else "groups", tally)


def interval_evidence(
    candidate: str,
    inside: ArrayLike,
    *,
    counts: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    unit: Unit = "rows",
) -> Evidence:
    """Evidence on the share of rows whose target is `inside` their prediction interval.

    NaN marks a row whose target is missing.
    """
    hits = np.asarray(inside, float)
    weights = _weights(counts, len(hits))
    if groups is None:
        tally = Successes(*(int(weights[rows].sum()) for rows in (hits == 1, ..., np.isnan(hits))))
        return Evidence(candidate, "interval", unit, tally)
    return Evidence(candidate, "interval", "groups", _values(hits, 1.0, weights, groups))


def _weights(counts: ArrayLike | None, rows: int) -> NDArray[np.int64]:
    return np.ones(rows, np.int64) if counts is None else np.asarray(counts, np.int64)


def _confusion(
    classes: tuple[str, ...], truth: Codes, guess: Codes, weights: NDArray[np.int64]
) -> Confusion:
    width = len(classes) + 1
    pairs, position = np.unique((truth + 1) * width + guess + 1, return_inverse=True)
    totals = np.bincount(position, weights, len(pairs)).astype(np.int64)
    index = [None, *range(len(classes))]
    cells = zip(pairs.tolist(), totals.tolist(), strict=True)
    return Confusion(classes, tuple((index[p // width], index[p % width], n) for p, n in cells))


def _values(
    values: NDArray[np.float64], high: float, weights: NDArray[np.int64], groups: ArrayLike | None
) -> Values:
    """Tally values from 0 to `high`, where NaN could be anything in that range."""
    least, most = np.nan_to_num(values, nan=0.0), np.nan_to_num(values, nan=high)
    if groups is None:
        return Values.between(least, most, weights, 0.0, high)
    group = np.unique(np.asarray(groups), return_inverse=True)[1]
    sizes = np.bincount(group, weights)
    means = [np.minimum(np.bincount(group, v * weights) / sizes, high) for v in (least, most)]
    return Values.between(means[0], means[1], np.ones(len(sizes)), 0.0, high)
