"""A long CSV file is parsed once, and gives the answers that the same rows give in a short one."""

import numpy as np
import pandas as pd
import pytest

from certlearn import InputError, certify_table
from certlearn.draws.surveys import Survey
from certlearn.tables import csv_rows, read_table, scans
from certlearn.tables.parts import expect_passes, unchanging

N = 600


def tables():
    rng = np.random.default_rng(0)
    y, sets = rng.integers(2, size=N), rng.integers(30, size=N)
    plain = pd.DataFrame({"y": y, "p": y ^ (rng.random(N) < 0.2), "chance": rng.random(N)})
    days = np.datetime64("2024-01-01") + np.sort(rng.integers(100, size=N))
    seconds = np.datetime64("2024-01-01T00:00:00") + np.sort(rng.integers(10**7, size=N))
    drifting = plain.assign(p=y ^ (rng.random(N) < np.linspace(-0.3, 0.9, N)))
    lots = [f"L{at}" for at in sets]
    users = [f"u{at}" for at in range(N)]
    return {
        "ordinary": (plain.assign(id=range(N), day=days, lot=lots, user_id=users), None),
        "few users twice": (plain.assign(user_id=[" u1", "NA", "", *users[:-3]]), None),
        "users": (plain.assign(user_id=lots), "user_id"),
        "lots": (plain.assign(lot=lots, p=y ^ (sets % 3 == 0)), "'lot'"),
        "days": (drifting.assign(day=days), "move with"),
        "seconds": (drifting.assign(created_at=seconds), "move with"),
        "copies": (pd.concat([plain, plain]), "occurs 2 times"),
    }


@pytest.mark.parametrize(("table", "question"), tables().values(), ids=tables())
def test_one_parse_gives_the_same_answer(tmp_path, monkeypatch, table, question):
    table.to_csv(path := tmp_path / "results.csv", index=False)

    def answer():
        try:
            return certify_table(path, label="y", prediction="p").to_json()
        except InputError as error:
            return f"Asked: {error}"

    expected, parses, source = answer(), [], csv_rows.csv_source
    assert expected.startswith("Asked") == bool(question)
    assert (question or "claims") in expected
    monkeypatch.setattr(scans, "LEAST_BYTES", 0)
    monkeypatch.setattr(csv_rows, "csv_source", lambda *args: parses.append(1) or source(*args))
    assert answer() == expected
    assert len(parses) == 1


@pytest.mark.parametrize("ending", ["", "Total,30,30\n"])
def test_hashed_ids_repeat_as_typed_ones_do(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("certlearn.draws.surveys._FEW_IDS", 0)
    ids = ["a", " a", "a\t", "A", "07", "7", "", "NA", "b\u00a0", "b"]
    rows = "".join(f"{one},1,1\n" for one in (ids[: 6 if ending else None] * 5))
    (path := tmp_path / "t.csv").write_text(f"user,y,p\n{rows}{ending}", encoding="utf-8")

    def repetition():
        with unchanging(path):
            expect_passes(path, ["user", "y", "p"])
            return Survey(path, ["user", "y", "p"]).repetition("user")

    expected = repetition()
    assert (expected.rows, expected.most) == (30 if ending else 40, 15)
    monkeypatch.setattr(scans, "LEAST_BYTES", 0)
    assert repetition() == expected
    if not ending:
        frame = pd.DataFrame({"user": [None if one == "NA" else one for one in ids] * 5})
        assert Survey(frame, ["user"]).repetition("user") == expected


@pytest.mark.parametrize(
    "last",
    [
        *("2024-02-29 23:59:59.123456Z", "1969-12-31T00:00:00.5+00:00", "", "NA", "null", "soon"),
        *("2023-02-29 00:00:00", "2024-01-01 24:00:00", "2024-01-01 10:00:00+02:00", "2024-01-01"),
    ],
)
def test_timestamps_are_read_as_in_a_short_file(tmp_path, monkeypatch, last):
    rows = [*["2024-01-31T07:08:09"] * 250, last]
    (path := tmp_path / "t.csv").write_text("y,at\n" + "".join(f"1,{row}\n" for row in rows))
    expected = read_table(path).columns["at"]
    monkeypatch.setattr(scans, "LEAST_BYTES", 0)
    np.testing.assert_equal(vars(read_table(path).columns["at"]), vars(expected))
