"""Options that mean the same in every command."""

import click

confidence = click.option(
    "--confidence",
    type=float,
    default=0.95,
    show_default=True,
    help="The probability that all claims hold at once.",
)
require = click.option(
    "--require",
    metavar="RULE",
    multiple=True,
    help="Such as 'error<=0.05' or 'accuracy>=95%'. Exit with 1 unless it is certified. Repeats.",
)
two_sided = click.option("--two-sided", is_flag=True, help="Bound each metric on both sides.")
group = click.option(
    "--group",
    metavar="COL",
    help="Rows that share this column's value (a user, a document) are one draw.",
)
case = click.option(
    "--case",
    type=click.Choice(["ignore", "keep"], case_sensitive=False),
    help="Whether labels or groups that differ only in letter case are the same.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result alone, as JSON.")
report = click.option("--report", metavar="FILE.html", help="Write a report to this file.")
metric = click.option(
    "--metric",
    metavar="NAME",
    multiple=True,
    help="What to claim, such as error (the default for classes) or accuracy. Repeats.",
)
labelled_only = click.option(
    "--labelled-only", is_flag=True, help="Leave out rows without a label, and say so in the claim."
)
