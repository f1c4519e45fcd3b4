"""lighteval: the `details_*.parquet` files of `--save-details`, and their results file."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from certlearn.errors import InputError
from certlearn.tables.files import read_bytes
from certlearn.tables.logs.task_logs import (
    STAMP,
    LoggedScore,
    TaskGroup,
    TaskLog,
    content_hash,
    decoded,
    metadata_columns,
    number_or_none,
    score_columns,
    with_copies_apart,
)
from certlearn.tables.queries import connect, file_literal

DETAILS_NAME = re.compile(rf"details_(.+)_({STAMP})\.parquet")


class LightevalResults(msgspec.Struct):
    config_general: dict[str, Any] = {}
    results: dict[str, dict[str, Any]] = {}
    config_tasks: dict[str, dict[str, Any]] = {}


def details_of(results: Path) -> list[Path]:
    stamp = results.stem.removeprefix("results_")
    folders = _mirrored(results.parent, "results", "details")
    found = [path for folder in folders for path in sorted((folder / stamp).glob("*.parquet"))]
    if not found:
        raise InputError("its details were not found. Run lighteval with --save-details.")
    return found


def companions(path: Path) -> list[Path]:
    named = DETAILS_NAME.fullmatch(path.name)
    folders = _mirrored(path.parent.absolute().parent, "details", "results") if named else []
    found = (folder / f"results_{named[2]}.json" for folder in folders if named)
    return [results for results in found if results.exists()][:1]


def _mirrored(folder: Path, old: str, new: str) -> list[Path]:
    """A model has a folder under OUTPUT/results, and one under OUTPUT/details."""
    folder = folder.absolute()
    tops = [parent for parent in folder.parents if parent.name == old]
    return [top.with_name(new) / folder.relative_to(top) for top in tops]


def read(path: Path, wanted: Collection[str]) -> list[TaskLog]:
    named, beside = DETAILS_NAME.fullmatch(path.name), companions(path)
    assert named is not None
    task, run = named[1], _results(read_bytes(beside[0]) if beside else b"{}")
    ids, questions, rows, metadata = zip(*_rows(path), strict=True)
    configs = run.config_tasks.get(task) or run.config_tasks.get(task.rpartition("|")[0], {})
    is_better = _directions(configs.get("metrics") or configs.get("metric") or [])
    columns, figures = score_columns(rows), run.results.get(task, {})
    scores = [
        LoggedScore(
            name=name,
            key=name,
            values=columns[name],
            figure=number_or_none(figures.get(name)),
            is_loss=is_better.get(name) is False,
        )
        for name in dict.fromkeys([*is_better, *columns])
        if name in columns
    ]
    contents = list(map(content_hash, questions))
    names = [str(item or content[:12]) for item, content in zip(ids, contents, strict=True)]
    tasks = frozenset(name for name in run.results if name != "all" and ":_average|" not in name)
    overall = {name: number_or_none(value) for name, value in run.results.get("all", {}).items()}
    log = TaskLog(
        path=path,
        model=run.config_general.get("model_name") or "",
        task=task,
        run=str(path.parent),
        items=with_copies_apart(names),
        contents=contents,
        scores=scores,
        metadata=metadata_columns([m if isinstance(m, dict) else {} for m in metadata], wanted),
        groups=[TaskGroup("all", tasks, {k: v for k, v in overall.items() if v is not None})],
        weighs_tasks_alike=True,
    )
    return [log]


@lru_cache(maxsize=1)
def _results(data: bytes) -> LightevalResults:
    return decoded(data, LightevalResults)


def _rows(path: Path) -> list[Any]:
    """Each sample's id, question, scores and metadata. Before version 0.11 there was no `doc`."""
    with connect(threads=1) as connection, file_literal(path) as name:
        source = f"FROM read_parquet({name}, hive_partitioning = false)"
        names = [row[0] for row in connection.execute(f"DESCRIBE SELECT * {source}").fetchall()]
        columns = "doc.id, doc.query, metric, doc.specific"
        if "doc" not in names:
            columns = "NULL, example, metrics, specifics"
        if not (rows := connection.execute(f"SELECT {columns} {source}").fetchall()):
            raise InputError("it holds no sample.")
        return list(rows)


def _directions(metrics: list[dict[str, Any]]) -> dict[str, Any]:
    """A group of metrics has a list of names, and a direction for each."""
    found: dict[str, Any] = {}
    for metric in metrics:
        is_better = metric.get("higher_is_better")
        found |= is_better if isinstance(is_better, dict) else {metric["metric_name"]: is_better}
    return found
