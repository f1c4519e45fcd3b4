"""Measures of something that the data select: the worst slice, and the best candidate."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

from certlearn import bounds
from certlearn.bounds.sample_sizes import Outlook, Together
from certlearn.designs import Measure, Parameters, Side
from certlearn.designs.tallies.measures import Derived, Tails


def badness(measure: Measure, side: Side) -> float:
    """How far the estimate lies toward `side`. Without an estimate, all the way."""
    value = measure.estimate(side)
    return math.inf if value is None else value if side == "upper" else -value


class Worst(Derived, frozen=True):
    """The true value, over the slices, that lies furthest toward `side`.

    Toward `side` its bound fails only if that one slice's does, so every slice has the full δ
    (intersection–union). Away from `side`, δ is divided among the slices.
    """

    slices: Mapping[str, Measure]
    side: Side

    @classmethod
    def among(cls, slices: Mapping[str, Measure], side: Side) -> Self:
        return cls(max(slices.values(), key=lambda part: badness(part, side)), slices, side)

    @property
    def parameters(self) -> Parameters:
        return self.inner.parameters | {"slices": tuple(self.slices)}

    @property
    def tails(self) -> None:
        return None

    def bound(self, side: Side, delta: float) -> float:
        share = delta if side == self.side else delta / len(self.slices)
        furthest = max if self.side == "upper" else min
        return furthest(part.bound(side, share) for part in self.slices.values())

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        """In all slices together, if they keep their shares of the rows."""
        share = delta if side == self.side else delta / len(self.slices)
        total = sum(part.labels for part in self.slices.values())
        parts = tuple(
            outlook.thinned(part.labels / total)
            for part in self.slices.values()
            if (outlook := part.outlook(side, limit, share))
        )
        if side != self.side:
            return min(parts, key=lambda part: part.labels(), default=None)
        return Together(parts) if len(parts) == len(self.slices) else None


class Best(Derived, frozen=True):
    """The winner's true value. Without `rivals`, every candidate that was tried is paid for."""

    tried: int
    rivals: Sequence[Measure] = ()
    index: int = 0
    # The side on which the winner's estimate flatters it.
    side: Side | None = None

    @classmethod
    def among(cls, rivals: Sequence[Measure], side: Side, tried: int) -> Self:
        index = min(range(len(rivals)), key=lambda i: badness(rivals[i], side))
        return cls(rivals[index], tried, rivals, index, side)

    @property
    def parameters(self) -> Parameters:
        return self.inner.parameters | {"best_of": float(self.tried)}

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(side, limit, delta / self.tried)

    def bound(self, side: Side, delta: float) -> float:
        tails = [found for rival in self.rivals if (found := rival.tails)]
        estimates = [rival.estimate(side) for rival in self.rivals]
        if side != self.side or len(tails) < len(self.rivals) or None in estimates:
            return self.inner.bound(side, delta / self.tried)
        low, high = self.span
        scaled = [min(max(((value or 0) - low) / (high - low), 0), 1) for value in estimates]
        limits: dict[float, float] = {}

        def limit(index: int, level: float) -> float:
            found = self.inner.bound(side, level)
            limits[share := (found - low) / (high - low)] = found
            return share

        winner = (bounds.winner_lower if side == "lower" else bounds.winner_upper)(
            scaled, limit, delta, tried=self.tried, **_shared(tails)
        )
        return limits[winner.limit]


def _shared(tails: Sequence[Tails]) -> dict[str, Any]:
    same = len({tail.draws for tail in tails}) == 1
    variances = [tail.variance for tail in tails]
    return {
        "draws": min(tail.draws for tail in tails),
        "binary": same and all(tail.binary for tail in tails),
        "variances": variances if same and None not in variances else None,
    }
