from typing import Any

import click

from certlearn.cli import options
from certlearn.cli.output import conclude
from certlearn.options import Options, Purpose


@click.command("certify", cls=options.GroupedHelp)
@options.tables
@options.own(
    "--model",
    purpose=Purpose.COLUMNS,
    metavar="DIR",
    help="Predict with the model that `fit` wrote to DIR.",
)
@options.declared("pu")
@options.of("certify_table", "certify_model", "certify_pu_table")
@options.scheduler
@options.as_json
def command(tables: tuple[str, ...], model: str | None, as_json: bool, **settings: Any) -> None:
    """Bound a model's error, or another metric, from a TABLE of predictions or scores.

    A TABLE may be a log, or a folder of logs, of lm-evaluation-harness, Inspect, promptfoo, HELM,
    lighteval, DeepEval or SWE-bench. With several candidates, all claims hold at once. The rows
    must not have been used to train or tune any of them.
    """
    is_pu = settings.pop("pu") or settings["unlabelled"] is not None
    given = Options(**options.given(settings))
    if is_pu:
        from certlearn.workflows.certify_pu import certify_pu_table

        _refuse(given.beyond("certify_pu_table"), "does not go with --pu")
        conclude(certify_pu_table(tables, model=model, **given), as_json=as_json)
    _refuse(given.beyond("certify_table", "certify_model"), "goes with --pu")
    if model is not None:
        from certlearn.workflows.certify_model import certify_model

        _refuse(given.beyond("certify_model"), "does not go with --model")
        conclude(certify_model(model, tables, **given), as_json=as_json)
    _refuse(given.beyond("certify_table"), "goes with --model")
    from certlearn.workflows.certify import certify_table

    conclude(certify_table(tables, **given), as_json=as_json)


def _refuse(flags: list[str], reason: str) -> None:
    if flags:
        raise click.UsageError(f"{flags[0]} {reason}.")
