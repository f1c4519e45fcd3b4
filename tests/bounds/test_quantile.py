import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from certlearn.bounds import quantile_lower, quantile_upper
from certlearn.errors import InputError


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 30), min_size=1, max_size=20), st.floats(0.02, 0.98))
def test_tied_samples_against_scipy(counts, level):
    values, counts = np.sin(np.arange(len(counts) + 1)), [*counts, 1]
    sample = np.repeat(values, counts)
    expected = stats.quantile_test(sample, p=level).confidence_interval(0.913)
    lower = quantile_lower(values, level, 0.0435, counts=counts)
    upper = quantile_upper(values, level, 0.0435, counts=counts)
    assert lower == np.nan_to_num(expected.low, nan=-math.inf)
    assert upper == np.nan_to_num(expected.high, nan=math.inf)


@pytest.mark.parametrize(("n", "level"), [(10, 0.5), (59, 0.95), (1000, 0.9)])
def test_the_rank_covers_and_the_one_before_does_not(n, level):
    rank = quantile_upper(np.arange(1, n + 1), level, 0.05)
    failure, tighter = stats.beta.cdf(level, [rank, rank - 1], [n + 1 - rank, n + 2 - rank])
    assert failure <= 0.05 < tighter


def test_too_few_values_and_bad_arguments():
    assert quantile_upper(range(58), 0.95, 0.05) == math.inf
    assert quantile_lower([], 0.5, 0.05) == -math.inf
    with pytest.raises(InputError, match="level"):
        quantile_upper([1], 95, 0.05)
    with pytest.raises(InputError, match="entry 0 is nan"):
        quantile_upper([math.nan], 0.5, 0.05)
