import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, norm

from certlearn import InputError, certify, certify_model, fit, verify


def test_the_claim_is_the_exact_bound_on_the_held_out_rows(customers):
    table = customers(400)
    run = fit(table, "churn", require="error<=0.3")
    held_out = table.iloc[run.stored.provenance.held_out]
    claim, wanted = (
        run.certificate.claims[0],
        certify(held_out.churn, run.predict(held_out)).claims[0],
    )
    assert (claim.n, claim.upper) == (wanted.n, wanted.upper)
    assert claim.n + run.summary.training_rows == 400
    assert run.certificate.verdict == "certified"
    assert list(run.summary.importance)[:2] == ["spend", "plan"]
    assert {tried.family for tried in run.summary.tried} == {
        "linear",
        "kernel",
        "forest",
        "boosted",
    }
    assert verify(run.certificate, table, model=run)


@pytest.mark.parametrize("target", ["churn", "spend"])
def test_neither_the_held_out_rows_nor_the_threads_change_the_model(customers, target):
    table = customers(150)
    first = fit(table, target, seed=3)
    other = customers(150, seed=1).assign(plan="unheard of", age=1e6)
    rows = first.stored.provenance.held_out
    table.iloc[rows] = other.iloc[rows]
    with joblib.parallel_config("sequential"):
        second = fit(table, target, seed=3)
    assert second.stored.provenance.held_out.tolist() == rows.tolist()
    assert second.summary.tried == first.summary.tried
    assert second.summary.cap == first.summary.cap
    for name, column in first.predictions(other).columns().items():
        assert (second.predictions(other).columns()[name] == column).all()


def test_the_bound_fails_as_often_as_delta_allows_and_no_more():
    """On noise every model errs half the time, and a forest is perfect on any row that it saw."""
    failures, runs, delta = 0, 80, 0.3
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        table = {"a": rng.random(60), "b": rng.random(60), "y": rng.integers(2, size=60)}
        run = fit(table, "y", model="forest", confidence=1 - delta, seed=seed)
        failures += run.certificate.claims[0].upper < 0.5
    assert runs * delta / 2 < failures <= binom.ppf(0.99, runs, delta)


def test_regression_claims_hold_together():
    failures, runs, delta = 0, 40, 0.4
    grid = norm.ppf((np.arange(2000) + 0.5) / 2000)
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        x, new = rng.normal(size=150), rng.normal(size=2000)
        run = fit(
            {"x": x, "y": x + rng.normal(size=150)}, "y", model="linear", confidence=1 - delta
        )
        predictions, truth = run.predictions({"x": new}), new + grid
        lower, upper = predictions.intervals.T
        error = np.minimum(np.abs(predictions.values - truth), run.summary.cap).mean()
        coverage = np.mean((lower <= truth) & (truth <= upper))
        failures += (
            error > run.certificate.claims[0].upper or coverage < run.certificate.claims[1].lower
        )
    assert 0 < failures <= binom.ppf(0.99, runs, delta)


def test_noise_in_5000_columns_is_not_learned():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(50, 5000))).assign(y=rng.integers(2, size=50))
    run = fit(table, "y")
    assert run.certificate.claims[0].upper > 0.5
    assert 0.3 < np.mean([tried.loss for tried in run.summary.tried]) < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_tiny_classes_and_useless_columns_fit(seed):
    table = {"x": np.sin(np.arange(9)), "same": [1] * 9, "y": list("aaaaaaabc")}
    for columns in (table, {"same": table["same"], "gap": [None] * 9, "y": table["y"]}):
        run = fit(columns, "y", seed=seed)
        shares = np.array(list(run.predictions(columns).probabilities.values()))
        np.testing.assert_allclose(shares.sum(axis=0), 1)
        assert np.isfinite([tried.loss for tried in run.summary.tried]).all()


def test_units_do_not_matter():
    rng = np.random.default_rng(0)
    a, moments = rng.normal(size=200), 1.7e9 + rng.random(200) * 1e7
    run = fit({"a": a, "moment": moments, "y": 3 * a}, "y", keep="a")
    np.testing.assert_allclose(run.predict({"a": [10.0], "moment": [1.7e9]}), 30, rtol=1e-4)
    assert run.certificate.claims[1].estimate > 0.7


def test_a_group_that_gives_the_label_away_stays_on_one_side():
    rng = np.random.default_rng(0)
    user = np.arange(600) // 10
    table = {
        "user": user,
        "x": rng.random(60)[user] + rng.normal(0, 1e-5, 600),
        "y": rng.integers(2, size=60)[user],
    }
    run = fit(table, "y", group="user", model="forest")
    claim = run.certificate.claims[0]
    assert (claim.unit, claim.method) == ("groups", "gaffke")
    assert claim.upper > 0.45
    assert verify(run.certificate, table, model=run)
    trained_on = pd.DataFrame(table).drop(index=run.stored.provenance.held_out)
    with pytest.raises(InputError, match="training groups and has no others"):
        certify_model(run, trained_on.assign(x=0.5))


def test_drift_shows_in_the_past_to_future_estimate():
    rng = np.random.default_rng(0)
    days, x = np.arange(600), rng.normal(size=600)
    table = {"day": np.datetime64("2024-01-01") + days, "x": x, "y": (x > 0) ^ (days > 440)}
    run = fit(table, "y", model="boosted", split="random")
    assert run.certificate.claims[0].upper < 0.15
    assert run.summary.forecast.loss > 1.5 * run.certificate.claims[0].upper
    assert "says nothing about the future" in run.certificate.notes[0]
    table["day"] = days / 7
    assert fit(table, "y", model="linear", time="day", split="random").summary.forecast


def test_a_test_table_certifies_without_the_rows_that_it_shares(customers):
    table, test = customers(200), customers(100, seed=1)
    mixed = pd.concat([test, table[:40], test[:10]])
    with pytest.raises(InputError, match=r"40 of its 150 rows(?s:.*)--repeats copies"):
        fit(table, "churn", test=mixed, model="linear")
    run = fit(table, "churn", test=mixed, model="forest", repeats="copies", metric="error")
    claim = run.certificate.claims[0]
    assert (run.summary.training_rows, claim.n, claim.unit) == (200, 100, "distinct rows")
    assert claim.upper == certify(test.churn, run.predict(test)).claims[0].upper
    assert claim.upper == certify_model(run, test).claims[0].upper
    assert verify(run.certificate, mixed, model=run)
    with pytest.raises(InputError, match="fitted to"):
        certify_model(run, table)
    with pytest.raises(InputError, match="repeats the model's training rows"):
        certify_model(run, table[::-1])
    with pytest.raises(InputError, match="test table has no column 'plan'"):
        fit(table, "churn", test=test.drop(columns="plan"))


def test_training_rows_are_recognised_where_rows_can_repeat():
    rng = np.random.default_rng(0)
    table, new = (pd.DataFrame(rng.integers(2, size=(300, 13))) for _ in range(2))
    run = fit(table, "12", test=new, model="linear")
    assert run.certificate.claims[0].n == 300
    with pytest.raises(InputError, match="repeats the model's training rows"):
        certify_model(run, pd.concat([new, table[:150]]))


def test_missing_labels_in_new_rows_are_never_dropped_in_silence(customers):
    run, new = fit(customers(), "spend", model="linear"), customers(100, seed=1)
    whole = certify_model(run, new[1:], two_sided=True).claims
    new.loc[0, "spend"] = np.nan
    with pytest.raises(InputError, match="missing in row 1"):
        certify_model(run, new)
    assert certify_model(run, new, two_sided=True, labelled_only=True).claims == whole
    error, coverage = certify_model(run, new, missing="worst", two_sided=True).claims
    assert error.upper > whole[0].upper
    assert coverage.lower < whole[1].lower < whole[1].upper < coverage.upper


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 1.5}, "between 0 and 1"),
        ({"seed": -1}, "seed"),
        ({"model": "deep"}, "one of auto"),
        ({"cap": 3}, "cap"),
        ({"metric": "capped_absolute_error"}, "read as classes"),
        ({"drop": "churn"}, "is the target"),
        ({"group": "plan"}, "Too few groups"),
        ({"time": "plan"}, "not a date"),
        ({"drop": "spent"}, "Did you mean 'spend'"),
    ],
)
def test_bad_options_are_refused(customers, options, message):
    with pytest.raises(InputError, match=message):
        fit(customers(), "churn", **options)


def test_true_and_false_may_come_back_as_one_and_zero():
    rng = np.random.default_rng(0)
    flag, x = rng.random(200) < 0.5, rng.normal(size=200)
    run = fit({"flag": flag, "x": 1e-308 * x, "y": flag ^ (x > 1)}, "y", model="linear")
    assert (
        run.predict({"flag": flag * 1, "x": x * 0}) == run.predict({"flag": flag, "x": x * 0})
    ).all()


def test_predict_names_blank_columns_and_infinite_numbers(customers):
    run, new = fit(customers(), "churn", model="linear"), customers(20, seed=1)
    assert run.predictions(new).notes == ()
    new = new.assign(plan=None, spend=new["spend"].where(new.index > 1, np.inf))
    blank, infinite = run.predictions(new).notes
    assert blank.startswith("No row has a value for 'plan'.")
    assert infinite == "Infinite numbers count as missing: 'spend' (2)."
