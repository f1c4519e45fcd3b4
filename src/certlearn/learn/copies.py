"""Tell copied rows from rows that really repeat.

Copies are one draw: left in, they straddle the split and make a model that memorises look good.
Real repeats are many draws: collapsed, they change the population. What separates them is whether
chance could have produced the repeat. docs/fit.md states the rule and where it is blind.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from certlearn.learn.cells import cell_hashes, distinct_values, row_hashes
from certlearn.models.storage import Hashes
from certlearn.tables import Column, Texts
from certlearn.tables.columns import Rows

Mask = NDArray[np.bool_]

# With this many distinct rows, counts that all share a factor do not arise by chance.
_ROWS_FOR_A_FACTOR = 20
# The columns must be able to spell this many times more rows than there are.
_SPARSENESS = 100
_LEVELS_OF_FREE_TEXT = 100
_MOST_CHANCE_TWINS = 0.05
# Fewer copies than this times √n move the error by about a tenth of its standard error at most.
_NEGLIGIBLE = 0.1


@dataclass(frozen=True)
class Repeats:
    """`counted` marks the rows to keep; `rare` those that chance would hardly draw twice."""

    counted: Mask
    rare: Mask


def find_copies(features: list[Column], target: Column) -> Repeats:
    """The first occurrences of a row are the ones that count."""
    (labels,) = cell_hashes([target], first_column=len(features))
    by_features = row_hashes(features, len(labels))
    _, firsts, same, counts = np.unique(by_features + labels, True, True, True)
    _, vector, n_labels = np.unique(by_features[firsts], return_inverse=True, return_counts=True)
    distinct = [column.take(firsts) for column in features]
    rare = (n_labels[vector] == 1) & _hard_to_repeat(distinct, by_features[firsts] + labels[firsts])
    vector_counts = np.bincount(vector, counts)[vector]

    # Oversampling copies each class at its own rate.
    classes = labels[firsts] if isinstance(target, Texts) else np.zeros(len(firsts))
    draws = counts.copy()
    for label in np.unique(classes[counts > 1]):
        own = classes == label
        draws[own], rare[own] = _draws(counts[own], vector_counts[own], rare[own])
    if (counts - draws).sum() < _NEGLIGIBLE * np.sqrt(len(labels)):
        draws = counts
    return Repeats(_occurrence(same, counts) < draws[same], rare[same])


def _draws(counts: Rows, vector_counts: Rows, rare: Mask) -> tuple[Rows, Mask]:
    """For one class's distinct rows: how many draws each stands for, and which are truly rare."""
    factor = np.gcd.reduce(counts) if len(counts) >= _ROWS_FOR_A_FACTOR else 1
    counts, vector_counts = counts // factor, vector_counts // factor
    # A few rows far more frequent than the other repeats are defaults, such as an all-zero record.
    # The single rows vote too, so that a default cannot pass as the typical repeat.
    singles = np.ones(min(np.sum(counts == 1), 4), np.intp)
    votes = np.concatenate([counts[rare & (counts > 1)], singles])
    frequent = vector_counts > 3 * (np.median(votes) if len(votes) else 1) + 2
    rare = rare & ~frequent
    copy_rate = counts[rare].mean() if rare.mean() >= 0.2 else 1.0
    if copy_rate < 1.5:
        return np.where(rare, 1, counts), rare
    return np.where(frequent, np.ceil(counts / copy_rate), 1).astype(np.intp), rare


def _hard_to_repeat(distinct: list[Column], hashes: Hashes) -> Mask:
    """A row repeats by chance where others differ from it in one cell, whose value is common."""
    n_rows = len(hashes)
    if sum(map(_log_possible_values, distinct)) < np.log(_SPARSENESS * n_rows):
        return np.zeros(n_rows, bool)
    twins = np.zeros(n_rows)
    for cells in cell_hashes(distinct):
        twins += _others_alike(hashes - cells) * _others_alike(cells) / n_rows
    return twins < _MOST_CHANCE_TWINS


def _log_possible_values(column: Column) -> float:
    values = distinct_values(column)
    if len(values) <= 1:
        return 0.0
    if not isinstance(column, Texts):
        # Values that fill a grid have even gaps. The more uneven, the finer the grid, if any.
        gaps = np.diff(values / 2).clip(np.finfo(float).tiny)
        return float(np.log(len(values)) + 2 * np.ptp(np.log([np.median(gaps), gaps.min()])))
    if len(values) > max(len(column.codes) / 2, _LEVELS_OF_FREE_TEXT):
        return np.inf
    return float(np.log(len(values)))


def _others_alike(hashes: Hashes) -> Rows:
    _, same, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return counts[same] - 1


def _occurrence(same: Rows, counts: Rows) -> Rows:
    """For each row, how many equal rows come before it."""
    places = np.empty_like(same)
    places[np.argsort(same, kind="stable")] = np.arange(len(same))
    return places - (counts.cumsum() - counts)[same]  # type: ignore[no-any-return]
