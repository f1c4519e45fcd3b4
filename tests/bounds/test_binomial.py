import math
import subprocess
import sys

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from certlearn.bounds import binomial_lower, binomial_upper
from certlearn.errors import InputError


def log_cdf(k, n, p):
    """log P(Binomial(n, p) ≤ k): a sum where that is short, else the beta integral."""
    if p <= 0 or p >= 1:
        return 0 if p <= 0 else -mp.inf
    if k > n * p:
        return mp.log1p(-mp.exp(log_cdf(n - k - 1, n, 1 - p)))
    log_term = mp.log(mp.binomial(n, k)) + k * mp.log(p) + (n - k) * mp.log1p(-p)
    if min(k, n - k) < 3000:
        term = total = mp.mpf(1)
        while k and term > 1e-30:
            term *= k * (1 - p) / ((n - k + 1) * p)
            total, k = total + term, k - 1
        return log_term + mp.log(total)
    scale = 1 / (abs(k / p - (n - k) / (1 - p)) + mp.sqrt(k / p**2 + (n - k) / (1 - p) ** 2))
    area = mp.quad(
        lambda s: mp.exp(k * mp.log1p(s / p) + (n - k - 1) * mp.log1p(-s / (1 - p))),
        [min(scale * x, 1 - p) for x in (0, 4, 16, 64)],
        method="gauss-legendre",
        maxdegree=4,
    )
    return log_term + mp.log(area * (n - k) / (1 - p))


@pytest.mark.parametrize(
    ("k", "n", "log_delta", "expected"),
    [
        (5, 100, math.log(0.05), 0.102253377643275),
        (999, 10089, math.log(0.05), 0.104045550019),
        (1, 10**9, math.log(0.05), 4.74386450951039e-9),
        (0, 10**12, math.log(1e-16), 3.68413614872261e-11),
        (2, 6, math.log(1e-30), 0.999999983931432),
        (30, 3000, math.log(1e-300), 0.239551637583646),
        (0, 10**4, -2000, 0.181269246922018),
        (10**4, 10**6, -850, 0.0146599706688449),
        (500, 10**4, math.log(0.05) - 2000 * math.log(2), 0.244764096606),
    ],
)
def test_reference_values(k, n, log_delta, expected):
    assert binomial_upper(k, n, log_delta=log_delta) == pytest.approx(expected, rel=1e-10, abs=0)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.floats(0, 12), st.floats(0, 1), st.booleans(), st.floats(-14, 5) | st.floats(-1, 2))
def test_limits_are_safe_and_within_1e_10_of_exact(digits, share, mirror, delta_digits):
    n, log_delta = int(10**digits), -(10**delta_digits)
    k = n - int(n**share) if mirror else int(n**share) - 1
    upper = mp.mpf(binomial_upper(k, n, log_delta=log_delta))
    lower = mp.mpf(binomial_lower(n - k, n, log_delta=log_delta))
    with mp.workdps(60 - int(mp.log10(lower + 1e-300))):
        assert log_cdf(k, n, upper) <= log_delta < log_cdf(k, n, upper * (1 - 1e-10))
        assert log_cdf(k, n, 1 - lower) <= log_delta
        assert log_cdf(k, n, 1 - lower * (1 + 1e-10) - 1e-300) > log_delta


@pytest.mark.parametrize("n", [1, 10, 200])
def test_worst_case_failure_rate_is_exactly_delta(n):
    k = np.arange(n + 1)
    limits = np.array([binomial_upper(i, n, 0.05) for i in k])
    failures = [binom.pmf(k[limits < p], n, p).sum() for p in np.nextafter(limits[:-1], 1)]
    assert 0.05 - 1e-9 < min(failures) <= max(failures) <= 0.05


def test_trivial_limits():
    assert (binomial_lower(0, 0, 0.05), binomial_upper(0, 0, 0.05)) == (0, 1)
    assert (binomial_lower(0, 9, 0.05), binomial_upper(9.0, np.int8(9), 0.05)) == (0, 1)


@pytest.mark.parametrize("limit", [binomial_upper, binomial_lower])
@pytest.mark.parametrize(
    ("k", "n", "level", "message"),
    [
        (1.5, 3, {"delta": 0.05}, "k must be a whole number"),
        (-1, 3, {"delta": 0.05}, "k must be a whole number"),
        ("1", 3, {"delta": 0.05}, "k must be a whole number"),
        (1, math.nan, {"delta": 0.05}, "n must be a whole number"),
        (1, math.inf, {"delta": 0.05}, "n must be a whole number"),
        (4, 3, {"delta": 0.05}, "cannot exceed"),
        (1, 3, {"delta": 0}, "between 0 and 1"),
        (1, 3, {"delta": 1}, "between 0 and 1"),
        (1, 3, {"delta": math.nan}, "between 0 and 1"),
        (1, 3, {}, "between 0 and 1"),
        (1, 3, {"log_delta": 0}, "negative"),
        (1, 3, {"delta": 0.05, "log_delta": -3}, "not both"),
    ],
)
def test_bad_arguments(limit, k, n, level, message):
    with pytest.raises(InputError, match=message):
        limit(k, n, **level)


def test_import_is_light():
    code = "import sys, certlearn.bounds; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
