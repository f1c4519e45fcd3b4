"""Certify a linear classifier on its own training rows.

A random pilot of the rows fixes a few Gaussian priors, and is not counted. The posterior has the
priors' covariance, and any positive multiple of the classifier as its centre.
"""

from itertools import product

import numpy as np
from scipy.special import ndtr

from certlearn.certificate import Certificate, Request
from certlearn.designs import Evidence, Unit
from certlearn.designs.tallies.posterior import CentreError, PosteriorMisses
from certlearn.draws.hashes import Mask
from certlearn.learn.automl.evaluation import CANDIDATE
from certlearn.learn.automl.options import planning_delta
from certlearn.learn.bayes.draws import PilotSplit, without
from certlearn.learn.bayes.laplace import laplace
from certlearn.learn.data.certifying import tally_readings
from certlearn.learn.finishing import (
    Assessment,
    certify_fit,
)
from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

# δ is divided over every pair of these: a prior's centre, in pilot estimates, and a margin.
_PRIOR_LENGTHS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0)
_MARGINS = (0.0, 1.0, 1.75, 2.5)
# The posterior's length is free. These are tried, as multiples of that nearest to the prior.
_STRETCHES = (0.7, 0.85, 1.0, 1.15, 1.4, 2.0)
_CHOOSING_ROWS = 4000


def certify_linear(
    X: Floats,
    codes: Rows,
    coefficients: Floats,
    logits: Floats,
    request: Request,
    draws: PilotSplit,
) -> Certificate:
    """The classifier predicts class 1 where X·coefficients plus a constant is positive."""
    X, pilot, counted = without(X, draws.pilot_ids), draws.pilot, draws.counted
    # With one class, the pilot's intercept would be infinite: each of its rows then counts as both.
    rows, labels = pilot, codes[pilot]
    if np.ptp(labels) == 0:
        rows, labels = np.r_[pilot, pilot], np.r_[labels, 1 - labels]
    prior = laplace(X[rows], labels, 2, "evidence").posterior
    basis = prior.basis

    # A column that is constant in the pilot has no unit there, so it gets one that is fixed.
    units = np.where(basis.units > 0, basis.units, 1.0)
    axes, weights = basis.axes / units[:, None], coefficients / units
    off = weights - axes @ (axes.T @ weights)
    intercept = logits[pilot[0]] - (X[pilot[0]] - basis.centre) @ coefficients
    own, theirs = np.r_[intercept, axes.T @ weights], prior.centre[0]

    # `scores` leaves out the columns that are constant in the pilot.
    off_pilot = np.square(X[:, basis.units == 0] - basis.centre[basis.units == 0]).sum(axis=1)
    variances = prior.scores(X)[1][:, 0, 0] + prior.unseen_variance * off_pilot
    deviations = np.sqrt(variances[counted])
    margins = (2 * codes[counted] - 1) * logits[counted] / deviations
    is_wrong = (logits[counted] > 0) != codes[counted]
    root = np.linalg.cholesky(prior.spread)
    own, theirs = np.linalg.solve(root, np.column_stack([own, theirs])).T
    own = np.r_[own, off / np.sqrt(prior.unseen_variance)]
    theirs = np.r_[theirs, np.zeros(len(off))]

    def tally(
        margins: Floats, is_wrong: Mask, length: float, multiple: float, margin: float
    ) -> PosteriorMisses:
        divergence = float(np.square(multiple * own - length * theirs).sum() / 2)
        return PosteriorMisses(
            int(is_wrong.sum()),
            len(is_wrong),
            float(ndtr(margin - multiple * margins).mean()),
            margin,
            min(divergence * (1 + 1e-9), 1e15),
            len(_PRIOR_LENGTHS) * len(_MARGINS),
            len(pilot),
        )

    choices, size = list[tuple[float, float, float]](), max(float(own @ own), 1e-300)
    for length in _PRIOR_LENGTHS:
        # Around a prior at zero, the lengths to try are those that cost about √n nats.
        nearest = max(length * float(own @ theirs) / size, np.sqrt(2 * len(counted) ** 0.5 / size))
        choices += product([length], nearest * np.array(_STRETCHES), _MARGINS)
    # Every choice is valid, so evenly spaced margins may make it. All of them then count.
    step, delta = 1 + len(margins) // _CHOOSING_ROWS, planning_delta(request)
    some = np.sort(margins)[step // 2 :: step]
    chosen = min(
        choices, key=lambda c: CentreError(tally(some, is_wrong, *c)).bound("upper", delta)
    )

    def count(places: Rows | None, unit: Unit) -> list[Evidence]:
        rows = slice(None) if places is None else places
        return [Evidence(CANDIDATE, "error", unit, tally(margins[rows], is_wrong[rows], *chosen))]

    sample = draws.sample
    tallies = tally_readings(count, sample.unit, sample.second_reading(counted, pilot))
    return certify_fit(Assessment(tallies, request, draws.left_out), sample)
