"""Pure maths: counts or values and δ in, a number out."""

from certlearn.bounds.auc import auc_lower, auc_upper
from certlearn.bounds.binomial import binomial_lower, binomial_upper
from certlearn.bounds.mean import mean_lower, mean_upper, mean_upper_batch
from certlearn.bounds.moments import moment_upper
from certlearn.bounds.quantile import quantile_lower, quantile_upper
from certlearn.bounds.ratio import ratio_lower, ratio_upper
from certlearn.bounds.weighted import weighted_rate_lower, weighted_rate_upper
from certlearn.bounds.winner import Winner, winner_lower, winner_upper

__all__ = [
    "Winner",
    "auc_lower",
    "auc_upper",
    "binomial_lower",
    "binomial_upper",
    "mean_lower",
    "mean_upper",
    "mean_upper_batch",
    "moment_upper",
    "quantile_lower",
    "quantile_upper",
    "ratio_lower",
    "ratio_upper",
    "weighted_rate_lower",
    "weighted_rate_upper",
    "winner_lower",
    "winner_upper",
]
