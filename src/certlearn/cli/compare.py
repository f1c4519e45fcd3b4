from typing import Any

import click

from certlearn.cli import options
from certlearn.cli.output import conclude


@click.command("compare")
@options.results
@click.option("--baseline", metavar="NAME", help="Compare each candidate with this one only.")
@click.option(
    "--within",
    type=float,
    metavar="GAP",
    help="Require each candidate to be no worse than the baseline by more than this, such as 0.01.",
)
@click.option("--best", is_flag=True, help="Ask only which could be the best; rules out more.")
@options.claims
@options.scheduler
@options.outputs
def command(tables: tuple[str, ...], as_json: bool, **settings: Any) -> None:
    """Bound the differences between candidates that were scored on the same items.

    Give a wide TABLE, a long one with --candidate, or a table or evaluation log for each.
    """
    from certlearn.workflows.compare import compare_table

    conclude(compare_table(tables, **settings), as_json=as_json)
