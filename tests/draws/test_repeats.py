import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from certlearn.draws.questions import QuestionError
from certlearn.draws.repeats import HashedRows, RepeatCounts
from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import draw_sample
from certlearn.tables import read_table


def sample_of(frame, seed=0, **roles):
    return draw_sample(read_table(frame, as_text=["y", "g"]), Roles("y", **roles), seed)


def asked(frame, **roles):
    with pytest.raises(QuestionError) as question:
        sample_of(frame, **roles)
    return [(answer.option, answer.value) for answer in question.value.answers]


def noise(n=200, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=list("abc"))
    return frame.assign(y=rng.integers(2, size=n))


def balanced(frame):
    rare = frame[frame.y == 1]
    extra = rare.sample(len(frame) - 2 * len(rare), replace=True, random_state=0)
    return pd.concat([frame, extra], ignore_index=True)


REPEATS = [("repeats", "copies"), ("repeats", "real")]


@pytest.mark.parametrize("columns", [["a", "y"], ["a", "b", "c", "y"]])
@pytest.mark.parametrize("copied", ["twice", "fifty times", "a class", "a few", "a bootstrap"])
@pytest.mark.parametrize("numbered", [False, True])
def test_copying_asks_and_each_answer_is_followed(copied, numbered, columns):
    original = noise()[columns]
    extra = {
        "twice": original,
        "fifty times": pd.concat([original] * 49),
        "a class": original[original.y == 1].sample(900, replace=True, random_state=0),
        "a few": pd.concat([original[:30]] * 12),
        "a bootstrap": original.sample(200, replace=True, random_state=0),
    }[copied]
    frame = pd.concat([original, extra]).sample(frac=1, random_state=1).reset_index(drop=True)
    frame = frame.assign(row=range(len(frame))) if numbered else frame
    assert asked(frame) == REPEATS
    once, all_rows = sample_of(frame, repeats="copies"), sample_of(frame, repeats="real")
    assert once.unit == "distinct rows"
    assert sorted(frame.a[once.rows]) == sorted(original.a)
    assert (all_rows.unit, all_rows.n_units, all_rows.links) == ("rows", len(frame), ())


@pytest.mark.parametrize("levels", [[4] * 6, [4] * 4, [2] * 16, [52, 2, 4, 5, 22]])
@pytest.mark.parametrize("learnable", [False, True])
def test_oversampling_on_discrete_columns_asks(levels, learnable):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=(1000, len(levels)))
    score = rng.normal(size=1000) + learnable * (codes / levels).sum(axis=1) * 3
    frame = pd.DataFrame(codes).assign(y=(score > np.quantile(score, 0.9)).astype(int))
    assert not sample_of(frame).links
    assert asked(balanced(frame)) == REPEATS


@pytest.mark.parametrize("levels", [[4] * 6, [2] * 16, [52, 2, 4, 5, 22]])
def test_part_of_a_discrete_table_pasted_again_asks(levels):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(levels, size=(1000, len(levels))))
    frame["y"] = rng.integers(2, size=1000)
    assert asked(pd.concat([frame, frame[:600]])) == REPEATS


@pytest.mark.parametrize("coding", ["codes", "indicators", "redundant"])
def test_independent_discrete_tables_are_seldom_asked_about(coding):
    """With skewed and correlated columns, and with labels from pure noise to none."""
    rng, questions = np.random.default_rng(0), 0
    for _ in range(50):
        n, width, levels = rng.choice([300, 1000, 3000]), rng.integers(2, 9), rng.integers(2, 13)
        latent = rng.normal(size=(n, width)) + rng.choice([0, 0.5, 1]) * rng.normal(size=(n, 1))
        codes = np.digitize(latent, np.sort(rng.normal(size=levels - 1)))
        score = codes @ rng.normal(size=width)
        score += rng.choice([0, 0.3, 1, 10]) * score.std() * rng.normal(size=n)
        y = score >= np.quantile(score, rng.choice([0.5, 0.8, 0.95]))
        y[:2] = False, True
        frame = pd.DataFrame(codes).add_prefix("x")
        if coding == "indicators":
            frame = pd.get_dummies(frame.astype(str), dtype=int)
        elif coding == "redundant":
            frame = frame.assign(fee=frame.x0 * 2.5, band=frame.x1 // 2)
        try:
            assert sample_of(frame.assign(y=y), keep=list(frame)).n_units == n
        except QuestionError:
            questions += 1
    assert questions <= 5


@pytest.mark.parametrize("levels", [2, 5, 12])
@pytest.mark.parametrize("noisy", [False, True])
def test_rows_of_a_few_categories_count_in_full(levels, noisy):
    rng = np.random.default_rng(0)
    codes = rng.integers(levels, size=(1000, 3))
    frame = pd.DataFrame(codes).map("level {}".format)
    frame["y"] = (codes.sum(axis=1) + noisy * (rng.random(1000) < 0.2)) % 2
    sample = sample_of(frame)
    assert (sample.unit, sample.n_units, sample.links) == ("rows", 1000, ())


@pytest.mark.parametrize("noisy", [False, True])
def test_a_default_vector_counts_in_full_but_hides_no_copies(noisy):
    frame = noise(1000)
    frame.loc[:299, ["a", "b", "c"]] = 0.0
    if not noisy:
        frame.loc[:299, "y"] = 0
    sample = sample_of(frame)
    assert (sample.n_units, sample.links) == (1000, ())
    assert asked(pd.concat([frame, frame[100:700]])) == REPEATS


@pytest.mark.parametrize("kind", ["plans", "products"])
def test_repeats_whose_labels_vary_count_in_full(kind):
    rng = np.random.default_rng(0)
    frame = noise(2000)
    if kind == "plans":
        frame = frame.assign(plan=rng.integers(12, size=2000), fee=lambda frame: frame.plan * 5.5)
        frame.loc[:799, ["a", "b", "c"]] = 0.0
        frame.loc[:799, "y"] *= frame.plan > 5
    else:
        frame = frame.iloc[rng.integers(300, size=2000)].assign(y=rng.random(2000) < 0.1)
    assert sample_of(frame).n_units == 2000


@pytest.mark.parametrize(
    ("name", "values", "is_read"),
    [
        ("id", lambda n: 10**18 + np.arange(n), False),
        ("ref", lambda n: [f"K{i}" for i in range(n)], False),
        ("order", lambda n: np.random.default_rng(0).integers(10**8, size=n), True),
        ("source", lambda n: np.where(np.arange(n) < 400, "old", "new"), True),
    ],
)
def test_a_column_added_after_the_copying_hides_no_copy(name, values, is_read):
    frame = balanced(noise(400).assign(y=lambda frame: (np.arange(400) % 4 == 0) * 1))
    frame[name] = values(len(frame))
    if is_read:
        assert asked(frame) == [("drop", name), ("repeats", "real")]
        assert asked(frame, repeats="copies") == [("drop", name), ("keep", name)]
        assert sample_of(frame, repeats="copies", keep=name).n_units >= 480
    roles = {"drop": name} if is_read else {}
    assert asked(frame, **roles) == REPEATS
    assert sample_of(frame, repeats="copies", **roles).n_units == 400


def test_repeats_within_a_group_stay_but_a_copied_group_asks():
    visits = noise(60).iloc[np.arange(600) // 10].assign(g=np.arange(600) // 10)
    assert len(sample_of(visits, group="g").rows) == 600
    twice = pd.concat([visits, visits.assign(g=visits.g + 60)])
    assert asked(twice, group="g") == REPEATS
    once = sample_of(twice, group="g", repeats="copies")
    assert (once.n_units, len(once.rows)) == (60, 600)


def test_the_second_reading_has_no_copy_and_keeps_the_shares_of_the_classes():
    original = noise(40_000).assign(y=lambda frame: (np.arange(40_000) % 5 == 0) * 1)
    frame = pd.concat([original, original[original.y == 1][:2000]], ignore_index=True)
    sample = sample_of(frame)
    training, held = sample.prefix(34_000), sample.past(34_000)
    second = frame.iloc[held[sample.second_reading(held, training).places]]
    assert sample.n_units == 42_000
    assert second.a.is_unique
    assert not second.a.isin(frame.a[training]).any()
    # Without the thinning it would be 0.167.
    assert second.y.mean() == pytest.approx(0.2, abs=0.012)


def test_counts_add_up_over_ranges_of_hashes():
    rng = np.random.default_rng(0)
    table = read_table(pd.DataFrame(rng.integers(6, size=(500, 4))), as_text=["3"])
    *features, target = table.columns.values()
    rows = HashedRows.of(features, target)
    parts = (rows.features % 3 == part for part in range(3))
    counts = (
        replace(rows, features=rows.features[p], labels=rows.labels[p], classes=rows.classes[p])
        for p in parts
    )
    assert sum((some.counts() for some in counts), RepeatCounts()) == rows.counts()
