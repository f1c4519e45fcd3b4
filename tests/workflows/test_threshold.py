import msgspec
import numpy as np
import pytest
from scipy.stats import binom

from certlearn import InputError, threshold, verify
from certlearn.report.terminal import certificate_text

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(0.4, 0.6, 1000).round(4)
LABELS = RNG.random(1000) < CHANCES


@pytest.mark.parametrize("group", [None, np.arange(1000)])
def test_recall_takes_the_exact_order_statistic(group):
    positives = np.sort(CHANCES[LABELS])
    allowed = int(binom.ppf(0.05, len(positives), 0.05)) - 1
    certificate = threshold(LABELS, CHANCES, require="recall>=0.95", group=group)
    assert certificate.threshold == positives[allowed]
    assert (certificate.verdict, certificate.claims[0].lower) == ("certified", 0.95)
    assert verify(certificate)
    assert not verify(msgspec.structs.replace(certificate, threshold=0.5))


def test_the_false_positive_rate_stops_just_above_a_negative():
    negatives = np.sort(CHANCES[~LABELS])[::-1]
    allowed = int(binom.ppf(0.05, len(negatives), 0.1)) - 1
    for rule in ("fpr<=0.1", "specificity>=0.9"):
        found = threshold(LABELS, CHANCES, require=rule).threshold
        assert found == pytest.approx(negatives[allowed] + 1e-4)


def test_two_requirements_hold_at_once():
    found = threshold(LABELS, CHANCES, require=["precision>=0.7", "recall>=0.6"]).threshold
    flagged = found <= CHANCES
    assert LABELS[flagged].mean() > 0.7
    assert flagged[LABELS].mean() > 0.6


def test_rows_are_answered_where_the_confidence_is_high():
    certificate = threshold(LABELS, CHANCES, require="error<=0.1")
    confidence = np.maximum(CHANCES, 1 - CHANCES)
    assert certificate.estimates[0].estimate == np.mean(confidence >= certificate.threshold) > 0.4
    named = threshold(LABELS, confidence, predictions=CHANCES >= 0.5, require="accuracy>=0.9")
    assert named.threshold == certificate.threshold


def test_every_slice_must_meet_the_requirement():
    by = np.arange(1000) % 2
    alone = [
        threshold(LABELS[i::2], CHANCES[i::2], require="recall>=0.9").threshold for i in (0, 1)
    ]
    assert threshold(LABELS, CHANCES, require="recall>=0.9", by=by).threshold == min(alone)


def test_without_a_threshold_it_says_how_near_it_came():
    certificate = threshold(LABELS[:50], CHANCES[:50], require="recall>=0.95")
    assert (certificate.threshold, certificate.verdict) == (None, "inconclusive")
    assert certificate.claims[0].parameters["nearest_bound"] == pytest.approx(
        0.05 ** (1 / LABELS[:50].sum())
    )
    assert "came nearest" in certificate_text(certificate)
    assert certificate.requirements[0].fresh_labels > 50


@pytest.mark.parametrize(("shift", "passes"), [(1e-15, True), (1e-6, False)])
def test_the_nearest_bound_may_differ_by_rounding_alone(shift, passes):
    certificate = threshold(LABELS[:50], CHANCES[:50], require="recall>=0.95")
    certificate.claims[0].parameters["nearest_bound"] += shift
    assert verify(certificate).ok == passes


def test_noise_rarely_gets_a_threshold():
    """Every threshold just fails, so any that is found is a false claim."""
    options = {"require": "precision>=0.5", "confidence": 0.8}
    found = [threshold(RNG.random(300) < 0.499, RNG.random(300), **options) for _ in range(80)]
    assert np.mean([certificate.threshold is not None for certificate in found]) <= 0.2


@pytest.mark.parametrize(
    ("chances", "require", "message"),
    [
        (CHANCES, None, "must achieve"),
        (CHANCES, "auc>=0.5", "cannot be chosen"),
        (CHANCES, "recall<=0.5", "cannot be chosen"),
        (CHANCES, ["recall>=0.5", "error<=0.1"], "on its own"),
        (CHANCES * 100, "recall>=0.5", "must hold probabilities"),
    ],
)
def test_bad_requests_are_refused(chances, require, message):
    with pytest.raises(InputError, match=message):
        threshold(LABELS, chances, require=require)
