"""Plans: how many labels a certificate needs, or what so many labels can prove."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from certlearn.bounds.sample_sizes import Outlook, Together, least_integer, mean_outlook
from certlearn.certificate.requirements import Requirement
from certlearn.designs import Measure, Record, Side
from certlearn.errors import InputError
from certlearn.tables.json_text import indented_json
from certlearn.views import view

_MOST_TRIED, _POINTS = 10**15, 80


class Plan(Record, frozen=True, kw_only=True):
    """An estimate of what labels will do, if the expected values are right. It claims nothing.

    Attributes
    ----------
    labels : int
        The number of labels that is needed, or the number that was given.
    power : float
        The chance of success that was planned for.
    chance : float
        For a given number of labels, the chance of success.
    provable : float
        For a given number of labels, the strictest limit that they prove.
    curve : tuple[tuple[int, float], ...]
        Pairs of a number of labels and the chance of success.

    Examples
    --------
    >>> import certlearn
    >>> found = certlearn.plan(require="error<=0.1", expect=0.05, labels=300)
    >>> round(found.chance, 2)
    0.95
    """

    # The number from which the certificate succeeds with `power`; or the number given.
    labels: int
    unit: str = "labels"
    confidence: float
    power: float | None = None
    requirements: tuple[Requirement, ...] = ()
    metric: str
    side: Side = "upper"
    expected: tuple[float, ...] = ()
    # Each claim's share.
    delta: float
    # For a given number of labels: the chance of success, the strictest limit that they prove with
    # `power`, the worst true value that passes with it, and how many models they can pay for.
    chance: float | None = None
    provable: float | None = None
    needed: float | None = None
    most_tried: int | None = None
    # For learning a class: its name, and the margin within which it is learned.
    hypotheses: str | None = None
    within: float | None = None
    # With positives and unlabelled rows: the kind of which twice as many improve the bound most.
    helps_most: str | None = None
    # With a judge: about how many labels do the same without it.
    without_judge: int | None = None
    # Pairs of a number of labels and the chance of success.
    curve: tuple[tuple[int, float], ...] = ()
    notes: tuple[str, ...] = ()

    def to_json(self) -> str:
        return indented_json(self)

    def __str__(self) -> str:
        return str(view("plan_text")(self))

    def _repr_html_(self) -> str:
        return str(view("plan_html")(self, page=False))


class Expected(Measure, frozen=True):
    """A mean that has not been measured yet. Without a `variance`, the worst is taken."""

    value: float
    ends: tuple[float, float] = (0.0, 1.0)
    variance: float | None = None
    third: float | None = None
    # Of the labels, those that count.
    share: float = 1

    @property
    def n(self) -> int:
        return 1

    @property
    def span(self) -> tuple[float, float]:
        return self.ends

    def estimate(self, side: Side) -> float | None:
        return self.value

    def bound(self, side: Side, delta: float) -> float:
        return self.ends[side == "upper"]

    def outlook(self, side: Side, limit: float, delta: float) -> Outlook | None:
        if self.room(side, limit) is None:
            return None
        start, end = self.ends if side == "upper" else self.ends[::-1]
        expected, limit = ((value - start) / (end - start) for value in (self.value, limit))
        variance = 1 if self.variance is None else self.variance / (end - start) ** 2
        third = None if self.third is None else self.third / (end - start) ** 3
        return mean_outlook(expected, variance, limit, delta, third).thinned(self.share)


class Goal(NamedTuple):
    measure: Measure
    side: Side
    limit: float


def outlook_of(goals: Sequence[Goal], delta: float) -> Outlook:
    parts = []
    for measure, side, limit in goals:
        if (part := measure.outlook(side, limit, delta)) is None:
            value = measure.estimate(side)
            raise InputError(
                "No number of labels suffices: "
                + ("no rows count toward the metric." if value is None else
                   f"if the true value is {value:g}, as estimated, the limit of {limit:g} cannot "
                   "be proved. Improve the model, or loosen the requirement.")
            )  # fmt: skip
        parts.append(part)
    return Together(tuple(parts))


def curve_of(outlook: Outlook, labels: int) -> tuple[tuple[int, float], ...]:
    sizes = {-(-2 * labels * step // _POINTS) for step in range(1, _POINTS + 1)}
    return tuple((n, round(outlook.power(n), 4)) for n in sorted(sizes))


def furthest(
    goal: Callable[[float], Goal], easy: float, hard: float, n: int, delta: float, power: float
) -> float | None:
    """The value nearest to `hard` whose goal n labels meet with this power, if there is one."""
    found = None
    for _ in range(30):
        middle = (easy + hard) / 2
        measure, side, limit = goal(middle)
        outlook = measure.outlook(side, limit, delta)
        if outlook and outlook.power(n) >= power:
            found = easy = middle
        else:
            hard = middle
    return found


def most_tried(goals: Sequence[Goal], n: int, delta_of_one: float, power: float) -> int:
    """How many models may share δ before n labels lose their power; up to 10¹⁵."""

    def is_too_many(tried: int) -> bool:
        return tried > _MOST_TRIED or outlook_of(goals, delta_of_one / tried).power(n) < power

    return least_integer(is_too_many, 1) - 1
