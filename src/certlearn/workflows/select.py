"""Find the columns that matter, and certify a model that reads only them."""

from typing import Any

from certlearn.models.run import Run
from certlearn.tables.paths import PathLike, write_atomically
from certlearn.workflows.fit import fit
from certlearn.workflows.outputs import check_outputs


def select(
    table: Any,
    target: str,
    out: PathLike | None = None,
    *,
    max_features: int | None = None,
    report: PathLike | None = None,
    **options: Any,
) -> Run:
    """Rank the columns, keep as many as help or the `max_features` best, and then `fit`.

    The result's `summary.selection` has the ranking, the path and the `chosen` columns. The
    certificate is from rows that the search never saw. The `options` are those of `fit`.
    """
    for source in (table, options.get("test")):
        check_outputs(source, None, report)
    run = fit(
        table, target, out, max_features="best" if max_features is None else max_features, **options
    )
    if report is not None:
        from certlearn.report.html import run_html

        write_atomically(report, run_html(run.certificate, run.summary))
    return run
