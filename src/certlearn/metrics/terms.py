"""What defines the metrics, beside their names. All of it is fixed before the rows are seen."""

import math
import os
from collections.abc import Iterable, Mapping
from itertools import permutations
from numbers import Real
from typing import Any, Literal, Self

from msgspec.structs import replace

from certlearn.errors import InputError
from certlearn.metrics.records import Record
from certlearn.tables import Texts, column_names, numbers_of, read_table, texts_of

Costs = tuple[tuple[str, str, float], ...]
# Each stratum with its share, or the same share for each that the table holds.
StratumShares = tuple[tuple[str, float], ...] | Literal["equal"]
# Stands for no range at all, as JSON has no infinity. A quantile's bound at either end is no bound.
ANY_VALUE = (-1e30, 1e30)


class ColumnTerms(Record, frozen=True, omit_defaults=True):
    """One of several columns of scores and losses. The fields are as in `Terms`."""

    name: str
    range: tuple[float, float]
    cap: float | None = None
    zero_one: bool = False


class Terms(Record, frozen=True, omit_defaults=True):
    positive: str | None = None
    # Those that exist, whether or not the sample holds them.
    classes: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    # (label, prediction, cost)
    costs: Costs = ()
    # On a regression's absolute error, or on scores or losses, whose range then ends at it.
    cap: float | None = None
    # Of scores or losses.
    range: tuple[float, float] = (0.0, 1.0)
    # For positives and unlabelled rows: how they were drawn, and the range of the positives' share.
    design: Literal["single", "separate"] | None = None
    prior: tuple[float, float] | None = None
    # Whether losses came with no range, and so must all be 0 or 1.
    zero_one: bool = False
    # For rows that were drawn stratum by stratum, and for rows that have weights.
    shares: StratumShares | None = None
    max_weight: float | None = None
    # Whether a larger weight counts as `max_weight`, which a fit then chose, and is not refused.
    caps_weights: bool = False
    # For a ratio of sums, the range of its denominators.
    per_range: tuple[float, float] | None = None
    # Where one candidate has several columns of scores and losses, such as quality and cost.
    columns: tuple[ColumnTerms, ...] = ()
    # For a win rate, whether the values are losses.
    lower_wins: bool = False
    # Whether the user gave the range for a regression's labels, which are then checked against it.
    checks_labels: bool = False

    @classmethod
    def of(
        cls,
        *,
        positive: object = None,
        classes: Any = None,
        slices: Any = None,
        costs: Any = None,
        cap: float | None = None,
        range: Any = None,
        per_range: Any = None,
        shares: Any = None,
        max_weight: float | None = None,
    ) -> Self:
        """Check the user's options."""
        if cap is not None and not (isinstance(cap, Real) and 0 < cap < 1e150):
            raise InputError(f"The cap must be a positive number, not {cap}.")
        if max_weight is not None and not (isinstance(max_weight, Real) and 0 < max_weight < 1e150):
            raise InputError(f"--max-weight must be a positive number, not {max_weight}.")
        return cls(
            None if positive is None else str(positive).strip(),
            _names(classes),
            _names(slices),
            () if costs is None else _costs(costs),
            None if cap is None else float(cap),
            (0.0, 1.0) if range is None else _range(range),
            per_range=None if per_range is None else _range(per_range),
            shares=None if shares is None else _shares(shares),
            max_weight=None if max_weight is None else float(max_weight),
        )

    def for_values(self, values: str, *, has_range: bool, only_quantiles: bool) -> Self:
        """With the range of a column of `values`: "score" or "loss"."""
        if self.cap is not None:
            low, high = self.range
            if self.cap <= low:
                raise InputError(
                    f"The cap, {self.cap:g}, must be above the range's start, {low:g}."
                )
            if has_range and high <= self.cap:
                return replace(self, cap=None)
            return replace(self, range=(low, self.cap))
        if has_range:
            return self
        if only_quantiles:
            return replace(self, range=ANY_VALUE)
        # A few small losses say nothing of how large one can be, whereas scores are mostly shares.
        return replace(self, zero_one=values == "loss")

    def of_column(self, name: str | None) -> Self:
        """With the range of that one of several columns; as they are, for None."""
        if name is None:
            return self
        for column in self.columns:
            if column.name == name:
                return replace(self, range=column.range, cap=column.cap, zero_one=column.zero_one)
        raise InputError(f"{name!r} is not one of several columns given with --score and --loss.")

    @property
    def caps_values(self) -> bool:
        return self.cap == self.range[1]


def _names(given: Any) -> tuple[str, ...]:
    """A list of names, or one text with commas between them."""
    names = given.split(",") if isinstance(given, str) else () if given is None else given
    return tuple(dict.fromkeys(filter(None, (str(name).strip() for name in names))))


def _range(given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -1e150 < low < high < 1e150:
        raise InputError(f"The range must be two finite numbers, the lower first, not {given!r}.")
    return low, high


def _shares(given: Any) -> StratumShares:
    """From "equal", "A=0.02,B=98%" or {stratum: share}."""
    if isinstance(given, str) and given.strip().lower() == "equal":
        return "equal"
    try:
        if isinstance(given, str):
            pairs = [part.rsplit("=", 1) for part in given.split(",") if part.strip()]
        else:
            pairs = list(given.items())
        shares = [(str(name).strip(), _share(str(share).strip())) for name, share in pairs]
    except (AttributeError, ValueError):
        raise InputError(
            f"Write the shares as 'equal' or as in 'A=0.02,B=0.98', not {given!r}."
        ) from None
    if len(dict(shares)) < len(shares) or not all(0 < share <= 1 for _, share in shares):
        raise InputError("--shares must name each stratum once, with a share above 0 and up to 1.")
    total = math.fsum(share for _, share in shares)
    # Room for shares that were rounded, as thirds are.
    if abs(total - 1) > 0.0011:
        raise InputError(f"The shares add up to {total:g}. Give every stratum's, so they make 1.")
    return tuple((name, share / total) for name, share in shares)


def _share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def _costs(given: Any) -> Costs:
    """From {(label, prediction): cost}, {label: {prediction: cost}}, or a file of the matrix."""
    try:
        if isinstance(given, str | os.PathLike):
            given = dict(_cost_file(given))
        flat = {
            (key, inner) if isinstance(value, Mapping) else key: cost
            for key, value in given.items()
            for inner, cost in (value.items() if isinstance(value, Mapping) else [(None, value)])
        }
        costs = {(str(a).strip(), str(b).strip()): float(cost) for (a, b), cost in flat.items()}
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            "Give the costs as {(label, prediction): cost}, or as a file with a row for each label "
            "and a column for each prediction."
        ) from None
    classes = dict.fromkeys(name for pair in costs for name in pair)
    labels = dict.fromkeys(label for label, _ in costs)
    for pair in (*costs, *(pair for pair in permutations(classes, 2) if pair[0] in labels)):
        if not abs(costs.get(pair, math.nan)) < 1e150:
            raise InputError(f"Give the cost of predicting {pair[1]!r} for the label {pair[0]!r}.")
    if not any(costs.values()):
        raise InputError("At least one cost must differ from 0.")
    return tuple((*pair, cost) for pair, cost in costs.items())


def _cost_file(path: str | os.PathLike[str]) -> Iterable[tuple[tuple[str, str], float]]:
    first, *predictions = column_names(path)
    table = read_table(path, as_text=[first])
    column = table.columns[first]
    labels = column if isinstance(column, Texts) else texts_of(column.values)
    if (labels.codes < 0).any() or len(set(labels.codes.tolist())) < table.n_rows:
        raise InputError(f"The first column of {path} must name each label once.")
    for prediction in predictions:
        for code, cost in zip(labels.codes, numbers_of(table, prediction).tolist(), strict=True):
            yield (labels.levels[code], prediction), cost
