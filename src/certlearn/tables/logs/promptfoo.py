"""promptfoo: the JSON or JSON Lines of `--output`."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from certlearn.errors import InputError
from certlearn.tables.files import read_bytes
from certlearn.tables.logs.task_logs import (
    LoggedScore,
    TaskLog,
    content_hash,
    decoded,
    decoded_lines,
    metadata_columns,
    score_columns,
    with_copies_apart,
)
from certlearn.tables.table import shown

# The `failureReason` of a call that broke, as opposed to an answer that failed its assertions.
_ERROR = 2
_NO_ASSERTION = " (no assertion)"
_COSTS = ("cost", "latency_ms")


class Grading(msgspec.Struct, rename="camel"):
    reason: str | None = None
    metadata: dict[str, Any] | None = None
    component_results: "list[Grading | None] | None" = None

    @property
    def has_broken(self) -> bool:
        parts = filter(None, self.component_results or [])
        return bool((self.metadata or {}).get("graderError")) or any(p.has_broken for p in parts)


class PromptLabel(msgspec.Struct):
    label: str = ""


class PromptfooResult(msgspec.Struct, rename="camel"):
    prompt_idx: int
    provider: dict[str, Any]
    test_case: dict[str, Any]
    success: bool
    prompt: PromptLabel = msgspec.field(default_factory=PromptLabel)
    score: float | None = None
    named_scores: dict[str, Any] | None = None
    cost: float | None = None
    latency_ms: float | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: Grading | None = None


class PromptfooRun(msgspec.Struct):
    results: list[PromptfooResult]
    prompts: list[dict[str, Any]] = []


class PromptfooFile(msgspec.Struct):
    """One of three layouts: a run under `results`, a bare run, or a line for each result."""

    results: PromptfooRun | list[PromptfooResult] | None = None
    prompts: list[dict[str, Any]] = []


def read(path: Path, wanted: Collection[str]) -> list[TaskLog]:
    run = _run(path)
    if run.results and all(_why_ungraded(result) == _NO_ASSERTION for result in run.results):
        raise InputError("nothing was graded, since no test has an assertion. Add some.")
    if not run.results:
        raise InputError("it holds no result.")
    by_column: dict[tuple[int, str], list[PromptfooResult]] = {}
    for result in run.results:
        provider = result.provider.get("label") or result.provider["id"]
        if result.test_case.get("provider") and run.prompts:  # It stands in for the column's.
            provider = run.prompts[result.prompt_idx]["provider"]
        by_column.setdefault((result.prompt_idx, provider), []).append(result)
    names = _candidates({column: own[0].prompt.label for column, own in by_column.items()})
    totals = {at: prompt.get("metrics") or {} for at, prompt in enumerate(run.prompts)}
    return [
        _log(path, names[column], own, totals.get(column[0], {}), wanted)
        for column, own in by_column.items()
    ]


def _run(path: Path) -> PromptfooRun:
    try:
        whole = decoded(read_bytes(path), PromptfooFile)
    except InputError:  # It is not one document.
        whole = PromptfooFile()
    if isinstance(whole.results, PromptfooRun):
        return whole.results
    return PromptfooRun(whole.results or decoded_lines(path, PromptfooResult), whole.prompts)


def _log(
    path: Path,
    model: str,
    results: list[PromptfooResult],
    totals: dict[str, Any],
    wanted: Collection[str],
) -> TaskLog:
    tests = [result.test_case for result in results]
    inputs = [content_hash(_input(test)) for test in tests]
    items = with_copies_apart([_item(*pair) for pair in zip(tests, inputs, strict=True)])
    counted = sum(totals.get(f"test{end}Count") or 0 for end in ("Pass", "Fail", "Error"))
    sums = {"success": totals.get("testPassCount"), "score": totals.get("score")}
    figures = {
        name: total / counted for name, total in sums.items() if counted and total is not None
    }
    scores = [
        LoggedScore(name=name, values=values, figure=figures.get(name), is_loss=name in _COSTS)
        for name, values in score_columns([_scores(result) for result in results]).items()
    ]
    rows = [{**(test.get("vars") or {}), **(test.get("metadata") or {})} for test in tests]
    return TaskLog(
        path=path,
        model=model,
        run=str(path),
        items=items,
        # Tests that put one input to several assertions grade the same answer.
        contents=inputs,
        are_contents_whole=True,
        places=[shown(item) + _why_ungraded(r) for item, r in zip(items, results, strict=True)],
        scores=scores,
        metadata=metadata_columns(rows, wanted),
    )


def _why_ungraded(result: PromptfooResult) -> str:
    """Empty if it was graded. promptfoo counts a broken grader as a failure, and none as a pass."""
    grading = result.grading_result
    if result.failure_reason == _ERROR or (result.error and not grading):
        return " (the call failed)"
    if grading and grading.has_broken:
        return " (the grader failed)"
    return _NO_ASSERTION if grading and grading.reason == "No assertions" else ""


def _scores(result: PromptfooResult) -> dict[str, Any]:
    scores: dict[str, Any] = {"success": result.success, "score": result.score}
    for name, score in (result.named_scores or {}).items():
        scores[f"named.{name}" if name in ("success", "score", *_COSTS) else name] = score
    if _why_ungraded(result):
        scores = dict.fromkeys(scores)
    costs = {name: getattr(result, name) for name in _COSTS}
    return scores | {name: cost for name, cost in costs.items() if cost is not None}


def _variables(test: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in (test.get("vars") or {}).items()
        # promptfoo adds these as it runs.
        if not name.startswith("__") and name not in ("_conversation", "sessionId")
    }


def _input(test: dict[str, Any]) -> object:
    return _variables(test) or [test.get("providerOutput"), test.get("description")]


def _item(test: dict[str, Any], asked: str) -> str:
    """`testIdx` counts up with each repeat, so a test is known by its content."""
    description = test.get("description") or ""
    # A grader's settings hold the folder in which it ran.
    assertions = [_without_graders(one) for one in test.get("assert") or []]
    title = description or next(map(str, _variables(test).values()), "")
    digest = content_hash([description, asked, assertions])
    return f"{' '.join(title.split())[:40]} #{digest[:12]}".strip()


def _without_graders(assertion: dict[str, Any]) -> dict[str, Any]:
    parts = [_without_graders(part) for part in assertion.get("assert") or []]
    return assertion | {"provider": None, "assert": parts}


def _candidates(prompts: dict[tuple[int, str], str]) -> dict[tuple[int, str], str]:
    """The provider; with the prompt if there are several; numbered if that still leaves a tie."""
    several = len(set(prompts.values())) > 1
    names = {
        column: f"{' '.join(prompt.split())[:40]} / {column[1]}" if several else column[1]
        for column, prompt in prompts.items()
    }
    copies = Counter(names.values())
    return {c: name if copies[name] == 1 else f"{name} #{c[0] + 1}" for c, name in names.items()}
