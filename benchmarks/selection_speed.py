"""Time PathSearchCV, SequentialSelector and mutual_information against their peers.

    python benchmarks/selection_speed.py DATA [--only WORD] [--table small|tall|wide] [--cold]

DATA holds credit_german, magic and khan as NAME.csv.gz, with the label in `target`.
It needs mlxtend. Both sides get one thread. Warm is the best of some calls. With --cold, each side
also makes one call in a new process that has imported scikit-learn; certlearn's imports are timed.
"""

import argparse
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_selection import SequentialFeatureSelector, mutual_info_classif
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import certlearn

TABLES = {"small": "credit_german", "tall": "magic", "wide": "khan"}


def load(folder, name):
    """Standardised columns, with categories by their codes, in a shuffled order."""
    table = pd.read_csv(Path(folder, f"{name}.csv.gz")).sample(frac=1, random_state=0)
    y = pd.factorize(table.pop("target"))[0]
    X = np.column_stack(
        [c if c.dtype.kind in "fi" else pd.factorize(c)[0] for _, c in table.items()]
    )
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def sequential(model, direction, X, y):
    """Five steps. A wide table is cut, so that the peers take seconds."""
    forward, slow = direction == "forward", isinstance(model, LogisticRegression)
    X = X[:, : 100 if forward else 90]
    steps = 5 if X.shape[1] < 50 else 2 - (slow and not forward)
    size = steps if forward else X.shape[1] - steps
    options = {"n_features_to_select": size, "direction": direction}
    scoring = "neg_log_loss" if slow else "r2"

    def mlxtend():
        from mlxtend.feature_selection import SequentialFeatureSelector as Other

        found = Other(model, k_features=size, forward=forward, scoring=scoring).fit(X, y)
        return np.isin(np.arange(X.shape[1]), found.k_feature_idx_)

    def run(selector):
        return selector(model, scoring=scoring, **options).fit(X, y).support_

    return (
        X,
        lambda: run(certlearn.SequentialSelector),
        lambda: run(SequentialFeatureSelector),
        mlxtend,
    )


def information(discrete, X, y):
    if discrete:
        X = (X * 2).round().clip(-4, 4).astype(int) + 4
    else:
        # Without ties, the peer's noise changes nothing.
        X = X + np.random.default_rng(0).normal(0, 1e-3, X.shape)
        X = X[:, :500]
    options = {"discrete_features": discrete, "random_state": 0}
    return (
        X,
        lambda: certlearn.mutual_information(X, y, **options),
        lambda: mutual_info_classif(X, y, **options),
    )


def grid(model, settings, most_rows, X, y):
    X, y = X[:most_rows], y[:most_rows]

    def run(search):
        return search(model, settings, cv=10).fit(X, y).cv_results_["mean_test_score"]

    return X, lambda: run(certlearn.PathSearchCV), lambda: run(GridSearchCV)


def logistic_path(X, y):
    Cs, options = np.logspace(-4, 4, 20), {"cv": 10, "scoring": "accuracy"}

    def ours():
        search = certlearn.PathSearchCV(LogisticRegression(), {"C": Cs}, **options)
        return search.fit(X, y).cv_results_["mean_test_score"]

    return X, ours, lambda: LogisticRegressionCV(Cs=Cs, **options).fit(X, y).scores_[1].mean(axis=0)


def leave_one_out(X, y):
    X, y, model, cv = X[:2000], y[:2000], LogisticRegression(), LeaveOneOut()
    return (
        X,
        lambda: certlearn.PathSearchCV(model, {}, cv=cv, refit=False).fit(X, y).best_score_,
        lambda: cross_val_score(model, X, y, cv=cv).mean(),
    )


WORK = {
    "Ridge, forward": partial(sequential, Ridge(), "forward"),
    "Ridge, backward": partial(sequential, Ridge(), "backward"),
    "Logistic, forward": partial(sequential, LogisticRegression(), "forward"),
    "Logistic, backward": partial(sequential, LogisticRegression(), "backward"),
    "Information, discrete": partial(information, True),
    "Information, continuous": partial(information, False),
    "50 values of k": partial(grid, KNeighborsClassifier(), {"n_neighbors": range(1, 51)}, 3000),
    "20 ridge penalties": partial(grid, Ridge(), {"alpha": np.logspace(-3, 4, 20)}, None),
    "20 logistic penalties": logistic_path,
    "Leave-one-out, logistic": leave_one_out,
    "No fast path": partial(grid, GaussianNB(), {"var_smoothing": np.logspace(-9, 0, 8)}, None),
}


def timed(call, patience=0.3):
    """The least CPU seconds of the calls that fit in `patience`, and the result."""
    times = []
    while sum(times) <= patience:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), np.asarray(result, float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--only", default="")
    parser.add_argument("--table", choices=TABLES)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--first-call", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    if options.first_call:
        work, table, side = options.first_call
        print(timed(WORK[work](*load(options.data, table))[int(side)], 0)[0])
        return

    def cold(work, table, side):
        command = [sys.executable, __file__, options.data, "--first-call", work, table, str(side)]
        return float(subprocess.run(command, check=True, capture_output=True).stdout)

    print("| Work | Table | certlearn | Peer | Warm | Cold | Largest difference |")
    print("|---|---|---|---|---|---|---|")
    for work in (work for work in WORK if options.only.lower() in work.lower()):
        for shape in [options.table] if options.table else TABLES:
            table = TABLES[shape]
            X, ours, *peers = WORK[work](*load(options.data, table))
            ours()
            seconds, result = timed(ours)
            runs = [timed(peer) for peer in peers]
            best = int(np.argmin([run[0] for run in runs]))
            peer, gap = runs[best][0], np.abs(result - runs[best][1]).max()
            first = (
                f"{cold(work, table, 2 + best) / cold(work, table, 1):.1f}x" if options.cold else ""
            )
            print(
                f"| {work} | {shape}, {X.shape[0]:,} × {X.shape[1]:,} | {1e3 * seconds:,.1f} ms "
                f"| {1e3 * peer:,.0f} ms | {peer / seconds:.1f}x | {first} | {gap:.1g} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
