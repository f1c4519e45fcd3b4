from typing import Any

import click

from certlearn.cli import options
from certlearn.cli.output import conclude


@click.command("certify")
@click.argument("table")
@click.option("--label", metavar="COL", help="The column of true labels.")
@click.option("--prediction", metavar="COL", multiple=True, help="The column of predictions.")
@click.option("--model", metavar="DIR", help="Predict with the model that `fit` wrote to DIR.")
@options.metric
@options.require
@options.confidence
@options.two_sided
@options.group
@click.option(
    "--missing",
    type=click.Choice(["error", "worst"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Stop at a missing label or prediction, or count it against each claim.",
)
@options.labelled_only
@options.case
@click.option(
    "--unmatched",
    type=click.Choice(["refuse", "wrong"], case_sensitive=False),
    default="refuse",
    show_default=True,
    help="Stop if the predictions name the classes differently, or count them as wrong.",
)
@options.as_json
@click.option("--out", metavar="FILE.json", help="Write the certificate to this file.")
@options.report
def command(
    table: str, prediction: tuple[str, ...], model: str | None, as_json: bool, **settings: Any
) -> None:
    """Bound a model's error on new data from its predictions on a labelled TABLE.

    The rows must not have been used to train, tune or choose the model.
    """
    if len(prediction) + (model is not None) != 1:
        raise click.UsageError("Give one --prediction column, or --model.")
    if model is not None:
        from certlearn.workflows.stored_models import certify_model

        conclude(certify_model(model, table, **settings), as_json=as_json)
    from certlearn.workflows.certify import certify_table

    if settings["label"] is None:
        raise click.UsageError("Missing option '--label'.")
    if settings.pop("labelled_only"):
        raise click.UsageError("--labelled-only goes with --model.")
    settings["metric"] = settings["metric"] or "error"
    conclude(certify_table(table, prediction=prediction[0], **settings), as_json=as_json)
