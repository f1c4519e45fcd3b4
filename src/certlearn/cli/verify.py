import sys

import click

from certlearn.cli import options
from certlearn.cli.output import emit


@click.command("verify")
@click.argument("certificate")
@click.argument("table", required=False)
@options.as_json
def command(certificate: str, table: str | None, as_json: bool) -> None:
    """Recompute a CERTIFICATE from its tallies and, given the TABLE, count the rows again."""
    from certlearn.workflows.verify import verify

    result = verify(certificate, table)
    emit(result.to_json() if as_json else f"{result}\n", as_json=as_json)
    sys.exit(0 if result else 1)
