import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from certlearn.bounds import (
    binomial_lower,
    binomial_upper,
    dirichlet,
    mean,
    mean_lower,
    mean_upper,
    mean_upper_batch,
    moment_upper,
)
from certlearn.bounds.quadrature import gauss_rules
from certlearn.errors import InputError

seeded = settings(derandomize=True, max_examples=60, deadline=None)
UNIT = st.floats(0, 1) | st.sampled_from([0, 0.5, 0.5 + 1e-13, 1 - 1e-9, 1])


def dirichlet_tail(knots, t):
    """P(Σ Dᵢ knotᵢ > t) by divided differences, with equal knots moved just apart."""
    with mp.workdps(80 * len(knots)):
        x = [mp.mpf(knot) - i * mp.mpf(10) ** -60 for i, knot in enumerate(knots, 1)]
        return +mp.fsum(
            (a - t) ** (len(x) - 1) / mp.fprod(a - b for b in x if b is not a) for a in x if a > t
        )


def trinomial_outcomes(n):
    return np.array([(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1, 0.2, 0.3, 0.4, 0.5], 0.623552550467),
        (np.arange(1, 51) / 1000, 0.0822727747534),
        ((np.arange(1, 201) / 201) ** 2, 0.371020812218),
    ],
)
def test_reference_values(values, expected):
    assert mean_upper(values, 0.05) == pytest.approx(expected, rel=1e-10)


@seeded
@given(st.lists(UNIT, min_size=1, max_size=12), st.floats(-3, 2))
def test_limits_are_safe_and_within_1e_9_of_exact(values, digits):
    delta = math.exp(-(10**digits))
    upper, lower = mean_upper(values, delta), -mean_lower(values, delta)
    for knots, limit in ([*values, 1], upper), ([*np.negative(values), 0], lower):
        assert dirichlet_tail(knots, limit) <= delta < dirichlet_tail(knots, limit - 1e-9)


@settings(seeded, max_examples=120)
@given(st.floats(0, 12), st.floats(0, 1), st.booleans(), st.floats(-3, 5))
def test_general_path_gives_the_binomial_limit(digits, share, mirror, delta_digits):
    n, log_delta = int(10**digits), -(10**delta_digits)
    k = n - int(n**share) if mirror else int(n**share) - 1
    # With no other value above it, the range's end can be anywhere.
    lower = 2 * mean_lower([0, 0.5], counts=[k, n - k], log_delta=log_delta)
    upper = mean_upper([1e-200, 1], counts=[n - k, k], log_delta=log_delta)
    assert -1e-11 < upper / binomial_upper(k, n, log_delta=log_delta) - 1 < 1e-9
    assert lower == pytest.approx(binomial_lower(n - k, n, log_delta=log_delta), 1e-9, 1e-200)


@pytest.mark.parametrize("counts", [(40, 900, 60), (3, 10**5, 0), (9000, 80000, 11000), (0, 9, 1)])
@pytest.mark.parametrize("delta", [0.05, 1e-6])
def test_three_values_against_quadrature(counts, delta):
    losses, ties, wins = np.add(counts, (0, 0, 1))
    limit = 2 * mean_upper_batch([0, 0.5, 1], [counts], delta)[0] - 1
    decided = stats.beta(wins + losses, ties)
    if losses:
        won = stats.beta(wins, losses)
        ends = decided.ppf(1e-18), decided.isf(1e-18)
        tail = integrate.fixed_quad(
            lambda d: decided.pdf(d) * won.sf((1 + limit / d) / 2), *ends, n=400
        )[0]
    else:
        tail = decided.sf(limit)
    assert tail == pytest.approx(delta, rel=1e-7)


@seeded
@given(st.lists(st.tuples(UNIT, st.floats(0, 12)), min_size=1, max_size=6), st.floats(0, 5))
def test_any_counts_give_limits_around_the_mean(pairs, digits):
    values, counts = np.transpose([(value, int(10**size)) for value, size in pairs])
    level = {"counts": counts, "log_delta": -(10**digits)}
    average = values @ counts / counts.sum()
    assert 0 <= mean_lower(values, **level) <= average <= mean_upper(values, **level) <= 1


def test_small_and_binary_samples():
    assert (mean_lower([], 0.05), mean_upper([], 0.05)) == (0, 1)
    assert (mean_lower([0.3], 0.05, counts=[0]), mean_upper([0.3], 0.05, counts=[0])) == (0, 1)
    assert mean_lower([0.4], 0.05) == pytest.approx(0.4 * 0.05)  # Markov's inequality.
    assert mean_upper([0] * 25, 0.025) == pytest.approx(0.137185171530713, rel=1e-10)
    assert mean_upper([1, 0, 0, 1, 0], 0.05) == binomial_upper(2, 5, 0.05)


@pytest.mark.parametrize("power", [1, 20])
def test_pooling_many_values_is_safe_and_costs_little(power, monkeypatch):
    values = np.random.default_rng(0).random(20_000) ** power
    pooled = mean_upper(values, 0.05)
    monkeypatch.setattr(mean, "_MAX_DISTINCT", 10**6)
    exact = mean_upper(values, 0.05)
    assert 0 < pooled - exact < 0.005 * (exact - values.mean())


def test_batch_agrees_with_single_limits():
    values, rows = [1, 0.2, 0, 0.2], np.random.default_rng(0).choice([0, 0, 1, 7, 900], (30, 4))
    rows[0] = 0
    singles = [mean_upper(values, 0.01, counts=row) for row in rows]
    assert mean_upper_batch(values, rows, 0.01) == pytest.approx(singles, rel=1e-9)
    assert mean_upper_batch(values, rows[:0], 0.01).size == 0


@pytest.mark.parametrize(("method", "too_tight"), [("gaffke", 0.97), ("moments", 0.7)])
def test_exact_coverage_on_three_values(method, too_tight):
    n, values = 30, np.array([0, 0.3, 1])
    outcomes = trinomial_outcomes(n)
    means = outcomes @ values / n
    if method == "gaffke":
        limits = mean_upper_batch(values, outcomes, 0.05)
    else:
        limits = moment_upper(n, n * means, outcomes @ values**2, 0.05)
    laws = np.random.default_rng(0).dirichlet([0.4] * 3, 1500)
    pmf = stats.multinomial.pmf(outcomes, n, [1 / 3] * 3) * np.exp(np.log(3 * laws) @ outcomes.T)

    def worst_failure(limits):
        return (pmf * (limits < (laws @ values)[:, None])).sum(axis=1).max()

    assert worst_failure(limits) <= 0.05 < worst_failure(means + too_tight * (limits - means))


@seeded
@given(st.lists(st.tuples(UNIT, st.floats(0, 6)), min_size=1, max_size=5), st.floats(-1, 2))
def test_moment_limit_is_never_below_gaffkes(pairs, digits):
    values, counts = np.transpose([(value, int(10**size)) for value, size in pairs])
    delta, shifted = math.exp(-(10**digits)), 3 * values - 1
    limit = moment_upper(counts.sum(), shifted @ counts, shifted**2 @ counts, delta, low=-1, high=2)
    assert 3 * mean_upper(values, delta, counts=counts) - 1 - 1e-9 <= limit <= 2


def test_moment_limits_from_a_gram_matrix_are_near_the_normal_limit():
    scores = np.random.default_rng(0).beta(2, 3, (100_000, 3))
    gram, sums = scores.T @ scores, scores.sum(axis=0)
    squares = np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram
    limits = moment_upper(100_000, np.subtract.outer(sums, sums), squares, 1e-6, low=-1)
    gaps = scores[:, 0] - scores[:, 1]
    assert 1 < (limits[0, 1] - gaps.mean()) / (stats.norm.isf(1e-6) * stats.sem(gaps)) < 1.04
    assert 0 < limits[0, 0] < 2e-4
    assert moment_upper(0, [0], [0], 0.05) == [1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mean_upper([1, 0, 5], 0.05), "entry 2 is 5"),
        (lambda: mean_lower([0.5, math.nan], 0.05), "entry 1 is nan"),
        (lambda: mean_upper(["high"], 0.05), "array of numbers"),
        (lambda: mean_upper([[0.5]], 0.05), "dimension"),
        (lambda: mean_upper([0.5], 0.05, counts=[1.5]), "whole numbers"),
        (lambda: mean_upper([0.5], 0.05, counts=[1, 1]), "1 entries"),
        (lambda: moment_upper(3, [4], [1], 0.05), "sums must be"),
        (lambda: moment_upper(3, [1], [1, 1], 0.05), "shape"),
        (lambda: moment_upper(3, [1], [1], 0.05, low=1), "low < high"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("delta", [0.8, 0.05, 1e-12])
@pytest.mark.parametrize("shape", [(1, 1), (0.05, 2), (2, 0.1), (5000, 5000)])
@pytest.mark.parametrize(
    ("distinct", "copies"), [(120, 1), (120, 3), (600, 1), (2000, 1), (2000, 10**5)]
)
def test_quadrature_gives_the_limit_of_the_full_sum(distinct, copies, shape, delta, monkeypatch):
    values = np.random.default_rng(0).beta(*shape, (distinct, 1))
    values, counts = np.vstack([values, [1]]), np.append(np.full(distinct, copies), 1.0)[:, None]
    levels = np.log([delta, delta / 2])
    monkeypatch.setattr(dirichlet, "_MUCH_WORK", 0)
    quick = dirichlet.dirichlet_quantile(values, counts, levels)
    monkeypatch.setattr(dirichlet, "_MUCH_WORK", math.inf)
    full = dirichlet.dirichlet_quantile(values, counts, levels)
    assert quick == pytest.approx(full, rel=0, abs=1e-13)


def test_rules_that_are_too_coarse_are_not_used(monkeypatch):
    values = np.random.default_rng(0).random(2000) ** 4
    full = mean_upper(values, 0.05)
    monkeypatch.setattr(dirichlet, "_RULES", {2: 300})
    assert mean_upper(values, 0.05) == pytest.approx(full, rel=0, abs=1e-13)


def test_gauss_rules_have_the_samples_moments():
    rng = np.random.default_rng(0)
    values, counts = rng.random((200, 3)), rng.integers(0, 5, (200, 3)).astype(float)
    values[:, 2] = 0.5
    for (nodes, weights), points in zip(gauss_rules(values, counts, 6), (4, 6), strict=True):
        for power in range(2 * points):
            moments = (counts * values**power).sum(axis=0)
            assert (weights * nodes**power).sum(axis=0) == pytest.approx(moments, rel=1e-12)
