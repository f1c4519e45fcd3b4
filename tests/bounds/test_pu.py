from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import gammaln, xlogy
from scipy.stats import binom

from certlearn import InputError, bounds
from certlearn.bounds import pu, pu_region
from certlearn.bounds.pu_region import Counts


def test_closed_forms():
    sizes = 200, 1000, 0.05
    assert bounds.pu_hidden_label_radius(*sizes, prior=0.4) == pytest.approx(0.0621533966611)
    assert bounds.pu_hoeffding_radius(*sizes, prior=0.4) == pytest.approx(0.11977276414)
    assert bounds.pu_mcdiarmid_radius(*sizes, prior=0.4) == pytest.approx(0.079316062525)
    uniform = bounds.pu_uniform_radius(*sizes, prior=0.4, rademacher=(0.1, 0.05), lipschitz=0.5)
    assert uniform == pytest.approx(0.11977276414 + 0.08 + 0.05)
    twice = bounds.pu_binomial_upper(20, 200, 420, 1000, 0.05, prior=0.4)
    assert twice == pytest.approx(0.17145899991)


def test_limits_on_the_prior():
    positive, marginal = np.arange(200) < 150, np.arange(1000) < 310
    assert bounds.prior_dkw_upper(positive, marginal, 0.05) == pytest.approx(0.53970085919)
    assert bounds.prior_upper(150, 200, 310, 1000, 0.05) == pytest.approx(0.496601424)
    assert bounds.best_bin(positive, marginal) == pytest.approx((0.31 / 0.75, 1))


def test_closed_forms_cover():
    rng, n, m = np.random.default_rng(0), 300, 900
    missed, flagged = rng.binomial(n, 0.5, 4000), rng.binomial(m, 0.5, 4000)
    shortfalls = 0.5 - (0.8 * missed / n + flagged / m - 0.4)
    radius = bounds.pu_mcdiarmid_radius(n, m, 0.3, prior=0.4)
    assert 0.03 < np.mean(shortfalls > radius) < 0.3
    # Positives score above all negatives, so the prior is as high as the scores allow.
    samples = [(rng.random(n), rng.random(m) * 2.5 - 1.5) for _ in range(200)]
    assert np.mean([bounds.prior_dkw_upper(*s, 0.3) < 0.4 for s in samples]) < 0.3
    above = [bounds.prior_upper(sum(p > 0.5), n, sum(u > 0.5), m, 0.3) for p, u in samples]
    assert 0 < np.mean(np.less(above, 0.4)) < 0.3


@pytest.mark.parametrize(
    ("prior", "counts", "margin"),
    [(0.4, (24, 300, 1194, 3000), 0.0271), (0.5, (30, 1000, 500, 1000), 0.0278)],
)
def test_the_joint_margin(prior, counts, margin):
    error = 2 * prior * counts[0] / counts[1] + counts[2] / counts[3] - prior
    assert bounds.pu_error_upper(*counts, 0.05, prior=prior) - error == pytest.approx(margin, 0.03)


@pytest.fixture
def coarse(monkeypatch):
    """Wide cells, which are quick, and which a wrong corner would not survive."""
    monkeypatch.setattr(pu_region, "_CELLS", {"single": 40, "separate": 40})
    monkeypatch.setattr(pu_region, "_LABELLING_CELLS", 30)
    yield
    pu.pu_region.cache_clear()


@pytest.mark.parametrize(
    ("design", "lead", "worst"),
    [
        ("separate", "error", True),
        ("separate", "precision", True),
        ("separate", "f1", False),
        ("single", "error", True),
        ("single", "precision", False),
    ],
)
def test_all_metrics_are_covered_at_once(coarse, design, lead, worst):
    delta, priors = 0.2, (0.4, 0.5)
    sizes = [(8, 14)] if design == "separate" else [(n, 9 - n) for n in range(10)]
    outcomes = [Counts(b, n, c, m) for n, m in sizes for b in range(n + 1) for c in range(m + 1)]
    regions = [pu.pu_region(counts, design, priors, lead, worst, delta) for counts in outcomes]
    signs = {f: 1 if worst == (f == "error") else -1 for f in ("error", "precision", "f1")}
    limits = np.array(
        [[max(s * pu.pu_extreme(f, priors, *r, worst)) for f, s in signs.items()] for r in regions]
    )
    b, n, c, m = np.transpose(outcomes)
    cells, grid, failures = np.array([b, n - b, c, m - c]), np.linspace(0.01, 0.99, 11), []
    for prior, miss, alarm, share in product(priors, grid, grid, (0.3, 0.95)):
        hits, alarms, s = prior * (1 - miss), (1 - prior) * alarm, share * prior
        if design == "separate":
            chances = binom.pmf(b, n, miss) * binom.pmf(c, m, hits + alarms)
        else:
            rest = hits + alarms - s * (1 - miss)
            rates = np.array([[s * miss], [s - s * miss], [rest], [1 - s - rest]])
            chances = np.exp(gammaln(10) + (xlogy(cells, rates) - gammaln(cells + 1)).sum(axis=0))
        error = prior * miss + alarms
        truth = np.array([error, hits / (hits + alarms), 2 * hits / (2 * hits + error)])
        failures.append(chances[(limits < truth * list(signs.values())).any(axis=1)].sum())
    assert delta / 8 < max(failures) <= delta


@pytest.mark.parametrize("design", ["separate", "single"])
def test_the_limit_is_just_above_a_direct_search(design):
    """At rates whose error is at the limit, outcomes ranked this low have a chance just below δ."""
    seen, rows, prior, delta = Counts(3, 20, 17, 40), 60, 0.4, 0.05
    limit = bounds.pu_error_upper(*seen, delta, prior=prior, design=design)
    ranking = pu_region._ranking(seen, design, lambda x, u: 2 * prior * x + u - prior, delta)
    miss = np.linspace(0.01, 0.6, 60)[:, None]
    share = limit + prior - 2 * prior * miss
    if design == "separate":
        b = np.arange(21)
        chances = (binom.pmf(b, 20, miss) * binom.cdf(ranking(b, 20), 40, share)).sum(axis=1)
    else:
        n, b = np.tril_indices(rows + 1)
        s = np.linspace(0.15, 0.55, 9)[:, None, None]
        rest = ((share - s * (1 - miss)) / (1 - s)).clip(0, 1)
        low = binom.cdf(ranking(b, n) - (n - b), rows - n, rest[:, ::4])
        chances = (binom.pmf(n, rows, s) * binom.pmf(b, n, miss[::4]) * low).sum(axis=2)
    assert {"separate": 0.85, "single": 0.6}[design] * delta < chances.max() <= delta


def test_one_table_is_covered_at_a_real_size(coarse):
    draws = np.random.default_rng(0).multinomial(80, [0.04, 0.16, 0.22, 0.58], 70).tolist()
    limits = [
        bounds.pu_error_upper(b, a + b, c, c + d, 0.45, prior=0.4, design="single")
        for b, a, c, d in draws
    ]
    assert 0 < np.mean(np.less(limits, 0.8 * 0.2 + 0.38 - 0.4)) < 0.45


def test_blocks_of_sizes_only_widen_the_limit(coarse, monkeypatch):
    limits = []
    for blocks in (1000, 40, 5):
        monkeypatch.setattr(pu_region, "_BLOCKS", blocks)
        pu.pu_region.cache_clear()
        limits.append(bounds.pu_error_upper(9, 90, 150, 500, 0.05, prior=0.4, design="single"))
    assert limits[0] < limits[1] < limits[2]


def test_past_the_size_limit_two_binomial_limits_share_delta():
    found = bounds.pu_error_upper(9, 90, 99_919, 999_910, 0.05, prior=0.1, design="single")
    miss, share = bounds.binomial_upper(9, 90, 0.04), bounds.binomial_upper(10**5, 10**6, 0.01)
    assert found == pytest.approx(0.2 * miss + share - 0.1)


@settings(derandomize=True, max_examples=8, deadline=None)
@given(st.integers(0, 60), st.integers(0, 200), st.sampled_from(["single", "separate"]))
def test_a_limit_is_above_the_estimate_at_each_end_of_a_range(missed, flagged, design):
    limit = bounds.pu_error_upper(missed, 60, flagged, 200, 0.05, prior="30%-50%", design=design)
    total, rows = Counts(missed, 60, flagged, 200).marginal(design)
    assert all(min(p * (2 * missed / 60 - 1) + total / rows, 1) <= limit <= 1 for p in (0.3, 0.5))
    assert limit > 0


@pytest.mark.parametrize("text", ["0.2..0.4", "0.2-0.4", "20% - 40%", "2e-1,.4", "0.2 0.4"])
def test_ranges(text):
    assert pu.checked_prior(text) == (0.2, 0.4)


@pytest.mark.parametrize("prior", [0, 1, 40, "-0.2", "0,4", "0.4..0.2", "", "nan", (0.1, 0.2, 0.3)])
def test_bad_priors(prior):
    with pytest.raises(InputError, match="share of positives"):
        pu.checked_prior(prior)
