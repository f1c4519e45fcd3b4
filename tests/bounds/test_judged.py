from itertools import combinations, product

import numpy as np
import pytest
from scipy import integrate, stats

from certlearn.bounds.judged import JUDGE_WEIGHT, judge_cuts, post_stratified_upper, redrawn
from certlearn.bounds.pool_to_future import future_upper, half_planes
from certlearn.bounds.strata import stratified_p_values, stratified_upper
from certlearn.designs.accumulators.judged import JudgedDraws, judged_tally
from certlearn.designs.tallies.values import Mean


@pytest.mark.parametrize(("drawn", "pool", "delta"), [(300, 5000, 0.05), (50, 100, 1e-4)])
def test_the_half_planes_take_nearly_all_of_delta_and_no_more(drawn, pool, delta):
    slopes, offsets = half_planes(drawn, pool, delta)
    cutoff = stats.norm.isf(0.005 * delta)
    steps = np.linspace(-9, cutoff, 40_001)
    rejected = stats.norm.pdf(steps) * stats.norm.sf((offsets - np.outer(steps, slopes)).min(1))
    assert 0.98 * delta < integrate.simpson(rejected, x=steps) + 0.005 * delta <= delta


def test_the_limit_is_the_largest_that_any_total_leaves():
    totals, p_values = stratified_p_values([3, 40], [150, 50], [3000, 1000], 0.05)
    slopes, offsets = half_planes(200, 4000, 0.05)
    needed = ((offsets - stats.norm.isf(p_values)[:, None]) / slopes).min(axis=1)
    levels = np.maximum(stats.norm.sf(needed), 0.005 * 0.05)
    reference = stats.beta.isf(levels, totals + 1, 4000 - totals).max()
    assert reference <= future_upper(totals, p_values, 200, 4000, 0.05) < reference + 2e-4


def test_p_values_agree_with_the_hypergeometric_tail_and_the_limit():
    totals, p_values = stratified_p_values([4], [30], [200], 0.05)
    assert p_values == pytest.approx(stats.hypergeom.cdf(4, 200, totals, 30), abs=2e-5)
    counts = [1, 9, 20], [40, 20, 25], [400, 200, 250]
    totals, p_values = stratified_p_values(*counts, 0.05)
    assert 0 <= totals[p_values > 0.0497].max() - stratified_upper(*counts, 0.05) <= 2


@pytest.mark.parametrize("runs", [7, 2000])
def test_runs_of_totals_never_lower_a_p_value(runs, monkeypatch):
    """The pools that can be enumerated below are too small for totals to share a run."""
    counts = [18, 9, 1], [21, 19, 20], [184, 209, 207]
    monkeypatch.setattr("certlearn.bounds.strata._RUNS", 10**6)
    each_total, apart = stratified_p_values(*counts, 0.05)
    monkeypatch.setattr("certlearn.bounds.strata._RUNS", runs)
    totals, shared = stratified_p_values(*counts, 0.05)
    assert (shared[totals.searchsorted(each_total)] >= apart).all()


def test_p_values_do_not_depend_on_how_a_sort_orders_ties(monkeypatch):
    counts = [18, 9, 1], [21, 19, 20], [184, 209, 207]
    found = []
    for ties in (np.positive, np.negative):

        def argsort(values, axis, ties=ties):
            return np.lexsort([ties(np.arange(values.size)), values.ravel()])

        monkeypatch.setattr(np, "argsort", argsort)
        found.append(stratified_p_values(*counts, 0.05))
    np.testing.assert_array_equal(*found)


def test_exact_coverage_on_new_data():
    """Every pool of 10 rows in two strata, and every sample of 4 of them."""
    pool, n, delta = 10, 4, 0.2
    outcomes = np.array(
        [
            (size, drawn, first, second)
            for size, drawn in product(range(pool + 1), range(n + 1))
            if 0 <= size - drawn <= pool - n
            for first, second in product(range(drawn + 1), range(n - drawn + 1))
        ]
    )
    limits = np.array(
        [
            post_stratified_upper([a, b], [drawn, n - drawn], [size, pool - size], delta)
            for size, drawn, a, b in outcomes.tolist()
        ]
    )
    size, drawn, first, second = outcomes.T
    grid, pmf = np.linspace(0, 1, 21), stats.binom.pmf
    share, low, high = (axis.reshape(-1, 1) for axis in np.meshgrid(grid, grid, grid))
    chances = pmf(drawn, n, share) * pmf(size - drawn, pool - n, share)
    chances *= pmf(first, drawn, low) * pmf(second, n - drawn, high)
    rates = share * low + (1 - share) * high
    assert (chances * (limits < rates)).sum(axis=1).max() <= delta
    assert (chances * (0.85 * limits < rates)).sum(axis=1).max() > delta


def test_exact_coverage_with_a_judge_that_never_varies():
    n, counts = 40, np.arange(41)
    limits = np.array([post_stratified_upper([k], [n], [400], 0.05) for k in counts.tolist()])
    failures = stats.binom.cdf(counts[:-1], n, limits[:-1])
    assert 0.025 < failures.max() <= 0.05


def test_cuts_leave_the_judge_the_least_variance():
    rng = np.random.default_rng(0)
    levels, sizes = np.sort(rng.random(12)), rng.integers(50, 500, 12)
    scores = np.repeat(levels, sizes)

    def left(cuts):
        strata = np.searchsorted(cuts, scores, "right")
        return sum(scores[strata == h].var() * np.sum(strata == h) for h in range(3))

    assert tuple(judge_cuts(levels, sizes, 3000)) == min(combinations(levels[1:], 2), key=left)
    assert len(judge_cuts(levels, sizes, 25)) == 1
    assert len(judge_cuts(levels, sizes, 19)) == 0


def test_redrawn_positions_are_independent_draws_from_the_pool():
    rng = np.random.RandomState(0)
    draws = [rng.permutation(4)[:3][redrawn(3, 4, rng)] @ [1, 4, 16] for _ in range(3000)]
    assert stats.chisquare(np.bincount(draws, minlength=64)).pvalue > 0.01


def test_a_labels_block_is_independent_of_the_label():
    """Half of the blocks have one score and half have two. Each score is 0 or 1, as by a coin."""
    n, tables = 800, []
    judge = np.r_[np.zeros(n), np.arange(1200) % 2]
    for high in 0.05, 0.06, 0.07:
        human = np.r_[np.repeat([0, high], n // 2), np.full(1200, np.nan)]
        draws = judged_tally(JudgedDraws(human, judge, (0, 1)), "future", stratify=False).corrected
        expected = np.add.outer(JUDGE_WEIGHT * np.array([0, 0.5, 1]), [0, high])
        assert draws.most.values == pytest.approx(expected.ravel())
        chances = np.outer([3 / 8, 1 / 4, 3 / 8], [0.5, 0.5])
        assert stats.chisquare(draws.most.counts, n * chances.ravel()).pvalue > 0.01
        tables.append(draws.most.counts)
    # One fixed matching would repeat its error on every sample.
    assert len(set(tables)) == 3


@pytest.mark.parametrize("about", ["future", "pool"])
def test_graded_coverage_where_the_judge_is_confidently_wrong_on_a_small_part(about):
    rng, n, delta, truths, limits = np.random.default_rng(1), 80, 0.2, [], []
    for _ in range(200):
        is_odd, usual = rng.random(400) < 0.08, rng.uniform(0, 0.3, 400)
        human, judge = np.where(is_odd, 1, usual), np.where(is_odd, 0, usual + 0.2)
        draws = JudgedDraws(np.where(np.arange(400) < n, human, np.nan), judge, (0, 1))
        tally = judged_tally(draws, about, stratify=False)
        truths.append(human.mean() if about == "pool" else 0.08 + 0.92 * 0.15)
        limits.append((tally.estimate, tally.mean(Mean(tally.human)).bound("upper", delta)))
    estimates, uppers = np.array(limits).T
    assert np.mean(estimates - truths) == pytest.approx(0, abs=0.01)
    assert np.mean(uppers < truths) <= delta
    assert np.mean((estimates + uppers) / 2 < truths) > delta
