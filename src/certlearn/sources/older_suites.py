"""Logs as release 0.3.0 read them, so that its certificates can be counted again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from certlearn.certificate import Settings
from certlearn.sources.suite_runs import UNNAMED, run_labels
from certlearn.sources.suites import Suite, with_suite
from certlearn.tables.logs.task_logs import TaskLog

_COPY_NUMBER = re.compile(r" \(\d+\)$")


class _OlderSuite(Suite):
    def draws(self, settings: Settings, *, is_growing: bool) -> tuple[Settings, None]:
        """It asked nothing, and its settings say how it grouped the samples."""
        return settings, None

    def in_full(self, name: str) -> str:
        return name


def with_older_suite(tables: Sequence[Any], settings: Settings) -> list[Any]:
    return [_older(t) if isinstance(t, Suite) else t for t in with_suite(tables, settings)]


def _older(suite: Suite) -> Suite:
    runs = {
        candidate: {task: _with_copies_together(log) for task, log in tasks.items()}
        for candidate, tasks in suite.runs.items()
    }
    if list(runs) == [UNNAMED] and suite.has_tasks and not suite.logs[0].model:
        runs = {run_labels([suite.logs])[0]: runs[UNNAMED]}
    return _OlderSuite(suite.name, suite.tool, runs)


def _with_copies_together(log: TaskLog) -> TaskLog:
    """Identical cases were one item, and promptfoo's shared questions a column called `input`."""
    asked, items = dict(zip(log.items, log.contents, strict=False)), []
    for item in log.items:
        first = _COPY_NUMBER.sub("", item)
        items.append(first if first in asked and asked[first] == asked[item] else item)
    if log.are_contents_whole and len(set(log.contents)) < len(set(items)):
        log = replace(log, metadata={**log.metadata, "input": list(log.contents)})
    return replace(log, items=items)
