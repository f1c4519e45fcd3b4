import hashlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import certlearn
from certlearn.errors import InputError
from certlearn.tables import column_names, count_rows, fingerprint, read_table


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "runs [1]*"
    path.mkdir()

    def write(name, **columns):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path / name)
        return path

    return write


def test_parts_are_aligned_by_name_and_read_in_order(folder):
    folder("part.10.parquet", Y=["c"], x=[2.5])
    folder("part.2.parquet", x=pa.array([1, 2], pa.int8()), y=["a", "b"])
    folder("part.3.parquet", other=pa.array([], pa.bool_()))
    folder("part.4.parquet")
    path = folder("part.[*]", x=pa.nulls(1), y=pa.nulls(1))
    for name in ("_SUCCESS", "_metadata", ".part.2.parquet.crc"):
        (path / name).write_bytes(b"PAR1")
    table = read_table(path)
    np.testing.assert_array_equal(table.columns["x"].values, [1, 2, 2.5, np.nan])
    assert table.columns["y"].codes.tolist() == [0, 1, 2, -1]
    assert (table.where(2), table.notes) == ("row 1 of part.10.parquet", ())
    assert count_rows(path, ["y"]).locate([2]) == ["row 2 of part.2.parquet"]


def test_folder_names_are_cells(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3], "_site": ["a/b 'c'", None, "z"], "year": [9, 9, 10]})
    frame.to_parquet(tmp_path / "t", partition_cols=["_site", "year"])
    table = read_table(tmp_path / "t")
    table = table.take(table.columns["x"].values.argsort())
    assert table.columns["year"].values.tolist() == [9, 9, 10]
    site = table.columns["_site"]
    assert (site.levels, site.codes.tolist()) == (("a/b 'c'", "z"), [0, -1, 1])


def test_more_files_than_one_query_takes(folder):
    for at in range(70):
        path = folder(f"{at}.parquet", x=pa.array([None if at == 69 else at], pa.int64()))
    np.testing.assert_array_equal(read_table(path).columns["x"].values, [*range(69), np.nan])
    assert count_rows(path, [], numbers=["x"]).counts.tolist() == [1] * 70


def test_skipped_files_are_named(folder):
    folder("_temporary/b.parquet", x=[2])
    path = folder("a.parquet", x=[1])
    (path / "c.parquet").touch()
    assert "'_temporary', 'c.parquet'" in read_table(path).notes[0]
    assert "'c.parquet'" in certlearn.certify_table(path, score="x").notes[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.csv", b"x\n1\n", "'b.csv' is no Parquet"),
        ("b.parquet", b"PAR1\x15 cut short", "'b.parquet' cannot be read"),
        ("_delta_log", b"", "deleted rows"),
    ],
)
def test_a_file_that_may_hold_rows_is_never_dropped(folder, name, content, message):
    path = folder("a.parquet", x=[1])
    (path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)


def test_rows_are_not_read_twice_through_a_link(folder):
    path = folder("day=1/a.parquet", x=[1])
    (path / "latest").symlink_to(path / "day=1")
    with pytest.raises(InputError, match="same rows"):
        read_table(path)


def test_columns_that_differ_matter_once_they_are_read(folder):
    folder("a.parquet", x=[1], y=[1], z=[1])
    path = folder("b.parquet", x=[2], y=["one"])
    assert column_names(path) == ["x", "y", "z"]
    assert read_table(path, only=["x"]).n_rows == 2
    with pytest.raises(InputError, match=r"'b\.parquet' lacks the column 'z'"):
        read_table(path, only=["z"])
    with pytest.raises(InputError, match=r"bigint in 'a\.parquet' but varchar in 'b\.parquet'"):
        read_table(path, only=["y"])


def test_the_fingerprint_is_as_documented(folder):
    folder("k=1/b.parquet", x=[1])
    path = folder("k=1/a.parquet", x=[0])
    (path / "_SUCCESS").touch()
    lines = [
        f"{hashlib.sha256((path / name).read_bytes()).hexdigest()}  {name}\n"
        for name in ("k=1/a.parquet", "k=1/b.parquet")
    ]
    assert fingerprint(path) == ("file", hashlib.sha256("".join(lines).encode()).hexdigest())
    with pytest.raises(InputError, match="part of the table"):
        certlearn.certify_table(path, score="x", out=path / "certificate.json")


def test_a_model_is_fitted_to_a_folder_and_predicts_it(customers, tmp_path):
    customers(200).to_parquet(tmp_path / "t", partition_cols=["plan"])
    run = certlearn.fit(tmp_path / "t", target="churn", model="linear")
    assert len(run.predict(tmp_path / "t")) == 200
    assert certlearn.verify(run.certificate, tmp_path / "t", model=run)
