from itertools import product

import numpy as np
import pytest
from scipy.stats import beta, binom

from certlearn.bounds import smooth
from certlearn.bounds.intervals import Interval
from certlearn.bounds.mean import gaffke
from certlearn.bounds.smooth import smooth_lower, smooth_upper
from certlearn.bounds.vector_samples import VectorDraws, VectorMoments
from certlearn.metrics import gradients
from certlearn.metrics.classification import F1, PRECISION

FUNCTIONS = {
    "kappa": gradients.agreement(2, as_correlation=False),
    "MCC": gradients.agreement(2, as_correlation=True),
    "MCC of three": gradients.agreement(3, as_correlation=True),
    "macro F1 of two": gradients.two_class_macro_f1(),
    "macro F1": gradients.average_rate(F1.rate, 3),
    "weighted F1": gradients.weighted_f1(F1.rate, 3),
    "F1 difference": gradients.average_rate(F1.rate, 1).paired(),
    "MCC difference": gradients.agreement(2, as_correlation=True).paired(),
    "RMSE difference": gradients.root_mean(3).paired(),
    "R²": gradients.explained_share(0.2, (-1e30, 1)),
    "R² difference": gradients.explained_difference(0.2, (-1e30, 1e30)),
}


def corners_of(function):
    """Every row that can come: a kind, and one choice for each part."""
    kinds = function.corners.swapaxes(0, 1)
    return np.array([sum(choices) for parts in kinds for choices in product(*parts)])


def sample_of(function, rng, n=600):
    corners = corners_of(function)
    return VectorDraws(corners, rng.multinomial(n, rng.dirichlet(np.full(len(corners), 4))) * 1.0)


def moments_of(sample):
    return VectorMoments(sample.n, sample.totals, sample.products, 0 * sample.totals)


def value_at(function, points):
    return function.evaluate(Interval.of(points)).value.low[:, 0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_cell_encloses_the_value_and_the_gradient_of_its_points(name):
    function, rng = FUNCTIONS[name], np.random.default_rng(0)
    centre = function.ratios(sample_of(function, rng).totals)
    cell = function.evaluate(Interval(centre - 0.01, centre + 0.01)[None])
    steps = 1e-6 * np.eye(len(centre))
    for point in centre + rng.choice([-0.0099, 0, 0.0099], (10, len(centre))):
        found = function.evaluate(Interval.of(point[None]))
        slopes = (value_at(function, point + steps) - value_at(function, point - steps)) / 2e-6
        assert (found.direction * found.steepness).low[0] == pytest.approx(slopes, abs=1e-6)
        for wide, exact in zip(cell, found, strict=True):
            assert np.all((wide.low <= exact.low + 1e-12) & (exact.high <= wide.high + 1e-12))
    numerators, denominators = (corners_of(function) @ m.T for m in function.boxed_ratios())
    assert np.all((numerators >= 0) & (numerators <= denominators) & (denominators <= 1))


@pytest.mark.parametrize("form", [lambda draws: draws, moments_of], ids=["draws", "moments"])
def test_a_tangent_is_above_the_simulated_p_value_throughout_its_interval(form):
    rng, vectors = np.random.default_rng(1), np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1.0]])
    sample, centre = VectorDraws(vectors, np.array([300, 60, 40.0])), np.array([-0.024, 0.2, -0.16])
    gammas = rng.gamma([*sample.counts, 1], size=(50_000, 4))
    for radius, slack in ((0, 2.2), (0.002, np.inf)):
        coefficients = Interval(centre - radius, centre + radius)[None]
        possible = Interval(np.array([-0.19]), np.array([0.18]))
        [intercept], [slopes] = form(sample).tangent(coefficients, possible)
        for point in centre + radius * np.array(list(product((-1, 1), repeat=3))):
            chance = (gammas @ [*vectors @ point, 0.18] > 0).mean()
            assert chance < np.exp(intercept + point @ slopes) < slack * chance


@pytest.mark.parametrize(("hits", "flagged"), [(0, 5), (40, 50), (50, 50), (70_000, 100_000)])
def test_one_rate_has_nearly_the_binomial_limit(hits, flagged):
    vectors = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0.0]])
    sample = VectorDraws(vectors, np.array([hits, flagged - hits, 3.0 * flagged]))
    exact = beta.ppf(0.05, hits, flagged - hits + 1) if hits else 0
    limit = smooth_lower(gradients.average_rate(PRECISION.rate, 1), sample, 0.05)
    assert exact - 0.15 * (hits / flagged - exact) <= limit <= exact


@pytest.mark.parametrize("name", ["MCC", "macro F1", "weighted F1", "F1 difference"])
def test_gaffkes_exact_test_rejects_the_points_just_past_the_limit(name):
    function, rng = FUNCTIONS[name], np.random.default_rng(2)
    sample, corners = sample_of(function, rng), corners_of(function)
    limit, size = smooth_upper(function, sample, 0.05), len(function.numerators)
    assert smooth_upper(function, sample, 0.05, effort=0.02) >= limit
    box = smooth._box(function, sample, np.log(0.05 * smooth._BOX_SHARE))
    # The worst points lie on the box's faces.
    points = box.middle[:size] + box.radius[:size] * rng.uniform(-2, 2, (20_000, size)).clip(-1, 1)
    first, second = (points[:, column] for column in function.links.T)
    others = first / (first + second)
    if function.checks is not None:
        others = np.hstack([others, function.checked(Interval.of(points)).low])
    points = points[((box.low[size:] <= others) & (others <= box.high[size:])).all(axis=1)]
    values, margins = value_at(function, points), []
    for point in points[values > limit][np.argsort(values[values > limit])[:60]]:
        direction = function.evaluate(Interval.of(point[None])).direction.low[0]
        weights = direction / (np.append(point, 1)[function.denominator_means] + 1 / sample.n)
        scores = corners @ (
            weights @ (function.numerators - point[:, None] * function.denominators)
        )
        scores /= np.abs(scores).max()
        level = np.log(0.05 * (1 - smooth._BOX_SHARE))
        margins.append(gaffke(scores, sample.counts, scores.max(), level).item())
    assert len(margins) == 60
    assert max(margins) < 0


def test_exact_coverage_of_a_difference_of_f1():
    """Positives that both models find, and others that the second misses."""
    function, n, delta = FUNCTIONS["F1 difference"], 40, 0.05
    vectors = np.array([[1, 1, 0, 0, 1, 1, 0, 0], [1, 1, 0, 0, 1, 0, 0, 1]], float)
    tables = np.array([(n - missed, missed) for missed in range(n + 1)], float)
    limits = [smooth_upper(function, VectorDraws(vectors, t), delta, effort=0.2) for t in tables]
    rates = np.linspace(0.001, 0.999, 500)[:, None]
    chances, estimates = binom.pmf(tables[:, 1], n, rates), tables[:, 1] / (2 * n - tables[:, 1])

    def worst_failure_rate(uppers):
        return (chances * (rates / (2 - rates) > uppers)).sum(axis=1).max()

    assert worst_failure_rate(np.array(limits)) <= delta
    assert worst_failure_rate(estimates + 0.6 * (limits - estimates)) > delta


@pytest.mark.parametrize(("n", "missed"), [(400, 80), (4000, 100), (4000, 2000)])
def test_a_difference_of_f1_fails_nearly_as_often_as_delta_on_many_rows(n, missed):
    """The same two kinds of row. On few rows the limit is too cautious to show a misspent δ."""
    function, delta = FUNCTIONS["F1 difference"], 0.05
    vectors = np.array([[1, 1, 0, 0, 1, 1, 0, 0], [1, 1, 0, 0, 1, 0, 0, 1]], float)
    fewer, limit, more = (
        smooth_upper(function, VectorDraws(vectors, np.array([n - k, k], float)), delta)
        for k in (missed - 1, missed, missed + 1)
    )
    assert fewer < limit < more
    # Where the true difference is just past the limit, this count and all lower ones fail.
    assert 0.6 * delta < binom.cdf(missed, n, 2 * limit / (1 + limit)) <= delta


def test_no_draws_give_the_ends_of_the_span():
    empty = VectorDraws(np.empty((0, 7)), np.empty(0))
    kappa = FUNCTIONS["kappa"]
    assert (smooth_lower(kappa, empty, 0.05), smooth_upper(kappa, empty, 0.05)) == (-1, 1)
