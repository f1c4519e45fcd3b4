"""The metrics, and the estimate and bound that a tally gives for each."""

import math
import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from certlearn import bounds
from certlearn.errors import InputError
from certlearn.evidence.tallies import Confusion, Quantity, Successes, Tally, Values

Side = Literal["lower", "upper"]
OTHER_SIDE: dict[Side, Side] = {"lower": "upper", "upper": "lower"}


@dataclass(frozen=True)
class Metric:
    """The mean of a tallied quantity or, for a complement, one minus that mean."""

    name: str
    quantity: Quantity
    # The side that matters: a loss is claimed to be at most its upper bound.
    side: Side
    is_share: bool = True
    complement_of: str | None = None

    def statement(self, side: Side) -> tuple[str, Side]:
        """What a bound on this side says, the same for "error at most" and "accuracy at least"."""
        return (self.complement_of, OTHER_SIDE[side]) if self.complement_of else (self.name, side)

    def draws(self, tally: Tally) -> Successes | Values:
        return tally.mistakes() if isinstance(tally, Confusion) else tally

    def method(self, tally: Tally) -> str:
        return "gaffke" if isinstance(tally, Values) else "clopper-pearson"

    def span(self, tally: Tally) -> tuple[float, float]:
        return (tally.low, tally.high) if isinstance(tally, Values) else (0.0, 1.0)

    def parameters(self, tally: Tally) -> dict[str, float | str]:
        """What, beside its name, defines the metric."""
        return {"cap": self.span(tally)[1]} if self.quantity == "absolute_error" else {}

    def estimate(self, tally: Tally, side: Side | None = None) -> float | None:
        """The sample's value, with missing values pushed to `side` (by default, the bad one)."""
        draws, up = self.draws(tally), self.statement(side or self.side)[1] == "upper"
        if draws.n == 0:
            return None
        if isinstance(draws, Values):
            total = draws.side(up=up).total
        else:
            total = draws.successes + up * draws.missing
        return (draws.n - total if self.complement_of else total) / draws.n

    def deviation(self, tally: Values) -> float:
        """The standard deviation of one draw."""
        variance = np.cov(tally.most.values, fweights=tally.most.counts, ddof=0)
        return math.sqrt(variance)

    def bound(self, tally: Tally, side: Side, delta: float) -> float:
        """A limit that the true value passes with probability at most `delta`.

        Missing values are filled with whatever moves the limit outward.
        """
        draws, up = self.draws(tally), side == "upper"
        low, high = self.span(tally)
        if draws.n == 0:
            return high if up else low
        if isinstance(draws, Successes):
            failures = draws.n - draws.successes - draws.missing
            k = (failures if self.complement_of else draws.successes) + up * draws.missing
            return (bounds.binomial_upper if up else bounds.binomial_lower)(k, draws.n, delta)
        values, counts = draws.scaled(up=self.statement(side)[1] == "upper")
        if self.complement_of:
            values = 1 - values
        share = (bounds.mean_upper if up else bounds.mean_lower)(values, delta, counts=counts)
        return min(high, low + (high - low) * share)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("error", "classification", "upper"),
        Metric("accuracy", "classification", "lower", complement_of="error"),
        Metric("capped_absolute_error", "absolute_error", "upper", is_share=False),
        Metric("interval_coverage", "interval", "lower"),
    )
}


def metric_named(name: str) -> Metric:
    key = re.sub(r"[\s-]+", "_", str(name).strip().lower())
    if key not in METRICS:
        raise InputError(f"There is no metric {name!r}. Choose from: {', '.join(METRICS)}.")
    return METRICS[key]
