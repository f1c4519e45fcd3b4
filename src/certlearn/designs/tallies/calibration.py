"""How far probabilities are from the outcomes, bin by bin."""

from itertools import product
from typing import Self

import numpy as np

from certlearn import bounds
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import Measure, Parameters
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.probabilities import BINS


class BinnedResiduals(Tally, frozen=True, tag="calibration"):
    """A row's residual is its outcome less its probability in its own bin, and 0 in the rest."""

    # None if the probability is that of the likeliest class, and the outcome whether it is right.
    positive: str | None
    n: Count
    sums: tuple[float, ...]
    # The sums of each two bins' products. Only a group has residuals in several.
    products: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        if {len(row) for row in (self.sums, self.products, *self.products)} != {BINS}:
            raise ValueError("the sums are not one for each bin")

    def __add__(self, other: Self) -> Self:
        sums = tuple(np.add(self.sums, other.sums).tolist())
        products = tuple(map(tuple, np.add(self.products, other.products).tolist()))
        return type(self)(self.positive, self.n + other.n, sums, products)

    def measure(self, metric: Metric) -> Measure:
        return CalibrationError(self)


class CalibrationError(Measure, frozen=True):
    """The largest mean of the residuals, over all ways to give each bin a sign."""

    method = "signed-bins"
    theorem = "a bound on Gaffke's limit for the residuals, at the worst sign for each bin"

    tally: BinnedResiduals

    @property
    def n(self) -> int:
        return self.tally.n

    @property
    def parameters(self) -> Parameters:
        return {} if self.tally.positive is None else {"positive": self.tally.positive}

    def estimate(self, side: Side) -> float | None:
        return float(np.abs(self.tally.sums).sum()) / self.n if self.n else None

    def bound(self, side: Side, delta: float) -> float:
        signs = np.array([*product((-1.0, 1.0), repeat=BINS)])
        sums = signs @ self.tally.sums
        squares = (signs @ self.tally.products * signs).sum(axis=1)
        if side == "upper":  # Only the limit for the true signs has to hold.
            return float(bounds.moment_upper(self.n, sums, squares, delta, low=-1).max())
        limits = -bounds.moment_upper(self.n, -sums, squares, delta / len(signs), low=-1)
        return max(0.0, float(limits.max()))
