"""From saved probabilities to a certified threshold."""

from typing import Any, Unpack

from certlearn.certificate import Certificate
from certlearn.errors import InputError
from certlearn.workflows.in_memory import table_of
from certlearn.workflows.job import Options, TableOptions, run_job


def threshold(
    labels: Any, probabilities: Any, *, predictions: Any = None, **options: Unpack[Options]
) -> Certificate:
    """The most useful threshold that is certified to meet `require`, as `.threshold`; or None.

    With `require="recall>=0.95"` and the like, rows are flagged as `positive` from the threshold
    up. With `require="error<=0.02"`, rows are answered where the confidence reaches it: the larger
    of p and 1 − p or, given `predictions`, the probability itself.
    """
    table, named = table_of(
        options, label=labels, probability=probabilities, prediction=predictions
    )
    return threshold_table(table, **named)


def threshold_table(table: Any, **options: Unpack[TableOptions]) -> Certificate:
    """`threshold` for a file or a frame, by the names of its `label` and `probability` columns."""
    if not options.get("probability") or options.get("metric"):
        raise InputError("A threshold takes --probability and --require, and no --metric.")
    return run_job(table, "threshold", **options)
