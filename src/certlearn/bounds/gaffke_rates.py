"""Gaffke's test, inverted for a weighted average of independent binomial rates.

Given the true rates, the rows are independent with known means, so the test applies to them. The
limit is the largest average among the rates that pass it. docs/proofs/combined.md has the proof.
"""

import math

import numpy as np

from certlearn.bounds.arguments import Floats
from certlearn.bounds.binomial import binomial_lower, binomial_upper

_BOX_SHARE = 0.02  # Of δ, spent on a wide interval around each rate.
_SLICES = 24
_TILT_GRID = np.linspace(0.01, 2, 40)[:, None] ** 2
_FREQUENCIES = np.exp(np.arange(-30, 91) / 2)


def gaffke_rates_upper(k: Floats, n: Floats, weights: Floats, log_delta: float) -> float:
    """Arrays run over slices of the box, tilts of Chernoff's bound, and classes."""
    row_weights = weights / n
    low, high = _sliced_box(k, n, int(row_weights.argmax()), log_delta + math.log(_BOX_SHARE))
    log_delta += math.log1p(-_BOX_SHARE)
    jump = (row_weights * (1 - low)).max(axis=2, keepdims=True)
    variance = (row_weights**2 * (k * (1 - low) ** 2 + (n - k) * high**2)).sum(2, keepdims=True)
    tilt = 1 / (jump * (1 + 1e-9) + _TILT_GRID * np.sqrt(variance / (-2 * log_delta)))
    stake = tilt * row_weights

    def log_mgf(p: Floats) -> Floats:
        return np.asarray(-k * np.log1p(-stake * (1 - p)) - (n - k) * np.log1p(stake * p))

    # The smallest that the tilted scales of the two kinds of row can be, over a slice.
    hit, miss = stake * (1 - high) / (1 - stake * (1 - high)), stake * low / (1 + stake * low)
    end = (tilt * jump / (1 - tilt * jump))[..., 0]
    squares = (k * hit**2 + (n - k) * miss**2).sum(axis=2)
    largest = np.maximum(hit * (k > 0), miss * (k < n)).max(axis=2) + 1e-100
    log_factor = np.minimum(np.log((1 + end) * overshoot(squares, largest, end)), 0)

    # The log MGF is convex in each rate, so chords bound it, and the best use of the room that the
    # test leaves is a fractional knapsack.
    start = log_mgf(low)
    room = start.sum(axis=2) + log_factor - log_delta
    costs = np.maximum(start - log_mgf(high), 1e-200)
    gains = np.broadcast_to(weights * (high - low), costs.shape)
    order = np.argsort(-gains / costs, axis=2)
    costs, gains = np.take_along_axis(costs, order, 2), np.take_along_axis(gains, order, 2)
    taken = np.clip((room[..., None] - costs.cumsum(axis=2)) / costs + 1, 0, 1)
    floors = low @ weights
    reached = np.where(room >= 0, floors + (taken * gains).sum(axis=2), floors.min())
    return float(reached.min(axis=1).max())


def _sliced_box(k: Floats, n: Floats, heaviest: int, log_delta: float) -> tuple[Floats, Floats]:
    """Intervals that hold for all rates at once, cut into slices along the heaviest rows' class."""
    each = log_delta - math.log(2 * k.size)
    low, high = (
        np.tile([limit(*pair, log_delta=each) for pair in zip(k, n, strict=True)], (_SLICES, 1, 1))
        for limit in (binomial_lower, binomial_upper)
    )
    cuts = np.linspace(low[0, 0, heaviest], high[0, 0, heaviest], _SLICES + 1)
    low[:, 0, heaviest], high[:, 0, heaviest] = cuts[:-1], cuts[1:]
    return low, high


def overshoot(squares: Floats, largest: Floats, end: Floats) -> Floats:
    """A bound on the factor that Chernoff's bound leaves out: (1/π) ∫ |φ(ω)| / |1 + iω| dω.

    φ is the characteristic function of a sum of exponentials, one of scale `end`, and the others
    with scales up to `largest` whose squares add to `squares`.
    """
    omega = _FREQUENCIES[:, None, None] / np.sqrt(1 + squares + end**2)
    decay = squares / largest**2 * np.log1p((largest * omega) ** 2)
    decay += np.log1p((end * omega) ** 2) + np.log1p(omega**2)
    # The trapezoid rule in log ω is good to 1e-4 here.
    area: Floats = (omega * np.exp(-decay / 2)).sum(axis=0) / (2 * math.pi)
    return area * 1.001
