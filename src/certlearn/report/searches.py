"""Plots of a search: the validation curve, and the score at each number of columns."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from certlearn.report.plots import ACCENT, GREY, INK
from certlearn.report.text import printable


def validation_curve(
    parameter: str,
    values: Sequence[Any],
    scores: Any,
    standard_errors: Any,
    winner: int,
    corrected: float,
    axes: Axes | None,
) -> Axes:
    axes = axes or _new_axes()
    is_numeric = all(isinstance(value, Real) for value in values)
    places = np.array(values if is_numeric else range(len(values)), float)
    order = np.argsort(places)
    axes.plot(places[order], scores[order], ".-", color=ACCENT, label="Cross-validation")
    band = (scores - standard_errors)[order], (scores + standard_errors)[order]
    axes.fill_between(places[order], *band, color="#c5d6e8", label="One standard error")
    axes.plot(places[winner], scores[winner], "o", color=INK, label="Chosen")
    axes.plot(places[winner], corrected, "_", color=INK, markersize=14, label="Less its optimism")
    if not is_numeric:
        axes.set_xticks(places, [printable(str(value))[:20] for value in values], parse_math=False)
    elif 0 < 100 * places.min() <= places.max():
        axes.set_xscale("log")
    axes.set(xlabel=parameter, ylabel="Score (an estimate)")
    axes.legend(frameon=False)
    return axes


def selection_path(
    sizes: Sequence[int], searched: Any, unseen: Any, chosen: int, name: str, axes: Axes | None
) -> Axes:
    axes = axes or _new_axes()
    if searched is not None:
        axes.plot(sizes, searched, ".--", color=GREY, label="In the search (optimistic)")
    if unseen is not None:
        axes.plot(sizes, unseen, ".-", color=ACCENT, label="On rows that it never saw")
    score = (searched if unseen is None else unseen)[list(sizes).index(chosen)]
    axes.plot(chosen, score, "o", color=INK, label="Chosen")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Columns", ylabel=f"{name} (an estimate)")
    axes.legend(frameon=False)
    return axes


def _new_axes() -> Axes:
    from matplotlib import pyplot  # Only this starts a window system.

    return pyplot.subplots(layout="constrained")[1]
