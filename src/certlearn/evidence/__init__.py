"""Columns in, tallies out; the metrics."""

from certlearn.evidence.confusion import Confusion
from certlearn.evidence.counting import tally
from certlearn.evidence.kinds import Evidence
from certlearn.evidence.labels import Case, match
from certlearn.evidence.measures import METHODS, Measure, Parameters
from certlearn.evidence.metrics import METRICS, OTHER_SIDE, Metric, Side, metric_named
from certlearn.evidence.observed import Observed, Unmatched
from certlearn.evidence.tallies import Count, Record, Successes, Tally, Unit
from certlearn.evidence.terms import Terms
from certlearn.evidence.values import Histogram, Values

__all__ = [
    "METHODS",
    "METRICS",
    "OTHER_SIDE",
    "Case",
    "Confusion",
    "Count",
    "Evidence",
    "Histogram",
    "Measure",
    "Metric",
    "Observed",
    "Parameters",
    "Record",
    "Side",
    "Successes",
    "Tally",
    "Terms",
    "Unit",
    "Unmatched",
    "Values",
    "match",
    "metric_named",
    "tally",
]
