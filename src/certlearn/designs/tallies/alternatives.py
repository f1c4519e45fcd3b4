"""Bounds that hold under each of several readings of what one draw is."""

from collections.abc import Sequence

from certlearn.bounds.sample_sizes import Outlook
from certlearn.designs.tallies.measures import Derived, Measure
from certlearn.metrics.catalogue import Side


class Widest(Derived, frozen=True):
    """The estimate of `inner`, with the worst of all the readings' bounds.

    Whichever reading is right, this bound fails only if that reading's does, so each has the
    full δ.
    """

    others: Sequence[Measure]

    @property
    def tails(self) -> None:
        return None

    def event(self, side: Side) -> str | None:
        events = {measure.event(side) for measure in (self.inner, *self.others)}
        return events.pop() if len(events) == 1 else None

    def bound(self, side: Side, delta: float) -> float:
        return self._widest(side, delta).bound(side, delta)

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self._widest(side, delta).outlook(side, limit, delta)

    def _widest(self, side: Side, delta: float) -> Measure:
        furthest = max if side == "upper" else min
        return furthest((self.inner, *self.others), key=lambda one: one.bound(side, delta))


def widest(measure: Measure, others: Sequence[Measure]) -> Measure:
    return Widest(measure, others) if others else measure
