"""From what the user expects of a metric to a measure that can be planned with."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from certlearn.bounds.inversion import at_least, positive, whole
from certlearn.bounds.sample_sizes import Outlook, Together
from certlearn.certificate.plans import Expected
from certlearn.certificate.requirements import number_of
from certlearn.designs import Measure, Metric, Side, Terms
from certlearn.designs.tallies.measures import Derived, Transformed
from certlearn.designs.tallies.streams import has_stream
from certlearn.errors import InputError
from certlearn.metrics.rows import TRUE_POSITIVE


@dataclass(frozen=True)
class Expectation:
    OPTIONS: ClassVar = ("share", "flagged", "deviation", "disagreement", "slices")

    metric: Metric
    terms: Terms
    share: float | str | None = None
    flagged: float | str | None = None
    deviation: float | None = None
    disagreement: float | str | None = None
    slices: Any = None

    def __post_init__(self) -> None:
        metric = self.metric
        is_priced = metric.from_confusion and not metric.is_share
        is_plain = has_stream(metric, False) and not metric.needs_threshold
        if is_priced or not is_plain:
            raise InputError(f"{metric.name} depends on more than one value: give a pilot table.")
        if metric.power and self.terms.cap is None:
            raise InputError(f"{metric.name} needs --cap: the largest miss worth telling apart.")

    @property
    def span(self) -> tuple[float, float]:
        low, high = self.metric.span(self.terms)
        return (low - high, high - low) if self.metric.is_difference else (low, high)

    @property
    def unit(self) -> str:
        rate = self.metric.rate
        if (
            rate is None
            or rate.counts_all
            or self.share is not None
            or (self.flagged and rate.given == "prediction")
        ):
            return "labels"
        return rate.counted_rows

    def measure(self, value: float, *, strict: bool = True) -> Measure:
        """Unless `strict`, a spread that this value rules out is cut down, not refused."""
        (low, high), metric = self.span, self.metric
        at_least("--expect", value, low, high)
        variance = third = None
        if self.disagreement is not None:
            if not metric.is_difference or high != 1:
                raise InputError("--disagreement is for comparing two models' right answers.")
            differing = _share(self.disagreement, "--disagreement", zero=True)
            if strict and differing < abs(value):
                raise InputError("Two models disagree on at least the share by which they differ.")
            variance = max(differing, abs(value)) - value**2
            third = value - 3 * value * variance - value**3
        elif self.deviation is not None and (metric.is_difference or not metric.is_share):
            variance = at_least("--deviation", self.deviation, 0, high - low) ** 2
        counted = self._counted(value)
        one: Measure = Expected(value, self.span, variance, third, counted)
        if transform := metric.transform:
            one = Transformed(Expected(transform.inverse(value), share=counted), transform)
        return one if self.slices is None else _InEverySlice(one, self._slice_shares())

    def notes(self) -> Iterator[str]:
        metric = self.metric
        if self.unit != "labels":
            yield "For the labels in all, give the class's share of the rows with --share."
        elif (
            metric.rate
            and not metric.rate.counts_all
            and metric.given != "label"
            and self.flagged is None
        ):
            yield "Without --flagged, the model is taken to flag as many rows as the class has."
        if self.deviation is None and self.disagreement is None:
            if metric.is_difference:
                yield (
                    "This is for two models that never agree. With --disagreement, --deviation or "
                    "a pilot table, the plan is usually many times smaller."
                )
            elif not metric.is_share:
                yield "This is for values at the two ends of the range. Give --deviation for fewer."
        if self.slices is not None:
            yield f"Each of {len(self._slice_shares()):,} slices is taken to have this value."

    def _counted(self, value: float) -> float:
        """The share of all rows that count for the metric."""
        rate = self.metric.rate
        if rate is None or rate.counts_all or self.unit != "labels":
            return 1
        share = _share(self.flagged if self.share is None else self.share, "--share")
        flagged = share if self.flagged is None else _share(self.flagged, "--flagged")
        if rate.given is None:
            # The rows that are in the class or flagged, at this F1.
            counted = min((share + flagged) * (1 - value / 2), 1)
        else:
            inside = share if rate.given == "label" else flagged
            counted = inside if TRUE_POSITIVE in rate.counted else 1 - inside
        return positive("The share of the rows that count", counted)

    def _slice_shares(self) -> tuple[float, ...]:
        given: Any = self.slices.split(",") if isinstance(self.slices, str) else self.slices
        sizes = [
            number_of(size, "--slices")
            for size in (given if hasattr(given, "__len__") else [given])
        ]
        if len(sizes) == 1:
            sizes = [1.0] * whole("--slices", sizes[0], 1, 1000)
        return tuple(positive("A slice's share", size) / math.fsum(sizes) for size in sizes)


class _InEverySlice(Derived, frozen=True):
    """As for the worst slice, each has the full δ."""

    shares: tuple[float, ...]

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        one = self.inner.outlook(side, limit, delta)
        return Together(tuple(map(one.thinned, self.shares))) if one else None


def _share(given: Any, option: str, zero: bool = False) -> float:
    return at_least(option, number_of(given, option), 0 if zero else 1e-9, 1)
