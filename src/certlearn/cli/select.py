from pathlib import Path
from typing import Any

import click
import msgspec

from certlearn.cli import fit, options
from certlearn.cli.output import conclude, emit, progress_line


@click.command("select", params=[param for param in fit.command.params if param.name != "out"])
@click.option(
    "--out", metavar="DIR", help="Keep the reduced model, its certificate and report here."
)
@options.report
def command(table: str, out: str | None, as_json: bool, **settings: Any) -> None:
    """Rank the columns of TABLE, keep those that help, and certify a model that reads only them.

    The certificate comes from rows that the search never saw.
    """
    with progress_line() as progress:
        from certlearn.report.terminal import run_text
        from certlearn.workflows.select import select

        run = select(table, out=out, progress=progress, **settings)
    if not as_json:
        conclude(
            run.certificate,
            as_json=False,
            epilogue=run_text(run.summary, Path(out) if out else None),
        )
    selection = run.summary.selection
    assert selection is not None
    result = {"selected": selection.chosen, "selection": selection, "certificate": run.certificate}
    emit(msgspec.json.format(msgspec.json.encode(result)).decode() + "\n", utf8=True)
    raise SystemExit(run.certificate.verdict not in (None, "certified"))
