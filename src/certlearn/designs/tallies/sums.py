"""Ratios of sums, such as errors per word: each candidate's own, and their differences."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from certlearn.bounds.ratio import SumTerms, sum_ratio_upper, sum_ratio_upper_from_moments
from certlearn.designs.tallies.base import Count, Tally
from certlearn.designs.tallies.measures import METHODS, Measure
from certlearn.metrics.catalogue import Metric, Side
from certlearn.metrics.records import Record, Unit
from certlearn.metrics.rows import Floats, Span
from certlearn.metrics.terms import ANY_VALUE

Matrix = tuple[tuple[float, ...], ...]
_SAME_DENOMINATORS = "The candidates have the same denominator on any row, as they have on these."
METHODS["gaffke-sums-moments"] = "a bound on Gaffke's limit for a ratio of sums, from two moments"


class DistinctDraws(Record, frozen=True):
    """`counts[i]` draws have the i-th value of each series."""

    series: Matrix
    counts: tuple[Count, ...]


class RatioSums(Tally, frozen=True, tag="sums"):
    """Numerators over the same denominators.

    The series are 1, the denominator, each candidate's most and then, if values are missing, each
    one's least. `products` sums each series times each, so its first row holds their totals.
    """

    metric: str
    candidates: tuple[str, ...]
    # The ranges, which were fixed before the draws were seen.
    numerator: Span
    denominator: Span
    largest_denominator: float
    products: Matrix
    # Without the series of ones. None if there are too many to store.
    draws: DistinctDraws | None

    def __post_init__(self) -> None:
        size = len(self.products)
        if size - 2 not in (len(self.candidates), 2 * len(self.candidates)) or any(
            len(row) != size for row in self.products
        ):
            raise ValueError("the products are not one for each two series")
        if self.draws is not None:
            values, (low, high) = np.array(self.draws.series), self.numerator
            found = products_of(values.reshape(size - 1, -1), np.array(self.draws.counts))
            if not np.allclose(found, self.products, rtol=1e-9, atol=0):
                raise ValueError("the draws do not fit their totals")
            if ((values[1:] < low) | (values[1:] > high)).any() or (values[0] < 0).any():
                raise ValueError("values lie outside their range")

    @property
    def n(self) -> int:
        return round(self.products[0][0])

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        shared = [_SAME_DENOMINATORS] if len(self.candidates) > 1 else []
        return *super().assumptions(unit), *shared

    def measure(self, metric: Metric) -> Measure | None:
        return SumRatio(self, 0) if len(self.candidates) == 1 else None

    def differences(self) -> Callable[[int, int], Measure]:
        return lambda first, second: SumRatio(self, first, second)

    def estimates(self, side: Side) -> Iterator[float | None]:
        return (SumRatio(self, at).estimate(side) for at in range(len(self.candidates)))


def products_of(series: Floats, counts: Floats) -> Floats:
    with_ones = np.vstack([np.ones(len(counts)), series])
    return np.asarray((with_ones * counts) @ with_ones.T)


class SumRatio(Measure, frozen=True):
    """One candidate's ratio, less that of the candidate `versus` if there is one."""

    method = "gaffke-sums"
    theorem = "Gaffke's bound on a ratio of sums, inverted as Fieller's is"

    tally: RatioSums
    candidate: int
    versus: int | None = None

    @property
    def method_name(self) -> str:
        return self.method if self.tally.draws else "gaffke-sums-moments"

    @property
    def n(self) -> int:
        return self.tally.n

    @property
    def span(self) -> Span:
        least = self.tally.denominator[0]
        most = min(self._terms.numerator[1] / least, ANY_VALUE[1]) if least else ANY_VALUE[1]
        return 0.0 if self.versus is None else -most, most

    def estimate(self, side: Side) -> float | None:
        totals = self.tally.products[0]
        return float(self._numerator(side) @ totals) / totals[1] if totals[1] else None

    def bound(self, side: Side, delta: float) -> float:
        tally, sign = self.tally, 1 if side == "upper" else -1
        terms = self._terms if side == "upper" else self._terms.negated()
        numerator = sign * self._numerator(side)
        if tally.draws:
            series, counts = np.array(tally.draws.series), np.array(tally.draws.counts, float)
            limit = sum_ratio_upper(numerator[1:] @ series, series[0], counts, terms, delta)
        else:
            ones, denominator = np.eye(len(numerator))[:2]
            forms = np.array([ones, numerator, denominator])
            products = forms @ np.array(tally.products) @ forms.T
            limit = sum_ratio_upper_from_moments(products, tally.largest_denominator, terms, delta)
        low, high = self.span
        return min(max(low, sign * float(limit)), high)

    @property
    def _terms(self) -> SumTerms:
        (low, high), (least, most) = self.tally.numerator, self.tally.denominator
        numerator = (low, high) if self.versus is None else (low - high, high - low)
        return SumTerms(numerator, (least, most if most < ANY_VALUE[1] else math.inf))

    def _numerator(self, side: Side) -> Floats:
        """As a weight for each series, with missing values pushed to `side`."""
        weights = np.zeros(len(self.tally.products))
        most, least = 2, len(weights) - len(self.tally.candidates)
        ours, theirs = (most, least) if side == "upper" else (least, most)
        weights[ours + self.candidate] += 1
        if self.versus is not None:
            weights[theirs + self.versus] -= 1
        return weights
