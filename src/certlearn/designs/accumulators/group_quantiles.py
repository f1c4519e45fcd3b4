"""The accumulator for quantiles of rows that come in groups."""

import math
from collections.abc import Sequence

import numpy as np

from certlearn.designs.accumulators.base import Draws
from certlearn.designs.accumulators.means import OfRowValues
from certlearn.designs.tallies.group_quantiles import GroupQuantiles, QuantileCut, QuantileCuts
from certlearn.designs.tallies.values import Histogram
from certlearn.metrics.observed import Observed
from certlearn.metrics.rows import Floats, Side

# How far the cuts lie from the sample's quantile, in standard errors: densely where limits fall.
_STEPS = np.r_[0, np.arange(0.5, 4, 0.1), np.geomspace(4, 40, 16), np.inf]
# Shares are sums of weights. Rounding them down keeps the order of the rows out of the tally.
_GRAIN = 2.0**-30


class GroupQuantileAccumulator(
    OfRowValues[tuple[GroupQuantiles, ...]], frozen=True, kw_only=True, eq=False
):
    """Takes a table that is held, as one batch."""

    reads_rows = True

    levels: Sequence[float]

    def summarise(self, draws: Sequence[Draws]) -> tuple[GroupQuantiles, ...]:
        [own] = draws
        assert own.rows is not None
        sides: dict[Side, Floats] = {"lower": own.floats(0), "upper": own.floats(-1)}
        quantiles = tuple(
            _cuts(values, own.rows, level, side)
            for level in self.levels
            for side, values in sides.items()
        )
        return (GroupQuantiles(*own.span, len(own.rows.draw_counts), quantiles),)

    def tally(self, total: tuple[GroupQuantiles, ...]) -> GroupQuantiles:
        [quantiles] = total
        return quantiles


def _cuts(values: Floats, rows: Observed, level: float, side: Side) -> QuantileCuts:
    group, weights, totals = rows.grouping
    if not (n := len(totals)):
        return QuantileCuts(level, side, None, ())
    distinct, position = np.unique(values, return_inverse=True)
    reached = np.bincount(position, weights / totals[group]).cumsum() / n

    def quantiles(levels: Floats) -> Floats:
        ranks = np.searchsorted(reached, levels - 1e-11)
        return np.asarray(distinct[ranks.clip(0, len(distinct) - 1)])

    def cut_at(value: float) -> QuantileCut:
        shares = rows.per_draw(values <= value if side == "upper" else values >= value)
        shares = np.floor(shares / _GRAIN + 1e-4) * _GRAIN
        cells = max(256, 4 * math.isqrt(n))
        return QuantileCut(value, Histogram.of(shares, np.ones(n), up=False, cells=cells))

    estimate = quantiles(np.array([level])).item()
    spread = max(rows.per_draw(inside).std() for inside in (values <= estimate, values < estimate))
    offsets = _STEPS * (spread / math.sqrt(n) + 0.5 / n)
    outward = quantiles(level + offsets if side == "upper" else level - offsets)
    return QuantileCuts(level, side, estimate, tuple(map(cut_at, dict.fromkeys(outward.tolist()))))
