"""The limits on KS, average precision and precision at the top."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from certlearn.bounds import score_curves
from certlearn.bounds.score_curves import ScoreRuns


def runs_of(positives, negatives, tied=True):
    counts = np.array([positives, negatives], float)
    return ScoreRuns(*counts, np.full(counts.shape[1], tied))


def singly(labels):
    return runs_of(labels, 1 - labels)


def test_ks_margins_are_those_of_the_theorem():
    runs, scale = runs_of([300, 100], [100, 500]), (1 / 400 + 1 / 600) / 2
    lead = 300 / 400 - 100 / 600
    lower = lead - math.sqrt(stats.gamma.isf(0.05, 2) * scale)
    assert score_curves.lead_lower(runs, 0.05) == pytest.approx(lower)
    upper = lead + math.sqrt(math.log(20) * scale)
    assert score_curves.lead_upper(runs, 0.05) == pytest.approx(upper)


def test_ks_covers_useless_scores_where_the_estimate_is_always_too_high():
    rng = np.random.default_rng(0)
    samples = [singly(rng.permutation(np.arange(400) < 20).astype(int)) for _ in range(300)]
    assert np.mean([runs.leads().max() > 0 for runs in samples]) > 0.9
    assert np.mean([score_curves.lead_lower(runs, 0.3) > 0 for runs in samples]) <= 0.3


def test_the_band_holds_at_all_scores_at_once():
    rng, n = np.random.default_rng(0), 100
    band = score_curves._band_lower(np.arange(1.0, n + 1), n, 0.3)
    failures = (np.sort(rng.random((4000, n)), axis=1) < band).any(axis=1).mean()
    assert 0.04 < failures <= 0.3


@pytest.mark.parametrize("n", [5, 100, 3000])
def test_the_steps_of_the_band_spend_delta_exactly(n):
    """The band can first fail only at a rank where it rises, whose chance has a beta law."""
    band = score_curves._band_lower(np.arange(n + 1.0), n, 0.1)
    ranks = np.flatnonzero(np.diff(band) > 0) + 1
    assert band[0] == 0
    assert 0.0999 < stats.beta.cdf(band[ranks], ranks, n - ranks + 1).sum() <= 0.1


def test_average_precision_covers_continuous_scores():
    def precision(x):
        true, false = 0.2 * stats.norm.sf(x - 1.5), 0.8 * stats.norm.sf(x)
        return true / (true + false) * stats.norm.pdf(x - 1.5)

    rng, truth = np.random.default_rng(0), integrate.quad(precision, -8, 10)[0]
    for n, widest in (30, 1), (2000, 0.4):
        for _ in range(10):
            labels = (rng.random(n) < 0.2).astype(int)
            runs = singly(labels[np.argsort(-rng.normal(1.5 * labels))])
            lower = score_curves.average_precision_lower(runs, 0.2)
            upper = score_curves.average_precision_upper(runs, 0.2)
            assert lower <= truth <= upper <= lower + widest


def test_average_precision_integrates_the_worst_curve_within_the_bands():
    labels = (np.random.default_rng(0).random(600) < np.linspace(0.9, 0, 600)).astype(int)
    m, n, delta = int(labels.sum()), int((1 - labels).sum()), 0.2
    hits, misses = np.r_[0, labels.cumsum()], np.r_[0, (1 - labels).cumsum()]
    recalls = (np.arange(200_000) + 0.5) / 200_000

    def band(counts, size):
        return score_curves._band_lower(counts, size, 0.42 * delta)

    def precision(share, true, false):
        return share * true / (share * true + (1 - share) * false)

    at = np.searchsorted(band(hits, m), recalls)
    false = np.append(1 - band(n - misses, n), np.inf)[at]
    lower = precision(stats.beta.ppf(0.12 * delta, m, n + 1), recalls, false).mean()
    true = 1 - band(m - hits, m)
    best = precision(stats.beta.isf(0.16 * delta, m + 1, n), true, band(misses, n))
    upper = np.mean([best[at:].max() for at in np.searchsorted(true, recalls[50::100])])
    runs = singly(labels)
    assert score_curves.average_precision_lower(runs, delta) == pytest.approx(lower, abs=1e-3)
    assert score_curves.average_precision_upper(runs, delta) == pytest.approx(upper, abs=1e-3)


def test_average_precision_on_ties_rests_on_limits_that_share_delta():
    """The worst curve is far from any sample's, so no simulation could show a misspent δ."""
    m, n, delta = 1000, 3000, 0.1
    runs, hits, misses = runs_of([600, 400], [200, 2800]), np.array([600, m]), np.array([200, n])
    bands, prevalence, ties = 0.42 * delta, 0.12 * delta, 0.04 * delta
    assert 2 * bands + prevalence + ties == pytest.approx(delta)

    def band(counts, size):
        return score_curves._band_lower(counts, size, bands)

    def precision(true, false, share):
        return share * true / (share * true + (1 - share) * false)

    share = stats.beta.ppf(prevalence, m, n + 1)
    ends, falses = band(hits, m), 1 - band(n - misses, n)
    # Up to here a positive may still belong to the scores above the tie.
    inside = np.array([0, 0.6]) + math.sqrt(-math.log(ties) / (2 * m))
    lower = sum(
        integrate.quad(precision, start, tie, (false, share))[0]
        + (end - tie) * precision(end, false, share)
        for start, tie, end, false in zip([0, ends[0]], inside, ends, falses, strict=True)
    )
    assert score_curves.average_precision_lower(runs, delta) == pytest.approx(lower, abs=1e-9)

    share = stats.beta.isf(prevalence + ties, m + 1, n)
    trues = 1 - band(m - np.r_[0, hits], m)
    upper = np.diff(trues, prepend=0) @ precision(trues, band(np.r_[0, misses], n), share)
    assert score_curves.average_precision_upper(runs, delta) == pytest.approx(upper, abs=1e-9)


def test_average_precision_closes_in_on_tied_scores():
    runs, truth = runs_of([6e6, 4e6], [2e6, 28e6]), 0.6 * 0.75 + 0.4 * 0.25
    assert truth - 0.004 < score_curves.average_precision_lower(runs, 0.05) < truth
    assert truth < score_curves.average_precision_upper(runs, 0.05) < truth + 0.004


def test_unordered_runs_count_at_their_worst():
    tied, spread = (runs_of([600, 400], [200, 2800], tied) for tied in (True, False))
    for limit in score_curves.average_precision_upper, score_curves.lead_upper:
        assert limit(spread, 0.05) > limit(tied, 0.05) + 0.05
    lower = score_curves.average_precision_lower
    assert lower(spread, 0.05) < lower(tied, 0.05) - 0.05
    top = score_curves.top_precision_lower
    assert top(spread, 0.1, 0.05) < 0.5 < top(tied, 0.1, 0.05) < 0.75


def test_top_precision_allows_for_the_threshold_being_estimated():
    """Exactly the top tenth is negative, so the precision in the top 12% is 1/6."""
    n, delta = 400, 0.2
    counts = np.arange(15, 70)
    limits = np.array(
        [score_curves.top_precision_lower(runs_of([0, n - k], [k, 0]), 0.12, delta) for k in counts]
    )
    assert stats.binom.pmf(counts, n, 0.1) @ (limits > 1 / 6) <= delta
    assert limits[0] > 1 / 6


def test_top_precision_is_the_worst_binomial_limit_over_the_possible_counts():
    labels = (np.random.default_rng(0).random(500) < np.linspace(0.9, 0, 500)).astype(int)
    counts = np.arange(stats.binom.ppf(0.005, 500, 0.2), stats.binom.isf(0.005, 500, 0.2) + 1)
    hits = labels.cumsum()[counts.astype(int) - 1]
    expected = stats.beta.ppf(0.0375, hits, counts - hits + 1).min()
    found = score_curves.top_precision_lower(singly(labels), 0.2, 0.05)
    assert found == pytest.approx(expected, abs=1e-8)
