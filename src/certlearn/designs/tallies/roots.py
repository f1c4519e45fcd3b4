"""The root of a mean of squares, such as RMSE."""

import math

from certlearn.bounds.sample_sizes import Outlook
from certlearn.designs.tallies.measures import Derived
from certlearn.metrics.catalogue import Side


class Root(Derived, frozen=True):
    """The root rises with the mean, so it carries each limit over."""

    @property
    def span(self) -> tuple[float, float]:
        return 0.0, math.sqrt(self.inner.span[1])

    @property
    def tails(self) -> None:
        return None

    def estimate(self, side: Side) -> float | None:
        value = self.inner.estimate(side)
        return None if value is None else math.sqrt(max(value, 0))

    def bound(self, side: Side, delta: float) -> float:
        root = math.sqrt(max(self.inner.bound(side, delta), 0))
        return math.nextafter(root, self.span[side == "upper"])

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        return self.inner.outlook(side, limit**2, delta) if limit > 0 else None
