"""What every learner is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from certlearn.learn.data.folds import MANY_ROWS
from certlearn.models.arrays import Floats
from certlearn.models.scaling import Scaling, View
from certlearn.tables.columns import Rows

if TYPE_CHECKING:
    # It brings Numba, which the linear solvers do without.
    from certlearn.models.blend import Scorer

_MOST_CELLS = 5_000_000

# What validation outputs are judged by. For classes: the Brier score, or the log loss.
Loss = Literal["quadratic", "log", "squared", "absolute"]


@dataclass(frozen=True)
class Problem:
    """Training rows in one view.

    `targets` has one column for each score: a standardised number, the indicator of the second of
    two classes, or one indicator for each of more.
    """

    features: Floats
    targets: Floats
    loss: Loss
    # Which features are category codes. Only the raw view has any.
    categorical: NDArray[np.bool_]
    # Positive, and about 1 on average.
    weights: Floats

    @property
    def classify(self) -> bool:
        return self.loss in ("quadratic", "log")

    def first(self, n_rows: int) -> "Problem":
        rows = slice(n_rows)
        features, targets, weights = self.features[rows], self.targets[rows], self.weights[rows]
        return Problem(features, targets, self.loss, self.categorical, weights)


@dataclass(frozen=True, eq=False)
class Problems:
    """All the training rows, from which each job takes its own in the view that it reads."""

    raw: Floats
    scaling: Scaling
    targets: Floats
    loss: Loss
    weights: Floats
    is_grouped: bool
    # Views that were made beforehand. A large table's would fill the memory.
    views: Mapping[View, Floats]
    # A cluster is sent this once, and not with each job.
    is_shared: ClassVar[bool] = True

    def features(self, view: View, rows: Rows) -> Floats:
        if view in self.views:
            return self.views[view][rows]
        is_run = len(rows) > 0 and bool((np.diff(rows) == 1).all())
        return self.scaling.view(
            self.raw[rows[0] : rows[-1] + 1] if is_run else self.raw[rows], view
        )

    def of(self, view: View, rows: Rows) -> Problem:
        """Only boosted trees, which read the raw view, gain enough from very many rows."""
        most = max(MANY_ROWS, _MOST_CELLS // max(self.scaling.width(view), 1))
        if view != "raw" and len(rows) > most:
            # The first rows may be those of just a few groups.
            rows = rows[np.arange(most) * len(rows) // most] if self.is_grouped else rows[:most]
        categorical = self.scaling.indicators >= 0
        features, targets = self.features(view, rows), self.targets[rows]
        return Problem(features, targets, self.loss, categorical, self.weights[rows])


@dataclass(frozen=True)
class PathStep:
    """One setting along a learner's path. Its model is built only when asked for."""

    setting: str
    model: Callable[[], "Scorer"]
    # The scores on the validation rows, where the learner has them at less cost than the model.
    scores: Floats | None = None
    # Whether the scores are the logs of the expected targets.
    is_log: bool = False


class Learner(Protocol):
    family: ClassVar[str]
    # The factors to try that turn a classifier's scores into logits; None keeps them as they are.
    sharpness: ClassVar[tuple[float | None, ...]]
    # How many steps along the path may bring no gain before the search leaves it.
    patience: ClassVar[int]

    @property
    def view(self) -> View: ...

    @property
    def name(self) -> str: ...

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[PathStep]:
        """Yield ever more flexible models, each reusing the work done for the one before."""


def softplus(values: Floats) -> Floats:
    """log(1 + exp(value)), several times as quickly as `np.logaddexp` gives it."""
    return np.asarray(values.clip(0, np.inf) + np.log1p(np.exp(-np.abs(values))))


def log_loss(logits: Floats, targets: Floats) -> float:
    """The summed negative log-likelihood."""
    if logits.shape[1] == 1:
        normalisers = softplus(logits)
    else:
        top = logits.max(axis=1)
        normalisers = top + np.log(np.exp(logits - top[:, None]).sum(axis=1))
    return float(normalisers.sum() - np.vdot(logits, targets))


def base_logits(targets: Floats, weights: Floats | None = None) -> Floats:
    """The logits of the smoothed class shares; a class without rows gets a finite one."""
    counts = len(targets) * np.average(targets, axis=0, weights=weights) + 0.5
    others = len(targets) + 1 - counts if len(counts) == 1 else counts.max()
    return np.log(counts / others)
