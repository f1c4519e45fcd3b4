"""Which candidate is better?"""

from typing import Any, Unpack

from certlearn.certificate import Certificate
from certlearn.certificate.request import Mode
from certlearn.errors import InputError
from certlearn.workflows.in_memory import is_several, table_of
from certlearn.workflows.job import Options, TableOptions, run_job


def compare(
    results: Any,
    predictions: Any = None,
    *,
    labels: Any = None,
    probabilities: Any = None,
    loss: bool = False,
    baseline: str | None = None,
    within: float | None = None,
    best: bool = False,
    **options: Unpack[Options],
) -> Certificate:
    """Bound the differences between candidates on the same items.

    Call `compare(scores)` or `compare(labels, predictions)`. The scores (losses, with `loss`) or
    predictions are a dict of name: values, a frame, or a matrix with a column for each candidate.
    The other arguments are those of `compare_table`.
    """
    if labels is not None:
        results, predictions = labels, results
    if not is_several(next(x for x in (predictions, probabilities, results) if x is not None)):
        raise InputError('Give the candidates by name: compare({"new": [...], "old": [...]}).')
    roles = {"label": results, "prediction": predictions, "probability": probabilities}
    if predictions is None and probabilities is None:
        roles = {"loss" if loss else "score": results}
    table, named = table_of(options, **roles)
    return compare_table(table, baseline=baseline, within=within, best=best, **named)


def compare_table(
    table: Any,
    *,
    baseline: str | None = None,
    within: float | None = None,
    best: bool = False,
    **options: Unpack[TableOptions],
) -> Certificate:
    """Compare the candidates of anything that `certify_table` reads. See `.could_be_best`.

    baseline: compare each candidate with this one only.
    within: require each to be no worse than the baseline by more than this.
    best: ask only which could be the best, which rules out more of them.
    """
    if baseline is not None and best:
        raise InputError("Give --baseline or --best, not both.")
    mode: Mode = "best set" if best else "pairs" if baseline is None else "baseline"
    name = None if baseline is None else str(baseline)
    return run_job(table, mode, baseline=name, within=within, **options)
