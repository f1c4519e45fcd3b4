"""Evaluation logs as one long table of results, read as the tool that wrote them reads them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.certificate import Estimate, Settings
from certlearn.draws.entities import Repetition
from certlearn.draws.results import AlternativeGrouping, draws_of_questions
from certlearn.errors import InputError
from certlearn.options import Options
from certlearn.sources.suite_runs import SuiteRuns, listed, read_runs, require_same_items
from certlearn.sources.suite_scores import (
    MAIN,
    SuiteFigure,
    checked_scores,
    headline_of,
    mean_of,
    score_in,
    scores_named,
    suite_figure,
    weighs_tasks_alike,
    weights_of,
)
from certlearn.tables import Column, Numbers, Table, find_name, is_log
from certlearn.tables.cells import encode
from certlearn.tables.logs.task_logs import TaskLog
from certlearn.tables.table import matches, shown

ITEM, CANDIDATE, TASK, LABEL = "item", "candidate", "task", "gold"
# What the columns of clusters and of strata are called, unless the logs have one name for them.
_CLUSTER, _STRATUM = "cluster", "stratum"
# The column that ties together the samples of one question, and their clusters.
QUESTION = "same question"
# The options that may name the samples' metadata.
_ROLES = ("by", "group", "item", "strata", "weight")


@dataclass(frozen=True)
class Suite:
    name: str
    tool: str
    runs: SuiteRuns

    @cached_property
    def logs(self) -> list[TaskLog]:
        return [log for tasks in self.runs.values() for log in tasks.values()]

    @property
    def first(self) -> dict[str, TaskLog]:
        return next(iter(self.runs.values()))

    @cached_property
    def has_tasks(self) -> bool:
        return any(len(tasks) > 1 for tasks in self.runs.values())

    @cached_property
    def score_names(self) -> list[str]:
        """Those that every log has."""
        names = (score.name for score in self.logs[0].scores)
        return [name for name in names if all(log.score(name) for log in self.logs)]

    @cached_property
    def cluster(self) -> str | None:
        """The column of the clusters that the logs declare, if they do."""
        names = {log.cluster for log in self.logs} - {None}
        if not names:
            return None
        return (names.pop() if len(names) == 1 else None) or _CLUSTER

    @cached_property
    def _declared_clusters(self) -> dict[str, dict[str, str]]:
        """By task and item. What one candidate's log declares holds for all."""
        found: dict[str, dict[str, str]] = {}
        for log in self.logs:
            if log.cluster:
                cells = zip(log.items, self._metadata(log, log.cluster), strict=True)
                found.setdefault(log.task, {}).update(cells)
        return found

    @cached_property
    def _questions(self) -> tuple[Repetition, dict[str, str]]:
        """How the items share the questions, and the draw of each question that several put."""
        items, declared, n_unknown = Counter[str](), dict[str, str](), 0
        for log in self.first.values():
            contents = dict(zip(log.items, log.contents, strict=False))
            if clusters := self._declared_clusters.get(log.task):
                own = {content: clusters.get(item, item) for item, content in contents.items()}
                declared |= own
                items.update(own.keys())
            # One text for a whole task is an instruction, and its items differ in something else.
            elif log.are_contents_whole or len(contents) == 1 or len(set(contents.values())) > 1:
                items.update(contents.values())
            else:
                n_unknown += len(set(log.items))
        n_unknown += items.pop("", 0)
        sizes = np.append(np.fromiter(items.values(), int), np.ones(n_unknown, int))
        shared = {text: declared.get(text, text) for text, count in items.items() if count > 1}
        return Repetition.of_sizes(sizes), shared

    def draws(
        self, settings: Settings, *, is_growing: bool
    ) -> tuple[Settings, AlternativeGrouping | None]:
        """The settings with the column to group by, and perhaps a second reading."""
        answer = settings.repeats
        if answer == "copies":
            # It is about questions. An item's epochs that score alike are no copies.
            settings = replace(settings, repeats=None)
        if settings.group not in (None, self.cluster):
            return settings, None
        found, _ = self._questions
        are_one, second = draws_of_questions(found, QUESTION, answer, is_growing=is_growing)
        return replace(settings, group=QUESTION) if are_one else settings, second

    def strata(self, score: str) -> tuple[str, dict[str, float]] | None:
        """The column and the shares, unless the tool weighs all samples alike."""
        scores = scores_named(self.first, score)
        is_alike = weighs_tasks_alike(self.runs, score)
        sizes = [1 if is_alike else len(log.items) for log in self.first.values()]
        weights = np.concatenate(
            [
                weights_of(log, own) * size / sum(sizes)
                for log, own, size in zip(self.first.values(), scores, sizes, strict=True)
            ]
        )
        if np.allclose(weights * len(weights), 1):
            return None
        keys = {own.strata for own in scores} - {None}
        column = TASK if not keys else _STRATUM if self.has_tasks else str(keys.pop())
        cells = [cell for log in self.first.values() for cell in self._cells(log, column, score)]
        names, stratum = np.unique(cells, return_inverse=True)
        return column, dict(
            zip(names.tolist(), np.bincount(stratum, weights).tolist(), strict=True)
        )

    def is_loss(self, score: str) -> bool:
        """A log that lacks its results file does not say, so one candidate's word is enough."""
        return any(scores_named(tasks, score)[0].is_loss for tasks in self.runs.values())

    def scores_for(self, settings: Settings) -> list[str]:
        return self.expanded(settings.predictions or settings.values or [headline_of(self.runs)])

    def expanded(self, patterns: Sequence[str]) -> list[str]:
        found: list[str] = []
        for given in patterns:
            like = [n for n in self.score_names if fnmatchcase(n.casefold(), given.casefold())]
            found += like if like and re.search(r"[*?[]", given) else [given]
        return list(dict.fromkeys(found))

    def table(
        self, settings: Settings, second: AlternativeGrouping | None = None
    ) -> tuple[Table, Settings]:
        """The columns that the settings name, and the settings with the rest filled in."""
        if settings.item is None:
            require_same_items(self.runs)
        names = self.scores_for(settings)
        if not settings.predictions:
            names = list(map(self.in_full, names))
        columns: dict[str, Column] = {}
        for name in names:
            scores = [one for tasks in self.runs.values() for one in checked_scores(tasks, name)]
            columns[name] = Numbers(np.concatenate([score.values for score in scores]))
            if labels := [score.labels for score in scores if score.labels is not None]:
                columns[LABEL] = Numbers(np.concatenate(labels))
        if clash := {ITEM, CANDIDATE} & set(names):
            raise InputError(f"A score cannot be called {clash.pop()!r}. Rename it.")
        item = ITEM if settings.item is None else settings.item
        settings = replace(settings, item=item, candidate=settings.candidate or CANDIDATE)
        named = (getattr(settings, role) for role in _ROLES)
        for name in filter(None, (CANDIDATE, *named, second.group if second else None)):
            if name not in columns:
                columns[name] = self._column(name, names[0])
        if not settings.predictions:
            settings = replace(settings, values=tuple(names))
        ends = np.cumsum([len(log.items) for log in self.logs])
        notes = tuple(dict.fromkeys(self._notes(names, settings)))
        return Table(self.name, columns, int(ends[-1]), partial(self._place, ends), notes), settings

    def by_task(self, settings: Settings) -> tuple[Estimate, ...]:
        """Each candidate's figure for each task."""
        if not self.has_tasks:
            return ()
        name, found = self.scores_for(settings)[0], []
        for candidate, tasks in self.runs.items():
            for log, score in zip(tasks.values(), scores_named(tasks, name), strict=True):
                # Rounded, so that `verify` finds the same on any machine.
                mean = None if np.isnan(score.values).any() else round(mean_of(log, score), 10)
                found.append(Estimate(candidate, score.name, log.task, len(set(log.items)), mean))
        return tuple(found)

    def require_rivals(self) -> None:
        if len(self.runs) == 1:
            raise InputError(
                f"The logs hold one candidate, {listed(self.runs)}"
                + (f", on the different tasks {listed(self.first)}" if self.has_tasks else "")
                + ". To compare, give the logs of two models or runs on the same items."
            )

    def in_full(self, name: str) -> str:
        """With the filter or reducer that the name stands for, so that a claim can state it."""
        scores = [log.score(name) for log in self.logs]
        full = {score.name if score and matches(name, [score.base]) else name for score in scores}
        return full.pop() if len(full) == 1 else name

    def _column(self, name: str, score: str) -> Column:
        metadata = (key for log in self.logs for key in log.metadata)
        known = dict.fromkeys(filter(None, (ITEM, CANDIDATE, TASK, self.cluster, *metadata)))
        if name not in (_STRATUM, QUESTION):
            name = find_name(name, known, self.name)
        cells: list[str] = []
        for candidate, tasks in self.runs.items():
            for log in tasks.values():
                is_candidate = name == CANDIDATE
                cells += (
                    [candidate] * len(log.items) if is_candidate else self._cells(log, name, score)
                )
        return encode(cells, [""])

    def _cells(self, log: TaskLog, name: str, score: str) -> Sequence[str]:
        if name == ITEM:
            return self._scoped(log, log.items)
        if name in (self.cluster, QUESTION):
            shared = self._questions[1] if name == QUESTION else {}
            if clusters := self._declared_clusters.get(log.task):
                cells = [clusters.get(item, item) for item in log.items]
                is_variant = any(content in shared for content in log.contents)
                return cells if is_variant else self._scoped(log, cells)
            own = zip(self._scoped(log, log.items), log.contents or log.items, strict=True)
            return [shared.get(content, item) for item, content in own]
        if name == _STRATUM and (chosen := score_in(log, score)) and chosen.strata:
            return self._scoped(log, self._metadata(log, chosen.strata))
        if name in (TASK, _STRATUM) and (self.has_tasks or not log.metadata.get(name)):
            return [log.task] * len(log.items)
        return self._metadata(log, name)

    def _scoped(self, log: TaskLog, cells: Sequence[str]) -> Sequence[str]:
        prefix = f"{log.task}/"
        return [cell and prefix + cell for cell in cells] if self.has_tasks else cells

    @staticmethod
    def _metadata(log: TaskLog, name: str) -> Sequence[str]:
        found = (log.metadata[key] for key in matches(name, log.metadata))
        return next(found, None) or [""] * len(log.items)

    def _place(self, ends: NDArray[np.int64], row: int) -> str:
        at = int(np.searchsorted(ends, row, side="right"))
        log, row = self.logs[at], row - int(ends[at])
        place = f"sample {log.places[row] if log.places else shown(log.items[row])}"
        is_one_file = len({log.path for log in self.logs}) == 1
        whose = shown(log.model) if is_one_file else log.name
        return f"{place} of {whose}" if len(self.logs) > 1 else place

    def _notes(self, names: list[str], settings: Settings) -> Iterator[str]:
        yield from (note for log in self.logs for note in log.notes)
        if settings.group == QUESTION:
            yield (
                "Samples that put the same question count as one draw. If they differ in something "
                "that the log does not show, such as an image or a file, pass --repeats real."
            )
        name, scores = names[0], scores_named(self.first, names[0])
        if name == MAIN:
            own = listed({score.name for score in scores}, 12)
            yield f"Each task has its own main score: {own}."
        elif len(names) == 1 and len(self.score_names) > 1:
            choices = listed(self.score_names, 12)
            yield f"The score is {shown(scores[0].name)}. --score chooses from {choices}."
        if self.is_loss(name):
            yield f"Lower is better for {shown(scores[0].name)}, says the log."
        summed = suite_figure(self.first, scores)
        if self.has_tasks and not (settings.strata or settings.weight or summed.weighs_tasks_alike):
            yield f"The {len(self.first):,} tasks are weighed by their numbers of samples."
        if len(names) == 1 and summed.figure is not None and summed.is_explained:
            yield self._figure_note(summed, settings, name)

    def _figure_note(self, summed: SuiteFigure, settings: Settings, name: str) -> str:
        whose = f" for {shown(next(iter(self.runs)))}" if len(self.runs) > 1 else ""
        where = f" on {shown(summed.name)}" if summed.name else ""
        said = f"{self.tool} reports {summed.figure:.6g}{whose}{where}"
        scores = scores_named(self.first, name)
        if any(np.isnan(score.values).any() for score in scores):
            return f"{said}, but some of its samples have no score."
        if scores[0].aggregation and scores[0].labels is None:
            return f"{said}, as the {shown(scores[0].aggregation)} of the samples."
        unit = settings.group or settings.item or ITEM
        units = Counter(c for log in self.first.values() for c in self._cells(log, unit, name))
        if len(set(units.values())) > 1:
            each = "question" if unit == QUESTION else shown(unit)
            return (
                f"{said}, where each sample counts alike. Here each {each} is one draw and "
                "counts alike, however many samples it has, so the estimate may differ."
            )
        return f"{said}, and its samples give the same."


def with_suite(tables: Sequence[Any], named: Options | Settings) -> list[Any]:
    """The tables, with all logs among them read as one `Suite`."""
    are_logs = [is_log(table) for table in tables]
    if not any(are_logs):
        return list(tables)
    paths = [Path(table) for table, is_one in zip(tables, are_logs, strict=True) if is_one]
    given = (getattr(named, role) for role in _ROLES)
    wanted = {name for name in given if isinstance(name, str)} - {"", "none", ITEM, QUESTION}
    runs, tools = read_runs(paths, wanted)
    names = [path.resolve().name if path.is_dir() else path.name for path in paths]
    name = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
    others = [table for table, is_one in zip(tables, are_logs, strict=True) if not is_one]
    others.insert(are_logs.index(True), Suite(name, " and ".join(tools), runs))
    return others
