"""Every metric and mode, at a confidence low enough that a few tries show a bound too tight."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

KNOWN = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/quality/metric_cases.py"))
POPULATION = KNOWN["rows_of"](np.random.default_rng(0), 50_000)
TRIES = 20


@pytest.mark.parametrize("name", KNOWN["CASES"])
def test_claims_fail_no_more_often_than_delta(name):
    rate = KNOWN["failure_rate"](KNOWN["CASES"][name], 100, TRIES, POPULATION, confidence=0.85)
    assert rate * TRIES <= binom.isf(0.01, TRIES, 0.15)
