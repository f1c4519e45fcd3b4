"""Pure maths: counts or values and δ in, a number out."""

from certlearn.bounds.binomial import binomial_lower, binomial_upper
from certlearn.bounds.mean import mean_lower, mean_upper

__all__ = ["binomial_lower", "binomial_upper", "mean_lower", "mean_upper"]
