import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

from certlearn.bounds import (
    binomial_lower,
    binomial_upper,
    mean_upper,
    weighted_rate_lower,
    weighted_rate_upper,
)
from certlearn.bounds.gaffke_rates import gaffke_rates_upper
from certlearn.errors import InputError


def by_gaffke(k, n, delta):
    return gaffke_rates_upper(k * 1.0, n * 1.0, np.full(n.size, 1 / n.size), math.log(delta))


@pytest.mark.parametrize(
    ("limit", "n", "too_tight"),
    [
        (weighted_rate_upper, (4, 14), 0.97),
        (weighted_rate_upper, (4, 4, 4), 0.9),
        (weighted_rate_upper, (3, 4, 6), 0.7),
        (by_gaffke, (6, 20), 0.85),
    ],
    ids=["buehler", "pooled", "chernoff", "gaffke"],
)
def test_exact_coverage(limit, n, too_tight):
    n = np.array(n)
    outcomes = np.array(list(itertools.product(*(range(size + 1) for size in n))))
    limits, estimates = np.array([limit(k, n, 0.05) for k in outcomes]), (outcomes / n).mean(axis=1)
    rates = np.random.default_rng(0).beta(0.6, 0.6, (6000, n.size))
    pmf = stats.binom.pmf(outcomes, n, rates[:, None]).prod(axis=2)

    def worst_failure(limits):
        return (pmf * (limits < rates.mean(axis=1, keepdims=True))).sum(axis=1).max()

    shrunk = estimates + too_tight * (limits - estimates)
    assert worst_failure(limits) <= 0.05 < worst_failure(shrunk)


@pytest.mark.parametrize(
    ("k", "n", "weights", "margin"),
    [((175, 1045), (500, 5000), (0.48, 1), 0.0198), ((30, 500), (1000, 1000), (1, 1), 0.0278)],
)
def test_two_classes_against_buehler_with_another_ranking(k, n, weights, margin):
    found = weighted_rate_upper(k, n, 0.05, weights=weights) - np.divide(k, n) @ weights
    assert found == pytest.approx(margin, rel=0.02)


def test_small_classes_against_direct_optimisation_of_chernoffs_bound():
    k, n = np.array([1, 0, 3, 2]), np.array([5, 8, 9, 12])

    def room(rates):
        def exponent(tilt):
            return tilt * (k / n).mean() + n @ np.log1p(rates * np.expm1(-tilt / (4 * n)))

        return optimize.minimize_scalar(exponent, bounds=(0, 200)).fun - math.log(0.05)

    best = optimize.minimize(
        lambda rates: -rates.mean(),
        [0.3] * 4,
        bounds=[(0, 1)] * 4,
        constraints={"type": "ineq", "fun": room},
    )
    assert 0 <= weighted_rate_upper(k, n, 0.05) + best.fun < 1e-3


def test_large_classes_reject_only_rates_that_gaffkes_test_rejects():
    k, n = np.array([12, 0, 70]), np.array([80, 150, 300])
    limit, rng = weighted_rate_upper(k, n, 0.05), np.random.default_rng(0)
    thresholds = []
    for shares in rng.dirichlet([3, 1, 1], 100):
        rates = k / n + 3 * (limit - (k / n).mean()) * shares
        rows = np.concatenate([(1 - rates) / n, -rates / n])
        scaled = 0.5 + rows / rows.max() / 2
        if scaled.min() >= 0:
            thresholds.append(mean_upper(scaled, 0.05, counts=np.concatenate([k, n - k])))
    assert 0.498 < max(thresholds) < 0.5


@pytest.mark.parametrize(
    ("n", "ratio"),
    [
        (np.arange(95, 105), 1.3),
        (np.full(200, 10), 1.07),
        (np.arange(200) + 10, 2),
        ([10**7, 10**9], 1.06),
    ],
)
def test_margin_against_the_normal_limit(n, ratio):
    n = np.array(n)
    k = np.round(0.1 * n)
    normal = 1.645 * math.sqrt((0.09 / n).sum()) / n.size
    assert 1 < (weighted_rate_upper(k, n, 0.05) - (k / n).mean()) / normal < ratio


def test_absent_classes_and_signed_weights():
    upper, lower = binomial_upper(3, 40, 0.05), binomial_lower(3, 40, 0.05)
    assert weighted_rate_upper([3, 0], [40, 0], 0.05) == pytest.approx((upper + 1) / 2)
    assert weighted_rate_lower([3, 0], [40, 0], 0.05) == pytest.approx(lower / 2)
    assert weighted_rate_upper([3, 1], [40, 2], 0.05, weights=[-2, 0]) == pytest.approx(-2 * lower)
    assert (weighted_rate_lower([0], [0], 0.05), weighted_rate_upper([0], [0], 0.05)) == (0, 1)
    for n in [5, 9], [5, 9, 7], [50, 90, 700]:
        assert weighted_rate_upper(n, n, 0.05) == 1
        assert weighted_rate_lower([0] * len(n), n, 0.05) == 0


@pytest.mark.parametrize(
    ("k", "n", "weights"),
    [([], [], None), ([2], [1], None), ([1], [2, 2], None), ([1], [2], [np.nan])],
)
def test_bad_arguments(k, n, weights):
    with pytest.raises(InputError):
        weighted_rate_upper(k, n, 0.05, weights=weights)
