"""Which evaluation logs make one candidate, and whether the candidates met the same items."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from certlearn.errors import InputError
from certlearn.sources.blocks import stem
from certlearn.tables.logs import log_files, read_log
from certlearn.tables.logs.task_logs import TaskLog
from certlearn.tables.table import shown

# Each candidate's logs, by task.
SuiteRuns = dict[str, dict[str, TaskLog]]
UNNAMED = "model"


def read_runs(paths: Iterable[Path], wanted: Collection[str]) -> tuple[SuiteRuns, list[str]]:
    """A model's tasks are one candidate. If it met a task twice, each of its runs is one.

    Also returns the names of the tools.
    """
    files = {
        Path(os.path.abspath(file)): tool
        for path in paths
        for file, tool in log_files(path).items()
    }
    logs = [log for file, tool in files.items() for log in read_log(file, tool, wanted)]
    by_model: dict[str, list[TaskLog]] = {}
    for log in _latest(logs):
        by_model.setdefault(log.model, []).append(log)
    runs: SuiteRuns = {}
    for model, own in by_model.items():
        if model and not _repeats_a_task(own):
            runs[model] = _by_task(own)
            continue
        parts = _runs_of(own)
        if len(parts) == len(by_model) == 1 and len(own) > 1:
            # No file's name fits all of its tasks, and its folder may be renamed.
            runs[UNNAMED] = _by_task(own)
            continue
        for label, part in zip(run_labels(parts), parts, strict=True):
            runs[f"{label}/{model}" if model else label] = _by_task(part)
    return runs, list(dict.fromkeys(tool.name for tool in files.values()))


def _latest(logs: list[TaskLog]) -> list[TaskLog]:
    """A retry holds the samples of the run that broke off, which is no rival."""
    attempts = sorted((log for log in logs if log.attempt), key=lambda log: log.attempt or ())
    last = {(log.model, log.attempt.id): log for log in attempts if log.attempt}
    return [
        log
        for log in logs
        if not log.attempt or log.attempt.is_finished or last[log.model, log.attempt.id] is log
    ]


def _repeats_a_task(logs: list[TaskLog]) -> bool:
    return len({log.task for log in logs}) < len(logs)


def _by_task(logs: list[TaskLog]) -> dict[str, TaskLog]:
    return {log.task: log for log in sorted(logs, key=lambda log: log.task)}


def _runs_of(logs: list[TaskLog]) -> list[list[TaskLog]]:
    """The fewest parts in which no task repeats: by run, by file or, for one model, by folder."""
    keys: list[list[object]] = [[log.run for log in logs], [log.path for log in logs]]
    if logs[0].model:
        keys.append([log.path.parent for log in logs])
    choices = []
    for own in keys:
        parts: dict[object, list[TaskLog]] = {}
        for key, log in zip(own, logs, strict=True):
            parts.setdefault(key, []).append(log)
        if not any(map(_repeats_a_task, parts.values())):
            choices.append(list(parts.values()))
    return min(choices, key=len)


def run_labels(runs: list[list[TaskLog]]) -> list[str]:
    """From the first part of their paths that differs."""
    paths = [run[0].path for run in runs]
    top = os.path.commonpath([path.parent for path in paths])
    relative = [path.relative_to(top) for path in paths]
    own = [stem(run[0].path.name) if len(run) == 1 else Path(run[0].run).name for run in runs]
    first = [p.parts[0] if p.parent.parts else name for p, name in zip(relative, own, strict=True)]
    whole = [(path.parent / name).as_posix() for path, name in zip(relative, own, strict=True)]
    choices = (first, whole, [path.as_posix() for path in relative])
    return next(labels for labels in choices if len(set(labels)) == len(runs))


def require_same_items(runs: SuiteRuns) -> None:
    """Ids restart in each task and change with a shuffle, so they alone prove nothing."""
    (first, tasks), *others = runs.items()
    for name, own in others:
        if own.keys() != tasks.keys() and "" not in (*own, *tasks):
            raise InputError(
                f"{shown(first)} was run on {listed(tasks)}, and {shown(name)} on {listed(own)}; "
                f"only one of them has {listed(own.keys() ^ tasks.keys())}. Give logs of the same "
                "tasks. If two tasks put the same items under the same ids, pass --item item."
            )
    known: dict[str, dict[str, str]] = {}
    for name, own in runs.items():
        for task, log in own.items():
            contents = known.setdefault(task if "" not in own and "" not in tasks else "", {})
            for item, content in zip(log.items, log.contents, strict=False):
                if content and contents.setdefault(item, content) != content:
                    raise InputError(
                        f"The item {shown(item)} is another question for {shown(name)} than for "
                        f"{shown(first)}, in {log.name}. Run both on the same data, in the "
                        "same order. If only its wording differs, pass --item item."
                    )


def listed(names: Iterable[str], most: int = 3) -> str:
    ordered = sorted(names) if isinstance(names, set) else list(names)
    more = f" and {len(ordered) - most:,} more" if len(ordered) > most else ""
    first = list(map(shown, ordered[:most]))
    if more or len(first) < 2:
        return ", ".join(first) + more
    return f"{', '.join(first[:-1])} and {first[-1]}"
