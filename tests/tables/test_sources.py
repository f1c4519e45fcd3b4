import hashlib
import json
import struct
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from certlearn.errors import InputError
from certlearn.tables import column_names, count_rows, fingerprint, read_table

DATA = {
    "n": [1, None, 3],
    "x": [0.1, 2.0, None],
    "word": ["b", None, "a"],
    "flag": [True, False, None],
    "at": [datetime(1970, 1, 2, tzinfo=UTC), None, datetime(1970, 1, 1, 0, 1, tzinfo=UTC)],
}
EXPECTED = {
    "n": ("Numbers", [1, None, 3]),
    "x": ("Numbers", [0.1, 2, None]),
    "word": ("Texts", ["b", None, "a"]),
    "flag": ("Texts", ["True", "False", None]),
    "at": ("Dates", [86400, None, 60]),
}
FRAMES = {
    "dict": DATA,
    "pandas": pd.DataFrame(DATA, index=[7, 7, 1]),
    "nullable": pd.DataFrame(DATA).convert_dtypes(),
    "objects": pd.DataFrame(DATA).astype(object),
    "categories": pd.DataFrame(DATA).astype("category"),
    "polars": pl.DataFrame(DATA),
    "zoned": pl.DataFrame(DATA).with_columns(
        pl.col("at").dt.convert_time_zone("Asia/Tokyo"), pl.col("word").cast(pl.Categorical)
    ),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_frames_agree(frame, contents):
    table = read_table(frame)
    assert (contents(table), table.name, table.where(0)) == (EXPECTED, None, "row 1")
    assert fingerprint(frame) == fingerprint(DATA) == fingerprint(table)


def test_arrays(contents):
    table = read_table(np.array([[1, "a"], [None, 2]], dtype=object))
    assert contents(table) == {"x0": ("Numbers", [1, None]), "x1": ("Texts", ["a", "2"])}
    assert column_names(np.eye(2)) == column_names([[1, 2]]) == ["x0", "x1"]
    assert column_names(pd.DataFrame(np.eye(2))) == ["0", "1"]


@pytest.mark.parametrize(
    "source",
    [{"a": [1], "b": [1, 2]}, np.ones(3), None, [[1], [1, 2]], pd.DataFrame(columns=["a", "a"])],
)
def test_what_is_no_table(source):
    with pytest.raises(InputError):
        read_table(source)


def test_pandas_needs_no_pyarrow(tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ImportError")
    script = """
import sys; sys.path.insert(0, sys.argv[1])
import pandas as pd
from certlearn.tables import read_table
frame = pd.DataFrame({"a": ["x", None], "b": pd.to_datetime([0, None], utc=True), "c": [1, None]})
print(*(type(c).__name__ for c in read_table(frame.convert_dtypes()).columns.values()))
"""
    kinds = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert kinds.strip() == b"Texts Dates Numbers"


def test_parquet(tmp_path, contents):
    path = tmp_path / "n=5" / "t[0].data"
    path.parent.mkdir()
    ids = [2**60 + 1, 2**60, None]
    pl.DataFrame({**DATA, "id": ids, "day": [date(1970, 1, 2)] * 3}).write_parquet(path)
    assert contents(read_table(path, as_text=["id"])) == EXPECTED | {
        "id": ("Texts", [str(2**60 + 1), str(2**60), None]),
        "day": ("Dates", [86400] * 3),
    }
    counted = count_rows(path, ["word"], numbers=["flag"])
    assert contents(counted.table) == {
        "word": ("Texts", [None, "a", "b"]),
        "flag": ("Numbers", [0, None, 1]),
    }
    assert counted.locate([0, 1]) == ["row 2", "row 3"]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path)


@pytest.mark.parametrize("orient", ["records", "columns", "split", "lines", "wrapped", "lists"])
def test_json_layouts(orient, save, contents):
    frame = pd.DataFrame(DATA).drop(columns="at")
    text = {
        "lines": frame.to_json(orient="records", lines=True),
        "wrapped": f'{{"count": 3, "rows": {frame.to_json(orient="records")}}}',
        "lists": json.dumps({name: DATA[name] for name in frame}),
    }.get(orient) or frame.to_json(orient=orient)
    assert contents(read_table(save(text, "t.json"))) == {name: EXPECTED[name] for name in frame}


def test_json_lines(save, contents):
    table = read_table(save('{"s": {"f1": 1}}\n\n{"s": null, "b": NaN}\n', "t.jsonl"))
    assert contents(table) == {"s.f1": ("Numbers", [1, None]), "b": ("Numbers", [None, None])}
    assert table.where(1) == "line 3"
    for rest, message in [('{"a": ', "line 2"), ("3", "line 2"), ("[" * 10**5, "nested")]:
        with pytest.raises(InputError, match=message):
            read_table(save('{"a": 1}\n' + rest, "t.jsonl"))


def write_workbook(path, rows):
    def cell(value, at):
        if isinstance(value, str):
            return f'<c r="{at}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{at}"><v>{value}</v></c>'

    data = "".join(
        f'<row r="{r}">{"".join(cell(v, f"{c}{r}") for c, v in zip("BC", row, strict=False))}</row>'
        for r, row in rows.items()
    )
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", links.format(f"{schema}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", links.format(f"{schema}/worksheet", "s.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{schema}"><sheets><sheet name="S" r:id="r1"/></sheets></workbook>',
        )
        book.writestr("xl/s.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")


def test_a_workbook(tmp_path, contents):
    path = tmp_path / "t.xlsx"
    write_workbook(
        path, {2: ["Title"], 4: ["y", "x"], 5: [1, 1.234], 7: [0, 2], 8: ["Total", 3.234]}
    )
    table = read_table(path, as_text=["y"])
    assert contents(table) == {"y": ("Texts", ["1", "0"]), "x": ("Numbers", [1.234, 2])}
    assert table.where(1) == "row 7"
    write_workbook(path, {1: ["y", "x"], 2: ["1.234", 1.234], 3: ["2.000", "0,5"]})
    assert [cells for _, cells in contents(read_table(path)).values()] == [
        [1234, 2000],
        [1.234, 0.5],
    ]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="not a readable workbook"):
        read_table(path)


def test_the_fingerprint_is_as_documented(save):
    parts = [b"a", b"numbers", struct.pack("<dQ", 0, 0x7FF8 << 48), b"b", b"texts", b"x\xff"]
    expected = hashlib.sha256(b"".join(struct.pack("<Q", len(part)) + part for part in parts))
    assert fingerprint({"a": [-0.0, None], "b": [" x", None]}) == ("cells", expected.hexdigest())
    assert fingerprint(save("a\n1\n")) == ("file", hashlib.sha256(b"a\n1\n").hexdigest())


def test_long_ids_keep_their_fingerprint():
    ids = [2**60, 2**60 + 1]
    assert fingerprint({"a": ids}) == fingerprint({"a": np.array(ids)})
    assert fingerprint({"a": ids}) != fingerprint({"a": ids[::-1]})


@pytest.mark.parametrize("words", [["ab", "cd"], ["a", "süß", "", "long" * 7], ["x" * 40, "y"]])
def test_a_long_text_column_is_hashed_as_documented(words):
    cells, expected = words * 50, hashlib.sha256()
    for part in (b"a", b"texts", b"\xff".join(cell.encode() for cell in cells)):
        expected.update(len(part).to_bytes(8, "little") + part)
    assert fingerprint({"a": cells}) == ("cells", expected.hexdigest())
