import numpy as np
import pytest
from scipy.stats import binom

from certlearn.bounds import mean_upper
from certlearn.bounds.sample_sizes import RateOutlook, labels_for_rate, mean_outlook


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


@pytest.mark.parametrize("share", [0.02, 0.3, 0.95])
@pytest.mark.parametrize(("expected", "limit"), [(0, 0.05), (0.05, 0.1), (0.3, 0.5)])
def test_a_plan_allows_for_luck_in_how_many_rows_count(expected, limit, share):
    def exact(n):
        counted = np.arange(1, min(n, 1000) + 1)
        return binom.pmf(counted, n, share) @ power(counted, expected, limit)

    outlook = RateOutlook(expected, limit, 0.05, share=share)
    labels = outlook.labels()
    assert outlook.power(labels) == pytest.approx(exact(labels), abs=1e-4)
    assert exact(labels - 1) < 0.8 <= min(map(exact, range(labels, 2 * labels, 1 + labels // 20)))


@pytest.mark.parametrize(("third", "most"), [(0.001455, 0.92), (None, 1)])
def test_the_plan_for_a_mean_has_about_the_power(third, most):
    rng = np.random.default_rng(0)
    labels = mean_outlook(0.2, 0.1206**2, 0.23, 0.05, third).labels()
    proved = [mean_upper(rng.beta(2, 8, labels), 0.05) <= 0.23 for _ in range(100)]
    assert 0.74 <= np.mean(proved) <= most
