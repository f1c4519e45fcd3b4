"""The metrics of scores and probabilities, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import certlearn
from certlearn import InputError
from certlearn.report.terminal import certificate_text

RNG = np.random.default_rng(0)
CHANCES = RNG.beta(1, 3, 1000)
LABELS = (RNG.random(1000) < CHANCES**0.8).astype(int)
OTHER = (CHANCES + RNG.random(1000)) / 2


def ece(labels, chances):
    true, mean = calibration_curve(labels, chances, n_bins=10)
    rows = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], chances))
    return np.average(abs(true - mean), weights=rows[rows > 0])


def top_precision(labels, chances, rows):
    cut = np.sort(chances)[-rows]
    above = labels[chances > cut]
    return (above.sum() + (rows - len(above)) * labels[chances == cut].mean()) / rows


REFERENCES = {
    "gini": lambda y, p: 2 * metrics.roc_auc_score(y, p) - 1,
    "ks": lambda y, p: stats.ks_2samp(p[y == 1], p[y == 0], method="asymp").statistic,
    "average_precision": metrics.average_precision_score,
    "log_loss": metrics.log_loss,
    "calibration_error": ece,
    "precision@10%": lambda y, p: top_precision(y, p, 100),
    "precision@2.55%": lambda y, p: top_precision(y, p, 26),
}


@pytest.mark.parametrize("chances", [CHANCES, CHANCES.round(1), 1 - CHANCES])
def test_each_estimate_equals_its_reference_and_lies_within_its_bounds(chances):
    certificate = certlearn.certify(
        LABELS, probabilities=chances, metric=list(REFERENCES), cap=40, two_sided=True
    )
    assert [claim.metric for claim in certificate.claims] == list(REFERENCES)
    for claim in certificate.claims:
        expected = REFERENCES[claim.metric](LABELS, chances)
        assert claim.estimate == pytest.approx(expected, rel=1e-9)
        assert claim.span[0] <= claim.lower <= expected <= claim.upper <= claim.span[1]
    assert certlearn.verify(certificate)


def test_gini_is_the_auc_on_another_scale_and_costs_no_more_confidence():
    [alone] = certlearn.certify(LABELS, probabilities=CHANCES).claims
    auc, gini = certlearn.certify(LABELS, probabilities=CHANCES, metric=["auc", "gini"]).claims
    assert (auc.lower, gini.lower) == (alone.lower, pytest.approx(2 * alone.lower - 1))


def test_log_loss_is_only_estimated_without_a_cap():
    certificate = certlearn.certify(LABELS, probabilities=CHANCES, metric=["auc", "log_loss"])
    assert certificate.estimates[0].estimate == pytest.approx(metrics.log_loss(LABELS, CHANCES))
    assert "log_loss" not in [claim.metric for claim in certificate.claims]
    for asked in {"metric": "log_loss"}, {"require": "log_loss<=0.9"}:
        with pytest.raises(InputError, match="--cap"):
            certlearn.certify(LABELS, probabilities=CHANCES, **asked)
    capped = certlearn.certify(LABELS, probabilities=CHANCES, require="log_loss<=0.9", cap=2)
    losses = -np.log(np.where(LABELS, CHANCES, 1 - CHANCES))
    assert capped.claims[0].estimate == pytest.approx(losses.clip(0, 2).mean())
    assert capped.verdict == "certified"
    assert "capped at 2" in certificate_text(capped)


def test_a_column_for_each_class_gives_the_top_label_calibration():
    rng = np.random.default_rng(1)
    chances, labels = rng.dirichlet([1, 1, 1], 300), rng.integers(3, size=300)
    table = {"y": labels, **dict(zip("abc", chances.T, strict=True))}
    loss, error = certlearn.certify_table(
        table,
        label="y",
        probability=list("abc"),
        classes=[0, 1, 2],
        metric=["log_loss", "ece"],
        cap=30,
    ).claims
    assert loss.estimate == pytest.approx(metrics.log_loss(labels, chances))
    assert error.estimate == pytest.approx(ece(chances.argmax(1) == labels, chances.max(1)))


def test_calibration_covers_a_perfectly_calibrated_model_and_a_skewed_one():
    rng, failures = np.random.default_rng(0), np.zeros(2)
    for _ in range(20):
        chances, luck = rng.uniform(0.3, 1, (2, 300))
        for at, gap in enumerate((0, 0.3)):
            labels = (luck - 0.3) / 0.7 < chances - gap
            [claim] = certlearn.certify(
                labels, probabilities=chances, metric="ece", two_sided=True, confidence=0.8
            ).claims
            failures[at] += not claim.lower <= gap <= claim.upper
            assert claim.upper < claim.estimate + 0.08
    assert failures.max() <= 4


@pytest.mark.parametrize(("side", "level"), [("upper", 0.05), ("lower", 0.05 / 2**10)])
def test_each_calibration_limit_fails_nearly_as_often_as_its_level(side, level):
    """The upper limit has all of its δ. The lower one divides it among the ten bins' signs.

    Two bins err in opposite directions. The error is the rate of surprises less 0.25.
    """
    n, surprises = 200_000, 100_000
    chances, is_surprise = np.resize([0.25, 0.75], n), np.arange(n) < surprises
    labels = is_surprise ^ (chances > 0.5)
    [claim] = certlearn.certify(
        labels, probabilities=chances, metric="ece", two_sided=True, confidence=0.9
    ).claims
    # Where the truth is just past the limit, this count and all beyond it fail.
    counts = stats.binom(n, 0.25 + claim.bounds[side])
    failure = counts.cdf(surprises) if side == "upper" else counts.sf(surprises - 1)
    assert 0.6 * level < failure <= level


def test_copies_within_groups_add_nothing_to_calibration():
    [single] = certlearn.certify(LABELS, probabilities=CHANCES, metric="ece").claims
    labels, chances, groups = (np.tile(column, 3) for column in (LABELS, CHANCES, range(1000)))
    [grouped] = certlearn.certify(labels, probabilities=chances, metric="ece", group=groups).claims
    assert grouped.upper == pytest.approx(single.upper)


@pytest.mark.parametrize("name", ["ks", "average_precision", "precision@10%"])
def test_missing_scores_only_widen(name):
    options = {"metric": name, "two_sided": True, "missing": "worst"}
    [whole] = certlearn.certify(LABELS, probabilities=CHANCES, **options).claims
    gaps = np.where(np.arange(1000) % 50, CHANCES, np.nan)
    [claim] = certlearn.certify(LABELS, probabilities=gaps, **options).claims
    assert claim.lower < whole.lower < whole.upper < claim.upper


@pytest.mark.parametrize("name", REFERENCES)
def test_a_sample_of_one_class_proves_nothing_false(name):
    options = {"metric": name, "two_sided": True, "cap": 3, "positive": 1, "classes": [0, 1]}
    for label in 0, 1:
        [claim] = certlearn.certify([label] * 5, probabilities=CHANCES[:5], **options).claims
        assert claim.span[0] <= claim.lower < claim.upper <= claim.span[1]


@pytest.mark.parametrize("name", REFERENCES)
def test_each_can_be_compared(name):
    both = {"a": CHANCES, "b": OTHER}
    [claim] = certlearn.compare(LABELS, probabilities=both, metric=name, cap=40).claims
    first, second = (REFERENCES[name](LABELS, both[n]) for n in (claim.candidate, claim.versus))
    assert claim.lower < claim.estimate == pytest.approx(first - second)


@pytest.mark.parametrize("name", ["precision@10", "precision@0%", "precision@100%"])
def test_a_top_that_is_no_share_is_refused(name):
    with pytest.raises(InputError, match="%"):
        certlearn.certify(LABELS, probabilities=CHANCES, metric=name)


def test_the_report_plots_what_scikit_learn_does(tmp_path):
    certificate = certlearn.certify(LABELS, probabilities=CHANCES, report=tmp_path / "r.html")
    [profile] = certificate.tallies[0].profiles
    false, true, _ = metrics.roc_curve(LABELS, CHANCES, drop_intermediate=False)
    precision = metrics.precision_recall_curve(LABELS, CHANCES)[0][-2::-1]
    exact = np.column_stack([false[1:], true[1:], precision])
    assert len(profile.curve) > 90
    for point in profile.curve:
        found = point.false_positive_rate, point.recall, point.precision
        assert abs(exact - found).max(axis=1).min() < 1e-4
    bins = [(one.share_true, one.mean_probability) for one in profile.bins]
    assert np.allclose(np.transpose(bins), calibration_curve(LABELS, CHANCES, n_bins=10), atol=1e-4)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(title in page for title in ("ROC curve", "Precision-recall curve", "Calibration:"))


def test_scores_that_are_no_probabilities_get_no_calibration_plot():
    [profile] = certlearn.certify(LABELS, probabilities=9 * CHANCES).tallies[0].profiles
    assert profile.curve
    assert not profile.bins
