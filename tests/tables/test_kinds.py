from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from certlearn.errors import InputError
from certlearn.tables import (
    Dates,
    Numbers,
    Texts,
    column_of,
    dates_of,
    label_key,
    numbers_of,
    read_table,
    require_consistent,
    texts_of,
)
from certlearn.tables.dates import parse_date, plain_dates


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "value"),
    {
        " +1.5e3 ": 1500,
        "-Inf": -np.inf,
        "3504.": 3504,
        "−2": -2,
        "(2.5)": -2.5,
        "7.1%": 0.071,
        "-$1,200.50": -1200.5,
        "1.200,50 €": 1200.5,
        "1 234 567,5": 1234567.5,
        "1'234.5": 1234.5,
        "1,00,000": 100000,
        "0,125": 0.125,
    }.items(),
)
def test_numbers_as_written(text, value):
    np.testing.assert_array_equal(column_of([text, "None", "-"]).values, [value, np.nan, np.nan])


@pytest.mark.parametrize(
    "text", ["1_000", "0x10", "14.6 9", "1,2,3", "1.2.10", "%", "yes", "True", "31/02/2024", "May"]
)
def test_what_is_text(text):
    assert column_of([text]).levels == (text,)


@given(st.lists(st.floats(allow_nan=False), min_size=1))
@settings(derandomize=True, deadline=None)
def test_no_digit_is_lost(values):
    assert column_of([repr(value) for value in values]).values.tolist() == values
    assert numbers_of(read_table({"a": values}, as_text=["a"]), "a").tolist() == values


@pytest.mark.parametrize(
    "text",
    [
        *["2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.2024", "25-Mar-24"],
        *["March 25th, 2024", "Mon, 25 Mar 2024 00:00:00 GMT", "2024-03-25T02:00:00+02:00"],
        *["3/25/2024 12:00 AM", "24/03/2024 23:00 -0100"],
    ],
)
def test_dates_as_written(text):
    column = column_of([text])
    assert isinstance(column, Dates)
    assert column.values == [seconds(2024, 3, 25)]


def test_the_order_of_day_and_month_is_never_guessed():
    source = {"When": ["01/01/2024", "01/02/2024"]}
    with pytest.raises(InputError, match="row 2, column 'When': '01/02/2024' is ambiguous"):
        require_consistent(read_table(source), "when")
    assert dates_of(read_table(source, day_first={"when": True}), "when")[1] == seconds(2024, 2, 1)
    assert dates_of(read_table(source), "when", day_first=False)[1] == seconds(2024, 1, 2)
    source["When"].append("01/13/2024")
    assert read_table(source, day_first={"when": True}).columns["When"].day_first is False
    assert column_of(["2024-01-02"]).day_first is None


def test_a_string_in_python_is_that_string(contents):
    table = read_table({"a": ["None", " null", "-", "NA", "?", "", "007"]}, as_text=["A", "absent"])
    assert contents(table) == {"a": ("Texts", ["None", "null", "-", "NA", "?", None, "007"])}


def test_an_empty_column_is_numbers():
    for empty in (["", " "], [None, None]):
        assert isinstance(column := column_of(empty), Numbers)
        assert np.isnan(column.values).all()


def test_a_bad_cell_does_not_make_categories():
    table = read_table(
        {
            "number": [*map(str, range(99)), "12 kg"],
            "gappy": [*map(str, range(60)), *["unknown"] * 40],
            "date": ["2024-01-15"] * 99 + ["2024-01-32"],
            "doors": ["2", "3", "4", "5more"] * 25,
        }
    )
    for name, message in [("number", "row 100"), ("gappy", "row 61"), ("date", "not a date")]:
        with pytest.raises(InputError, match=message):
            require_consistent(table, name)
    require_consistent(table, "doors")
    assert numbers_of(table.take(np.arange(99)), "number").tolist() == list(range(99))


def test_asking_for_the_wrong_kind():
    table = read_table({"n": [1], "d": ["2024-01-15"], "t": ["cat"], "b": [True]})
    for convert, name in [(dates_of, "n"), (numbers_of, "d"), (numbers_of, "t"), (dates_of, "t")]:
        with pytest.raises(InputError, match=f"row 1, column '{name}'"):
            convert(table, name)
    assert numbers_of(table, "b") == [1]


def test_texts_of_values():
    texts = texts_of([1.0, 1, None, np.nan, 2**63 + 1, 0.5, True, " 1"])
    assert isinstance(texts, Texts)
    assert texts.levels == ("0.5", "1", "9223372036854775809", "True")
    assert texts.codes.tolist() == [1, 1, -1, -1, 2, 0, 3, 1]
    for not_a_column in ("abc", 3, {1, 2}, np.eye(2), [[1, 2], [3, 4]]):
        with pytest.raises(InputError, match="Expected"):
            texts_of(not_a_column)


def test_label_keys():
    assert {label_key(text) for text in ["1", "1.0", "+1", " 1e0", "01"]} == {"1"}
    assert [label_key(text) for text in ["-0.0", "100", "0.50"]] == ["0", "100", "0.5"]
    assert label_key("Spam ") == label_key("spam") != label_key("Spam ", keep_case=True) == "Spam"
    assert label_key("e\u0301") == label_key("É")
    assert label_key("1" * 40) != label_key("1" * 39 + "2")


def test_finding_a_column():
    table = read_table({"Label ": [1], "a": [1], "A": [2]})
    assert (table.find(" label"), table.find("A")) == ("Label", "A")
    with pytest.raises(InputError, match="Did you mean 'Label'"):
        table.find("lable")
    with pytest.raises(InputError, match="Did you mean 'a' or 'A'"):
        table.find("a ")


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([3, 0, 10, 2] * 3, "uint8"),
        ([3, -1, 2, 2], "int64"),
        ([True, False, True], "bool"),
        ([True, True], "bool"),
        (["b", None, " a", "b"], "str"),
        (["b", None, " a", "b"], "category"),
        ([2, None, 10], "category"),
        (["b", 1, True, None], "object"),
        (["b", ["a"], "c"], "object"),
    ],
)
def test_a_series_is_coded_as_its_list_is(values, dtype):
    quick, plain = texts_of(pd.Series(values, dtype=dtype)), texts_of(values)
    assert (quick.levels, quick.codes.tolist()) == (plain.levels, plain.codes.tolist())


@given(
    st.lists(
        st.builds(
            "".join,
            st.tuples(
                st.sampled_from(
                    ["2024-02-29", "1969-12-31", "2023-02-29", "0000-01-01", "2024", ""]
                ),
                st.sampled_from(["", "T23:59", " 07:08:09", "T00:00:00.123", "T24:00", "T10"]),
                st.sampled_from(["", "", "Z", "+00:00", "+01:00", "\n"]),
            ),
        ),
        min_size=1,
        max_size=3,
    )
)
@settings(derandomize=True, deadline=None, max_examples=200)
@example(["2024-02-29T23:59Z", "", "1969-12-31T00:00:00.123+00:00"])
def test_dates_read_in_bulk_are_those_read_singly(cells):
    if (moments := plain_dates(cells)) is not None:
        singly = np.array([parse_date(cell, True) for cell in cells], float)
        assert np.isnan(singly).tolist() == [not cell for cell in cells]
        np.testing.assert_array_equal(column_of(moments).values, singly)


def test_the_usual_timestamps_are_read_in_bulk():
    assert (
        plain_dates(["2024-01-31", "", "2024-01-31 23:59:59.5", "2024-01-31T00:00:01Z"]).size == 4
    )
