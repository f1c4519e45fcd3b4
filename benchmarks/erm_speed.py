"""Exact depth-2 trees against ConTree, Rademacher suprema against scikit-learn, and a VC bound.

Needs `pip install pycontree`. Everything runs on one thread; times are the least CPU time of three.
"""

import os

os.environ["NUMBA_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import time
import timeit
from functools import partial

import numpy as np
import pandas as pd
from pycontree import ConTree
from real_tables import TARGET, has_classes, parser, tables
from sklearn.tree import DecisionTreeClassifier

from certlearn import ERMClassifier
from certlearn.bounds import hypergeometric_upper
from certlearn.hypotheses import Stumps, Trees


def seconds(call, *arguments, repeat=3):
    timer = timeit.Timer(partial(call, *arguments), timer=time.process_time)
    return min(timer.repeat(repeat, 1))


def greedy_suprema(X, draws):
    for signs in np.random.default_rng(0).integers(2, size=(draws, len(X))):
        DecisionTreeClassifier(max_depth=1).fit(X, signs).score(X, signs)


def main():
    print("| Table | Errors | ConTree's | ConTree, ms | `erm` | `ERMClassifier.fit` | Stumps |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    trees = Trees(depth=2)
    for name, _, frame in tables(parser(__doc__).parse_args()):
        features = frame.drop(columns=TARGET)
        is_numeric = all(kind.kind in "if" for kind in features.dtypes)
        if not (has_classes(frame) and is_numeric) or features.isna().any(axis=None):
            continue
        X, y = features.to_numpy(float), pd.factorize(frame[TARGET])[0]
        peer = ConTree(max_depth=2)
        theirs = seconds(peer.fit, X, y)
        ratios = [
            theirs / seconds(trees.erm, X, y),
            theirs / seconds(ERMClassifier(trees).fit, X, y),
            seconds(greedy_suprema, X, 100, repeat=1)
            / seconds(Stumps().rademacher_suprema, X, 100),
        ]
        errors = f"{trees.erm(X, y).errors} | {np.sum(peer.predict(X) != y)}"
        times = " | ".join(f"{ratio:.1f}x" for ratio in ratios)
        print(f"| {name} | {errors} | {1000 * theirs:,.0f} | {times} |", flush=True)
    growth = partial(Trees(depth=3).log_growth, features=20)
    taken = seconds(hypergeometric_upper, 10**6, 10**7, 0.05, growth)
    print(f"\nHypergeometric tail inversion at ten million rows: {1000 * taken:.1f} ms.")


if __name__ == "__main__":
    main()
