"""Empirical risk minimisers against brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certlearn.hypotheses import (
    HalfSpaces,
    Intervals,
    Rays,
    Rectangles,
    Stumps,
    Trees,
    depth_two,
    perceptron,
)
from certlearn.hypotheses.cuts import Branch


@st.composite
def tables(draw):
    """Ties, gaps, categories, several classes, and some signal."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, p, classes = random.integers(1, 45), random.integers(1, 4), random.integers(2, 5)
    X = random.integers(random.choice([2, 5, 30], p), size=(n, p)) / 7
    y = np.where(random.random(n) < 0.5, random.integers(classes, size=n), X[:, 0] > X[:, -1] ** 2)
    X[random.random(X.shape) < random.choice([0, 0.2])] = np.nan
    return X, y, np.flatnonzero(random.random(p) < 0.3)


def splits(X, categorical):
    masks = []
    for j, column in enumerate(X.T):
        gaps, values = np.isnan(column), np.unique(column)
        if j in categorical:
            masks += [gaps, *(column == value for value in values)]
        else:
            masks += [(column <= v) | (gaps & way) for v in (-1, *values) for way in (False, True)]
    return np.array(masks, int)


def size(tree):
    """Depth and leaves."""
    if not isinstance(tree, Branch):
        return 0, 1
    yes, no = size(tree.yes), size(tree.no)
    return 1 + max(yes[0], no[0]), yes[1] + no[1]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(tables())
def test_small_trees_are_exact(table):
    X, y, categorical = table
    masks, hot = splits(X, categorical), np.eye(5, dtype=int)[y]

    def right(rows):
        """The most rows that a leaf gets right, and a stump."""
        counts = hot * rows[:, None]
        yes, total = masks @ counts, counts.sum(axis=0)
        return total.max(), (yes.max(axis=1) + (total - yes).max(axis=1)).max()

    sides = [(right(mask), right(1 - mask)) for mask in masks]
    for trees, most in [
        (Stumps(), max(a[0] + b[0] for a, b in sides)),
        (Trees(leaves=3), max(max(a[0] + b[1], a[1] + b[0]) for a, b in sides)),
        (Trees(depth=2), max(a[1] + b[1] for a, b in sides)),
    ]:
        fit = trees.erm(X, y, categorical)
        assert (fit.errors, fit.exact) == (len(y) - most, True)
        assert size(fit.hypothesis)[1] <= (trees.leaves or 2**trees.depth)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables(), st.integers(3, 5), st.integers(4, 12))
def test_large_trees_stay_in_their_class(table, depth, leaves):
    fit = Trees(depth, leaves).erm(*table)
    assert np.less_equal(size(fit.hypothesis), (depth, leaves)).all()
    assert fit.exact == (fit.errors == 0 or len(table[1]) <= 16)


def test_threads_find_the_same_tree(monkeypatch):
    random = np.random.default_rng(0)
    X, y = np.tile(random.integers(9, size=(400, 4)), 3), random.integers(3, size=400)
    alone = Trees(depth=2).erm(X, y)
    monkeypatch.setattr(depth_two, "_WORTH_THREADS", 0)
    assert all(Trees(depth=2).erm(X, y) == alone for _ in range(10))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(tables())
def test_rays_and_intervals_are_exact(table):
    X, y, categorical = table
    pairs = list(combinations(np.unique(y), 2)) or [(y[0], y[0])]
    for hypotheses in (Rays(), Intervals()):
        insides = [np.zeros(len(y), bool)]
        for j, column in enumerate(X.T):
            for low, high in product(np.unique(column), repeat=2):
                high = low if j in categorical else np.inf if hypotheses == Rays() else high
                insides.append((low <= column) & (column <= high))
        fewest = min((np.where(insides, b, a) != y).sum(axis=1).min() for a, b in pairs)
        assert hypotheses.erm(X, y, categorical).errors == fewest


@pytest.mark.parametrize("values", [[1.0, np.nextafter(1, 2)], [-1e308, 1e308], [0, 5e-324]])
def test_thresholds_part_any_two_numbers(values):
    assert all(h.erm(values, [0, 1]).errors == 0 for h in (Rays(), Intervals(), Stumps()))


@pytest.mark.parametrize("seed", range(4))
def test_half_spaces_are_exact_on_small_data_in_any_units(seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(16, 2)), random.random(16) < 0.5
    # Some best line passes through two points, which it may give any labels.
    fewest = len(y)
    for i, j in combinations(range(16), 2):
        side = (X - X[i]) @ ((X[j] - X[i])[::-1] * [1, -1]) > 0
        wrong = np.delete(side != y, [i, j]).sum()
        fewest = min(fewest, wrong, 14 - wrong)
    fit = HalfSpaces().erm(X * [1e-6, 1e5] + [0, 1.7e9], y)
    assert (fit.errors, fit.exact) == (fewest, True)


def test_heuristics_come_close_and_say_what_they_are():
    random = np.random.default_rng(0)
    X, flipped = random.normal(size=(1000, 3)), random.random(1000) < 0.05
    for hypotheses, y in [
        (HalfSpaces(), X.sum(axis=1) > 1),
        (Rectangles(), (abs(X) < 1).all(axis=1)),
    ]:
        clean, noisy = hypotheses.erm(X, y), hypotheses.erm(X, y ^ flipped)
        assert (clean.errors, clean.exact, noisy.exact) == (0, True, False)
        assert noisy.errors < 1.5 * flipped.sum()


def test_the_perceptron_takes_the_textbook_steps():
    run = perceptron([(2, 1), (1, 2), (3, 3), (0, 1), (1, 0)], [1, -1, 1, -1, -1])
    assert (run.updates, run.weights.tolist(), run.converged) == (12, [3, -1, -4], True)
    stuck = perceptron([(0, 0), (1, 1), (0, 1), (1, 0)], [0, 0, 1, 1], updates=50)
    assert (stuck.updates, stuck.converged) == (50, False)


def test_rademacher_suprema_are_exact():
    signs = np.array(list(product((False, True), repeat=10))).T
    errors = Rays().fewest_errors(np.arange(10.0)[:, None], signs)
    assert 1 - 2 * np.mean(errors) / 10 == pytest.approx(0.416796875)
    X = np.random.default_rng(0).integers(4, size=(10, 3)).astype(float)
    X[:3, 0] = np.nan
    by_definition = (Stumps().dichotomies(X)[:, :, None] != signs).sum(axis=1).min(axis=0)
    assert (Stumps().fewest_errors(X, signs) == by_definition).all()
    estimate = Stumps().rademacher_suprema(X, draws=4000).mean()
    assert estimate == pytest.approx(1 - by_definition.mean() / 5, abs=0.01)
