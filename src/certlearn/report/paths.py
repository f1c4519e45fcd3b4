"""The path of a search that minimises a bound, as a plot."""

from collections.abc import Sequence

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from certlearn.models.steps import Step
from certlearn.report.plots import ACCENT, GREY, INK, Margins, new_figure, svg

_MOST_TICKS = 12


def path_plot(path: Sequence[Step]) -> Figure:
    """For classes, each under its name."""
    with new_figure(3.8, 6) as figure:
        _draw(figure, path, range(len(path)))
        ticks = range(0, len(path), -(-len(path) // _MOST_TICKS))
        names = [path[tick].name[:30] for tick in ticks]
        figure.axes[0].set_xticks(ticks, names, rotation=35, ha="right", rotation_mode="anchor")
        return figure


def rules_figure(path: Sequence[Step]) -> Markup:
    """For trees, each named by its number of rules."""
    sizes = [int(step.name) for step in path]
    best = min(zip(path, sizes, strict=True), key=lambda pair: pair[0].bound)[1]
    near = [size for size in sizes if size <= 4 * best + 8]
    with new_figure(2.9, margins=Margins(0.7, 0.48, 0.1, 0.35)) as figure:
        _draw(figure, path[: len(near)], near)
        figure.axes[0].set_xlabel("Number of rules")
        figure.axes[0].xaxis.set_major_locator(MaxNLocator(6, integer=True))
        return svg(
            figure, f"Error, penalty and bound by size. The bound is lowest at {best} rules."
        )


def _draw(figure: Figure, path: Sequence[Step], places: Sequence[int]) -> None:
    axes = figure.subplots()
    bounds = [step.bound for step in path]
    axes.plot(places, bounds, ".-", color=ACCENT, linewidth=2, label="Bound")
    axes.plot(places, [step.error for step in path], ".-", color=INK, lw=1, label="Training error")
    axes.plot(places, [step.penalty for step in path], ".--", color=GREY, lw=1, label="Penalty")
    chosen = bounds.index(min(bounds))
    axes.plot(places[chosen], bounds[chosen], "o", color=ACCENT, markersize=11, fillstyle="none")
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.locator_params(axis="y", nbins=5)
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, columnspacing=1
    )
