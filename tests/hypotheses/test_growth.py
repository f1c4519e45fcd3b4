"""Growth functions, dichotomies and shattering, against enumeration and published values."""

import math
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certlearn import InputError
from certlearn.hypotheses import (
    ConvexSets,
    Finite,
    HalfSpaces,
    HypothesisClass,
    Intervals,
    Rays,
    Rectangles,
    Space,
    Stumps,
    Trees,
    Union,
    rows_to_compete,
    rows_to_learn,
)
from certlearn.hypotheses.guarantees import capacity_of


def parabola(n):
    return np.column_stack([np.arange(n), np.arange(n) ** 2])


@pytest.mark.parametrize(
    ("hypotheses", "X", "count"),
    [
        (Rays(), range(10), 11),
        (Intervals(), range(10), 56),
        (Rectangles(), range(6), 22),
        (Stumps(), range(10), 20),
        (Trees(depth=2), range(7), 84),
        *((HalfSpaces(), parabola(n), count) for n, count in [(3, 8), (4, 14), (5, 22), (6, 32)]),
        (ConvexSets(), parabola(6), 64),
    ],
)
def test_exact_growth_is_attained(hypotheses, X, count):
    features = np.reshape(X, (len(X), -1)).shape[1]
    assert hypotheses.growth_is_exact(features)
    assert len(hypotheses.dichotomies(X)) == hypotheses.growth(len(X), features) == count
    assert hypotheses.log_growth(len(X), features) == pytest.approx(math.log(count))


def test_points_in_special_position_have_fewer():
    line = [(0, 0), (1, 1), (2, 2)]
    assert len(HalfSpaces().dichotomies(line)) == 6
    assert ConvexSets().shattering(line).impossible == (True, False, True)
    assert Rays().dichotomies([1, 1, 2]).tolist() == [[0, 0, 0], [0, 0, 1], [1, 1, 1]]


def test_dimensions():
    assert [Stumps().vc_dimension(p) for p in (1, 2, 3, 5, 10, 100, 1000)] == [2, 3, 4, 5, 6, 9, 13]
    assert (Trees(leaves=3).vc_dimension(10), Trees(depth=2).vc_dimension(10)) == (16, 21)
    assert (Rays().vc_dimension(), Intervals().vc_dimension(), Intervals().break_point()) == (
        1,
        2,
        3,
    )
    assert (HalfSpaces().vc_dimension(7), Rectangles().vc_dimension(3)) == (8, 6)
    assert HalfSpaces().growth(100, features=4) == 7852352
    assert Trees(leaves=5).vc_dimension() == 5
    assert (
        ConvexSets().vc_dimension() == Union(lambda j: Trees(leaves=j)).vc_dimension() == math.inf
    )


def labellings(X, depth, leaves, classes=2, categorical=()):
    """Every labelling by a tree, straight from the definition."""
    tests = set()
    for j, column in enumerate(np.transpose(X)):
        gaps = np.isnan(column)
        if j in categorical:
            masks = [gaps, *(column == value for value in column)]
        else:
            masks = [
                (column <= value) | (gaps & way)
                for value in (-np.inf, *column)
                for way in (False, True)
            ]
        tests |= {frozenset(np.flatnonzero(mask).tolist()) for mask in masks}

    @cache
    def on(rows, depth, leaves):
        found = {sum(label * classes**row for row in rows) for label in range(classes)}
        for yes in {rows & test for test in tests} - {rows, frozenset()} if depth else ():
            for share in range(1, leaves):
                sides = on(yes, depth - 1, share), on(rows - yes, depth - 1, leaves - share)
                found |= {a + b for a in sides[0] for b in sides[1]}
        return found

    return on(frozenset(range(len(X))), depth, leaves)


@pytest.mark.parametrize(("n", "count"), [(3, 8), (4, 14), (5, 18), (6, 22)])
def test_stumps_on_two_features_reach_their_bound(n, count):
    orders = (np.column_stack([range(n), order]) for order in permutations(range(n)))
    assert max(len(labellings(X, 1, 2)) for X in orders) == Stumps().growth(n, 2) == count


def test_tree_growth_is_below_the_simpler_published_bounds():
    @cache
    def by_depth(depth, m):
        if depth == 0:
            return 2
        pairs = sum(by_depth(depth - 1, j) * by_depth(depth - 1, m - j) for j in range(1, m))
        return min(2**m, 2 + 10 * pairs)

    assert Trees(depth=2).growth(100, 10) == 617733622
    assert (by_depth(2, 100), 5 * (10 * 99) ** 3 * 2**4) == (2470310122, 77623920000)
    assert Trees(depth=3).growth(150, 10) < by_depth(3, 150)
    assert Trees(leaves=4).growth(100, 10) < 77623920000
    assert 0 < Trees(leaves=257).log_growth(10**6, 9) - Trees(leaves=256).log_growth(10**6, 9) < 99


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(1, 2), (2, 3), (2, 4), (3, 4), (3, 5)]),
    st.integers(1, 2),
    st.integers(2, 3),
    st.sampled_from(["plain", "missing", "categorical"]),
)
def test_tree_growth_covers_every_kind_of_split(seed, limits, p, classes, kind):
    random = np.random.default_rng(seed)
    X = random.random((random.integers(2, 11), p))
    if kind != "plain":
        X[random.random(X.shape) < 0.15] = np.nan
    categorical = [0] * (kind == "categorical")
    space = Space(p, classes, len(categorical), kind != "plain")
    assert len(labellings(X, *limits, classes, categorical)) <= Trees(*limits).growth(len(X), space)


@pytest.mark.parametrize("limits", [(1, 2), (2, 3), (2, 4), (3, 5)])
def test_tree_dichotomies_are_those_of_the_definition(limits):
    X = np.random.default_rng(1).integers(5, size=(8, 2)).astype(float)
    X[0, 0] = np.nan
    assert set(Trees(*limits).dichotomies(X) @ 2 ** np.arange(8)) == labellings(X, *limits)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["plain", "missing", "categorical"])
@pytest.mark.parametrize(("hypotheses", "p"), [(Rays(), 3), (Intervals(), 3), (Rectangles(), 1)])
def test_box_growth_covers_every_column_and_pair_of_labels(hypotheses, p, kind, classes):
    X = np.random.default_rng(0).random((30, p))
    X[0, 0] = np.nan if kind == "missing" else X[0, 0]
    insides = [np.zeros(30, bool)]
    for j, column in enumerate(X.T):
        if kind == "categorical" and j == 0:
            insides += [column == value for value in column]
        else:
            highs = [np.inf] if isinstance(hypotheses, Rays) else column
            insides += [(low <= column) & (column <= high) for low in column for high in highs]
    pairs = combinations(range(classes), 2)
    found = {row.tobytes() for a, b in pairs for row in np.where(insides, b, a)}
    space = Space(p, classes, int(kind == "categorical"), kind == "missing")
    assert len(found) <= hypotheses.growth(30, space)


def test_shattering_has_a_witness_either_way():
    diamond = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])
    result = Rectangles().shattering(diamond)
    assert Rectangles().shatters(diamond) is True
    assert len(result.witnesses) == 16
    assert all(tuple(h(diamond)) == labels for labels, h in result.witnesses.items())
    assert HalfSpaces().shattering(diamond).impossible == (False, True, False, True)
    assert Intervals().shatters(range(10_000)) is False
    assert Intervals().shattering(range(50)).impossible[:3] == (True, False, True)


class Parities(HypothesisClass):
    """A user's own class: is the first column even, or odd?"""

    def count(self, n, space):
        return 2

    def minimise(self, examples):
        members = [lambda X, r=r: examples.labels[(X[:, 0] % 2 == r) * 1] for r in (0, 1)]
        return min((examples.fit(h, exact=True) for h in members), key=lambda fit: fit.errors)


def test_own_classes_finite_sets_and_unions():
    assert Parities().dichotomies([0, 1, 2]).tolist() == [[0, 1, 0], [1, 0, 1]]
    assert Parities().vc_dimension() == 1
    signs = Finite([lambda X, t=t: np.sign(X[:, 0] - t) for t in (-1, 0.5, 0.7, 9)])
    assert (len(signs.dichotomies([0, 1, 2])), signs.growth(3), signs.growth(1)) == (3, 4, 2)
    both = Union([Parities(), Rays()])
    assert len(both.dichotomies([0, 1, 2])) == both.growth(3) == 6
    assert both.log_growth(3) == pytest.approx(math.log(6))


def test_sample_sizes_are_those_of_the_bound():
    trees = Trees(depth=3)

    def margin(n):
        k = math.ceil(0.1 * n)
        return capacity_of(trees, n, Space(20)).upper(k, n, 0.05) - k / n

    n = rows_to_learn(trees, 0.05, features=20, error=0.1)
    assert margin(n) <= 0.05 < margin(n - 1)
    assert n < rows_to_learn(trees, 0.05, features=20, error=0.1, excess=True)
    assert n < rows_to_learn(trees, 0.05, features=20)
    assert rows_to_learn(Finite([np.ravel] * 100), 0.1, error=0) == 73  # 0.9^73 < 0.05/100 < 0.9^72
    union = Union(lambda j: Trees(leaves=j))
    assert rows_to_learn(Stumps(), 0.3, excess=True) < rows_to_compete(union, 2, 0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HalfSpaces().dichotomies(np.eye(40)), "too many dichotomies"),
        (lambda: ConvexSets().shatters(parabola(40)), "limit is 16"),
        (lambda: Trees(depth=3).rademacher_suprema(np.arange(200)), "exact minimiser"),
        (lambda: rows_to_learn(ConvexSets(), 0.1), "does not reach"),
        (lambda: Trees(), "needs a limit"),
        (lambda: Trees(depth=100), "from 0 to 16"),
        (lambda: Rays().growth(-1), "n must be"),
        (lambda: Rays().shatters([np.inf, 1]), "no infinite"),
        (lambda: Union([Rays(), Stumps()], [0.6, 0.6]), "sum to 1.2"),
        (lambda: Union(lambda j: Trees(leaves=j), lambda j: 1 / j**2), "at most 1"),
        (lambda: Union(lambda j: Trees(leaves=j)).erm([1, 2], [0, 1]), "SRMClassifier"),
        (lambda: Finite([lambda X: (X[:, 0] > 1) * 1]).erm([1, 2], [-1, 1]), "spell the labels"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
