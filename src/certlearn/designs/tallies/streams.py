"""Draws in the order that they came, for claims that hold at every look."""

import math
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np
from msgspec import field, structs
from msgspec.structs import replace

from certlearn.bounds.betting import Bettor
from certlearn.bounds.mean import mean_upper
from certlearn.bounds.order import is_ordered
from certlearn.bounds.sample_sizes import Outlook
from certlearn.designs.tallies.base import HELD_OUT, INDEPENDENT, LABELS_RIGHT, Count, Tally
from certlearn.designs.tallies.measures import Derived, Described, Measure, Parameters, transformed
from certlearn.metrics.catalogue import Metric, Side, metric_named
from certlearn.metrics.records import Record, Unit
from certlearn.metrics.rows import Floats

MOST_DRAWS = 1_000_000


def has_stream(metric: Metric, grouped: bool) -> bool:
    """Whether the metric is a mean over draws that are known one by one."""
    if metric.is_gap:
        return False
    if metric.combination == "ratio":
        unpaired = metric.is_difference and metric.given != "label"
        return metric.is_of_one_class and not (grouped or unpaired)
    if metric.is_root:
        return False
    # The cap and the costs are the user's, but a model's interval is not.
    is_interval = metric.quantity == "regression" and metric.is_binary
    return metric.combination == "mean" and metric.quantity != "training" and not is_interval


class Runs(Record, frozen=True):
    """Each value occurs `lengths` times in a row. None is a row that does not count."""

    values: tuple[float | None, ...]
    lengths: tuple[Count, ...]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.lengths) or sum(self.lengths) > MOST_DRAWS:
            raise ValueError("the values do not fit their lengths")
        if not all(value is None or 0 <= value <= 1 for value in self.values):
            raise ValueError("values lie outside their range")

    @classmethod
    def of(cls, draws: Floats) -> Self:
        starts = np.flatnonzero(np.diff(np.nan_to_num(draws, nan=2), prepend=-1))
        values = tuple(None if math.isnan(v) else v for v in draws[starts].tolist())
        return cls(values, tuple(np.diff(starts, append=len(draws)).tolist()))

    def draws(self) -> Floats:
        return np.repeat(np.array(self.values, float), np.array(self.lengths, np.intp))


class Streams(Tally, frozen=True, tag="streams"):
    """One candidate's draws, or several candidates' to be compared, on the scale from 0 to 1.

    `most` has missing values pushed up, and `least`, if there are any, down. `limit` and `expected`
    tune the bets, and are on that scale too: of the draws or, for several, of their differences.
    `settled` is the number of draws at the look that gave a verdict, if there was one.
    """

    metric: str
    candidates: tuple[str, ...]
    low: float
    high: float
    most: tuple[Runs, ...]
    least: tuple[Runs, ...] | None
    limit: float
    expected: float | None
    parameters: Parameters
    settled: Count | None = None

    def __post_init__(self) -> None:
        sizes = {len(self.most), len(self.least or self.most), len(self.candidates) or -1}
        lengths = {sum(runs.lengths) for runs in (*self.most, *(self.least or ()))}
        if len(sizes) > 1 or len(lengths) > 1 or not self.low < self.high:
            raise ValueError("the streams differ in length, or their range is empty")
        if not (0 <= self.limit <= 1 and 0 <= (self.expected or 0) <= 1):
            raise ValueError("the limit or the expected value lies outside the range")

    @property
    def n(self) -> int:
        return sum(self.most[0].lengths)

    def matches(self, other: Tally) -> bool:
        # The rows do not show when they were looked at.
        return Tally.matches(structs.replace(self, settled=None), other)

    def sides(self, at: int) -> tuple[Floats, Floats]:
        return (self.least or self.most)[at].draws(), self.most[at].draws()

    def measure(self, metric: Metric) -> Measure | None:
        own = metric_named(self.metric)
        if len(self.candidates) > 1 or own.statement(own.side) != metric.statement(metric.side):
            return None
        found = self._betting(*self.sides(0), (self.low, self.high))
        return Described(transformed(found, own), self.parameters)

    def estimates(self, side: Side) -> Iterator[float | None]:
        for at in range(len(self.candidates)):
            yield Betting(*self.sides(at), (self.low, self.high), Bettor()).estimate(side)

    def differences(self) -> Callable[[int, int], Measure]:
        def difference(first: int, second: int) -> Measure:
            ours, theirs, width = self.sides(first), self.sides(second), self.high - self.low
            least, most = ((1 + a - b) / 2 for a, b in zip(ours, theirs[::-1], strict=True))
            return self._betting(least, most, (-width, width))

        return difference

    def _betting(self, least: Floats, most: Floats, ends: tuple[float, float]) -> Measure:
        return Betting(least, most, ends, Bettor(self.limit, self.expected), self.settled)

    def assumptions(self, unit: Unit) -> tuple[str, ...]:
        whole = f" Each of the {unit} was complete when it was first counted." * (unit != "rows")
        return (
            INDEPENDENT[unit],
            f"The {unit} are in the order that they were drawn, which does not depend on their "
            f"results; none was skipped, moved or removed.{whole}",
            HELD_OUT,
            "The metrics, the requirements, the expected value and the sequential mode were fixed "
            "before the first look. You may look as often as you like, and stop at any time.",
            LABELS_RIGHT,
        )

    def proviso(self, unit: Unit) -> str:
        return (
            f"This holds however often you look, if the {unit} are independent, in random order, "
            "like the data to come, and were not used to build or choose the model, and if the "
            "settings are those of the first look."
        )


class Betting(Measure, frozen=True, eq=False):
    """NaN is a row that does not count.

    A good start wins the bets even if the rows are merely sorted a little, which no test of the
    order can tell from luck. So the bound is never tighter than the ordinary one, which ignores the
    order: on all rows, or on those that `settled` the verdict. Widening it keeps it valid.
    """

    method = "betting"
    theorem = "a betting martingale and Ville's inequality, valid at every look"

    least: Floats
    most: Floats
    ends: tuple[float, float]
    bettor: Bettor
    settled: int | None = None
    _limits: dict[tuple[Side, float], float] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return min(len(self.facing(side)[0]) for side in ("lower", "upper"))

    @property
    def labels(self) -> int:
        return len(self.most)

    @property
    def span(self) -> tuple[float, float]:
        return self.ends

    def facing(self, side: Side, rows: int | None = None) -> tuple[Floats, Bettor]:
        """The draws that count and the bets, turned so that `side` is the upper one."""
        draws = self.most[:rows] if side == "upper" else 1 - self.least[:rows]
        return draws[~np.isnan(draws)], self.bettor if side == "upper" else self.bettor.mirrored()

    def scaled(self, side: Side, value: float) -> float:
        low, high = self.ends
        return (value - low if side == "upper" else high - value) / (high - low)

    def estimate(self, side: Side) -> float | None:
        draws, (low, high) = self.most if side == "upper" else self.least, self.ends
        return None if np.isnan(draws).all() else low + (high - low) * float(np.nanmean(draws))

    def bound(self, side: Side, delta: float) -> float:
        if (side, delta) not in self._limits:
            draws, bettor = self.facing(side)
            # Rounded up by far more than the arithmetic can be off.
            won = min(bettor.upper(draws, delta) * (1 + 1e-10), 1)
            looks = (self.facing(side, rows)[0] for rows in {None, self.settled})
            self._limits[side, delta] = max(won, min(mean_upper(seen, delta) for seen in looks))
        (low, high), found = self.ends, self._limits[side, delta]
        return low + (high - low) * found if side == "upper" else high - (high - low) * found

    def has_drifted(self) -> bool:
        return is_ordered(self.facing("upper")[0])

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if self.room(side, limit) is None:
            return None
        (draws, bettor), mean = self.facing(side), self.scaled(side, limit)
        logs = bettor.play(bettor.start, draws, mean)[1].logs
        growth = (logs - bettor.start.logs) / self.labels
        return _Continuing(logs + math.log(delta), growth) if growth.max() > 0 else None


class _Continuing(Outlook, frozen=True, eq=False):
    """For more rows in the same stream, if each stake's wealth goes on growing as it has."""

    logs: Floats
    growth: Floats

    def power(self, n: int) -> float:
        return float(np.logaddexp.reduce(self.logs + n * self.share * self.growth) >= 0)


def on_rows(measure: Measure, rows: slice) -> Measure:
    """A sequential measure of these rows alone, as if no look had settled it."""
    if isinstance(measure, Derived):
        return replace(measure, inner=on_rows(measure.inner, rows))
    assert isinstance(measure, Betting)
    least, most = measure.least[rows], measure.most[rows]
    return replace(measure, least=least, most=most, settled=None, _limits={})


def betting_of(measure: Measure) -> Betting:
    while isinstance(measure, Derived):
        measure = measure.inner
    assert isinstance(measure, Betting)
    return measure
