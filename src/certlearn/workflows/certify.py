"""From predictions to a certificate."""

from collections.abc import Iterable
from typing import Any, Literal

from certlearn.certificate import Certificate, DataRecord, Request, Settings, issue
from certlearn.evidence import Case, Unmatched
from certlearn.workflows.outputs import PathLike, check_outputs, write_outputs
from certlearn.workflows.predictions import tally_predictions


def certify(
    labels: Any,
    predictions: Any,
    *,
    metric: str | Iterable[str] = "error",
    confidence: float = 0.95,
    require: str | Iterable[str] | None = None,
    two_sided: bool = False,
    group: Any = None,
    missing: Literal["error", "worst"] = "error",
    case: Case | None = None,
    unmatched: Unmatched = "refuse",
) -> Certificate:
    """Bound a model's error on new data, from its predictions on rows that it has never seen.

    `labels`, `predictions` and `group` are lists, arrays or series, paired by position. The options
    are those of `certify_table`.
    """
    table = {"label": labels, "prediction": predictions}
    return certify_table(
        table if group is None else {**table, "group": group},
        label="label",
        prediction="prediction",
        metric=metric,
        confidence=confidence,
        require=require,
        two_sided=two_sided,
        group=None if group is None else "group",
        missing=missing,
        case=case,
        unmatched=unmatched,
    )


def certify_table(
    table: Any,
    *,
    label: str,
    prediction: str,
    metric: str | Iterable[str] = "error",
    confidence: float = 0.95,
    require: str | Iterable[str] | None = None,
    two_sided: bool = False,
    group: str | None = None,
    missing: Literal["error", "worst"] = "error",
    case: Case | None = None,
    unmatched: Unmatched = "refuse",
    out: PathLike | None = None,
    report: PathLike | None = None,
) -> Certificate:
    """Certify the `prediction` column of a file or data frame against its `label` column.

    metric: "error" or "accuracy".
    require: one or more rules such as "error<=0.05", which give the certificate its verdict.
    two_sided: bound both sides, not only the one that matters.
    group: rows that share a group are one draw, and each group weighs the same.
    missing: "worst" counts a missing label or prediction against each claim.
    case: whether to "ignore" or "keep" letter case, where the labels hold both `a` and `A`.
    unmatched: "wrong" accepts predictions that look like another coding of the labels.
    out, report: where to write the certificate's JSON and its HTML report.
    """
    request = Request.of(metric, require=require, confidence=confidence, two_sided=two_sided)
    check_outputs(table, out, report)
    tallied = tally_predictions(
        table, Settings(label, (prediction,), group, missing, case, unmatched), request
    )
    data = DataRecord.of(table, tallied.name, tallied.rows, tallied.settings)
    certificate = issue(tallied.tallies, request, data=data, notes=tallied.notes)
    write_outputs(certificate, out, report)
    return certificate
