"""From predictions or scores to a certificate."""

from typing import Any, Unpack

from certlearn.certificate import Certificate
from certlearn.workflows.in_memory import table_of
from certlearn.workflows.job import Options, TableOptions, run_job


def certify(
    labels: Any,
    predictions: Any = None,
    *,
    probabilities: Any = None,
    best: bool = False,
    **options: Unpack[Options],
) -> Certificate:
    """Bound a model's error, or another `metric`, from its predictions on rows it has never seen.

    `labels`, `predictions`, `probabilities`, `group`, `item` and `by` are lists, arrays or series,
    paired by position. Several candidates are a dict of those or a frame: all claims then hold at
    once or, with `best`, there is one about the winner. `require="error<=0.05"` gives a verdict,
    and `confidence` is 0.95 by default. `certlearn.Options` lists the other options.
    """
    table, named = table_of(
        options, label=labels, prediction=predictions, probability=probabilities
    )
    return certify_table(table, best=best, **named)


def certify_scores(
    scores: Any, *, loss: bool = False, best: bool = False, **options: Unpack[Options]
) -> Certificate:
    """Bound the mean, or a quantile, of scores that lie in `range` (by default, 0 to 1).

    Higher is better, unless they are a `loss`. The other arguments are those of `certify`.
    """
    table, named = table_of(options, **{"loss" if loss else "score": scores})
    return certify_table(table, best=best, **named)


def certify_table(
    table: Any, *, best: bool = False, **options: Unpack[TableOptions]
) -> Certificate:
    """`certify` for a file, a frame, an evaluation log or a list of files, by column names.

    Give `label` with `prediction` or `probability`; or `score`; or `loss`. A long table names each
    row's candidate in the column `candidate`.
    """
    return run_job(table, "best" if best else "each", **options)
