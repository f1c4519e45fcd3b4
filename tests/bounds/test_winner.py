import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from certlearn.bounds import (
    binomial_lower,
    binomial_upper,
    mean_lower,
    winner,
    winner_lower,
    winner_upper,
)
from certlearn.errors import InputError


def fewest_errors(errors, n, **options):
    options = {"draws": n, "binary": True} | options
    return winner_upper(
        np.divide(errors, n), lambda i, d: binomial_upper(errors[i], n, d), 0.05, **options
    )


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(0, 0.9), min_size=2, max_size=60), st.integers(10, 10**5), st.booleans())
def test_margin_is_between_a_lone_candidates_and_bonferronis(rates, n, binary):
    errors = [int(rate * n) for rate in rates]
    found, k = fewest_errors(errors, n, binary=binary), min(errors)
    lone, bonferroni = stats.beta.isf([0.05, 0.05 / len(errors)], k + 1, n - k) - k / n
    assert found.index == errors.index(k)
    assert lone < found.limit - k / n <= 1.05 * bonferroni


@pytest.mark.parametrize("k", [0, 100])
@pytest.mark.parametrize("binary", [True, False])
def test_a_clear_winner_pays_for_itself_and_its_rivals_only(k, binary):
    found = fewest_errors([400] * 99 + [k], 1000, binary=binary)
    assert (found.index, found.contenders) == (99, 1)
    assert found.limit - k / 1000 < 1.13 * (binomial_upper(k, 1000, 0.05) - k / 1000)
    assert fewest_errors([400] * 97 + [k + 9, k + 30, k], 1000, binary=binary).contenders == 3


def test_lone_unseen_and_unscreened_candidates_get_bonferronis_limit():
    assert fewest_errors([5], 900).limit == binomial_upper(5, 900, 0.05)
    assert fewest_errors([5, 800], 900, tried=10).limit == binomial_upper(5, 900, 0.005)
    assert fewest_errors([5, 800], 900, draws=None).limit == binomial_upper(5, 900, 0.025)
    with pytest.raises(InputError, match="tried = 1"):
        fewest_errors([5, 800], 900, tried=1)


def test_a_limit_that_is_not_monotone_in_delta_gains_nothing():
    found = winner_lower([0.5] * 5, lambda i, d: 0.4 - d, 0.05, draws=100)
    assert found.limit == pytest.approx(0.4 - 0.8054 * 0.05, abs=1e-5)


def test_small_variances_rule_out_more_candidates():
    scores = np.random.default_rng(0).normal([0.56, 0.5, 0.5], 0.03, (5000, 3)).round(2)
    best = functools.partial(
        winner_lower,
        scores.mean(axis=0),
        lambda i, d: mean_lower(scores[:, i], d),
        0.05,
        draws=5000,
    )
    assert (best().contenders, best(variances=scores.var(axis=0, ddof=1)).contenders) == (3, 1)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("truth", [0.02, 0.5, 0.97, 1])
def test_screening_tails_hold(binary, truth):
    tails = winner._Tails(400, binary, 0.5)
    floor = tails.lowest_estimate(truth, np.log(0.01))
    assert stats.binom.cdf(np.ceil(400 * floor) - 1, 400, truth) <= 0.01
    assert stats.binom.sf(np.ceil(400 * floor) - 1, 400, tails.lowest_truth(floor, -7)) <= np.exp(
        -7
    )


@pytest.mark.parametrize("gap", [0, 0.05, 0.25])
def test_coverage_when_candidates_take_turns_at_being_lucky(gap):
    """One uniform draw, shifted for each candidate, makes their failures disjoint."""
    n, truths = 2000, np.array([0.7] + [0.7 - gap] * 4)
    draws = ((np.arange(200)[:, None] + 0.5) / 200 + np.arange(5) / 5) % 1
    failures = tighter = 0
    for hits in stats.binom.ppf(draws, n, truths):
        limit = functools.partial(lambda hits, i, d: binomial_lower(hits[i], n, d), hits)
        found = winner_lower(hits / n, limit, 0.2, draws=n, binary=True)
        failures += found.limit > truths[found.index]
        tighter += limit(found.index, 0.3 / found.contenders) > truths[found.index]
    assert failures <= 0.2 * 200
    assert tighter > 0.2 * 200 or gap == 0.05
