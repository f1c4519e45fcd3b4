import subprocess
import sys
from collections import Counter
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from certlearn.errors import InputError
from certlearn.tables import column_names, count_rows, numbers_of, read_table, scans
from certlearn.tables.parts import expect_passes, unchanging
from certlearn.tables.reading import read_for_drawing


@pytest.mark.usefixtures("either_size")
def test_counts_and_places(save, contents):
    path = save("Title\ny,p,s\nb,1.0,1\n\na ,,0.5\nb,1,1.0\na,NA,.5\nb,1.0,1\n")
    counted = count_rows(path, ["p", "y"], numbers=["s"])
    assert contents(counted.table) == {
        "y": ("Texts", ["a", "b", "b"]),
        "p": ("Texts", [None, "1", "1.0"]),
        "s": ("Numbers", [0.5, 1, 1]),
    }
    assert (counted.counts.tolist(), counted.counts.dtype) == ([2, 1, 2], np.int64)
    assert counted.locate([0, 2], most=3) == ["line 3", "line 5", "line 7"]
    with pytest.raises(InputError, match="line 5, column 'y': 'a' is not a number"):
        numbers_of(counted.table, "y")


def test_many_columns_do_not_overflow_the_key():
    rows = np.random.default_rng(0).integers(0, 2, (50, 100))
    rows[:, :90] = rows[0, :90]
    rows[0] = 1 - rows[0]
    counted = count_rows(rows, [f"x{i}" for i in range(100)])
    assert sorted(counted.counts) == sorted(Counter(map(tuple, rows)).values())


CELLS = ["1", "0.5", "-0", "0", " 2 ", "", "NA", "null", "x", "y", '"p,q"', '"r\ns"', '""']
ODD = ["Total", "mean", "a", "b", "1_0", "+-1", "inf", '  "x"', '"x" ', '"', 'x"y', " ", "1e999"]


@st.composite
def messy_files(draw):
    width = draw(st.integers(1, 3))
    cell = st.sampled_from(draw(st.sampled_from([CELLS[:5], CELLS, CELLS * 3 + ODD])))
    whole = st.lists(cell, min_size=width, max_size=width).map(",".join)
    header = ",".join("abc"[:width])
    odd = st.sampled_from(["", ",", header, "1"]) | st.lists(cell, max_size=4).map(",".join)
    rows = draw(st.lists(whole, max_size=6)) + draw(st.lists(odd, max_size=1))
    title = draw(st.sampled_from([[], [], ["My title"], ["My title", ""]]))
    end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    first = ",".join("123"[:width])
    return end.join([*title, header, first, *draw(st.permutations(rows))]) + end


@given(content=messy_files(), as_numbers=st.booleans())
@settings(derandomize=True, deadline=None, max_examples=150)
def test_duckdb_changes_no_result(tmp_path_factory, contents, content, as_numbers):
    # Only DuckDB allows padding after a quote in a row of several lines.
    assume(not ('"x" ' in content and "r\ns" in content))
    path = tmp_path_factory.getbasetemp() / "messy.csv"
    path.write_bytes(content.encode())

    def result():
        try:
            counted = count_rows(path, ["a"], numbers=["a"] * as_numbers)
            table = read_table(path)
        except InputError as error:
            return str(error)
        assert counted.counts.sum() == table.n_rows
        return contents(counted.table), counted.counts.tolist(), contents(table), table.notes

    expected = result()
    with patch.object(scans, "LEAST_BYTES", 0):
        assert result() == expected
        with unchanging(path):
            with suppress(InputError):
                expect_passes(path, column_names(path))
            assert result() == expected


def test_a_large_file_is_counted_by_duckdb_alone(save):
    path = save("y,p,s\n" + "ham,spam,0.5\nham,ham,\n" * 50_000)
    script = f"""
import sys
from certlearn.tables import column_names, count_rows, counting, is_log
counting.read_raw = None
print(is_log({str(path)!r}), count_rows({str(path)!r}, ["y", "p"], numbers=["s"]).counts)
print({{"pandas", "pyarrow", "narwhals", "charset_normalizer"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["False [50000 50000]", "set()"]


@pytest.mark.usefixtures("either_size")
def test_a_row_of_missing_scores_is_not_taken_for_an_empty_row(save):
    with pytest.raises(InputError, match="line 3 has only empty cells"):
        count_rows(save("a,b\n1,0\n,\n1,1\n"), [], numbers=["a"])
    assert count_rows(save("a,b\n1,0\nNA,NA\n1,1\n,\n"), [], numbers=["a"]).counts.sum() == 3
    assert count_rows(save("id,a\nq,0\n,\nr,1\n"), [], numbers=["a"]).counts.sum() == 2


@pytest.mark.parametrize("row", ["Total,2", "y,p", ",", " , ", ",Total"])
def test_duckdb_gives_up_on_an_irregular_row_among_counted_ones(save, row):
    with patch.object(scans, "LEAST_BYTES", 0):
        assert scans.scan_groups(save("y,p\nham,ham\nham,ham\n"), ["y", "p"], [])
        assert scans.scan_groups(save(f"y,p\nham,ham\n{row}\n"), ["y", "p"], []) is None


@pytest.mark.parametrize("ending", ["", '9,0.5, "z"\n', "Total,,\n", "\n", '9,0.5,"a\nb"\n'])
def test_rows_drawn_from_a_large_file_are_those_of_a_small_one(save, contents, ending):
    rows = "".join(f'0{i},0.{i}0,"w,{i}"\n' for i in range(9))
    path, drawn = save(f"Title\nid,p,word\n{rows}{ending}"), np.array([8, 0, 3])

    def read():
        table, take = read_for_drawing(path, ["P"])
        return contents(table), contents(take(drawn)), contents(take(np.arange(table.n_rows)))

    with patch.object(scans, "LEAST_BYTES", 0):
        scanned = read()
    assert scanned == read()
    assert scanned[1]["p"] == ("Texts", ["0.80", "0.00", "0.30"])
