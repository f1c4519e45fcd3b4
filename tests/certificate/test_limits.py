"""Whatever limits a claim is in its sentence and its verdict, and is never assumed in silence."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy.stats import binom

from certlearn import (
    Certificate,
    CertifiedClassifier,
    InputError,
    certify_table,
    compare_table,
    fit,
    save_report,
    threshold_table,
    verify,
)
from certlearn.certificate import records
from certlearn.report import findings
from certlearn.report.headlines import headline
from certlearn.report.terminal import certificate_text

SMALL_LOSSES = {"nll": np.random.default_rng(0).uniform(0.01, 0.03, 200)}


def says(certificate, phrase):
    """Whether the first sentence and the first verdict both hold the phrase."""
    _, verdict, _ = next(findings.verdicts(certificate))
    return phrase in headline(certificate) and phrase in verdict


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 600)
    guesses = {name: y ^ (rng.random(600) < rate) for name, rate in (("p", 0.05), ("q", 0.25))}
    risks = {name: (y * gap + rng.random(600)) / 2 for name, gap in (("risk", 0.2), ("odds", 0.9))}
    return {"y": y, "area": rng.choice(["north", "south"], 600), **guesses, **risks}


def test_losses_need_a_range_unless_all_are_0_or_1():
    with pytest.raises(InputError, match=r"other than 0 and 1.*--range LOW HIGH.*--cap"):
        certify_table(SMALL_LOSSES, loss="nll", require="mean<=0.08")
    given = certify_table(SMALL_LOSSES, loss="nll", require="mean<=0.08", range=(0, 17))
    assert given.verdict == "inconclusive"
    assert says(given, "if every loss lies between 0 and 17")
    binary = certify_table({"miss": [0] * 200}, loss="miss")
    assert binary.claims[0].upper == pytest.approx(1 - 0.05 ** (1 / 200))


def test_a_cap_caps_losses():
    losses = {"nll": np.append(SMALL_LOSSES["nll"], [16.1, 30])}
    capped = certify_table(losses, loss="nll", cap=2, require="mean<=0.2")
    by_hand = certify_table({"nll": losses["nll"].clip(0, 2)}, loss="nll", range=(0, 2))
    assert capped.claims[0] == replace(by_hand.claims[0], parameters={"cap": 2})
    assert says(capped, "(capped at 2)")
    assert verify(capped, losses)
    with pytest.raises(InputError, match="outside the range"):
        certify_table({"nll": [-1, 0.5]}, loss="nll", cap=2)


@pytest.mark.parametrize("role", ["loss", "score"])
def test_a_quantile_needs_no_range(role, tmp_path):
    values = np.random.default_rng(0).standard_cauchy(300) * 100
    found = certify_table({"v": values}, **{role: "v"}, metric="p90", require="p90<=5000")
    rank = int(binom.ppf(1 - found.claims[0].delta / len(found.claims[0].bounds), 300, 0.9))
    assert found.claims[0].upper == np.sort(values)[rank]
    assert "lies between" not in headline(found)
    assert "not give the stored counts" in verify(found, {"v": values * 1.01}).problems[1]


def test_a_quantile_of_few_losses_has_no_bound(tmp_path):
    found = certify_table({"v": [0.1] * 9}, loss="v", metric="p95", require="p95<=1000")
    assert found.verdict == "inconclusive"
    assert "is not bounded" in headline(found)
    save_report(found, tmp_path / "r.html")
    assert "1e30" not in (tmp_path / "r.html").read_text("utf-8")


def test_the_range_of_scores_is_named():
    found = certify_table({"f": [0.9, 0.8] * 50}, score="f", require="mean>=0.5")
    assert says(found, "if every score lies between 0 and 1")


def test_slices_classes_and_units_are_named(table):
    columns = {"label": "y", "prediction": "p"}
    sliced = certify_table(table, **columns, by="area", require="error<=0.2")
    assert says(sliced, "of the slices 'north', 'south'")
    assert "every slice" not in certificate_text(sliced)
    macro = certify_table(table, **columns, metric="macro_recall", require="macro_recall>=0.5")
    assert says(macro, "over the classes '0', '1'")
    grouped = table | {"g": np.arange(600) // 3}
    assert says(certify_table(grouped, **columns, group="g", require="error<=0.2"), "each group")
    cut = threshold_table(table, label="y", probability="odds", by="area", require="recall>=0.8")
    assert says(cut, "each of the slices 'north', 'south'")


def test_a_time_split_says_what_it_shows():
    x = np.random.default_rng(0).normal(size=300)
    rows = pd.DataFrame({"date": pd.date_range("2020", periods=300), "x": x, "y": x > 0})
    asked = {"split": "time", "require": "error<=0.3", "model": "linear"}
    estimator = CertifiedClassifier(**asked).fit(rows[["date", "x"]], rows.y)
    for timed in (fit(rows, target="y", **asked).certificate, estimator.certificate_):
        assert says(timed, "the latest period (not a later one)")
        assert "do not show how it will do after further change" in certificate_text(timed)


def test_a_claim_on_probabilities_names_their_column(table):
    found = certify_table(
        table, label="y", prediction="p", probability="risk", metric=["auc", "recall"],
        require="auc>=0.55",
    )  # fmt: skip
    assert [claim.candidate for claim in found.claims] == ["risk", "p"]
    assert says(found, "'risk'")
    assert verify(found, table)
    both = compare_table(
        table, label="y", prediction=["p", "q"], probability=["risk", "odds"],
        metric=["auc", "error"],
    )  # fmt: skip
    assert "'odds' is better than 'risk' by AUC" in headline(both)


def test_the_best_set_proves_no_strict_lead(table):
    found = compare_table(table, label="y", prediction=["p", "q"], best=True)
    assert "'p' is at least as good as 'q'" in headline(found)
    assert "better" not in certificate_text(found)


def test_pairs_that_the_data_orient_are_bounded_on_both_sides(table):
    found = compare_table(table, label="y", prediction=["q", "p"], by="area", require="error<=0.4")
    differences = [claim for claim in found.claims if claim.versus]
    assert [claim.slice for claim in differences] == [None, "north", "south"]
    assert all(len(claim.bounds) == 2 for claim in differences)
    assert sum(claim.delta for claim in found.claims) == pytest.approx(0.05)
    assert found.verdict == "certified"


@pytest.mark.parametrize("best", [False, True])
def test_worst_case_estimates_are_labelled(best):
    scores = {"a": [1] * 80 + [0] * 15 + [None] * 5, "b": [None] * 6 + [1] * 70 + [0] * 24}
    text = certificate_text(compare_table(scores, score=["a", "b"], missing="worst", best=best))
    assert "with each candidate's missing values at their worst" in text
    assert "Each difference is a worst case" in text
    whole = compare_table({"a": [1, 0], "b": [0, 0]}, score=["a", "b"], missing="worst", best=best)
    assert "worst" not in certificate_text(whole)


def test_a_cap_that_was_not_given_meets_no_requirement_on_an_uncapped_name():
    rng = np.random.default_rng(0)
    costs = {"x": rng.normal(size=200), "cost": np.exp(rng.normal(3, 2, 200))}
    for rule in ("mse<=150000", "MAE < 400"):
        with pytest.raises(InputError, match="Give --cap"):
            fit(costs, target="cost", model="linear", require=rule)
    run = fit(costs, target="cost", model="linear", metric="mse", require="mse<=15000", cap=100)
    assert says(run.certificate, "misses capped at 100")


@pytest.mark.parametrize("labels", [np.arange(50) * 1.5, np.arange(50) % 5, np.arange(50) * 100])
def test_quantities_point_to_the_regression_metrics(labels):
    with pytest.raises(InputError, match="--metric mae") as raised:
        certify_table({"y": labels, "p": labels + 0.25}, label="y", prediction="p")
    assert "--unmatched" not in str(raised.value)


def test_a_certificate_of_any_size_can_be_read(table, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "_MOST_BYTES", 500)
    found = compare_table(table, label="y", prediction=["p", "q"], out=tmp_path / "c.json")
    assert Certificate.load(tmp_path / "c.json") == found
    (tmp_path / "t.csv").write_text("y,p\n" + "1,1\n" * 200)
    with pytest.raises(InputError, match="does not start as a certificate"):
        Certificate.load(tmp_path / "t.csv")


def test_reports_saved_from_eight_threads_are_the_same(table, tmp_path):
    found = certify_table(table, label="y", prediction="p")
    paths = [tmp_path / f"{at}.html" for at in range(9)]
    save_report(found, paths[0])
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(save_report, [found] * 8, paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1


def test_a_requirement_on_a_quantile_alone_needs_no_range():
    found = certify_table({"seconds": [0.4, 0.7, 2.5] * 100}, loss="seconds", require="p95<=3")
    assert (found.verdict, found.claims[0].upper) == ("certified", 2.5)
