import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from certlearn.cli import main

FIT = "fit table.csv --target churn --out run --model linear"


def cli(command, status=0):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def table(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = customers().sort_values("churn").assign(row=range(300))
    table.to_csv("table.csv", index=False)
    return table


def test_fit_prints_the_claim_and_writes_a_run_that_verifies(table):
    printed = cli(FIT).stdout
    assert printed.startswith("With 95% confidence, the model's error on new data is at most")
    assert "Left out 'row'" in printed
    report = Path("run/report.html").read_text()
    for heading in ("Where it goes wrong", "The models tried", "Columns left out", "&#39;row&#39;"):
        assert heading in report
    first = contents("run")
    assert json.loads(cli(FIT + " --json").stdout) == json.loads(first["certificate.json"])
    assert contents("run") == first
    assert (
        "Predicting the certifying rows again"
        in cli("verify run/certificate.json table.csv").stdout
    )
    cli(FIT + " --require error<=0.001", status=1)


def test_predict_matches_columns_by_name_and_keeps_the_order(table):
    cli(FIT)
    wanted = pd.read_csv(io.StringIO(cli("predict run table.csv").stdout))
    assert list(wanted) == ["prediction", "probability_no", "probability_yes"]
    assert np.mean(wanted.prediction == table.churn.to_numpy()) > 0.8
    new = table.iloc[::-1, 3::-1].rename(columns=str.upper).assign(PLAN=table.plan.str.upper())
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    cli("predict run new.csv --out out.csv")
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), wanted[::-1].reset_index(drop=True))
    pd.concat([new[:1], new[:1].where(new[:1] == "never"), new[1:2]]).to_csv("new.csv", index=False)
    assert len(cli("predict run new.csv").stdout.splitlines()) == 4
    new.assign(PLAN="gold")[:1].to_csv("new.csv", index=False)
    assert "'plan' (1)" in cli("predict run new.csv").stderr
    new.drop(columns="AGE").to_csv("new.csv", index=False)
    assert "no column 'age'" in cli("predict run new.csv", status=2).stderr
    cli("predict run table.csv --out table.csv", status=2)
    cli("predict run table.csv --out run/model.json", status=2)


def test_a_regression_gives_intervals_and_residuals(table):
    assert "capped at" in cli(FIT.replace("churn", "spend")).stdout
    assert "True value minus predicted" in Path("run/report.html").read_text()
    predicted = pd.read_csv(io.StringIO(cli("predict run table.csv").stdout))
    assert predicted.prediction.between(predicted.lower, predicted.upper).all()
    cli("verify run/certificate.json table.csv")


def test_certify_a_stored_model_on_new_rows(table, customers):
    cli(FIT)
    customers(150, seed=1).to_csv("new.csv", index=False)
    claims = json.loads(
        cli("certify new.csv --model run --label churn --json --out new.json").stdout
    )["claims"]
    assert claims[0]["n"] == 150
    cli("verify new.json new.csv --model run")
    assert "--model" in cli("verify new.json new.csv", status=1).stdout
    cli("certify table.csv --model run --label churn", status=2)


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new, 1))


@pytest.mark.parametrize(
    ("path", "old", "new", "reason"),
    [
        ("run/model.json", b'"yes"', b'"maybe"', "The model was changed"),
        ("run/model.npz", b"array_1", b"array_X", "The model was changed"),
        ("run/certificate.json", b'"upper": 0.', b'"upper": 0.0', "upper is"),
        ("run/certificate.json", b'"seed": 0', b'"seed": 1', "split"),
        ("table.csv", b",no,", b",yes,", "The table was changed"),
    ],
)
def test_an_edit_fails_verification(table, path, old, new, reason):
    cli(FIT)
    edit(path, old, new)
    assert reason in cli("verify run/certificate.json table.csv", status=1).stdout
    if path.startswith("run/model"):
        cli("predict run table.csv", status=2)


def test_counts_that_agree_with_their_bound_but_not_with_the_model_fail(table):
    cli(FIT)
    cli(FIT.replace("run", "other") + " --drop spend")
    forged, honest = (
        json.loads(Path(run, "certificate.json").read_text()) for run in ("run", "other")
    )
    Path("other/certificate.json").write_text(json.dumps(forged | {"model": honest["model"]}))
    cli("verify other/certificate.json")
    assert "stored counts" in cli("verify other/certificate.json table.csv", status=1).stdout


@pytest.mark.parametrize("name", ["notes.txt", "report.html"])
def test_a_folder_with_other_files_is_never_overwritten(table, name):
    Path("run").mkdir()
    Path("run", name).write_text("mine")
    assert "not overwritten" in cli(FIT, status=2).stderr
    assert contents("run") == {name: b"mine"}


@pytest.mark.parametrize(
    ("fault", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "Full"), 2)]
)
@pytest.mark.parametrize("step", ["fsync", "rename"])
def test_a_failed_run_leaves_the_earlier_one_whole(table, monkeypatch, fault, status, step):
    cli(FIT)
    before, real, calls = contents("run"), getattr(os, step), iter(range(99))

    def fail_the_second_time(*arguments):
        if next(calls) == 1:
            raise fault
        return real(*arguments)

    monkeypatch.setattr(os, step, fail_the_second_time)
    cli(FIT + " --seed 1", status)
    assert contents("run") == before
    assert sorted(os.listdir()) == ["run", "table.csv"]


def test_a_model_folder_reads_nothing_outside_itself(table):
    cli(FIT)
    shutil.move("run/model.npz", "outside.npz")
    Path("run/model.npz").symlink_to("../outside.npz")
    assert "outside the folder" in cli("predict run table.csv", status=2).stderr
