"""How a smooth function of means is declared, and the difference of two of them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace
from numpy.typing import NDArray

from certlearn.bounds.arguments import Floats
from certlearn.bounds.intervals import Interval

Positions = NDArray[np.intp]
# In `denominator_means`, for a ratio that is a plain mean.
PLAIN = -1


class Enclosure(NamedTuple):
    """A function over cells, with a row for each. Its gradient is `direction` times `steepness`.

    The direction is finite everywhere. The steepness is one positive column, and is huge in a cell
    where the function may not be smooth.
    """

    value: Interval
    direction: Interval
    steepness: Interval


class SmoothFunction(Struct, frozen=True, eq=False):
    """A function of ratios E[A] / E[B], where A and B are linear in a draw's vector.

    Every possible draw has 0 ≤ A ≤ B ≤ 1. A vector starts with 1, which is a plain mean's B.
    """

    # A row for each ratio, and a column for each place in the vector.
    numerators: Floats
    denominators: Floats
    # For each ratio, which other is its E[B].
    denominator_means: Positions
    evaluate: Callable[[Interval], Enclosure]
    # By part, kind, choice and place. A row of some kind adds up one choice for each part, and
    # every possible draw is a weighted average of such rows and 0.
    corners: Floats
    span: tuple[float, float]
    # Pairs of plain means that move together, so that their ratio is worth its own interval.
    links: Positions = field(default_factory=lambda: np.empty((0, 2), np.intp))
    # Where all ratios are plain means: rows g for which g·(the means, 1) is the mean of another
    # value from 0 to 1. Intervals on those keep the search from where the function is rough.
    checks: Floats | None = None
    # A function of the same ratios that this one divides by, and that needs a floor of its own.
    divisor: "SmoothFunction | None" = None

    def ratios(self, totals: Floats) -> Floats:
        """In a sample with these totals; 0 where no draw counts."""
        wholes = np.maximum(self.denominators @ totals, 1e-300)
        return np.asarray((self.numerators @ totals / wholes).clip(0, 1))

    def boxed_ratios(self) -> tuple[Floats, Floats]:
        """Numerators and denominators: the ratios', then the links' shares', then the checks'."""
        first, second = (self.numerators[column] / 2 for column in self.links.T)
        numerators, denominators = [self.numerators, first], [self.denominators, first + second]
        if self.checks is not None:
            unit = self.denominators[:1]
            numerators.append(self.checks @ np.vstack([self.numerators, unit]))
            denominators.append(unit.repeat(len(self.checks), axis=0))
        return np.vstack(numerators), np.vstack(denominators)

    def checked(self, cells: Interval) -> Interval:
        """The range of each check's mean over each cell."""
        assert self.checks is not None
        slopes, constants = self.checks[:, :-1].T, self.checks[:, -1]
        centre, slack = cells.middle @ slopes + constants, cells.radius @ np.abs(slopes)
        return Interval(centre - slack, centre + slack)

    def negated(self) -> "SmoothFunction":
        def evaluate(ratios: Interval) -> Enclosure:
            value, direction, steepness = self.evaluate(ratios)
            return Enclosure(-value, -direction, steepness)

        return replace(self, evaluate=evaluate, span=(-self.span[1], -self.span[0]))

    def paired(self) -> "SmoothFunction":
        """The function of one candidate's vector less that of another's, which follows it."""
        size, means = len(self.numerators), self.denominator_means

        def evaluate(ratios: Interval) -> Enclosure:
            ours, theirs = self.evaluate(ratios[:, :size]), self.evaluate(ratios[:, size:])
            # Each one's share of the steepness, written so that no interval occurs twice.
            own = (1 + theirs.steepness * ours.steepness.reciprocal()).reciprocal()
            direction = Interval.joined([ours.direction * own, theirs.direction * (own - 1)])
            steepness = ours.steepness + theirs.steepness
            return Enclosure(ours.value - theirs.value, direction, steepness)

        plain = np.flatnonzero(means == PLAIN)
        width, checks = self.span[1] - self.span[0], None
        if self.checks is not None:
            slopes, constants = self.checks[:, :-1], self.checks[:, -1]
            checks = np.column_stack([_twice(slopes), np.tile(constants, 2)])
        return SmoothFunction(
            numerators=_twice(self.numerators),
            denominators=_twice(self.denominators),
            denominator_means=np.r_[means, np.where(means == PLAIN, PLAIN, means + size)],
            evaluate=evaluate,
            corners=side_by_side(self.corners),
            span=(-width, width),
            links=np.column_stack([plain, plain + size]),
            checks=checks,
        )


def _twice(matrix: Floats) -> Floats:
    return np.asarray(np.kron(np.eye(2), matrix), float)


def side_by_side(corners: Floats) -> Floats:
    """The corners for two candidates' vectors: a row is of the same kind for both."""
    empty = np.zeros_like(corners)
    return np.block([[[[corners, empty]]], [[[empty, corners]]]])
