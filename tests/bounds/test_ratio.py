import numpy as np
import pytest
from scipy import stats

from certlearn.bounds import binomial_lower, binomial_upper, ratio_lower, ratio_upper
from certlearn.errors import InputError


def test_groups_of_one_row_give_the_binomial_limits():
    groups = {"numerators": [1, 0, 0], "denominators": [1, 1, 0], "counts": [5, 95, 400]}
    assert ratio_upper(**groups, delta=0.05) == pytest.approx(binomial_upper(5, 100, 0.05), 1e-9)
    assert ratio_lower(**groups, delta=0.05) == pytest.approx(binomial_lower(5, 100, 0.05), 1e-9)


def test_against_a_simulated_dirichlet_ratio():
    rng = np.random.default_rng(0)
    wholes = rng.random(15)
    parts, weights = wholes * rng.random(15), rng.exponential(size=(200_000, 16))
    totals = weights @ np.append(wholes, 1)
    upper = np.quantile(weights @ np.append(parts, 1) / totals, 0.9)
    lower = np.quantile(weights @ np.append(parts, 0) / totals, 0.1)
    assert ratio_upper(parts, wholes, 0.1) == pytest.approx(upper, abs=0.002)
    assert ratio_lower(parts, wholes, 0.1) == pytest.approx(lower, abs=0.002)


def test_exact_coverage():
    n, parts, wholes = 15, np.array([0.05, 1]), np.array([0.4, 1])
    outcomes = np.array([(n - k, k) for k in range(n + 1)])
    limits = np.array([ratio_upper(parts, wholes, 0.05, counts=counts) for counts in outcomes])
    rates = np.linspace(0, 1, 2000)[:, None]
    laws, pmf = np.hstack([1 - rates, rates]), stats.binom.pmf(outcomes[:, 1], n, rates)

    def worst_failure(limits):
        return (pmf * (limits < (laws @ parts / (laws @ wholes))[:, None])).sum(axis=1).max()

    assert worst_failure(limits) <= 0.05 < worst_failure(limits - 0.002)


def test_trivial_limits_and_bad_arguments():
    assert (ratio_lower([0], [0], 0.05), ratio_upper([0], [0], 0.05)) == (0, 1)
    assert (ratio_lower([0], [0.5], 0.05), ratio_upper([0.5], [0.5], 0.05)) == (0, 1)
    with pytest.raises(InputError, match="exceeds its denominator"):
        ratio_upper([0.6], [0.5], 0.05)
