"""pulearn's errors and priors, and a supervised model's error, as JSON for pu_quality.py."""

import json
import warnings

import numpy as np
import pulearn
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.quality.pu_tables import NAMES, POSITIVES, UNLABELLED, hidden
from benchmarks.quality.real_tables import parser, tables


def measured(frame, seed):
    X, s, y, X_test, y_test, prior = hidden(frame, seed)
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)

    def error(model, labels):
        return float(np.mean((model.fit(X, labels).predict(X_test) == 1) != y_test))

    def forest():
        return RandomForestClassifier(50, min_samples_leaf=3, random_state=seed)

    common = {"hold_out_ratio": 0.2, "random_state": seed}
    learners = {
        "Elkan-Noto, forest": pulearn.ElkanotoPuClassifier(forest(), **common),
        "Elkan-Noto, SVM": pulearn.ElkanotoPuClassifier(SVC(probability=True), **common),
        "weighted Elkan-Noto": pulearn.WeightedElkanotoPuClassifier(
            forest(), POSITIVES, UNLABELLED, **common
        ),
        "bagging": pulearn.BaggingPuClassifier(n_estimators=50, random_state=seed),
        "nnPU": pulearn.NNPUClassifier(prior, random_state=seed),
    }
    priors = {}
    for estimator in (pulearn.HistogramMatchPriorEstimator(), pulearn.ScarEMPriorEstimator()):
        # These estimate the share in the pooled rows, of which the positives were added.
        pooled = estimator.estimate(X, s).pi
        priors[type(estimator).__name__] = (pooled * len(s) - POSITIVES) / UNLABELLED
    return {
        "supervised": error(HistGradientBoostingClassifier(random_state=seed), y),
        "errors": {name: error(model, s) for name, model in learners.items()},
        "priors": priors,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    options = parser(__doc__).parse_args()
    options.names = options.names or NAMES
    found = {n: [measured(frame, seed) for seed in range(3)] for n, _, frame in tables(options)}
    print(json.dumps(found))
