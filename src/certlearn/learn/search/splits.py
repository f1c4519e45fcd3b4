"""The folds of any scikit-learn splitter, drawn once and used for every candidate."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from certlearn.errors import InputError
from certlearn.tables.columns import Rows


@dataclass(frozen=True)
class Splits:
    n_rows: int
    validations: list[Rows]
    # None stands for all the other rows, in order; leave-one-out would otherwise hold n² numbers.
    trainings: list[Rows | None]

    @classmethod
    def of(cls, cv: Any, X: Any, y: Any, params: Mapping[str, Any], classify: bool) -> Self:
        # The solvers that take these folds also serve `fit`, which does without scikit-learn.
        from sklearn.model_selection import KFold, LeaveOneOut, check_cv

        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        everything = np.arange(n_rows)
        cv = check_cv(cv, y, classifier=classify)
        if type(cv) is KFold and not cv.shuffle and cv.n_splits <= n_rows:
            return cls(n_rows, np.array_split(everything, cv.n_splits), [None] * cv.n_splits)
        if type(cv) is LeaveOneOut and n_rows > 1:
            return cls(n_rows, list(everything[:, None]), [None] * n_rows)
        validations, trainings = [], []
        for pair in cv.split(X, y, **params):
            training, validation = (everything[rows] for rows in pair)
            if not len(training) or not len(validation):
                raise InputError("cv gave a fold without training rows or without validation rows.")
            is_rest = np.array_equal(training, np.delete(everything, validation))
            validations.append(validation)
            trainings.append(None if is_rest else training)
        if not validations:
            raise InputError(
                "cv gave no folds. A generator is used up by one fit: pass a list or a splitter."
            )
        return cls(n_rows, validations, trainings)

    def __len__(self) -> int:
        return len(self.validations)

    @cached_property
    def rows(self) -> Rows:
        """The validation rows, fold after fold. Responses are kept in this order."""
        return np.concatenate(self.validations)

    @cached_property
    def edges(self) -> Rows:
        return np.cumsum([0, *map(len, self.validations)])

    @property
    def leaves_one_out(self) -> bool:
        return len(self.rows) == len(self) and all(rows is None for rows in self.trainings)

    def span(self, fold: int) -> slice:
        return slice(self.edges[fold], self.edges[fold + 1])

    def training(self, fold: int) -> Rows:
        rows = self.trainings[fold]
        return np.delete(np.arange(self.n_rows), self.validations[fold]) if rows is None else rows

    def take(self, folds: Iterable[int]) -> Self:
        folds = list(folds)
        return type(self)(
            self.n_rows, [self.validations[f] for f in folds], [self.trainings[f] for f in folds]
        )

    def class_counts(self, codes: Rows) -> Rows:
        """For each fold, its training rows in each class."""
        totals = np.bincount(codes)
        cells = np.repeat(np.arange(len(self)), np.diff(self.edges)) * len(totals)
        held = np.bincount(cells + codes[self.rows], minlength=len(self) * len(totals))
        counts = totals - held.reshape(len(self), -1)
        for fold, rows in enumerate(self.trainings):
            if rows is not None:
                counts[fold] = np.bincount(codes[rows], minlength=len(totals))
        return counts

    def with_training_rows(self) -> Self:
        """Each fold also predicts its training rows, after its validation rows."""
        trainings = [self.training(fold) for fold in range(len(self))]
        both = [np.r_[pair] for pair in zip(self.validations, trainings, strict=True)]
        return type(self)(self.n_rows, both, list(trainings))
