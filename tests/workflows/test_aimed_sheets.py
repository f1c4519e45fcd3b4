import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import rel_entr
from scipy.stats import beta

from certlearn import Certificate, InputError, certify_table, compare_table, sample, verify
from certlearn.cli import main

RNG, SIZE = np.random.default_rng(0), 4000
CHANCE = RNG.beta(0.06, 0.9, SIZE)
POOL = pd.DataFrame(
    {
        "p": CHANCE,
        "y": (RNG.random(SIZE) < CHANCE).astype(int),
        "a": (CHANCE > 0.5).astype(int),
        "b": (CHANCE + RNG.normal(0, 0.25, SIZE) > 0.5).astype(int),
        "grade": np.round(4 * (0.8 * CHANCE + 0.2 * RNG.random(SIZE))) + 1,
        "region": RNG.choice(["north", "south", "east"], SIZE, p=[0.85, 0.1, 0.05]),
    }
)
GAPS = (POOL.a != POOL.y).astype(int) - (POOL.b != POOL.y)
ONE, BOTH = {"label": "y", "prediction": "a"}, {"label": "y", "prediction": ["a", "b"]}
STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def disagreements():
    return pd.DataFrame(sample(POOL, prediction=["a", "b"], labels=80))


@pytest.fixture(scope="module")
def flagged():
    return pd.DataFrame(sample(POOL, prediction="a", metric="precision", labels=80))


def test_a_comparison_labels_only_disagreements(disagreements):
    assert (disagreements.a != disagreements.b).all()
    found = compare_table(disagreements, **BOTH)
    [claim], uniform = found.claims, compare_table(POOL[:800], **BOTH).claims[0]
    assert claim.lower < claim.estimate < claim.upper < 0
    assert claim.upper - claim.lower < uniform.upper - uniform.lower
    # The sheet says nothing of either model's own error.
    assert [(s.candidate, s.estimate) for s in found.standings] == [("a", None), ("b", None)]
    assert verify(found, disagreements).ok
    future = compare_table(disagreements.sort_values("y"), about="future", **BOTH).claims[0]
    assert future.lower < claim.estimate == pytest.approx(future.estimate)


def test_a_comparison_keeps_its_level():
    pool = POOL[["y", "a", "b"]]
    sheets = (sample(pool, prediction=["a", "b"], labels=80, seed=seed) for seed in range(60))
    claims = [compare_table(sheet, confidence=0.7, **BOTH).claims[0] for sheet in sheets]
    assert 0.7 <= np.mean([claim.lower <= GAPS.mean() <= claim.upper for claim in claims]) < 0.95


def test_labelling_every_disagreement_gives_each_slices_difference_exactly():
    pool = POOL.assign(b=POOL.b.where(POOL.region != "east", POOL.a))
    sheet = sample(pool, prediction=["a", "b"], by="region", labels=1000)
    assert len(sheet.rows) == (pool.a != pool.b).sum() + 1
    truth = GAPS.where(pool.region != "east", 0)
    expected = {None: truth.mean(), **truth.groupby(pool.region).mean()}
    for end in ("lower", "upper"):
        claims = compare_table(sheet, by="region", **BOTH).claims
        assert {c.slice: getattr(c, end) for c in claims} == pytest.approx(expected, abs=1e-12)


def test_future_rows_may_agree_though_none_of_the_pool_does():
    pool = pd.DataFrame({"a": [0, 1] * 15, "b": [1, 0] * 15, "y": [0, 1] * 15})
    sheet = sample(pool, prediction=["a", "b"], labels=30)
    [claim] = compare_table(sheet, about="future", **BOTH).claims
    share, wins = (0.025 * 0.1) ** (1 / 30), (0.025 * 0.9) ** (1 / 30)
    assert claim.upper == pytest.approx(-share * (2 * wins - 1), abs=1e-6)


def test_a_slice_that_happens_to_hold_every_flagged_row_does_not_choose_the_method():
    flags = [1] * 40 + [0] * 40
    pool = pd.DataFrame({"a": flags, "y": flags, "region": ["north"] * 60 + ["south"] * 20})
    sheet = sample(pool, prediction="a", metric="precision", by="region", labels=60)
    found = certify_table(sheet, metric="precision", by="region", about="future", **ONE)
    overall, north = (next(c for c in found.claims if c.slice == s) for s in (None, "north"))
    assert overall.lower == pytest.approx((overall.delta / 2) ** (1 / 40))
    assert north.lower == pytest.approx(north.delta ** (1 / 40))


@pytest.mark.parametrize("regions", [2, 3, 4])
def test_the_number_of_slices_does_not_choose_the_step_to_future_data(regions):
    """The strata of a few slices could be enumerated, but the pool decided how many there are."""
    pool = POOL[["y", "a"]].assign(region=[f"r{at % regions}" for at in range(SIZE)])
    sheet = sample(pool, prediction="a", by="region", labels=240)
    [future] = certify_table(sheet, about="future", **ONE).claims
    assert future.method == "pool-strata"
    # The limit on the pool has a part of δ, and Hoeffding's bound on the step has the rest.
    step = 0.05 * np.sqrt(240 / SIZE)
    [own] = certify_table(sheet, confidence=0.95 + step, **ONE).claims
    divergence = rel_entr([own.upper, 1 - own.upper], [future.upper, 1 - future.upper]).sum()
    assert future.upper > own.upper
    assert SIZE * divergence == pytest.approx(-np.log(step), rel=1e-4)


def test_confidences_do_not_divide_delta_for_future_data():
    sheet = sample(POOL, prediction="a", probability="p", metric="f1", labels=500)
    assert sheet.kinds[0] == "flagged"
    [evidence] = certify_table(sheet, metric="precision", about="future", **ONE).tallies
    assert [stratum.drawn for stratum in evidence.tally.layout] == sheet.drawn


def test_a_uniform_sheet_that_the_confidences_chose_is_no_plain_sample():
    sheet = sample(POOL.assign(p=0.9), probability="p", about="future", labels=100)
    assert sheet.kinds == ["any"]
    assert certify_table(sheet, **ONE).claims[0].method == "stratified-future"


def test_precision_labels_only_flagged_rows(flagged):
    assert set(flagged.a) == {"1"}
    hits = (flagged.y == "1").sum()
    pool, future = (
        certify_table(flagged, metric="precision", about=about, **ONE).claims[0].lower
        for about in ("pool", "future")
    )
    assert pool > future == pytest.approx(beta.ppf(0.05, hits, 81 - hits), abs=1e-6)


def test_a_sheet_refuses_what_needs_the_rows_that_it_left_out(disagreements, flagged):
    for job in (
        lambda: certify_table(disagreements, **ONE),
        lambda: compare_table(disagreements, metric="recall", **BOTH),
        lambda: compare_table(disagreements, metric="f1", **BOTH),
        lambda: compare_table(disagreements, by="region", **BOTH),
        lambda: compare_table(disagreements, score=["a", "b"]),
        lambda: compare_table(disagreements.assign(c=0), label="y", prediction=["a", "c"]),
        lambda: certify_table(flagged, metric="recall", **ONE),
        lambda: certify_table(flagged, metric="precision", positive=0, **ONE),
        lambda: certify_table(flagged, metric="precision", label="y", prediction="b"),
    ):
        with pytest.raises(InputError, match="has no labels for the rows"):
            job()
    with pytest.raises(InputError, match="'a' has changed"):
        certify_table(flagged.assign(a=flagged.y), metric="precision", **ONE)


def test_rates_are_exact_on_a_pool_that_is_labelled_in_full():
    from sklearn import metrics

    pool, names = POOL[:300], ["precision", "recall", "f1", "balanced_accuracy"]
    sheet = sample(pool, prediction="a", metric=["precision", "recall"], labels=300)
    claims = certify_table(sheet, metric=names, two_sided=True, **ONE).claims
    truth = [getattr(metrics, f"{name}_score")(pool.y, pool.a) for name in names]
    assert [c.lower for c in claims] == pytest.approx(truth) == [c.upper for c in claims]


@pytest.mark.parametrize("about", ["pool", "future"])
def test_a_sheet_for_precision_and_recall_serves_other_rates_too(about):
    from sklearn import metrics

    sheet = sample(
        POOL, prediction="a", probability="p", metric=["precision", "recall"], labels=500
    )
    assert sheet.kinds[0] == "flagged"
    assert sheet.drawn[0] > 2 * 500 * POOL.a.mean()
    truth = {
        "recall": metrics.recall_score,
        "f1": metrics.f1_score,
        "mcc": metrics.matthews_corrcoef,
        "accuracy": metrics.accuracy_score,
    }
    found = certify_table(sheet, metric=list(truth), two_sided=True, about=about, **ONE)
    for claim in found.claims:
        assert 0 < claim.lower < truth[claim.metric](POOL.y, POOL.a) < claim.upper


def test_a_judge_aims_at_its_doubts_and_serves_graded_scores():
    sheet = sample(POOL, judge="p", labels=200)
    assert abs(CHANCE[sheet.rows] - 0.5).mean() < abs(CHANCE - 0.5).mean()
    for score, span in (("y", None), ("grade", (1, 5))):
        found = certify_table(sheet, score=score, range=span, judge="p", two_sided=True)
        assert found.claims[0].lower < POOL[score].mean() < found.claims[0].upper
        assert verify(found, sheet).ok


def test_each_slice_gets_the_same_number_of_labels():
    sheet = sample(POOL, prediction="a", by="region", labels=150)
    assert sheet.drawn == [50, 50, 50]
    claims = certify_table(sheet, by="region", **ONE).claims
    assert [claim.n for claim in claims] == [150, 50, 50, 50]


def test_a_metric_that_cannot_be_aimed_gets_a_uniform_sample():
    sheet = sample(POOL, probability="p", metric="auc", labels=200)
    options = {"label": "y", "probability": "p", "metric": "auc"}
    plain = certify_table(POOL.iloc[sheet.rows], **options).claims[0]
    assert certify_table(sheet, **options).claims[0].lower == pytest.approx(plain.lower)
    with pytest.raises(InputError, match="--sequential does not go with"):
        certify_table(sheet, sequential=True, **ONE)


@pytest.mark.parametrize(
    ("pool", "options", "message"),
    [
        (POOL.assign(b=POOL.a.astype(float)), {"prediction": ["a", "b"]}, "agree on every row"),
        (POOL.assign(a=0), {"prediction": "a", "metric": "precision"}, "No row of the pool"),
        (POOL.assign(a=POOL.a.shift()), {"prediction": "a", "metric": "f1"}, "'a' is empty in"),
        (POOL, {"probability": "p", "metric": "recall"}, "--prediction"),
    ],
)
def test_a_pool_that_cannot_answer_the_question_is_refused(pool, options, message):
    with pytest.raises(InputError, match=message):
        sample(pool, labels=20, **options)


def test_the_command_says_what_to_expect_and_what_to_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POOL.rename(columns={"y": "label"}).to_csv("pool.csv", index=False)
    line = "sample pool.csv --prediction a --prediction b --labels 80 --out sheet.csv"
    said = CliRunner().invoke(main, line).output
    assert "can certify the differences in error" in said
    [margin] = json.loads(CliRunner().invoke(main, f"{line} --json").output)["margins"]
    follow_up = said.splitlines()[-1].removeprefix("  certlearn ")
    [claim] = json.loads(CliRunner().invoke(main, f"{follow_up} --json").output)["claims"]
    assert claim["upper"] - claim["lower"] == pytest.approx(2 * margin["on_sheet"], rel=0.45)


@pytest.mark.parametrize("name", ["compare", "recall", "future"])
def test_stored_sheets_and_their_certificates_verify(name):
    stored = Certificate.load(STORED / f"format1_sheet_{name}.json")
    assert verify(stored, STORED / f"sheet_{'compare' if name == 'compare' else 'rates'}.csv").ok
