import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def customers():
    """Makes a table with each kind of column, gaps, and a label that depends on three of them."""

    def make(n=300, seed=0):
        rng = np.random.default_rng(seed)
        spend, plan = rng.normal(50, 20, n), rng.choice(["free", "team", "$pro <b>"], n)
        age = np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 80, n))
        risk = (50 - spend) / 10 + 2 * (plan == "free") - 1 + rng.normal(0, 0.5, n)
        return pd.DataFrame(
            {
                "spend": spend.round(4),
                "plan": plan,
                "age": age,
                "noise": rng.random(n).round(4),
                "churn": np.where(risk > 0, "yes", "no"),
            }
        )

    return make
