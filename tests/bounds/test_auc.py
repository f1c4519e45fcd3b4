import itertools
import math

import numpy as np
import pytest
from scipy import optimize, stats

from certlearn.bounds import auc_lower, auc_upper, binomial_lower
from certlearn.bounds.auc import _variance_deficit


def binormal(m, n, auc):
    """Class counts by score of an ideal sample, with its estimate and DeLong's margin."""
    quantiles = [stats.norm.ppf((np.arange(size) + 0.5) / size) for size in (m, n)]
    scores = np.concatenate([quantiles[0] + math.sqrt(2) * stats.norm.ppf(auc), quantiles[1]])
    positive = np.argsort(scores) < m
    beats, beaten = (~positive).cumsum()[positive] / n, positive.cumsum()[~positive] / m
    margin = 1.645 * math.hypot(stats.sem(beats), stats.sem(beaten))
    return positive, ~positive, beats.mean(), margin


@pytest.mark.parametrize(
    ("m", "n", "auc", "ratio"),
    [(50, 50, 0.6, 1.6), (200, 2000, 0.6, 1.25), (1000, 1000, 0.9, 1.8), (1000, 10000, 0.9, 1.4)],
)
def test_margin_lies_between_delongs_and_the_kl_bounds(m, n, auc, ratio):
    positives, negatives, estimate, delong = binormal(m, n, auc)
    kl = optimize.brentq(
        lambda p: m * stats.entropy([estimate, 1 - estimate], [p, 1 - p]) + math.log(0.05),
        1e-9,
        estimate,
    )
    margin = estimate - auc_lower(positives, negatives, 0.05)
    assert delong < margin < min(ratio * delong, 0.87 * (estimate - kl))
    assert estimate + 0.8 * delong < auc_upper(positives, negatives, 0.05) < 1


def test_small_samples_against_a_direct_tail_mean():
    positives, negatives, estimate, _ = binormal(20, 25, 0.8)
    limit = auc_lower(positives, negatives, 0.05)
    top = stats.binom.isf(0.05 * (np.arange(20_000) + 0.5) / 20_000, 20, limit)
    assert top.mean() / 20 == pytest.approx(estimate, abs=1e-5)


@pytest.mark.parametrize("delta", [0.05, 1e-30])
def test_perfect_separation_gives_the_best_possible_limit(delta):
    assert auc_lower([0, 40], [70, 0], delta) == pytest.approx(binomial_lower(40, 40, delta))


@pytest.mark.parametrize(
    ("m", "n", "too_tight"), [(15, 15, 0.8), (30, 3000, 0.88), (3000, 30, 0.88)]
)
def test_exact_coverage_when_one_class_holds_all_the_variance(m, n, too_tight):
    few, k = min(m, n), np.arange(min(m, n) + 1)
    if m <= n:
        limits = np.array([auc_lower([m - i, 0, i], [0, n, 0], 0.05) for i in k])
    else:
        limits = np.array([auc_lower([0, m, 0], [i, 0, n - i], 0.05) for i in k])
    aucs = np.linspace(0, 1, 2000)[:, None]

    def worst_failure(limits):
        return (stats.binom.pmf(k, few, aucs) * (limits > aucs)).sum(axis=1).max()

    assert worst_failure(limits) <= 0.05 < worst_failure(k / few - too_tight * (k / few - limits))


def test_simulated_coverage_with_ties_and_variance_in_both_classes():
    rng, high, low = np.random.default_rng(0), np.array([0.2, 0.3, 0.5]), np.array([0.5, 0.3, 0.2])

    def auc(positives, negatives):
        return positives @ (negatives.cumsum() - negatives / 2) / positives.sum() / negatives.sum()

    samples = [(rng.multinomial(2000, high), rng.multinomial(3000, low)) for _ in range(100)]
    margins = np.array([auc(*sample) - auc_lower(*sample, 0.2) for sample in samples])
    errors = np.array([auc(*sample) for sample in samples]) - auc(high, low)
    assert np.mean(errors > margins) <= 0.2 < np.mean(errors > 0.4 * margins)


def test_variance_deficit_converges_to_its_definition():
    few, many = np.array([2, 3, 5]), np.array([5, 1, 6])
    beats = [sum(f * (np.sign(i - j) + 1) / 20 for i, f in enumerate(few)) for j in range(3)]
    expected = many @ np.multiply(beats, np.subtract(1, beats)) / 12
    assert 0 < expected - _variance_deficit(few * 1e8, many * 1e8, 0, -3) < 1e-4


def test_limits_rise_with_delta():
    for m, n in (30, 300), (300, 400):
        positives, negatives, *_ = binormal(m, n, 0.85)
        limits = [auc_lower(positives, negatives, 0.05 / k) for k in (1, 2, 3, 50, 51, 10**6)]
        assert all(a > b for a, b in itertools.pairwise(limits))


def test_absent_class_and_huge_counts():
    assert (auc_lower([3, 4], [0, 0], 0.05), auc_upper([3, 4], [0, 0], 0.05)) == (0, 1)
    assert auc_lower([1, 0], [0, 1], 0.05) == pytest.approx(0, abs=1e-12)
    assert 0.5 - 1e-5 < auc_lower([10**12], [10**12], 0.05) < 0.5
    assert 1 - 1e-8 < auc_lower([0, 10**12], [10**12, 0], 0.05) < 1


@pytest.mark.parametrize("sizes", [(40, 40), (30, 400), (400, 30)])
@pytest.mark.parametrize("order", [-1, 0, 1])
def test_unordered_runs_give_limits_outside_those_of_any_order(sizes, order):
    rng = np.random.default_rng(0)
    labels = np.repeat([1, 0], sizes)
    runs = (rng.normal(size=len(labels)) + 1.5 * labels).round()
    scores = runs + order * labels / 2 + rng.random(len(labels)).round(1) / 4
    places = (np.unique(values, return_inverse=True)[1] for values in (scores, runs))
    exact, coarse = ([np.bincount(at, labels == c) for c in (1, 0)] for at in places)
    assert auc_lower(*coarse, 0.05, unordered=True) <= auc_lower(*exact, 0.05) + 1e-12
    assert auc_upper(*coarse, 0.05, unordered=True) >= auc_upper(*exact, 0.05) - 1e-12
    deficits = (
        _variance_deficit(few * 1e6, many * 1e6, unordered, -3)
        for (few, many), unordered in ((coarse, True), (exact, False))
    )
    assert next(deficits) <= next(deficits)
