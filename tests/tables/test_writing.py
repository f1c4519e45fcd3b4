import csv
import io

import numpy as np
import pytest

from certlearn.errors import InputError
from certlearn.tables import read_table, write_csv, writing


def written(name, values):
    write_csv({name: values}, stream := io.StringIO(newline=""))
    stream.seek(0)
    return [cell for (cell,) in csv.reader(stream)]


def test_formulas_are_neutralised():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=cmd|x", "-(1+A1)", '=""']
    assert written("=x", formulas) == ["'" + text for text in ["=x", *formulas]]


def test_labels_and_numbers_are_unharmed():
    labels = ["-1", "+1", "-1.5e-3", "<=50K", "+", "-", "+/-", "A+", 'a,"b"', "c\rd", "e\nf", ""]
    assert written("y", labels) == ["y", *labels]
    assert written("y", np.array([-1.0, 0.1, np.nan])) == ["y", "-1", "0.1", ""]


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch, contents):
    path = tmp_path / "out.csv"
    write_csv({"y": ["é", None]}, path)

    def disk_full(texts, stream):
        stream.write("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(writing, "_write", disk_full)
    with pytest.raises(InputError, match="No space left"):
        write_csv({"y": ["new"]}, path)
    assert list(tmp_path.iterdir()) == [path]
    assert contents(read_table(path)) == {"y": ("Texts", ["é", None])}
