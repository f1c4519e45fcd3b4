import shlex
from pathlib import Path

import click

from certlearn.cli.output import conclude, emit, progress_line
from certlearn.report.text import printable


@click.command("demo")
@click.option(
    "--out", metavar="DIR", default="certlearn-demo", show_default=True, help="Where to write."
)
def command(out: str) -> None:
    """Fit and certify a model on a real table that ships with scikit-learn."""
    with progress_line() as progress:
        from certlearn.report.terminal import run_text
        from certlearn.workflows.demo import CREDIT, RUN, TABLE, TARGET, demo

        run = demo(out, progress)
    table, folder, certificate = (
        printable(shlex.quote(str(Path(out, name))))
        for name in (TABLE, RUN, f"{RUN}/certificate.json")
    )
    emit(f"{CREDIT}\n\n$ certlearn fit {table} --target {TARGET} --out {folder}\n\n")
    onward = (
        f"\nNext:\n  certlearn verify {certificate} {table}\n  certlearn predict {folder} {table}\n"
    )
    conclude(
        run.certificate, as_json=False, epilogue=run_text(run.summary, Path(out, RUN)) + onward
    )
