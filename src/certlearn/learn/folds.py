"""Folds of the training rows."""

from dataclasses import dataclass

import numpy as np

from certlearn.tables.columns import Rows

FOLDS = 5


@dataclass(frozen=True)
class Fold:
    training: Rows
    validation: Rows

    def halved(self, units: Rows) -> Rows:
        """The rows of the first half of the training units."""
        own = units[self.training]
        distinct = np.unique(own)
        return self.training[own <= distinct[(len(distinct) - 1) // 2]]  # type: ignore[no-any-return]


def make_folds(units: Rows, classes: Rows | None, enough_rows: int) -> list[Fold]:
    """As many of the five folds as it takes to validate on `enough_rows`. A unit stays whole.

    `units` counts up from 0. Where each row is a unit, the classes are spread evenly.
    """
    n_units = units[-1] + 1
    places = units
    if classes is not None and n_units == len(units):
        places = np.argsort(np.argsort(classes, kind="stable"))
    n_folds = min(FOLDS, n_units)
    folds: list[Fold] = []
    while len(folds) < n_folds and sum(len(fold.validation) for fold in folds) < enough_rows:
        held = places % n_folds == len(folds)
        folds.append(Fold(np.flatnonzero(~held), np.flatnonzero(held)))
    return folds


def validated(folds: list[Fold]) -> Rows:
    return np.concatenate([fold.validation for fold in folds])
