"""The sequential design: draws arrive in random order, and may be looked at after each."""

from collections.abc import Callable, Sequence

import numpy as np

from certlearn.designs.accumulators.base import Accumulator, Draws, Series
from certlearn.designs.accumulators.pairs import draw_values
from certlearn.designs.design import AnyAccumulator, Design, Selection, Wanted
from certlearn.designs.tallies.measures import Parameters
from certlearn.designs.tallies.streams import Streams
from certlearn.errors import InputError
from certlearn.metrics.metric import Metric
from certlearn.metrics.reading import Reading
from certlearn.metrics.rows import PerRow

# Makes the tally of a metric's draws for the named candidates, with bets tuned to the request.
Bets = Callable[[Metric, Sequence[str], Sequence[PerRow], Parameters], Streams]


def stream_key(metric: Metric) -> tuple[object, ...]:
    """Equal for metrics that one stream serves, such as error and accuracy."""
    return metric.statement(metric.side), metric.is_difference and metric.is_complement


class StreamAccumulator(
    Accumulator[tuple[Sequence[Draws], ...]], frozen=True, kw_only=True, eq=False
):
    """Keeps every draw, batch after batch."""

    metric: Metric
    names: Sequence[str]
    parameters: Parameters
    bets: Bets

    @property
    def compares(self) -> bool:
        return self.metric.is_difference

    def series(self, reading: Reading) -> Series:
        values = draw_values(reading, self.metric)
        return Series(self.sides(values), values.span)

    def summarise(self, draws: Sequence[Draws]) -> tuple[Sequence[Draws], ...]:
        return (draws,)

    def tally(self, total: tuple[Sequence[Draws], ...]) -> Streams:
        draws = []
        for batches in zip(*total, strict=True):
            least, most = (np.concatenate([b.floats(side) for b in batches]) for side in (0, -1))
            draws.append(PerRow(least, most, batches[0].span))
        return self.bets(self.metric, self.names, draws, self.parameters)


class Sequential(Design, frozen=True):
    rows = "rows that are looked at as they arrive (--sequential)"
    supports = frozenset({"mean", "ratio", "compare"})
    holds_rows_for = supports
    way_on = "Choose an error rate or a mean, or fix the number of labels with `certlearn plan`."

    bets: Bets

    def accumulators(
        self, known: Sequence[Reading], wanted: Wanted, has_gaps: bool
    ) -> list[AnyAccumulator]:
        found: list[AnyAccumulator] = []
        everyone = tuple(range(len(known)))
        for metric in {stream_key(metric): metric for metric in wanted.metrics}.values():
            if metric.is_root:
                raise self.refusal(metric.own_name)
            if metric.is_difference and metric.rate and metric.given != "label":
                raise self.refusal(f"a difference in {metric.own_name}")
            for candidates in [everyone] if metric.is_difference else [(at,) for at in everyone]:
                found.append(
                    StreamAccumulator(
                        candidates=candidates,
                        quantity=metric.family,
                        has_gaps=has_gaps,
                        metric=metric,
                        names=[known[at].observed.candidate for at in candidates],
                        parameters=_parameters(metric, known[candidates[0]]),
                        bets=self.bets,
                    )
                )
        return found


class SequentialGroups(Sequential, frozen=True):
    rows = "groups or repeated items that are looked at as they arrive (--sequential)"
    supports = frozenset({"mean", "compare"})

    def draws(self, series: Series, selection: Selection) -> Draws:
        """The finished groups, in the order of their first rows."""
        observed, means = selection.observed, selection.group_draws(series)
        group = observed.grouping[0]
        order = group[np.flatnonzero(np.diff(group, prepend=-1))]
        if len(order) > means.n:
            raise apart_error(observed.draw)
        # Rows may still be coming for the last one, and its first rows need not be typical.
        sizes = np.bincount(group)[order]
        if len(order) and sizes[-1] < sizes.max():
            order = order[:-1]
        return means._replace(columns=[column[order] for column in means.columns])


def apart_error(draws: str) -> InputError:
    return InputError(
        f"The rows of some {draws} are apart, so a later row could change an earlier draw. For "
        "--sequential, add each one's rows together."
    )


def _parameters(metric: Metric, known: Reading) -> Parameters:
    if metric.over == "positive":
        return {"positive": known.positive_name(metric.own_name)}
    cap = known.terms.cap
    return {"cap": cap} if metric.power and cap is not None else {}
