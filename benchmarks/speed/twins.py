"""Work for which certlearn's estimator and the peer's take the same arguments."""

import numpy as np


def _grid(search, model, settings, X, y, cv=10):
    return search(model, settings, cv=cv).fit(X, y).cv_results_["mean_test_score"]


def ridge_grid(search, X, y):
    from sklearn.linear_model import Ridge

    return _grid(search, Ridge(), {"alpha": np.logspace(-3, 4, 20)}, X, y)


def logistic_grid(search, X, y):
    from sklearn.linear_model import LogisticRegression

    return _grid(search, LogisticRegression(), {"C": np.logspace(-4, 4, 20)}, X, y)


def neighbour_grid(search, X, y):
    from sklearn.neighbors import KNeighborsClassifier

    return _grid(search, KNeighborsClassifier(), {"n_neighbors": range(1, 31)}, X, y)


def leave_one_out(search, X, y):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import LeaveOneOut

    return _grid(search, LogisticRegression(), {}, X, y, LeaveOneOut())


def other_grid(search, X, y):
    """No work can be shared."""
    from sklearn.naive_bayes import GaussianNB

    return _grid(search, GaussianNB(), {"var_smoothing": np.logspace(-9, 0, 8)}, X, y)


def forward_ridge(selector, X, y):
    from sklearn.linear_model import Ridge

    return (
        selector(Ridge(), n_features_to_select=5, direction="forward", scoring="r2")
        .fit(X, y)
        .support_
    )


def backward_logistic(selector, X, y):
    from sklearn.linear_model import LogisticRegression

    options = {
        "n_features_to_select": X.shape[1] - 2,
        "direction": "backward",
        "scoring": "neg_log_loss",
    }
    return selector(LogisticRegression(), **options).fit(X, y).support_


def information(estimate, X, y):
    return estimate(X, y, discrete_features=False, random_state=0)


def counted_information(estimate, X, y):
    return estimate((2 * X).clip(-4, 4).astype(int), y, discrete_features=True)


class LogisticPath:
    """`LogisticRegressionCV`, which is quicker than `GridSearchCV`, with the latter's interface."""

    def __init__(self, _, settings, cv):
        from sklearn.linear_model import LogisticRegressionCV

        self.search = LogisticRegressionCV(Cs=settings["C"], cv=cv, scoring="accuracy")

    def fit(self, X, y):
        self.cv_results_ = {"mean_test_score": self.search.fit(X, y).scores_[1].mean(axis=0)}
        return self


class Mlxtend:
    """mlxtend's selector, with the interface of scikit-learn's."""

    def __init__(self, model, n_features_to_select, direction, scoring):
        from mlxtend.feature_selection import SequentialFeatureSelector

        forward = direction == "forward"
        self.search = SequentialFeatureSelector(
            model, n_features_to_select, forward, scoring=scoring
        )

    def fit(self, X, y):
        self.support_ = np.isin(np.arange(X.shape[1]), self.search.fit(X, y).k_feature_idx_)
        return self
