"""Real pools: each classification table's out-of-fold predictions, with their confidences."""

import numpy as np
import pandas as pd

from benchmarks.quality.real_tables import TARGET, has_classes, tables


def pools(options, cache):
    """Each table's name, confidences and mistakes, from a three-fold gradient boosting."""
    cache.mkdir(parents=True, exist_ok=True)
    for name, _, frame in tables(options):
        if len(frame) < 1000 or not has_classes(frame):
            continue
        if not (path := cache / f"{name}.npy").exists():
            np.save(path, cross_fitted(frame))
        yield name, *np.load(path)


def cross_fitted(frame):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import KFold, cross_val_predict

    y = pd.factorize(frame[TARGET])[0]
    X = frame.drop(columns=TARGET)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=0)
    folds = KFold(3, shuffle=True, random_state=0)
    chances = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    return chances.max(axis=1), chances.argmax(axis=1) != y
