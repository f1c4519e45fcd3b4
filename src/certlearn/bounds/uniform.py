"""The bound that certifies a hypothesis on the rows that it was learned from."""

import math
from dataclasses import dataclass

from certlearn.bounds.arguments import checked_log_delta
from certlearn.bounds.binomial import binomial_lower, binomial_upper
from certlearn.bounds.vc import hypergeometric_upper


@dataclass(frozen=True)
class Capacity:
    """What choosing a hypothesis costs. Certificates store this, so its meaning never changes.

    The hypothesis, or its class, has the prior probability exp(−`nats`). An infinite class also has
    `log_growth`: ln τ on the counted rows and `ghosts` more. `spent` rows helped to name the class:
    they are not counted, yet their errors are.
    """

    nats: float
    log_growth: float | None = None
    ghosts: int | None = None
    spent: int = 0

    def upper(self, k: int, n: int, delta: float) -> float:
        """Bounds the error of every hypothesis that errs on at most k of the n rows."""
        counted = max(n - self.spent, 0)
        k, log_delta = min(k, counted), checked_log_delta(delta, None) - self.nats
        if (log_growth := self.log_growth) is None:
            return binomial_upper(k, counted, log_delta=log_delta)
        return hypergeometric_upper(
            k, counted, None, lambda _: log_growth, ghosts=self.ghosts, log_delta=log_delta
        )

    def lower(self, k: int, n: int, delta: float) -> float:
        """Being right is a loss as well, and has as many patterns."""
        return max(0.0, math.nextafter(1 - self.upper(n - k, n, delta), -1))

    def excess(self, k: int, fewest: int, n: int, delta: float) -> float:
        """Bounds how much worse it is than the best in its class, all of which err `fewest` times.

        The best one is fixed before the rows are drawn, so a plain binomial limit holds for it.
        """
        log_delta = checked_log_delta(delta / 2, None) - self.nats * (self.log_growth is not None)
        best = binomial_lower(
            max(fewest - self.spent, 0), max(n - self.spent, 0), log_delta=log_delta
        )
        return min(1.0, math.nextafter(self.upper(k, n, delta / 2) - best, 2))
