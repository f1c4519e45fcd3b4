"""Hypothesis classes: their growth, their dichotomies and their empirical risk minimisers."""

from certlearn.hypotheses.base import HypothesisClass, Shattering
from certlearn.hypotheses.boxes import Intervals, Rays, Rectangles
from certlearn.hypotheses.convex import ConvexSets
from certlearn.hypotheses.examples import Examples, Fit, Space
from certlearn.hypotheses.finite import Finite
from certlearn.hypotheses.guarantees import rows_to_compete, rows_to_learn
from certlearn.hypotheses.halfspaces import HalfSpaces, perceptron
from certlearn.hypotheses.trees import Stumps, Trees
from certlearn.hypotheses.unions import Union

__all__ = [
    "ConvexSets",
    "Examples",
    "Finite",
    "Fit",
    "HalfSpaces",
    "HypothesisClass",
    "Intervals",
    "Rays",
    "Rectangles",
    "Shattering",
    "Space",
    "Stumps",
    "Trees",
    "Union",
    "perceptron",
    "rows_to_compete",
    "rows_to_learn",
]
