"""What all commands share in reading: standard input, pipes, encodings and odd labels."""

import gzip
import io
import json
import os
import shlex
import tempfile
import threading
from pathlib import Path

import click
import polars as pl
import pytest
from click.testing import CliRunner

import certlearn
from certlearn.cli import main, options
from certlearn.errors import InputError
from certlearn.tables import write_csv

TABLE = "y,p,q\n" + "".join(f"{i % 2},{i % 2 or i % 7 // 6},{i / 99:.2f}\n" for i in range(90))
CERTIFY = "certify {} --label y --prediction p"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "scratch"))
    folder.mkdir()
    yield
    assert not list(folder.iterdir())


def run(line, stdin=None):
    return CliRunner().invoke(main, shlex.split(line), input=stdin, catch_exceptions=False)


def saved_as(form):
    frame = pl.read_csv(TABLE.encode())
    if form == "gzip":
        return gzip.compress(TABLE.encode())
    getattr(frame, f"write_{form}")(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("form", ["csv", "gzip", "parquet", "json", "ndjson"])
def test_standard_input_gives_the_certificate_of_the_file(form):
    Path("stdin").write_bytes(content := saved_as(form))
    piped = run(CERTIFY.format("-") + " --json --out c.json", content)
    assert piped.stdout == run(CERTIFY.format("stdin") + " --json").stdout != ""
    assert run("verify c.json -", content).exit_code == 0
    assert run("verify - stdin", piped.stdout).exit_code == 0


def test_every_file_that_a_command_reads_may_be_a_pipe():
    files = {"table", "tables", "pool", "pilot", "certificate", "test", "unlabelled", "costs"}
    context = click.Context(main)
    for command in set(main.list_commands(context)) - {"demo", "lab"}:
        params = {param.name: param for param in main.get_command(context, command).params}
        assert {params[name].type for name in files & params.keys()} == {options.INPUT}
        assert "encoding" in params


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_keeps_its_name():
    os.mkfifo("today.csv")
    threading.Thread(target=Path("today.csv").write_text, args=[TABLE], daemon=True).start()
    data = json.loads(run(CERTIFY.format("today.csv") + " --json").stdout)["data"]
    assert (data["name"], data["rows"]) == ("today.csv", 90)


@pytest.mark.parametrize(
    ("line", "stdin", "message"),
    [
        (CERTIFY.format("-"), "", "Error: Standard input is empty"),
        (CERTIFY.format("- -"), TABLE, "was read already"),
        (CERTIFY.format("-"), TABLE + "1\n1,1,1\n", "Error: stdin: line 92 has 1 cell"),
        (CERTIFY.format("-") + " --confidence x", TABLE, "not a valid float"),
        (CERTIFY.format("-") + " --encoding x", TABLE, "no encoding 'x'"),
        ("verify -", TABLE, "Error: stdin is not a certificate"),
    ],
)
def test_messages_name_standard_input(line, stdin, message):
    result = run(line, stdin)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_model_and_a_certificate_remember_the_encoding():
    rows = "город,ответ\n" + "Москва,да\nКазань,нет\nОмск,да\nОмск,нет\n" * 20
    Path("t.csv").write_bytes(rows.encode("cp1251"))
    assert run("fit t.csv --target ответ --model linear --out m --encoding cp1251").exit_code == 0
    assert run("verify m/certificate.json t.csv").exit_code == 0
    for encoding in ("cp1251", "utf-8"):
        assert "\nнет," in run("predict m -", "город\nКазань\n".encode(encoding)).stdout
    Path("new.csv").write_bytes((rows + "Омск,да\n").encode("cp1251"))
    assert run("certify new.csv --model m --out c.json").exit_code == 0
    assert run("verify c.json new.csv --model m").exit_code == 0


def test_labels_that_differ_by_a_last_zero_are_not_merged_unasked():
    labels, predictions = ["1.1", "1.10", "2.5", "2.5"], ["1.1", "1.1", "2.50", "2.50"]
    with pytest.raises(InputError, match=r"both '1.1' and '1.10'"):
        certlearn.certify(labels, predictions)
    for case, error in (("keep", 0.25), ("ignore", 0)):
        assert certlearn.certify(labels, predictions, case=case).claims[0].estimate == error


def test_groups_that_differ_by_a_last_zero_stay_one_draw():
    assert certlearn.certify([0, 1, 1], [0, 1, 1], group=["1.1", "1.10", "2"]).claims[0].n == 2


def test_half_a_character_is_spelled_out():
    certificate = certlearn.certify(["a\ud800", "b"], ["a\ud800", "b"], out="c.json")
    assert certificate.claims[0].estimate == 0
    assert r"a\\ud800" in Path("c.json").read_text()


def test_a_zero_byte_in_a_path_is_bad_input():
    certificate = certlearn.certify([0, 1], [0, 1])
    for use in (
        certificate.save,
        certlearn.verify,
        certlearn.load,
        lambda path: certlearn.certify([0, 1], [0, 1], out=path),
        lambda path: certlearn.certify_table(path, score="a"),
        lambda path: certlearn.fit({"y": [0, 1]}, "y", path),
    ):
        with pytest.raises(InputError):
            use("a\0b")


@pytest.mark.parametrize(
    "line",
    [
        "certify {t} --label y --prediction {p} --metric per_class_recall --by {p}",
        "compare {t} --label y --prediction {p} --prediction q",
        "plan {t} --label y --prediction {p} --require error<0.5",
    ],
)
def test_text_stays_text(line):
    odd = "<script>[red]$\\frac{$'\x1b[31m"
    right = [f"{odd}{i % 2}" for i in range(40)]
    write_csv({"y": right, odd: [right[1], *right[1:]], "q": right}, f"{odd}.csv")
    line = line.format(t=shlex.quote(f"{odd}.csv"), p=shlex.quote(odd))
    for report in ("r.md", "r.html"):
        result, text = run(f"{line} --report {report}"), Path(report).read_text("utf-8")
        assert (result.exit_code, "<script>[red]" in result.stdout) == (0, True)
        assert "\x1b" not in text
        assert "<script>" not in text


def test_a_label_that_was_guarded_as_a_formula_is_the_same_label():
    write_csv({"p": ["+ve", "-ve", "-ve"]}, "p.csv")
    written = Path("p.csv").read_text().split()[1:]
    assert written[0] == "'+ve"
    assert certlearn.certify(["+ve", "-ve", "+ve"], written).claims[0].estimate == 1 / 3
