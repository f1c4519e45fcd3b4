import gzip

import numpy as np
import pytest

from certlearn.errors import InputError
from certlearn.tables import (
    code_page,
    column_names,
    count_rows,
    numbers_of,
    read_as,
    read_table,
    require_consistent,
)
from certlearn.tables.files import lines_at

pytestmark = pytest.mark.usefixtures("either_size")

HEADER = "label,size,city\n"
BODY = "yes,1250.5,Zürich\nno,-3,Málaga\nno,,Zürich\nyes,0.25,\n"
CLEAN = HEADER + BODY
EXPECTED = {
    "label": ("Texts", ["yes", "no", "no", "yes"]),
    "size": ("Numbers", [1250.5, -3, None, 0.25]),
    "city": ("Texts", ["Zürich", "Málaga", "Zürich", None]),
}
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "thousands": CLEAN.replace("1250.5", '"1,250.50"'),
    "minus last": CLEAN.replace("-3", "3.00-"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN[:-1],
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "empty rows": CLEAN.replace("\n", "\n,,\n"),
    "title": "Results\n\n" + CLEAN,
    "title with a comma": "Results, March\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "comment": "# one, two, three\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": CLEAN.replace(",", " ,  "),
    "padded quotes": CLEAN.replace("Málaga", '  "Málaga" ').replace("yes", '"yes" '),
    "markers": CLEAN.replace(",,", ",n/a,").replace(",\n", ",?\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": HEADER + BODY.replace("\n", ",\n"),
    "margin": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "total": CLEAN + "Total,1247.75,\n",
    "repeated header": CLEAN.replace("no,,", HEADER + "no,,"),
    "second title": CLEAN.replace("no,,", ",,\nPart two,,\n" + HEADER + "no,,"),
    "joined files": CLEAN.replace("no,,", "\ufeff" + HEADER + "no,,"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_saved_equals_the_clean_one(content, save, contents):
    path = save(content)
    assert contents(read_table(path)) == EXPECTED
    assert column_names(path) == list(EXPECTED)
    counted = count_rows(path, ["LABEL"])
    assert contents(counted.table) == {"label": ("Texts", ["no", "yes"])}
    assert counted.counts.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "no,1\n" + BODY, "table.csv: line 6 has 2 cells"),
        (CLEAN + "no,1,Paris,TX\n" + BODY, "line 6 has a cell, 'TX', outside"),
        (CLEAN + 'no,1,"Paris\nno,2,"Rome\n', "line 6 opens a quote"),
        (CLEAN + 'no,1,"Paris', "line 6 opens a quote"),
        (CLEAN + "Average,415,\n", "line 6 looks like a summary"),
        (CLEAN + "Subtotal,415,\n" + BODY, "line 6 looks like a summary"),
        (HEADER + "Total,415,\n" + BODY, "line 2 looks like a summary"),
        ("label,size\n1,yes,4\n2,no,5\n3,no,6\n", "line 2 has a cell, '4', outside"),
        (CLEAN + "no\0,1,Rome\n", "line 6 holds binary data"),
        (" \n\n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("a," * 100_001, "over the limit of 100,000"),
        (HEADER + "x" * 10_000_001 + ",1,2", "line 2 has a cell of over"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_defect_is_named(content, message, save):
    with pytest.raises(InputError, match=message):
        read_table(save(content))
    with pytest.raises(InputError, match=message):
        count_rows(save(content), ["label"])


def test_a_missing_file_or_a_folder_is_bad_input(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path, "https://example.invalid/table.csv"):
        with pytest.raises(InputError, match=r"Cannot read|folder"):
            read_table(path)


def test_skipped_rows_are_noted(save):
    assert read_table(save("Results\n" + CLEAN + ",,\nTotal,1247.75,\n")).notes == (
        "Skipped the title 'Results'.",
        "Skipped the empty row on line 7.",
        "Skipped the total row on line 8.",
    )


SALES = "shop,sold,change,price\n" + "".join(
    f"s{i},{i % 2},{(-1) ** i * i},{i / 3:.2f}\n" for i in range(1, 13)
)


@pytest.mark.parametrize("row", [",6,6,26.00", "Skupaj,6,,26.01", "合计,,,26", "All,6,,"])
def test_a_total_by_any_name_is_no_data(row, save):
    path = save(f"{SALES}{row}\n")
    assert read_table(path).notes == ("Skipped the total row on line 14.",)
    assert count_rows(path, ["sold"], numbers=["price"]).counts.sum() == 12


@pytest.mark.parametrize("row", ["s1,6,6,26", ",6,6,2.17"])
def test_a_doubtful_total_is_named(row, save):
    with pytest.raises(InputError, match="line 14 looks like a total"):
        count_rows(save(f"{SALES}{row}\n"), ["sold"])


ANSWERS = "item,truth,right\n" + "".join(f"w{i},{'ab'[i % 2]},{int(i > 1)}\n" for i in range(12))


@pytest.mark.parametrize("cells", [",,", ",,10", ",12,", ",,0.83", ",12,83.3%", ",all,10"])
def test_a_row_called_total_is_skipped_if_it_adds_up(cells, save):
    assert read_table(save(f"{ANSWERS}Total{cells}\n")).n_rows == 12


@pytest.mark.parametrize("cells", ["a,0", "b,1", "a,", ",11", ",0.9"])
def test_an_item_called_total_is_not_dropped(cells, save, either_size):
    with pytest.raises(InputError, match="line 14 is called a total, but does not add up"):
        count_rows(save(f"{ANSWERS}Total,{cells}\n"), ["truth"], numbers=["right"])


@pytest.mark.parametrize(
    ("cells", "total"),
    [
        ([f"{100 * i}.37" for i in range(1, 11)], '"5,504"'),  # Shown with fewer decimals.
        ([str(100 * i) for i in range(1, 11)], "5502"),  # Added up before they were rounded.
        ([str(100 * i) for i in range(1, 11)] + ["timeout"], "5500"),
        ([str(7 * i * i) for i in range(10)], "200"),  # Their mean is 199.5.
        (["TRUE", "TRUE", "FALSE"] * 4, "8"),
        (["yes", "yes", "no"] * 4, "66.7%"),
        (["1", "1", "0"] * 4, "12"),
        (["0"] * 12, "0"),
    ],
)
def test_totals_as_spreadsheets_show_them(cells, total, save):
    rows = "".join(f"w{i},a,{cell}\n" for i, cell in enumerate(cells))
    assert read_table(save(f"item,truth,x\n{rows}Total,,{total}\n")).n_rows == len(cells)


@pytest.mark.parametrize(
    ("cells", "last"),
    [(["0"] * 9, "0"), (["0.9", "0.7", "0.6"] * 3, "1"), (list("012345678"), "9")],
)
def test_an_item_called_total_that_fits_by_chance_is_not_dropped(cells, last, save):
    rows = "".join(f"w{i},{cell}\n" for i, cell in enumerate(cells))
    with pytest.raises(InputError, match="is called a total"):
        read_table(save(f"item,x\n{rows}Total,{last}\n"))


def test_a_class_called_total_that_was_taken_for_none_is_not_dropped(save, either_size):
    rows = "label,prediction\n" + "date,date\nnone,none\n" * 6
    with pytest.raises(InputError, match="line 14 is called a total"):
        read_table(save(f"{rows}total,none\n"))
    assert read_table(save(f"{rows}Total,-\n")).n_rows == 12


@pytest.mark.parametrize("units", [",-,-", "-,-,-", ",kg,-"])
def test_a_row_of_units_is_no_row_of_missing_values(units, save, either_size):
    path = save(f"id,x,p\n{units}\n" + "".join(f"r{i},{i},0.{i}\n" for i in range(9)))
    with pytest.raises(InputError, match="may hold units"):
        read_table(path, only=["p"])
    with read_as(na="-"):
        assert read_table(path, only=["p"]).n_rows == 10


@pytest.mark.parametrize("rows", ["a,-,-\nb,1,2\n", ",-,3\nb,1,2\n", ",-,-\n,-,-\n"])
def test_dashes_in_a_first_row_of_data_are_missing_values(rows, save):
    assert read_table(save(f"id,x,p\n{rows}")).n_rows == 2


def test_each_part_may_have_its_total(save):
    assert read_table(save(f"{ANSWERS}Total,,10\n" * 2 + "Grand total,,20\n")).n_rows == 24


def test_a_total_under_many_rows_is_no_data(save, either_size):
    path = save("shop,sold\n" + "".join(f"s{i},{i}\n" for i in range(1500)) + "Skupaj,1124250\n")
    assert read_table(path).n_rows == read_table(path, as_text=["sold"]).n_rows == 1500


def test_a_sum_by_chance_is_data(save):
    assert read_table(save("id,x\na,1\nb,2\nc,3\nd,6\n")).n_rows == 4
    assert read_table(save("id,x\n" + "a,1\nb,-1\n" * 9 + "c,1\nd,1\n")).n_rows == 20
    assert read_table(save(SALES + "s13,6,-13,4.33\n")).n_rows == 13


@pytest.mark.parametrize(
    ("page", "word"), [("cp1250", "Łódź"), ("cp1251", "да"), ("Shift-JIS", "男、表"), ("gbk", "是")]
)
def test_a_named_encoding_serves_files_that_are_not_unicode(page, word, save):
    with code_page(page):
        for encoding in (page, "utf-8", "utf-16"):
            table = read_table(save(f"n,{word}\n1,{word}x\n".encode(encoding)))
            assert (table.columns[word].levels, table.notes) == ((word + "x",), ())
    with pytest.raises(InputError, match="--encoding"):
        read_table(save(f"n,{word}\n1,a\n".encode(page))).find(word)


def test_total_can_be_a_category(save):
    assert read_table(save("kind,x\ntotal,1\naverage,2\npartial,1\ntotal,3\n")).n_rows == 4


def test_rows_know_their_lines(save):
    table = read_table(save('Title\n\na,b\n1,"two\nlines"\n\n2,x\n3,y\n'))
    assert [table.where(row) for row in range(3)] == ["line 4", "line 7", "line 8"]
    assert table.take([2, 0]).take([0]).where(0) == "line 8"


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("score\n1\n\n0\n\n", [1, None, 0]),
        ('score\n1\n0\n""\n', [1, 0, None]),
        ("score\n0,5\n0,25\n1\n", [0.5, 0.25, 1]),
        ("My results\nscore\n1\n0\n", [1, 0]),
        (",score\n0,1\n1,0\n", [1, 0]),
        ("id score\n1   0.5\n2   1\n", [0.5, 1]),
        ("score,n\n", []),
    ],
)
def test_narrow_files(content, values, save, contents):
    assert contents(read_table(save(content)))["score"] == ("Numbers", values)
    assert count_rows(save(content), [], numbers=["score"]).counts.sum() == len(values)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("39, State-gov, ?\n50, Private, a\n38, Private, b\n", ["x0", "x1", "x2"], 3),
        ("0,1\n1,1\n0,0\n", ["x0", "x1"], 3),
        ("cat,dog\ndog,dog\ncat,cat\n", ["x0", "x1"], 3),
        ("0,1,2\n0.5,0.1,7\n0.2,0.3,9\n", ["0", "1", "2"], 2),
        ("item,2023,2024\nq1,0,1\nq2,1,1\n", ["item", "2023", "2024"], 2),
        ("y,p\nowl,bat,\ncat,cat,\n", ["y", "p"], 2),
        (",a,a,a_1\n0,1,2,3\n", ["unnamed_0", "a_2", "a_3", "a_1"], 1),
    ],
)
def test_headers(content, names, n_rows, save):
    table = read_table(save(content))
    assert (list(table.columns), table.n_rows) == (names, n_rows)


def test_a_number_that_could_be_two_is_settled_by_its_file_or_refused(save):
    assert numbers_of(read_table(save("a;b\n1.234;0,5\n")), "a") == [1234]
    assert numbers_of(read_table(save("a;b\n1.234;0.5\n"), only=["a"]), "a") == [1.234]
    assert numbers_of(read_table(save('a,b\n1.234,"1,2"\n2.5,3\n')), "a")[0] == 1.234
    for content in ("a;b\n7;1\n1.234;5\n", "a\tb\n7\t1\n1,234\t5\n"):
        with pytest.raises(InputError, match=r"line 3, column 'a': '1.234' is ambiguous"):
            require_consistent(read_table(save(content)), "a")


@pytest.mark.parametrize("word", ["é", "año", "Größe", "25°C – 5€", "Zürich", "ÉTÉ", "£x", "µg/m³"])
def test_a_lone_windows_letter(word, save):
    table = read_table(save(f"n,word\n1,{word}\n".encode("cp1252")))
    assert table.columns["word"].levels == (word,)
    assert "Windows-1252" in table.notes[0]


def test_names_and_paths_stay_text(save, contents):
    name = 'a\'; DROP "x" $1 {b} \\'
    save("other,b\n9,9\n", "t1'.csv")
    path = save('"' + name.replace('"', '""') + "\",b\nit's,2\n", "t[1]*'.csv")
    assert contents(count_rows(path, [name]).table) == {name: ("Texts", ["it's"])}


def test_a_late_word_is_not_missed(save):
    path = save("a,b\n" + "1,2\n" * 3000 + "1_0,2\n")
    with pytest.raises(InputError, match="line 3002, column 'a': '1_0'"):
        require_consistent(read_table(path), "a")
    with pytest.raises(InputError, match="line 3002, column 'a': '1_0'"):
        count_rows(path, ["b"], numbers=["a"])


@pytest.mark.parametrize(
    "cell", ["2", "", " NA", "nan", "inf", "1e999", "1_0", "+-1", "nan(1)", "x"]
)
def test_a_wide_file_of_numbers_is_scanned_as_it_is_read(save, monkeypatch, cell):
    path = save("a_1,b,c,d,e\n" + "1,2,3,4,5\n" * 3000 + f"1,{cell},3,4,5\n")
    wanted = read_table(path).columns["b"]
    monkeypatch.setattr("certlearn.tables.scans.LEAST_BYTES", 0)
    np.testing.assert_equal(vars(read_table(path).columns["b"]), vars(wanted))


@pytest.mark.parametrize("ending", [b"", b"\n"])
def test_lines_are_found_across_blocks(ending, tmp_path):
    lengths = [0, 5, 600_000, 3, *np.random.default_rng(0).integers(0, 3000, 400), 7]
    data = b"\n".join(b"%d" % at + b"x" * length for at, length in enumerate(lengths)) + ending
    (path := tmp_path / "lines.txt").write_bytes(data)
    lines = data.splitlines(keepends=True)
    for step in (1, 2, 3):
        assert lines_at(path, np.arange(0, len(lines), step)) == (lines[::step], len(lines))
