"""Columns in, tallies out; the metrics."""

from certlearn.evidence.counting import (
    Unmatched,
    absolute_error_evidence,
    classification_evidence,
    interval_evidence,
)
from certlearn.evidence.labels import Case, match
from certlearn.evidence.metrics import METRICS, OTHER_SIDE, Metric, Side, metric_named
from certlearn.evidence.tallies import (
    Confusion,
    Count,
    Evidence,
    Histogram,
    Record,
    Successes,
    Tally,
    Unit,
    Values,
)

__all__ = [
    "METRICS",
    "OTHER_SIDE",
    "Case",
    "Confusion",
    "Count",
    "Evidence",
    "Histogram",
    "Metric",
    "Record",
    "Side",
    "Successes",
    "Tally",
    "Unit",
    "Unmatched",
    "Values",
    "absolute_error_evidence",
    "classification_evidence",
    "interval_evidence",
    "match",
    "metric_named",
]
