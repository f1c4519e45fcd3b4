"""How the columns were chosen, for the terminal and the report."""

from markupsafe import Markup

from certlearn.models.summary import Summary
from certlearn.report.grids import Grid
from certlearn.report.numbers import shown

_PAST_THE_CHOICE, _MOST_OTHERS = 3, 8


def sentence(summary: Summary) -> str:
    selection = summary.selection
    assert selection is not None
    return (
        f"Kept {selection.size:,} of {len(selection.information):,} columns, by a forward search "
        f"on {selection.rows:,} of the training rows."
    )


def legend(summary: Summary) -> str:
    return (
        f"Both figures are estimates. {_loss_name(summary)} is that of a quick additive model with "
        "the columns so far, on rows that its search never saw. Information is what a column says "
        "on its own, in nats. Both miss columns that matter only together."
    )


def grid(summary: Summary) -> Grid:
    """The path to a little past the choice, then the most telling of the other columns."""
    selection = summary.selection
    assert selection is not None
    path, metric = selection.path[: selection.size + _PAST_THE_CHOICE], "error"
    if summary.cap is not None:
        metric = "capped_absolute_error"
    losses = [shown(loss, metric) for loss in selection.losses]
    others = [name for name in selection.information if name not in path]
    rows = [["0", "(none)", "", "", losses[0]]]
    for step, name in enumerate([*path, *others[:_MOST_OTHERS]], 1):
        kept, information = "yes" * (step <= selection.size), f"{selection.information[name]:.3f}"
        number, loss = (str(step), losses[step]) if step <= len(path) else ("", "")
        rows.append([number, name, kept, information, loss])
    if len(others) > _MOST_OTHERS:
        rows.append(["", f"({len(others) - _MOST_OTHERS:,} more)", "", "", ""])
    return Grid(
        sentence(summary), ["Step", "Column", "Kept", "Information", _loss_name(summary)], rows
    )


def figure(summary: Summary) -> Markup:
    from matplotlib.ticker import PercentFormatter

    from certlearn.report.plots import new_figure, svg
    from certlearn.report.searches import selection_path

    selection = summary.selection
    assert selection is not None
    with new_figure(2.8) as drawn:
        sizes, name = range(len(selection.losses)), _loss_name(summary)
        axes = selection_path(sizes, None, selection.losses, selection.size, name, drawn.subplots())
        axes.set_ylim(bottom=0)
        if summary.cap is None:
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        return svg(drawn, f"{name} against the number of columns.")


def _loss_name(summary: Summary) -> str:
    return "Error" if summary.cap is None else "Absolute error"
