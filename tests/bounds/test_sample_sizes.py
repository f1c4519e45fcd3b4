import numpy as np
import pytest
from scipy.stats import binom

from certlearn.bounds import mean_upper
from certlearn.bounds.sample_sizes import labels_for_mean, labels_for_rate


def power(n, expected, limit, delta=0.05):
    allowed = binom.ppf(delta, n, limit)
    return binom.cdf(allowed - (binom.cdf(allowed, n, limit) > delta), n, expected)


@pytest.mark.parametrize(
    ("wanted", "candidates", "labels"), [(0.8, 1, 694), (0.9, 1, 900), (0.9, 50, 1960)]
)
def test_reference_plans(wanted, candidates, labels):
    assert labels_for_rate(0.03, 0.05, 0.05 / candidates, wanted) == labels


@pytest.mark.parametrize(
    ("expected", "limit"), [(0, 0.1), (0.001, 0.01), (0.1, 0.6), (0.45, 0.5), (0.93, 0.95)]
)
def test_the_plan_is_one_past_the_last_n_that_lacks_power(expected, limit):
    labels = labels_for_rate(expected, limit, 0.05)
    sizes = np.arange(1, 3 * labels)
    assert labels == sizes[power(sizes, expected, limit) < 0.8].max() + 1


@pytest.mark.parametrize(("expected", "limit"), [(0.0499, 0.05), (0.499999, 0.5), (1e-9, 1e-8)])
def test_huge_plans_have_about_the_power(expected, limit):
    assert 0.799 < power(labels_for_rate(expected, limit, 0.05), expected, limit) < 0.96


def test_the_plan_for_a_mean_has_about_the_power():
    rng = np.random.default_rng(0)
    labels = labels_for_mean(0.2, 0.1206, 0.23, 0.05)
    proved = [mean_upper(rng.beta(2, 8, labels), 0.05) <= 0.23 for _ in range(100)]
    assert np.mean(proved) >= 0.8
    proved = [mean_upper(rng.beta(2, 8, labels // 3), 0.05) <= 0.23 for _ in range(100)]
    assert np.mean(proved) < 0.8
