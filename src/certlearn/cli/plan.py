from typing import Any

import click

from certlearn.cli import options
from certlearn.cli.output import emit

_CLASSES = {
    "trees": "Trees", "stumps": "Stumps", "rays": "Rays", "intervals": "Intervals",
    "rectangles": "Rectangles", "halfspaces": "HalfSpaces",
}  # fmt: skip


@click.command("plan")
@click.argument("pilot", type=options.INPUT, metavar="[PILOT]...", nargs=-1)
@click.option("--require", metavar="RULE", multiple=True, help="Such as 'error<=0.05'. Repeats.")
@click.option("--expect", metavar="VALUE", multiple=True, help="The true value, for each rule.")
@click.option("--power", default="0.8", show_default=True, help="The chance of being certified.")
@click.option("--labels", type=int, metavar="N", help="Ask instead what N labels can prove.")
@click.option(
    "--share", metavar="P", help="The class's share of the rows, for recall and the like."
)
@click.option("--flagged", metavar="P", help="The share of rows flagged, for precision and F1.")
@click.option("--deviation", type=float, help="The standard deviation of a row's value.")
@click.option(
    "--disagreement", metavar="P", help="The share of rows that just one model gets right."
)
@click.option(
    "--within", type=float, metavar="GAP", help="As for compare; or the margin of --learn."
)
@click.option("--slices", metavar="N|P,P,P", help="The number of slices, or their shares.")
@click.option("--learn", type=click.Choice(list(_CLASSES)), help="Plan the rows to learn a class.")
@click.option("--depth", type=int, help="Of the trees to learn.")
@click.option("--features", type=int, metavar="N", help="The number of columns to learn from.")
@click.option("--excess", is_flag=True, help="Learn to within a margin of the class's best.")
@click.option("--baseline", metavar="NAME", help="The pilot's candidate to compare with.")
@options.pu
@click.option("--positives", type=int, metavar="N", help="With --pu: the known positives at hand.")
@click.option("--unlabelled-rows", type=int, metavar="N", help="With --pu: those at hand.")
@click.option("--recall", metavar="P", help="With --pu: the expected recall.")
@options.together(options.confidence, options.tried, options.columns, options.positive)
@options.together(options.classes, options.group, options.item, options.by, options.case)
@options.together(options.encoding, options.as_json, options.report)
def command(pilot: tuple[str, ...], as_json: bool, depth: int | None, **settings: Any) -> None:
    """Find how many labels certify a requirement, from an expected value or a PILOT table.

    Give the options that `certify` will get, since they decide how the confidence is shared.
    """
    from certlearn.workflows.plan import plan

    given = options.given(settings)
    if (depth is None) == (given.get("learn") == "trees"):
        raise click.UsageError("--learn trees and --depth go together.")
    if "learn" in given:
        from certlearn import hypotheses

        kind = getattr(hypotheses, _CLASSES[given["learn"]])
        given["learn"] = kind() if depth is None else kind(depth=depth)
    found = plan(pilot=pilot[0] if len(pilot) == 1 else pilot or None, **given)
    emit(found.to_json() if as_json else str(found), utf8=as_json)
