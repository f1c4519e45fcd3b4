"""How two classes are ordered by a score, and the area under their ROC curve."""

from typing import Self

import numpy as np
from numpy.typing import NDArray

from certlearn import bounds
from certlearn.bounds.sample_sizes import Outlook
from certlearn.bounds.score_curves import ScoreRuns
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import Derived, Measure, Parameters, Tails
from certlearn.designs.tallies.score_curves import CURVE_MEASURES
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side
from certlearn.metrics.rows import Floats, Mask

Integers = NDArray[np.int64]


def by_score(
    scores: NDArray[np.float64], is_positive: NDArray[np.bool_], counts: Integers
) -> tuple[NDArray[np.float64], Integers, Integers]:
    """The distinct scores, ascending, and how many positives and negatives have each."""
    distinct, position = np.unique(scores, return_inverse=True)
    positives, negatives = (
        np.bincount(position, counts * rows, len(distinct)).astype(np.int64)
        for rows in (is_positive, ~is_positive)
    )
    return distinct, positives, negatives


class Ranks(Tally, frozen=True, tag="ranks", omit_defaults=True):
    """Each class's rows in ascending runs of score. A run holds one class, or one tied score."""

    positive: str
    positives: tuple[Count, ...]
    negatives: tuple[Count, ...]
    # The positives and the negatives that have no score.
    unscored: tuple[Count, Count]
    # Runs, by position, that hold positives at several scores, in an order that was not kept.
    unordered: tuple[Count, ...] = ()

    def __post_init__(self) -> None:
        if len(self.positives) != len(self.negatives):
            raise ValueError("positives and negatives differ in length")
        if self.unordered and max(self.unordered) >= len(self.positives):
            raise ValueError("an unordered run is not listed")

    @classmethod
    def of(
        cls,
        positive: str,
        scores: NDArray[np.float64],
        is_positive: NDArray[np.bool_],
        counts: Integers,
    ) -> Self:
        gaps = np.isnan(scores)
        _, ups, downs = by_score(scores[~gaps], is_positive[~gaps], counts[~gaps])
        unscored = int(counts @ (gaps & is_positive)), int(counts @ (gaps & ~is_positive))
        return cls.of_runs(positive, ups, downs, unscored, np.zeros(len(ups), bool))

    @classmethod
    def of_runs(
        cls,
        positive: str,
        ups: Integers,
        downs: Integers,
        unscored: tuple[int, int],
        is_spread: NDArray[np.bool_],
        *,
        keeps_ties: bool = False,
    ) -> Self:
        """From ascending runs, which hold one score unless they are spread.

        Neighbours of one class are merged, but for positives if it `keeps_ties` among them.
        """
        kind = np.sign(ups) - np.sign(downs)
        if keeps_ties:
            kind = kind.clip(None, 0)
        starts = np.flatnonzero((np.diff(kind, prepend=2) != 0) | (kind == 0))
        unordered = tuple(np.flatnonzero((is_spread & (kind == 0))[starts]).tolist())
        ups, downs = (np.add.reduceat(side, starts) for side in (ups, downs))
        return cls(positive, tuple(ups.tolist()), tuple(downs.tolist()), unscored, unordered)

    @property
    def n(self) -> int:
        return sum(self.positives) + sum(self.negatives) + sum(self.unscored)

    def measure(self, metric: Metric) -> Measure:
        if metric.curve_summary is None:
            return Auc(self)
        runs = {side: self._descending(side) for side in OTHER_SIDE}
        return CURVE_MEASURES[metric.curve_summary](self.positive, runs, metric)

    def ascending(self, side: Side) -> tuple[Floats, Floats, Mask]:
        """The positives, the negatives and the unordered runs, unscored rows pushed to `side`."""
        ups, downs = self.unscored
        first, last = ((ups, 0), (0, downs)) if side == "lower" else ((0, downs), (ups, 0))
        unordered = np.zeros(len(self.positives) + 2, bool)
        unordered[1:][list(self.unordered)] = True
        return (
            np.array([first[0], *self.positives, last[0]], float),
            np.array([first[1], *self.negatives, last[1]], float),
            unordered,
        )

    def _descending(self, side: Side) -> ScoreRuns:
        ups, downs, unordered = self.ascending(side)
        # An unscored row could join any tie, and negatives are merged whatever their scores.
        is_tied = ~unordered & (ups > 0) & (not any(self.unscored))
        return ScoreRuns(ups[::-1], downs[::-1], is_tied[::-1])


class Auc(Measure, frozen=True):
    method = "placements"
    theorem = "a limit on a two-sample U-statistic, from the rows' placements"

    ranks: Ranks

    @property
    def n(self) -> int:
        return self.ranks.n

    @property
    def parameters(self) -> Parameters:
        return {"positive": self.ranks.positive}

    @property
    def tails(self) -> Tails | None:
        if self.ranks.unordered:  # The estimate is then no U-statistic.
            return None
        return Tails(int(min(side.sum() for side in self.ranks.ascending("lower")[:2])))

    def estimate(self, side: Side) -> float | None:
        ups, downs, _ = self.ranks.ascending(side)
        pairs = ups.sum() * downs.sum()
        return float(ups @ (downs.cumsum() - downs / 2) / pairs) if pairs else None

    def bound(self, side: Side, delta: float) -> float:
        limit = bounds.auc_upper if side == "upper" else bounds.auc_lower
        ups, downs, unordered = self.ranks.ascending(side)
        return limit(ups, downs, delta, unordered=unordered)


class Stretched(Derived, frozen=True):
    """An AUC on another scale, as Gini is."""

    ends: tuple[float, float]

    @property
    def span(self) -> tuple[float, float]:
        return self.ends

    def estimate(self, side: Side) -> float | None:
        auc = self.inner.estimate(side)
        return None if auc is None else self._from_auc(auc)

    def bound(self, side: Side, delta: float) -> float:
        return self._from_auc(self.inner.bound(side, delta))

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        low, high = self.ends
        return self.inner.outlook(side, (limit - low) / (high - low), delta)

    def _from_auc(self, auc: float) -> float:
        low, high = self.ends
        return low + (high - low) * auc
