from typing import Any

import click

from certlearn.cli import options
from certlearn.cli.output import conclude


@click.command("certify")
@options.results
@click.option("--best", is_flag=True, help="Make one claim, about the candidate that scored best.")
@click.option("--model", metavar="DIR", help="Predict with the model that `fit` wrote to DIR.")
@click.option(
    "--about",
    type=click.Choice(["pool", "future"], case_sensitive=False),
    help="For a sheet from `sample`: claim the error on its pool (the default) or on future data.",
)
@options.labelled_only
@options.claims
@options.outputs
def command(tables: tuple[str, ...], model: str | None, as_json: bool, **settings: Any) -> None:
    """Bound a model's error, or another metric, from a TABLE of predictions or scores.

    A TABLE may be a log of lm-evaluation-harness, Inspect or promptfoo. With several candidates,
    all claims hold at once. The rows must not have been used to train or tune any of them.
    """
    given = {k: v for k, v in settings.items() if v not in (None, ()) and v is not False}
    if model is not None:
        from inspect import signature

        from certlearn.workflows.stored_models import certify_model

        if others := sorted(given.keys() - signature(certify_model).parameters.keys()):
            raise click.UsageError(f"--{others[0]} does not go with --model.")
        if len(tables) > 1:
            raise click.UsageError("--model takes one table.")
        conclude(certify_model(model, tables[0], **given), as_json=as_json)
    from certlearn.workflows.certify import certify_table

    if "labelled_only" in given:
        raise click.UsageError("--labelled-only goes with --model.")
    conclude(certify_table(tables, **given), as_json=as_json)
