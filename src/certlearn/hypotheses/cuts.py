"""Trees of tests on single columns, and the best test on one column."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.hypotheses.examples import Examples, Labels, Mask, Rows, between


@dataclass(frozen=True)
class Cut:
    """Passes a number up to `value`, or the one category `value`; a missing cell if `missing`."""

    column: int
    value: float
    missing: bool = False
    categorical: bool = False

    def passes(self, X: Floats) -> Mask:
        cells = X[:, self.column]
        passed = cells == self.value if self.categorical else cells <= self.value
        return passed | np.isnan(cells) if self.missing else passed


@dataclass(frozen=True)
class Leaf:
    label: Any

    def __call__(self, X: Floats) -> Labels:
        return np.full(len(X), self.label)


@dataclass(frozen=True)
class Branch:
    cut: Cut
    yes: "Tree"
    no: "Tree"

    def __call__(self, X: Floats) -> Labels:
        passed = self.cut.passes(X)
        yes, no = (
            side(X[rows]) if isinstance(side, Branch) else np.asarray(side.label)
            for side, rows in ((self.yes, passed), (self.no, ~passed))
        )
        labels = np.empty(len(X), np.result_type(yes, no))
        labels[passed], labels[~passed] = yes, no
        return labels


Tree = Leaf | Branch


@dataclass(frozen=True)
class Order:
    """One way to line a column's rows up. A column of numbers with gaps has two."""

    column: int
    categorical: bool
    missing_first: bool = False

    def keys(self, X: Floats) -> Floats:
        cells = X[:, self.column]
        return np.where(np.isnan(cells), -np.inf if self.missing_first else np.inf, cells)

    def cut(self, last: float, following: float) -> Cut:
        """The test that passes the key `last` and not the `following` one."""
        if self.categorical:
            return Cut(self.column, float(last), bool(last == math.inf), categorical=True)
        if last == -math.inf or following == math.inf:
            value = -math.inf if last == -math.inf else math.inf
        else:
            value = between(last, following)
        return Cut(self.column, value, self.missing_first)


def orders_of(examples: Examples) -> list[Order]:
    gaps = np.isnan(examples.X).any(axis=0) & ~examples.categorical
    orders = [Order(j, bool(kind)) for j, kind in enumerate(examples.categorical)]
    return orders + [Order(int(j), False, missing_first=True) for j in np.flatnonzero(gaps)]


def majority(examples: Examples) -> Leaf:
    return Leaf(examples.labels.tolist()[np.bincount(examples.codes, minlength=1).argmax()])


def best_cut(examples: Examples, orders: list[Order], *, gini: bool = False) -> Cut | None:
    """The test with the fewest errors, or the least Gini impurity; None if none parts the rows."""

    def merit(counts: Rows) -> Floats:
        squares = np.square(counts).sum(axis=1) / counts.sum(axis=1) if gini else None
        return counts.max(axis=1) if squares is None else squares  # type: ignore[no-any-return]

    best, cut = -math.inf, None
    for order in orders:
        keys, counts = examples.class_counts(order.keys(examples.X))
        if len(keys) < 2:
            continue
        passed = counts if order.categorical else counts[:-1].cumsum(axis=0)
        merits = merit(passed) + merit(counts.sum(axis=0) - passed)
        if merits[place := merits.argmax()] > best:
            best, cut = merits[place], order.cut(keys[place], keys[(place + 1) % len(keys)])
    return cut


def joined(cut: Cut, yes: Tree, no: Tree) -> Tree:
    return yes if yes == no else Branch(cut, yes, no)


def stump(examples: Examples, orders: list[Order]) -> Tree:
    if (cut := best_cut(examples, orders)) is None:
        return majority(examples)
    passed = cut.passes(examples.X)
    return joined(cut, majority(examples.take(passed)), majority(examples.take(~passed)))
