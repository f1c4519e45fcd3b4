import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from certlearn import InputError, certify, certify_table, fit, sample, verify
from certlearn.cli import main

RNG, SIZE = np.random.default_rng(0), 6000
DOUBT = RNG.beta(0.1, 2, SIZE) / 2
GUESS = RNG.integers(0, 2, SIZE)
TRUTH = GUESS ^ (RNG.random(SIZE) < DOUBT)
POOL = pd.DataFrame({"id": [f"{i:05}" for i in range(SIZE)], "p": GUESS, "sure": 1 - DOUBT})
COLUMNS = {"label": "label", "prediction": "p"}


def filled(pool=POOL, labels=300, seed=0):
    sheet = sample(pool, probability="sure", labels=labels, seed=seed)
    return pd.DataFrame(sheet).assign(label=TRUTH[sheet.rows])


@pytest.fixture(scope="module")
def sheet():
    return filled()


def test_the_design_survives_sorting_and_a_spreadsheet(sheet, tmp_path):
    assert sheet["id"].is_unique
    claim = certify_table(sheet, **COLUMNS).claims[0]
    saved = sheet.sort_values("label").astype({"id": int, "sure": float}).round(1)
    saved.rename(columns=str.upper).to_csv(tmp_path / "s.csv", sep=";", decimal=",", index=False)
    again = certify_table(tmp_path / "s.csv", report=tmp_path / "r.html", **COLUMNS)
    assert (again.claims[0].upper, claim.method) == (claim.upper, "stratified")
    assert "on the pool of 6,000 rows" in (tmp_path / "r.html").read_text("utf-8")
    assert verify(again, tmp_path / "s.csv").ok
    # Counted as a uniform sample, the sheet would give quite another error.
    assert claim.estimate < (sheet["label"] != sheet["p"].astype(int)).mean() / 1.5
    assert (TRUTH != GUESS).mean() < claim.upper


def test_future_data_cost_a_little_more_and_both_sides_mirror(sheet):
    pool = certify_table(sheet, two_sided=True, metric=["error", "accuracy"], **COLUMNS)
    future = certify_table(sheet, two_sided=True, about="future", **COLUMNS)
    error, accuracy, wider = *pool.claims, future.claims[0]
    assert wider.lower < error.lower < error.estimate < error.upper < wider.upper
    assert accuracy.lower == pytest.approx(1 - error.upper)
    assert verify(future, sheet).ok


def test_predictions_may_be_respelled_or_added(sheet):
    words, upper = {0: "no", 1: "yes"}, certify_table(sheet, **COLUMNS).claims[0].upper
    spelled = sheet.assign(p=sheet["p"].astype(int).map(words), label=sheet["label"].map(words))
    assert certify_table(spelled, **COLUMNS).claims[0].upper == upper
    assert certify_table(sheet.assign(q=1), label="label", prediction="q").claims[0].upper > upper


def test_related_rows_are_named_before_the_labelling_and_each_answer_works():
    pool = POOL.assign(patient=np.arange(SIZE) // 50)
    drawn = sample(pool, probability="sure", labels=200, about="future")
    assert "values of 'patient' repeat" in drawn.notes[-1]
    sheet = pd.DataFrame(drawn).assign(label=TRUTH[drawn.rows])
    with pytest.raises(InputError, match="'patient'") as asked:
        certify_table(sheet, **COLUMNS)
    assert [answer.option for answer in asked.value.answers] == ["about", "group"]
    for answer in asked.value.answers:
        assert certify_table(sheet, **{answer.option: answer.value}, **COLUMNS).claims[0].n == 200


def test_copies_cannot_be_merged_once_the_sheet_is_drawn(sheet):
    with pytest.raises(InputError, match="remove the copies from the pool"):
        certify_table(sheet, repeats="copies", **COLUMNS)


def test_a_pool_of_repeated_items_says_nothing_of_future_data():
    repeated = filled(POOL.assign(id=np.arange(SIZE) // 50), 100)
    assert certify_table(repeated, **COLUMNS).claims[0].n == 100
    with pytest.raises(InputError, match="only 66 values of 'id'"):
        certify_table(repeated, about="future", **COLUMNS)
    assert verify(certify_table(repeated, about="future", item="none", **COLUMNS), repeated).ok


def test_misleading_confidences_keep_the_level():
    pool, truth = POOL.assign(sure=np.where(TRUTH == GUESS, 1 - DOUBT, 1)), (TRUTH != GUESS).mean()
    bounds = [
        certify_table(filled(pool, 100, seed), **COLUMNS).claims[0].upper for seed in range(20)
    ]
    assert np.mean(np.less(bounds, truth)) <= 0.1


def test_labelling_the_whole_pool_gives_its_error():
    claim = certify_table(filled(POOL[:200], 200), **COLUMNS).claims[0]
    assert claim.upper == pytest.approx((TRUTH != GUESS)[:200].mean())


def test_a_class_probability_is_doubtful_in_the_middle():
    chances = POOL.assign(sure=np.where(GUESS, 1 - DOUBT, DOUBT))
    assert DOUBT[sample(chances, probability="sure", labels=300).rows].mean() > 1.5 * DOUBT.mean()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s[1:], "299 rows, but 300 were drawn"),
        (lambda s: s.assign(label=s["label"].mask(s.index == 7)), "1 missing value"),
        (lambda s: pd.concat([s[1:], s[1:2]]), "twice"),
        (lambda s: pd.concat([s, filled(seed=1)]), "another sheet"),
        (lambda s: s.drop(columns="certlearn_design"), "lost its column"),
        (lambda s: s.replace("of", "of1", regex=True), "did not write"),
        (lambda s: s.assign(certlearn_design=sorted(s["certlearn_design"])), "whole rows"),
        (lambda s: s.assign(p=s["p"].mask(s.index == 7, "2")), "'p' has changed"),
        (lambda s: s.assign(p=s["label"]), "'p' has changed"),
    ],
)
def test_a_damaged_sheet_is_refused(sheet, edit, message):
    with pytest.raises(InputError, match=message):
        certify_table(edit(sheet), **COLUMNS)


def test_nothing_takes_a_sheet_for_a_uniform_sample(sheet):
    for job in (
        lambda: certify_table(sheet, sequential=True, **COLUMNS),
        lambda: certify_table(sheet, metric="auc", label="label", probability="sure"),
        lambda: fit(sheet, target="label"),
        lambda: sample(sheet, probability="sure", labels=5),
        lambda: certify([0, 1], [0, 1], about="pool"),
    ):
        with pytest.raises(InputError, match="sheet from `sample`"):
            job()


def test_the_command_keeps_cells_as_typed_and_never_replaces_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POOL.to_csv("pool.csv", index=False)
    line = "sample pool.csv --probability sure --labels 50 --out sheet.csv"
    assert [CliRunner().invoke(main, line).exit_code for _ in range(2)] == [0, 0]
    drawn = pd.read_csv("sheet.csv", dtype=str)
    assert set(drawn["id"]) < set(POOL["id"])
    drawn.assign(label=1).to_csv("sheet.csv", index=False)
    assert "may hold labels" in CliRunner().invoke(main, line).output
    assert "only 6,000 rows" in CliRunner().invoke(main, line.replace("50", "7000")).output
    assert "from 0 to 1" in CliRunner().invoke(main, line.replace("sure", "id")).output


def test_a_sheet_of_the_first_release_is_read():
    tags = [
        "row3-b-1of2-2of2-k0db9319eb18bb8-xfa63bz",
        "row2-a-1of2-2of2-k0db9319eb18bb8-xc52dcz",
        "row4-b-1of2-2of2-k0db9319eb18bb8-x9af86z",
    ]
    stored = {"certlearn_design": tags, "p": ["a", "b", "b"], "label": ["a", "b", "b"]}
    assert certify_table(stored, **COLUMNS).claims[0].upper == pytest.approx(1 / 4)
    with pytest.raises(InputError, match="'p' has changed"):
        certify_table(stored | {"p": ["a"] * 3}, **COLUMNS)
