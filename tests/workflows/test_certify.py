import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import beta, binom

import certlearn
from certlearn import InputError, certify, certify_table, verify


def with_mistakes(k, n, **options):
    labels = np.arange(n) % 2
    return certify(labels, labels ^ (np.arange(n) < k), **options)


def test_every_root_name_resolves():
    assert all(getattr(certlearn, name).__name__ == name for name in certlearn.__all__)


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pl.Series])
def test_any_sequence_gives_the_same_certificate(kind):
    labels, predictions = ["a", "b"] * 50, ["b"] * 10 + ["a", "b"] * 45
    certificate = certify(kind(labels), kind(predictions))
    assert certificate == certify(labels, predictions)
    assert certificate.claims[0].upper == pytest.approx(0.102253377643275, rel=1e-9)


def test_a_perfect_score_still_has_a_margin():
    [claim] = with_mistakes(0, 25, two_sided=True).claims
    assert (claim.lower, claim.upper) == (0, pytest.approx(0.137185171530713, rel=1e-9))


@pytest.mark.parametrize("options", [{}, {"two_sided": True}, {"require": "accuracy<=0.9"}])
@pytest.mark.parametrize("n", [1, 7, 40])
def test_coverage_by_enumeration(n, options):
    """The chance that any claim is false peaks just past a bound, and must be at most δ there."""
    lows, highs = np.zeros(n + 1), np.ones(n + 1)
    for k in range(n + 1):
        for claim in with_mistakes(k, n, **options).claims:
            low, high = claim.bounds.get("lower", 0), claim.bounds.get("upper", 1)
            low, high = (low, high) if claim.metric == "error" else (1 - high, 1 - low)
            lows[k], highs[k] = max(lows[k], low), min(highs[k], high)
    truths = np.clip(np.r_[lows - 1e-12, highs + 1e-12], 0, 1)[:, None]
    wrong = (truths < lows) | (truths > highs)
    worst = (binom.pmf(np.arange(n + 1), n, truths) * wrong).sum(axis=1).max()
    assert 0.0249 < worst <= 0.05


def test_false_verdicts_by_enumeration():
    verdicts = np.array([with_mistakes(k, 60, require="error<=0.2").verdict for k in range(61)])
    for verdict in ("certified", "refuted"):
        assert 0.02 < binom.pmf(np.arange(61), 60, 0.2)[verdicts == verdict].sum() <= 0.05


def test_coverage_with_groups_by_enumeration():
    """Six groups of two rows, each with no, one or two mistakes, over a grid of distributions."""
    outcomes = [(6 - one - two, one, two) for one in range(7) for two in range(7 - one)]
    uppers = []
    for none, one, two in outcomes:
        predictions = [0, 0] * none + [0, 1] * one + [1, 1] * two
        uppers.append(certify([0] * 12, predictions, group=np.arange(12) // 2).claims[0].upper)
    ways = [720 / math.prod(map(math.factorial, outcome)) for outcome in outcomes]
    grid = [(200 - a - b, a, b) for a, b in itertools.product(range(201), repeat=2) if a + b <= 200]
    shares = np.array(grid) / 200
    chances = (shares[:, None] ** np.array(outcomes)).prod(axis=2) * ways
    worst = (chances * ((shares @ [0, 0.5, 1])[:, None] > uppers)).sum(axis=1).max()
    assert 0.045 < worst <= 0.05


def test_copies_within_a_group_are_one_draw():
    items = np.repeat(np.arange(40), 50)
    certificate = certify(
        items % 2, items % 2 ^ (items < 4), group=items, metric="error", require="accuracy>0.85"
    )
    error, accuracy = certificate.claims
    assert (error.n, error.unit, error.method, error.estimate) == (40, "groups", "gaffke", 0.1)
    assert (error.upper, 1 - accuracy.lower) == pytest.approx([beta.ppf(0.95, 5, 36)] * 2)
    assert certificate.requirements[0].fresh_labels > 40


def test_groups_are_matched_like_labels():
    with pytest.raises(InputError, match="groups hold both"):
        certify([0, 1], [0, 1], group=["ann", "Ann"])
    assert certify([0, 1], [0, 1], group=["ann", "Ann"], case="ignore").claims[0].n == 1
    with pytest.raises(InputError, match=r"row 2.*group"):
        certify([0, 1], [0, 1], group=["ann", None], missing="worst")


@pytest.mark.parametrize("group", [None, range(100)])
def test_missing_values_count_against_each_side(group):
    labels, predictions = [None] + [1] * 99, [None, np.nan, ""] + [0] * 10 + [1] * 87
    with pytest.raises(InputError, match=r"row 1.*--missing worst"):
        certify(labels, predictions, group=group)
    options = {"missing": "worst", "two_sided": True, "metric": ["error", "accuracy"]}
    certificate = certify(labels, predictions, group=group, **options)
    error, accuracy = certificate.claims
    assert (error.n, error.estimate, accuracy.estimate) == (100, 0.13, 0.87)
    expected = pytest.approx((beta.ppf(0.025, 10, 91), beta.ppf(0.975, 14, 87)))
    assert (error.lower, error.upper) == expected
    assert (1 - accuracy.upper, 1 - accuracy.lower) == expected
    assert verify(certificate)


@pytest.mark.parametrize(
    ("labels", "predictions", "options", "message"),
    [
        ([], [], {}, "no rows"),
        ([0, 1], [0], {}, "one value for each row"),
        ([0], [0], {"missing": "drop"}, "missing must be"),
        ([0], [0], {"metric": "auk"}, "no metric"),
    ],
)
def test_bad_input_is_refused(labels, predictions, options, message):
    with pytest.raises(InputError, match=message):
        certify(labels, predictions, **options)


def test_a_column_is_not_certified_against_itself():
    with pytest.raises(InputError, match="same column"):
        certify_table({"y": [0, 1]}, label="y", prediction="Y")


def test_a_dash_among_numbered_classes_is_missing_and_not_a_right_answer():
    with pytest.raises(InputError, match="missing value, in row 3"):
        certify(["0", "1", "-"], ["0", "1", "-"])
    assert certify(["+", "-", "none"], ["+", "-", "none"]).claims[0].estimate == 0


def test_numbered_classes_may_have_a_decimal_comma(tmp_path):
    (tmp_path / "t.csv").write_text("y;p\n0;0,0\n1;1,0\n1;0,0\n0;0,0\n")
    assert certify_table(tmp_path / "t.csv", label="y", prediction="p").claims[0].estimate == 0.25


def test_printing_a_certificate_shows_its_claims_and_not_its_tallies():
    certificate = certlearn.certify_scores(np.linspace(0, 1, 4000), require="score>=0.4")
    assert f"lower={certificate.claims[0].lower}" in repr(certificate)
    assert "certified" in repr(certificate)
    assert len(repr(certificate)) < 1000


@pytest.mark.parametrize("metric", ["mae", "mse", "rmse"])
def test_a_regressions_labels_are_held_to_a_given_range(metric):
    table, options = {"y": [1.5, 2, 4], "p": [1, 2.5, 3]}, {"label": "y", "prediction": "p"}
    with pytest.raises(InputError, match=r"label 1\.5 is not between 0 and 1"):
        certify_table(table, metric=metric, range=(0, 1), cap=2, **options)
    within = certify_table(table, metric=metric, range=(0, 5), cap=2, **options)
    assert within.claims == certify_table(table, metric=metric, cap=2, **options).claims
