"""What is asked for, fixed before the evidence is seen, and how δ is divided over it."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Self

from certlearn.certificate.requirements import Requirement
from certlearn.errors import InputError
from certlearn.evidence import OTHER_SIDE, Metric, Side, metric_named


@dataclass(frozen=True)
class Request:
    metrics: tuple[Metric, ...]
    requirements: tuple[Requirement, ...]
    confidence: float
    two_sided: bool

    @classmethod
    def of(
        cls,
        metric: str | Iterable[str] = "error",
        *,
        require: str | Iterable[str] | None = None,
        confidence: float = 0.95,
        two_sided: bool = False,
    ) -> Self:
        """Check the user's options. The first metric gives the main claim."""
        if not isinstance(confidence, Real) or not 0.5 <= float(confidence) < 1:
            raise InputError(
                f"The confidence must be at least 0.5 and below 1, not {confidence!r}. "
                "Write 95% as 0.95."
            )
        metrics = tuple(dict.fromkeys(map(metric_named, several(metric))))
        if not metrics:
            raise InputError("Name at least one metric, such as 'error'.")
        requirements = tuple(dict.fromkeys(map(Requirement.parse, several(require))))
        return cls(metrics, requirements, float(confidence), two_sided)

    def sides(self) -> dict[Metric, set[Side]]:
        """The metrics to claim, each with the sides to bound."""
        sides = {metric: {metric.side} for metric in self.metrics}
        for requirement in self.requirements:
            sides.setdefault(metric_named(requirement.metric), set()).add(requirement.side)
        return {metric: set(OTHER_SIDE) for metric in sides} if self.two_sided else sides


def delta_of(confidence: float) -> float:
    # In binary, 1 - 0.95 is a little over 0.05.
    return float(1 - Decimal(repr(confidence)))


def share_of_delta(confidence: float, statements: int) -> float:
    """Each statement's equal share of δ. By the union bound, all then hold at once."""
    return delta_of(confidence) / max(statements, 1)


def several(given: str | Iterable[str] | None) -> Iterable[str]:
    if given is None:
        return ()
    return given if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
