"""Linear and kernel models that minimise a PU risk. The path is the penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Literal

import numpy as np
from scipy.optimize import minimize

from certlearn.bounds.pu_region import Design
from certlearn.learn.data.problem import PathStep, Problem
from certlearn.learn.learners.kernel_ridge import unit_spread
from certlearn.learn.pu.risks import Loss, SampleWeights
from certlearn.models.arrays import Floats
from certlearn.models.blend import Scorer
from certlearn.models.kernel import Kernel, similarity, squared_distances
from certlearn.models.linear import Linear
from certlearn.models.scaling import View

# Each is divided by the number of positives.
_PENALTIES = {"linear": (10.0, 2.0, 0.4, 0.08, 0.01), "kernel": (1.0, 0.3, 0.08, 0.02, 0.004)}
_CENTRES, _MOST_STEPS = 200, 40
# L-BFGS stalls at a sharp corner.
_SOFTNESS = 0.1


@dataclass(frozen=True)
class RiskMinimiser:
    """The problem's targets say which rows are labelled."""

    form: Literal["linear", "kernel"]
    loss: Loss
    non_negative: bool
    prior: float
    design: Design
    view: View = "scaled"
    family: ClassVar[str] = "risk-minimising"
    sharpness: ClassVar[tuple[float | None, ...]] = (1.0, 2.0, 4.0)
    patience: ClassVar[int] = 1

    @property
    def name(self) -> str:
        risk = "non-negative" if self.non_negative else "unbiased"
        return f"{self.form}, {risk} {self.loss} risk, {self.view} columns"

    def path(self, problem: Problem, validation: Floats, seed: int) -> Iterator[PathStep]:
        features, labelled = problem.features, problem.targets[:, 0] > 0
        samples = SampleWeights.of(labelled, self.design)
        if self.form == "kernel":
            # Nyström's features. The rows are in a random order, so the first ones will do.
            projection = unit_spread(features, np.ones(features.shape[1]))
            centres = features[:_CENTRES] * projection
            sizes, axes = np.linalg.eigh(similarity("gauss", squared_distances(centres, centres)))
            basis = axes[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6])
            features = (
                similarity("gauss", squared_distances(features * projection, centres)) @ basis
            )
        means = features.mean(axis=0)
        design = np.column_stack([np.ones(len(features)), features - means])

        def model(solution: Floats) -> Scorer:
            coefficients = solution[1:, None]
            offset = solution[0] - means @ coefficients
            if self.form == "linear":
                return Linear(offset, coefficients)
            members = np.arange(len(centres), dtype=np.int32)[None]
            weights = (basis @ coefficients)[None]
            return Kernel("gauss", offset, projection, centres[:1], centres, members, weights)

        def objective(solution: Floats, penalty: float, loss: str) -> tuple[float, Floats]:
            risk, gradient = samples.risk(
                design @ solution, self.prior, loss, self.non_negative, _SOFTNESS * self.prior
            )
            # The slight penalty on the intercept keeps it finite where the prior is too high.
            penalty_gradient = penalty * np.r_[0.01 * solution[0], solution[1:]]
            return risk + penalty_gradient @ solution / 2, gradient @ design + penalty_gradient

        def solved(start: Floats, penalty: float, loss: str) -> Floats:
            arguments = self.prior * penalty / max(labelled.sum(), 1), loss
            options = {"maxiter": _MOST_STEPS, "maxfun": 2 * _MOST_STEPS, "ftol": 1e-5}
            found = minimize(objective, start, arguments, "L-BFGS-B", True, options=options)
            return np.asarray(found.x)

        convex, is_convex = np.zeros(design.shape[1]), self.loss in ("logistic", "double-hinge")
        for penalty in _PENALTIES[self.form]:
            # From zero, a bounded loss tends to end at a constant; so it starts at a convex fit.
            convex = solved(convex, penalty, self.loss if is_convex else "logistic")
            solution = convex if is_convex else solved(convex, penalty, self.loss)
            yield PathStep(f"penalty {penalty:g}", partial(model, solution))
