"""Real tables with their labels hidden, for the benchmarks of PU learning."""

import numpy as np
import pandas as pd

from benchmarks.quality.real_tables import TARGET, has_classes

NAMES = ["abalone", "adult", "letter", "magic", "mushroom", "phoneme", "satimage", "spambase"]
POSITIVES, UNLABELLED, MOST_TEST_ROWS = 400, 2000, 4000


def hidden(frame, seed):
    """X, which rows are labelled, their true classes, a test set, and the true prior.

    The positive class is the rarer of two, every other one of many, or a quantity's upper part.
    """
    target = frame[TARGET]
    if has_classes(frame) or target.dtype.kind not in "if":
        y = target.isin(target.value_counts().index[1::2]).to_numpy(int)
    else:
        y = (target > target.quantile(0.6)).to_numpy(int)
    X = pd.get_dummies(frame.drop(columns=TARGET), dtype=float).fillna(0).to_numpy(float)
    order = np.random.default_rng(seed).permutation(len(y))
    unlabelled, rest = order[:UNLABELLED], order[UNLABELLED:]
    places = np.flatnonzero(y[rest])[:POSITIVES]
    rows, test = np.r_[rest[places], unlabelled], rest[places[-1] + 1 :][:MOST_TEST_ROWS]
    labelled = (np.arange(len(rows)) < POSITIVES).astype(int)
    return X[rows], labelled, y[rows], X[test], y[test], y.mean()
