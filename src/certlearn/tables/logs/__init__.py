"""Evaluation logs of lm-evaluation-harness, Inspect and promptfoo, as long tables."""

import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

from certlearn.errors import InputError
from certlearn.tables.files import format_of, naming, path_of, read_start
from certlearn.tables.logs import inspect_ai, lm_eval, promptfoo
from certlearn.tables.logs.samples import table_of_samples
from certlearn.tables.table import Table

_READERS = {
    "Inspect": inspect_ai.read,
    "lm-evaluation-harness": lm_eval.read,
    "promptfoo": promptfoo.read,
}
# Keys that a tool writes near the start of its JSON.
_SIGNS = [
    ("Inspect", {"version", "eval", "run_id", "task_id"}),
    ("lm-evaluation-harness", {"doc_id", "doc", "filtered_resps"}),
    ("promptfoo", {"promptIdx", "testIdx", "testCase"}),
    ("promptfoo", {"evalId", "results", "prompts", "testPassCount"}),
]


def is_log(source: Any) -> bool:
    path = path_of(source)
    try:
        with naming(path or Path()):
            return path is not None and _tool(path) is not None
    except InputError:
        return False


def read_log(source: Any) -> Table:
    """Columns `item`, `candidate` and one for each score, the log's main score first.

    A sample that failed or never ran has missing scores; repeats of an item are rows of their own.
    """
    path = Path(source)
    with naming(path):
        if (tool := _tool(path)) is None:
            raise InputError(f"it is no log of {' or '.join(_READERS)}.")
        try:
            return table_of_samples(path.name, *_READERS[tool](path))
        except (KeyError, TypeError, AttributeError, IndexError, OverflowError) as error:
            raise InputError(
                f"it is not laid out as a log of {tool} ({type(error).__name__}: {error})."
            ) from None


def _has_key(text: bytes, key: str) -> bool:
    return bool(re.search(rb'"%s"\s*:' % key.encode(), text))


def _tool(path: Path) -> str | None:
    kind = format_of(path)
    if kind == "json":
        has_key = partial(_has_key, read_start(path, 2**21))
        return next((tool for tool, signs in _SIGNS if all(map(has_key, signs))), None)
    if kind != "workbook":
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            return "Inspect" if set(inspect_ai.HEADERS) & set(archive.namelist()) else None
    except (zipfile.BadZipFile, NotImplementedError):
        return "Inspect" if path.suffix == ".eval" else None
