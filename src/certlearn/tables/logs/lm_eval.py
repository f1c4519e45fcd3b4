"""lm-evaluation-harness: the `samples_*.jsonl` files of `--log_samples`, and their results file."""

import glob
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from operator import attrgetter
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
    decoded,
    decoded_lines,
    metadata_columns,
    number_or_none,
    numbers_in,
)
from certlearn.tables.packing import unpacking
from certlearn.tables.table import LONGEST_CELL, shown

SAMPLES_NAME = re.compile(rf"samples_(.+)_({STAMP})\.jsonl")
# Old versions do not list their metrics; they are the keys other than these.
_NO_METRICS = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
# The aggregations of pairs (gold, prediction) that are metrics here too.
_OF_CLASSES = {"mcc": "mcc", "matthews_corrcoef": "mcc", "f1": "f1"}
_UNCHECKED = (
    "The run's results file is not beside its samples, so its figure, its weights and whether "
    "higher is better could not be checked."
)


class TaskConfig(msgspec.Struct):
    metric_list: list[dict[str, Any]] | None = None
    filter_list: list[dict[str, Any]] | None = None


class HarnessResults(msgspec.Struct):
    results: dict[str, dict[str, Any]] = {}
    group_subtasks: dict[str, list[str]] = {}
    configs: dict[str, TaskConfig] = {}
    higher_is_better: dict[str, dict[str, Any]] = {}
    n_samples: dict[str, dict[str, int | float]] = msgspec.field(default={}, name="n-samples")
    model_name: str | None = None


def samples_of(results: Path) -> list[Path]:
    """The files that share its time stamp."""
    stamp = re.search(STAMP, results.name)
    found = sorted(results.parent.glob(f"samples_*_{stamp[0]}.jsonl*")) if stamp else []
    if not found:
        raise InputError("no samples are beside it. Run lm-eval with --log_samples.")
    tasks = {named[1] for path in found if (named := SAMPLES_NAME.match(path.name))}
    if lacking := sorted(_results(read_bytes(results))[0].n_samples.keys() - tasks):
        raise InputError(
            f"no samples of {shown(lacking[0])} are beside it. To certify the other tasks, give "
            "their files."
        )
    return found


def companions(path: Path) -> list[Path]:
    """The results file, which `--output_path NAME.json` calls NAME_STAMP.json."""
    if not (named := SAMPLES_NAME.match(path.name)):
        return []
    if (usual := path.with_name(f"results_{named[2]}.json")).exists():
        return [usual]
    return sorted(path.parent.glob(f"*_{glob.escape(named[2])}.json"))[:1]


def read(path: Path, wanted: Collection[str]) -> list[TaskLog]:
    """A document has a line for each filter. They become one sample, scored by `metric,filter`."""
    named, beside = SAMPLES_NAME.match(path.name), companions(path)
    task = named[1] if named else ""
    run, groups = _results(read_bytes(beside[0])) if beside else (HarnessResults(), [])
    config = run.configs.get(task, TaskConfig())
    metrics = _metrics(path, run.results.get(task, {}), config)
    lines = decoded_lines(path, _line_shape(metrics, with_doc=bool(wanted)))
    if not lines:
        raise InputError("it holds no sample.")
    by_filter = _by_filter(lines, [str(one["name"]) for one in config.filter_list or []])
    first = next(iter(by_filter.values()))
    items = [str(line.doc_id) for line in first]
    if any([str(line.doc_id) for line in own] != items for own in by_filter.values()):
        raise InputError("its filters were not applied to the same documents. Is it cut short?")
    if len(items) < (planned := run.n_samples.get(task, {}).get("effective", 0)):
        raise InputError(
            f"it has {len(items):,} of the run's {planned:,} samples. Is it cut short?"
        )
    scores = [
        score
        for by, own in by_filter.items()
        for at, metric in enumerate(metrics)
        for values in [list(map(attrgetter(f"metric_{at}"), own))]
        if (score := _score(run, task, metric, by, values, filters=by_filter))
    ]
    log = TaskLog(
        path=path,
        model=run.model_name or "",
        task=task,
        run=str(path.with_name(named[2]) if named else path),
        items=items,
        contents=[line.doc_hash for line in first] if first[0].doc_hash else (),
        scores=scores,
        metadata=metadata_columns([line.doc for line in first] if wanted else [], wanted),
        groups=groups,
        has_unnamed_filters=len(by_filter) > 1 and first[0].filter is None,
        notes=[] if beside else [_UNCHECKED],
    )
    return [log]


@lru_cache(maxsize=1)
def _results(data: bytes) -> tuple[HarnessResults, list[TaskGroup]]:
    run = decoded(data, HarnessResults)

    def leaves(name: str) -> Iterator[str]:
        parts = run.group_subtasks.get(name)
        yield from (leaf for part in parts for leaf in leaves(part)) if parts else [name]

    groups = []
    for name in filter(run.group_subtasks.get, run.results):
        figures = {key: number_or_none(value) for key, value in run.results[name].items()}
        known = {k: v for k, v in figures.items() if v is not None and _is_score(k)}
        groups.append(TaskGroup(name, frozenset(leaves(name)), known))
    return run, groups


def _is_score(key: str) -> bool:
    return "," in key and "_stderr," not in key


def _metrics(path: Path, figures: dict[str, Any], config: TaskConfig) -> tuple[str, ...]:
    """In the order of the task's own list. Without a results file, the samples name them."""
    found = [key.rpartition(",")[0] for key in figures if _is_score(key)]
    if not found:
        first = _first_record(path)
        others = [key for key in first if key not in _NO_METRICS and not key.endswith("_hash")]
        found = list(first.get("metrics", others))
    listed = [one["metric"] for one in config.metric_list or [] if one.get("metric") in found]
    return tuple(dict.fromkeys([*listed, *found]))


def _first_record(path: Path) -> dict[str, Any]:
    with suppress(InputError, msgspec.ValidationError), unpacking(path) as file:
        return decoded(file.readline(LONGEST_CELL), dict[str, Any])
    if not (records := decoded_lines(path, dict[str, Any])):
        raise InputError("it holds no sample.")
    return records[0]


@cache
def _line_shape(metrics: tuple[str, ...], *, with_doc: bool) -> Any:
    """Prompts and answers are most of a line, and are not read."""
    fields: list[Any] = [("doc_id", int | str), ("filter", str | None, None), ("doc_hash", str, "")]
    if with_doc:
        fields.append(("doc", dict[str, Any], {}))
    names = {f"metric_{at}": metric for at, metric in enumerate(metrics)}
    fields += [(name, Any, None) for name in names]
    return msgspec.defstruct("Line", fields, rename=names, gc=False)


def _by_filter(lines: Sequence[Any], names: Sequence[str]) -> dict[str, list[Any]]:
    """Up to version 0.4.5 lines do not name their filter, but follow the order of the `names`."""
    found: dict[str, list[Any]] = {}
    seen = Counter[int | str]()
    for line in lines:
        if (name := line.filter) is None:
            at = seen[line.doc_id]
            seen[line.doc_id] += 1
            name = names[at] if at < len(names) else f"filter {at + 1}" if at else "none"
        found.setdefault(name, []).append(line)
    return found


def _score(
    run: HarnessResults,
    task: str,
    metric: str,
    by: str,
    values: list[Any],
    filters: Collection[str],
) -> LoggedScore | None:
    listed = run.configs.get(task, TaskConfig()).metric_list or []
    config = next((one for one in listed if one.get("metric") == metric), {})
    aggregation = config.get("aggregation") or (metric if metric == "perplexity" else "mean")
    is_better = run.higher_is_better.get(task, {}).get(metric, config.get("higher_is_better"))
    labels, numbers = None, numbers_in(values)
    if numbers is None:
        aggregation = _OF_CLASSES.get(config.get("aggregation") or metric)
        pairs = [value if isinstance(value, list) and len(value) == 2 else "" for value in values]
        if not (aggregation and all(pairs)):
            return None
        labels, numbers = (numbers_in(column) for column in zip(*pairs, strict=True))
        if labels is None or numbers is None:
            return None
    if own_function := re.search(r"def (\w+)", aggregation):  # It is logged as its source.
        aggregation = own_function[1]
    called = "filter 1" if by == "none" and "filter 2" in filters else by
    return LoggedScore(
        name=f"{metric},{called}" if len(filters) > 1 else metric,
        base=metric,
        values=numbers,
        is_loss=is_better is False,
        figure=number_or_none(run.results.get(task, {}).get(f"{metric},{by}")),
        key=f"{metric},{by}",
        aggregation=None if aggregation in ("mean", "nanmean") else aggregation,
        labels=labels,
    )
