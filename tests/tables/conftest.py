import pytest

from certlearn.tables import Texts, scans


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def contents():
    """A table as {name: (kind, cells)}, with None for a missing cell."""

    def cells(column):
        if isinstance(column, Texts):
            return [(*column.levels, None)[code] for code in column.codes]
        return [value if value == value else None for value in column.values.tolist()]

    return lambda table: {n: (type(c).__name__, cells(c)) for n, c in table.columns.items()}


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Runs a test again with every file taken for large enough to go through DuckDB."""
    if request.param == "large":
        monkeypatch.setattr(scans, "LEAST_BYTES", 0)
