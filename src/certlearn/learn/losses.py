"""Losses on training rows, measured as the certificate will measure them."""

import numpy as np

from certlearn.learn.holdout import Curve
from certlearn.models.arrays import Floats
from certlearn.tables.columns import Rows

Values = Rows | Floats


def unit_losses(predictions: Values, truth: Values, units: Rows, cap: float | None) -> Floats:
    """Each unit's error rate or, given a cap, its mean capped absolute error."""
    losses = predictions != truth if cap is None else np.minimum(np.abs(predictions - truth), cap)
    places = np.unique(units, return_inverse=True)[1]
    return np.bincount(places, losses) / np.bincount(places)


def learning_curve(
    predictions: Values, halved: Values, truth: Values, units: Rows, cap: float | None, size: float
) -> Curve:
    """From validation predictions after training on `size` units, and on half as many."""
    guess = np.bincount(truth.astype(np.intp)).argmax() if cap is None else np.median(truth)
    losses, halved_losses, guessed = (
        unit_losses(guesses, truth, units, cap) / (cap or 1)
        for guesses in (predictions, halved, np.full_like(truth, guess))
    )
    return Curve(size, losses, halved_losses, float(guessed.mean()))
