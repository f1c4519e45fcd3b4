import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certlearn.bounds import sequential_upper
from certlearn.bounds.betting import Bettor
from certlearn.bounds.order import is_ordered


@pytest.mark.parametrize("expected", [None, 0.03])
def test_the_exact_chance_of_a_false_pass_when_looking_after_every_label(expected):
    """On 0/1 draws, wealth depends on the counts alone, so every path can be followed."""
    bettor, alive, passed = Bettor(0.05, expected), np.ones(1), 0.0
    stakes = np.append(bettor.stakes, [bettor.favourite] if expected else [])
    for n in range(1, 1501):
        alive = (np.append(alive * 0.95, 0) + np.append(0, alive * 0.05))[:130]
        k = np.arange(len(alive))[:, None]
        logs = bettor.start.logs + k * np.log1p(-stakes) + (n - k) * np.log1p(stakes / 19)
        crossed = np.exp(logs).sum(axis=1) >= 20
        passed, alive = passed + alive[crossed].sum(), alive * ~crossed
    assert 0.03 < passed <= 0.05
    wealth = bettor.play(bettor.start, np.repeat([1.0, 0.0], [40, 1460]), 0.05)[0][-1]
    assert wealth == pytest.approx(np.logaddexp.reduce(logs[40]))


def test_the_limit_is_where_wealth_first_reaches_its_goal():
    draws, bettor = np.random.default_rng(0).beta(2, 8, 5000), Bettor(0.25)
    limit = sequential_upper(draws, 0.01, limit=0.25)
    factors = 1 - bettor.stakes + np.outer((1 - draws) / (1 - limit), bettor.stakes)
    assert (factors.cumprod(axis=0) @ np.exp(bettor.start.logs)).max() == pytest.approx(100)


def test_adaptive_stakes_keep_the_level():
    rng, bettor = np.random.default_rng(1), Bettor(0.5, 0.48)
    streams = rng.choice([0, 0.5, 1], (1500, 400), p=[0.1, 0.8, 0.1])
    passes = [bettor.play(bettor.start, x, 0.5)[0].max() >= math.log(5) for x in streams]
    assert 0.08 < np.mean(passes) <= 0.2


@given(st.lists(st.floats(0, 1), max_size=40), st.integers(0, 40), st.floats(0, 1), st.floats(0, 1))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_more_draws_never_raise_the_limit(values, cut, limit, expected):
    tuning = {"limit": limit, "expected": expected}
    whole, part = (sequential_upper(v, 0.05, **tuning) for v in (values, values[:cut]))
    assert 0 <= whole <= part + 1e-9 <= 1 + 1e-9


def test_order_is_told_from_luck():
    rng = np.random.default_rng(0)
    for rate in (0.01, 0.1, 0.5):
        assert not any(is_ordered(1.0 * (rng.random(n) < rate)) for n in range(20, 700))
    losses = 1.0 * (rng.random(2000) < 0.04)
    in_batches = np.sort(losses.reshape(10, -1)).ravel()
    by_confidence = losses[np.argsort(losses + rng.normal(0, 0.5, 2000))]
    scores = np.sort(rng.random(40))
    assert all(map(is_ordered, (np.sort(losses), in_batches, by_confidence, scores, scores[::-1])))
    assert not is_ordered(np.repeat([0.0, 1.0], [98, 2]))
