"""DeepEval: the `test_run_*.json` files of its results folder, and its latest test run."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from certlearn.tables.files import read_bytes
from certlearn.tables.logs.task_logs import (
    LoggedScore,
    TaskLog,
    content_hash,
    decoded,
    metadata_columns,
    score_columns,
    with_copies_apart,
)


class MetricOutcome(msgspec.Struct):
    name: str
    score: float | None = None
    threshold: float | None = None
    success: bool | None = None
    error: str | None = None


class DeepEvalCase(msgspec.Struct, rename="camel"):
    input: Any = None
    scenario: str | None = None
    turns: list[dict[str, Any]] = []
    success: bool | None = None
    metrics_data: list[MetricOutcome] | None = None
    metadata: dict[str, Any] | None = None
    additional_metadata: dict[str, Any] | None = None
    tags: list[str] | None = None


class DeepEvalRun(msgspec.Struct, rename="camel"):
    test_cases: list[DeepEvalCase] = []
    conversational_test_cases: list[DeepEvalCase] = []
    test_passed: int | None = None
    test_failed: int | None = None
    identifier: str | None = None
    test_run_data: "DeepEvalRun | None" = None


def read(path: Path, wanted: Collection[str]) -> list[TaskLog]:
    run = decoded(read_bytes(path), DeepEvalRun)
    run = run.test_run_data or run
    cases = [*run.test_cases, *run.conversational_test_cases]
    counted = (run.test_passed or 0) + (run.test_failed or 0)
    figures = {"success": (run.test_passed or 0) / counted} if counted else {}
    losses = _losses([outcome for case in cases for outcome in case.metrics_data or []])
    scores = [
        LoggedScore(name=name, values=values, figure=figures.get(name), is_loss=name in losses)
        for name, values in score_columns([_scores(case) for case in cases]).items()
    ]
    rows = [{"tags": c.tags, **(c.metadata or c.additional_metadata or {})} for c in cases]
    questions = [_item(case) for case in cases]
    log = TaskLog(
        path=path,
        model=run.identifier or "",
        run=str(path),
        items=with_copies_apart(questions),
        contents=questions,
        scores=scores,
        metadata=metadata_columns(rows, wanted),
    )
    return [log]


def _item(case: DeepEvalCase) -> str:
    """A case's name is its place in the run, or that of its test function."""
    asked = [turn.get("content") for turn in case.turns if turn.get("role") == "user"]
    text = str(case.input or case.scenario or " ".join(map(str, asked)))
    return f"{' '.join(text.split())[:40]} #{content_hash(text)[:12]}"


def _scores(case: DeepEvalCase) -> dict[str, Any]:
    """A metric that broke is logged as a failure, although the answer may be right."""
    outcomes = case.metrics_data or []
    has_broken = any(outcome.error for outcome in outcomes)
    scores = {outcome.name: outcome.score for outcome in outcomes}
    return {"success": None if has_broken else case.success, **scores}


def _losses(outcomes: list[MetricOutcome]) -> set[str]:
    """The log has no direction, but a score that passes below its threshold shows one."""
    return {
        one.name
        for one in outcomes
        if None not in (one.score, one.threshold, one.success) and one.score != one.threshold
        if ((one.score or 0) < (one.threshold or 0)) == one.success
    }
