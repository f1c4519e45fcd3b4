import re
import shlex
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from markupsafe import escape

import certlearn
from certlearn.cli import main
from certlearn.report import caveats, findings
from certlearn.report.html import report_html
from certlearn.report.markdown import report_markdown
from certlearn.report.terminal import certificate_text
from certlearn.tables import fingerprint, write_csv

COLUMNS = "--label y --prediction a"
COMMANDS = [
    f"certify 'my rows.csv' {COLUMNS} --require 'error<=0.3' --report r.html",
    f"compare 'my rows.csv' {COLUMNS} --prediction b --report r.md",
    "threshold 'my rows.csv' --label y --probability p --require 'recall>=0.5' --report r.md",
    f"monitor 'my rows.csv' {COLUMNS} --require 'error<=0.3' --report r.md",
]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    rng = np.random.default_rng(0)
    p = rng.random(400)
    columns = {"y": rng.random(400) < p**3, "a": p > 0.8, "b": p > 0.5, "p": p}
    columns["region"] = rng.choice(["north", "south"], 400)
    write_csv(columns, "my rows.csv")
    return columns


@pytest.mark.parametrize("command", COMMANDS)
def test_a_report_holds_its_record_and_the_command_gives_it_again(command):
    arguments = shlex.split(command)
    assert CliRunner().invoke(main, arguments).exit_code == 0
    report = Path(arguments[-1]).read_text("utf-8")
    typed = f"certlearn {command}"
    assert (escape(typed) if command.endswith("html") else typed) in report
    for fact in ("2023-11-14", f"certlearn {version('certlearn')}", fingerprint("my rows.csv")[1]):
        assert fact in report
    CliRunner().invoke(main, arguments)
    assert Path(arguments[-1]).read_text("utf-8") == report


def test_a_python_call_can_be_run_and_the_certificate_holds_no_record(monkeypatch):
    first = certlearn.certify_table(
        Path("my rows.csv"), label="y", prediction=["a", "b"], require=["error<=0.4"]
    )
    call = report_markdown(first).partition("To repeat it: ")[2].strip("`\n")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    assert eval(call).to_json() == first.to_json()
    assert "1970-01-01" in report_markdown(first)
    first.save("c.json")
    assert "certlearn verify" in report_markdown(certlearn.Certificate.load("c.json"))


def test_rows_in_memory_stay_out_of_the_call(table):
    found = certlearn.certify(list(table["y"]), list(table["a"]), by=list(table["region"]))
    assert "certify(labels=labels, predictions=predictions, by=by)" in report_markdown(found)


def test_backticks_do_not_end_the_command(table):
    found = certlearn.certify_table({"`<b>": table["y"], **table}, label="`<b>", prediction="a")
    assert r"it: certlearn.certify\_table(table=table, label='\`\<b\>'" in report_markdown(found)


def test_a_fit_names_and_hashes_its_model():
    run = certlearn.fit("my rows.csv", "y", "churn", model="linear")
    page = Path("churn/report.html").read_text("utf-8")
    assert escape("'churn', fitted by certlearn") in page
    assert run.certificate.model.sha256 in page
    assert "certlearn.fit(table=" in page


def test_a_report_by_slices_names_the_column_each_slice_and_the_rows_supplied(table):
    found = certlearn.certify_table(
        table, label="y", prediction="a", by="region", require="error<=0.3"
    )
    text = certificate_text(found)
    assert "'north', 'south' of 'region'" in text
    assert text.count("Slice of 'region'") == 2
    assert "\n  (worst)" in text
    assert "400 rows were supplied" in text
    page = report_html(found)
    assert "A test on 400 rows" in page
    matrix = page.partition('id="confusion"')[2].partition("</table>")[0]
    assert sum(map(int, re.findall(r">(\d+)</td>", matrix))) == 400


def test_a_model_is_told_to_beat_guessing_only_if_it_has_not(table):
    pages = (report_html(certlearn.certify(table["y"], table[name])) for name in "yb")
    assert ["A useful model" in page for page in pages] == [False, True]


def test_a_notebook_shows_the_chart(table):
    assert "<svg" in certlearn.certify(table["y"], table["a"])._repr_html_()


def test_a_range_is_stated_by_the_first_verdict_only(table):
    scores = {"a": table["p"], "b": table["p"] / 2, "c": table["p"] / 3}
    found = certlearn.certify_scores(scores, require="mean>=0.1")
    first, *later = (subject for _, subject, _ in findings.verdicts(found))
    assert first.endswith("if every score lies between 0 and 1")
    assert [one.rpartition(", ")[2] for one in later] == ["given the same range"] * 2


def test_only_items_that_pass_or_fail_are_called_broken(table):
    for new, word in ((table["b"], "Broken"), (1 - table["p"], "Worsened")):
        scores = {"old": 1.0 * table["y"], "new": 1.0 * new}
        assert f"{word} by 'new'" in certificate_text(certlearn.compare(scores, baseline="old"))


def test_only_scores_bring_advice_on_judges(table):
    assert "--judge" in certificate_text(certlearn.certify_table(table, score="p"))
    losses = certlearn.certify_table(table, loss="p", range=(0, 1))
    assert "judge" not in certificate_text(losses) + " ".join(caveats.not_covered(losses))


def test_an_assumption_verifies_in_its_earlier_words_but_not_in_others(table):
    text = certlearn.certify(table["y"], table["a"], sequential=True).to_json()
    today = "You may look as often as you like, and stop at any time."
    for words, holds in (("How often to look, and when to stop, were not.", True), ("", False)):
        assert today in text
        Path("c.json").write_text(text.replace(today, words), "utf-8")
        assert bool(certlearn.verify("c.json")) == holds
