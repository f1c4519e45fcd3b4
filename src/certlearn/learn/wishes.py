"""What the user asks of a fit."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from certlearn.certificate import Request
from certlearn.certificate.request import share_of_delta
from certlearn.errors import InputError
from certlearn.learn.evaluation import default_metrics


@dataclass(frozen=True)
class Wishes:
    """What to claim and how to search; `certlearn.fit` documents each field."""

    metric: str | Iterable[str] | None = None
    require: str | Iterable[str] | None = None
    confidence: float = 0.95
    two_sided: bool = False
    model: str = "auto"
    holdout: float | None = None
    cap: float | None = None
    seed: int = 0

    def request(self, classify: bool) -> Request:
        """Refuses, before any model is fitted, a metric that the task does not have."""
        request = Request.of(
            self.metric or default_metrics(classify),
            require=self.require,
            confidence=self.confidence,
            two_sided=self.two_sided,
        )
        for metric in request.sides():
            if classify != (metric.quantity == "classification"):
                raise InputError(
                    f"{metric.name} does not apply, since the target is read as "
                    f"{'classes' if classify else 'a quantity'}. Use "
                    f"{default_metrics(classify)[0]}, or say what the target is with --task."
                )
        if self.holdout is not None and not 0 < self.holdout < 1:
            raise InputError(
                f"The share to hold out must lie between 0 and 1, not {self.holdout!r}."
            )
        if self.cap is not None and (classify or not 0 < self.cap < np.inf):
            raise InputError(
                f"The cap must be a positive number, in a regression, not {self.cap!r}."
            )
        return request


def planning_delta(request: Request) -> float:
    return share_of_delta(request.confidence, sum(map(len, request.sides().values())))
