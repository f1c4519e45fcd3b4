"""The share of untied items that one candidate wins."""

import numpy as np
import pytest
from scipy import stats

import certlearn
from certlearn import InputError
from certlearn.report.caveats import remarks
from certlearn.report.headlines import headline

OLD = np.linspace(0.2, 0.8, 25)
# 18 wins, 3 losses and 4 ties.
SCORES = {"old": OLD, "new": OLD + np.repeat([0.02, -0.02, 0], [18, 3, 4])}


def test_it_is_the_exact_binomial_interval_on_the_untied_items():
    certificate = certlearn.compare(SCORES, metric="win_rate")
    [claim] = certificate.claims
    assert (claim.metric, claim.candidate, claim.n) == ("win_rate", "new", 21)
    assert (claim.lower, claim.upper) == pytest.approx(stats.binomtest(18, 21).proportion_ci())
    assert certificate.could_be_best == ("new",)
    assert certlearn.verify(certificate)


def test_the_lower_loss_wins_and_needs_no_range():
    losses = {name: 900 * own for name, own in SCORES.items()}
    [claim] = certlearn.compare(losses, loss=True, metric="win_rate").claims
    assert (claim.candidate, claim.estimate) == ("old", 18 / 21)


def test_a_right_prediction_beats_a_wrong_one():
    predictions = {"a": [1, 1, 1, 0, 0], "b": [0, 0, 1, 1, 0]}
    [claim] = certlearn.compare([1, 1, 1, 1, 0], predictions, metric="win_rate").claims
    assert (claim.candidate, claim.estimate) == ("a", 2 / 3)


def test_a_requirement_is_against_the_baseline():
    assert certlearn.compare(SCORES, baseline="old", require="win_rate>50%").verdict == "certified"
    certificate = certlearn.compare(SCORES, baseline="new", require="win_rate>0.5")
    assert certificate.verdict == "refuted"
    assert "win rate of 'old' against 'new'" in headline(certificate)


def test_missing_scores_are_lost_for_the_lower_limit_and_won_for_the_upper():
    scores = SCORES | {"new": np.append(SCORES["new"][:-2], [np.nan, np.nan])}
    [claim] = certlearn.compare(scores, metric="win_rate", missing="worst").claims
    assert claim.lower == pytest.approx(stats.binomtest(18, 23).proportion_ci().low)
    assert claim.upper == pytest.approx(stats.binomtest(20, 23).proportion_ci().high)


def test_a_group_is_won_by_the_better_mean():
    [claim] = certlearn.compare(SCORES, metric="win_rate", group=np.arange(25) // 5).claims
    assert (claim.n, claim.estimate) == (5, 4 / 5)


def test_candidates_that_beat_each_other_in_a_circle_have_no_best():
    scores = {name: np.roll([0.1, 0.2, 0.3], at).repeat(100) for at, name in enumerate("abc")}
    certificate = certlearn.compare(scores, metric="win_rate")
    assert certificate.could_be_best == ()
    assert "each candidate loses" in headline(certificate)


def test_a_mean_that_separates_nothing_on_few_items_points_to_it():
    assert "--metric win_rate" in remarks(certlearn.compare(SCORES))[0]
    assert not remarks(certlearn.compare({"a": OLD > 0.5, "b": OLD > 0.55}))


@pytest.mark.parametrize(
    "options",
    [
        {"best": True},
        {"baseline": "old", "within": 0.01},
        {"baseline": "old", "require": "difference>=0"},
        {"sequential": True},
    ],
)
def test_what_needs_a_difference_is_refused(options):
    with pytest.raises(InputError, match="win_rate"):
        certlearn.compare(SCORES, metric="win_rate", **options)
