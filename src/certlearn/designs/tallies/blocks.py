"""AUCs from independent blocks of draws: on groups, and for the differences between candidates."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct, field

from certlearn import bounds
from certlearn.bounds.differences import difference_uppers
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import Measure, Parameters
from certlearn.metrics.catalogue import OTHER_SIDE, Metric, Side, metric_named
from certlearn.metrics.records import Record
from certlearn.metrics.rows import Floats


class BlockScores(Record, frozen=True, omit_defaults=True):
    """One candidate's pairs in which the positive is higher, a tie counting half."""

    DIGITS: ClassVar[int] = 12

    # Among all rows, the least and the most that their share can be. None if a class is absent.
    auc: tuple[float, float] | None
    # Block by block. `least` is None if no score is missing.
    most: tuple[float, ...]
    least: tuple[float, ...] | None = None

    @classmethod
    def of(cls, auc: tuple[float, float] | None, sides: Floats) -> Self:
        least, most = map(tuple, sides.round(cls.DIGITS).tolist())
        return cls(auc, most, None if least == most else least)

    def estimate(self, side: Side) -> float | None:
        return None if self.auc is None else self.auc[side == "upper"]

    def side(self, side: Side) -> Floats:
        return np.array(self.most if side == "upper" or self.least is None else self.least)


class AucBlocks(Tally, frozen=True, tag="auc blocks", omit_defaults=True):
    positive: str
    candidates: tuple[str, ...]
    n: Count
    scores: tuple[BlockScores, ...]
    # Each block's pairs, over the most that it could have. None if that is always 1, as for rows.
    pairs: tuple[float, ...] | None = None
    # The metric on which the candidates are compared, if they are.
    metric: str | None = None

    def __post_init__(self) -> None:
        if not self.scores or len(self.scores) != len(self.candidates):
            raise ValueError("the scores are not one for each candidate")
        wholes = self.wholes
        if 2 * len(wholes) > self.n:
            raise ValueError("there are too many blocks for the draws")
        for parts in (own.side(side) for own in self.scores for side in OTHER_SIDE):
            if parts.shape != wholes.shape or ((parts < 0) | (parts > wholes) | (wholes > 1)).any():
                raise ValueError("the scores do not fit the blocks")

    @property
    def wholes(self) -> Floats:
        return np.ones(len(self.scores[0].most)) if self.pairs is None else np.array(self.pairs)

    def measure(self, metric: Metric) -> Measure | None:
        return GroupedAuc(self) if self.metric is None else None

    def differences(self) -> Callable[[int, int], Measure]:
        return partial(AucDifference, _AucLeads(self))

    def estimates(self, side: Side) -> Iterator[float | None]:
        low, high = self.extremes
        for own in self.scores:
            yield None if (auc := own.estimate(side)) is None else low + (high - low) * auc

    @property
    def extremes(self) -> tuple[float, float]:
        """What the metric that is compared makes of an AUC of 0 and of 1."""
        assert self.metric is not None
        return metric_named(self.metric).extremes


class _OfBlocks(Measure, frozen=True):
    method = "blocks"
    theorem = "Gaffke's bound on the comparisons within independent blocks of draws"

    def _limit(self, side: Side, delta: float) -> float:
        raise NotImplementedError

    def bound(self, side: Side, delta: float) -> float:
        # The blocks make only some of the comparisons, so by chance they may pass the estimate.
        if (estimate := self.estimate(side)) is None:
            return self.span[side == "upper"]
        return (max if side == "upper" else min)(self._limit(side, delta), estimate)


class GroupedAuc(_OfBlocks, frozen=True):
    blocks: AucBlocks

    @property
    def n(self) -> int:
        return self.blocks.n

    @property
    def parameters(self) -> Parameters:
        return {"positive": self.blocks.positive}

    def estimate(self, side: Side) -> float | None:
        return self.blocks.scores[0].estimate(side)

    def _limit(self, side: Side, delta: float) -> float:
        limit = bounds.ratio_upper if side == "upper" else bounds.ratio_lower
        return limit(self.blocks.scores[0].side(side), self.blocks.wholes, delta)


class _AucLeads(Struct, frozen=True):
    """Upper limits on one candidate's AUC less another's, each computed once."""

    blocks: AucBlocks
    _limits: dict[float, Floats] = field(default_factory=dict)

    def upper(self, first: int, second: int, delta: float) -> float:
        blocks, wholes = self.blocks, self.blocks.wholes
        if delta not in self._limits:
            self._limits[delta] = np.full((len(blocks.scores),) * 2, np.nan)
            if blocks.pairs is None:
                most = np.array([own.side("upper") for own in blocks.scores])
                least = np.array([own.side("lower") for own in blocks.scores])
                self._limits[delta] = difference_uppers(most, least, wholes, delta)
        limits = self._limits[delta]
        if np.isnan(limits[first, second]):
            gaps = blocks.scores[first].side("upper") - blocks.scores[second].side("lower")
            limits[first, second] = 2 * bounds.ratio_upper((gaps + wholes) / 2, wholes, delta) - 1
        return float(limits[first, second])


class AucDifference(_OfBlocks, frozen=True):
    leads: _AucLeads
    first: int
    second: int

    @property
    def n(self) -> int:
        return self.leads.blocks.n

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.leads.blocks.extremes
        return low - high, high - low

    def estimate(self, side: Side) -> float | None:
        scores = self.leads.blocks.scores
        ours = scores[self.first].estimate(side)
        theirs = scores[self.second].estimate(OTHER_SIDE[side])
        return None if ours is None or theirs is None else (ours - theirs) * self.span[1]

    def _limit(self, side: Side, delta: float) -> float:
        if side == "upper":
            return self.span[1] * self.leads.upper(self.first, self.second, delta)
        return -self.span[1] * self.leads.upper(self.second, self.first, delta)
