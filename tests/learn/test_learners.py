import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier
from sklearn.kernel_ridge import KernelRidge as ReferenceKernelRidge

from certlearn.bounds import binomial_upper
from certlearn.learn.automl.holdout import LearningCurve, best_training_size
from certlearn.learn.automl.search import summed_loss
from certlearn.learn.data.binning import bin_features
from certlearn.learn.data.problem import Problem
from certlearn.learn.learners import kernel_ridge
from certlearn.learn.learners.boosted import Boosted
from certlearn.learn.learners.candidates import CANDIDATES
from certlearn.learn.learners.forest import Forest


def problem_of(features, targets, classify=True, categorical=()):
    flags = np.isin(np.arange(features.shape[1]), categorical)
    targets = targets.reshape(len(features), -1).astype(float)
    loss = "quadratic" if classify else "squared"
    return Problem(features, targets, loss, flags, np.ones(len(features)))


def model_at(learner, problem, step=None):
    path = learner.path(problem, problem.features[:0], 0)
    return list(islice(path, 10 if step is None else step + 1))[-1].model()


@pytest.mark.parametrize("learner", CANDIDATES, ids=lambda c: f"{c.family}, {c.name}")
def test_each_candidate_learns_three_classes_when_a_fourth_has_no_rows(learner):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=400)
    features = rng.normal(size=(400, 4)) + 5 * np.eye(4)[labels]
    model = model_at(learner, problem_of(features[:200], np.eye(4)[labels[:200]]))
    model.check(4, 4)
    assert np.mean(model.scores(features[200:]).argmax(axis=1) == labels[200:]) > 0.95


def test_boosted_trees_match_scikit_learns_on_categories_and_gaps():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.integers(200, size=6000), rng.normal(size=(6000, 2))])
    features[rng.random(6000) < 0.2, 1] = np.nan
    good = rng.random(200) < 0.5
    labels = good[features[:, 0].astype(int)] ^ ~(features[:, 1] < 0.5) ^ (rng.random(6000) < 0.05)
    model = model_at(
        Boosted(32, 0.1, 1.0), problem_of(features[:4000], labels[:4000], True, [0]), 4
    )
    reference = HistGradientBoostingClassifier(categorical_features=[0]).fit(
        features[:4000], labels[:4000]
    )
    error = np.mean((model.scores(features[4000:])[:, 0] > 0) != labels[4000:])
    assert error < 1 - reference.score(features[4000:], labels[4000:]) + 0.015


@pytest.mark.parametrize(("n_outputs", "least_leaf"), [(1, 1), (1, 6), (3, 1)])
def test_forests_match_scikit_learns_in_size_and_in_scores(n_outputs, least_leaf):
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.normal(size=(700, 5)), rng.random((700, 5)) < 0.1])
    labels = np.digitize(features[:, 0] + 2 * features[:, 5] + rng.normal(size=700), [0, 1])
    targets, weights = np.eye(3)[labels[:500], :n_outputs], rng.uniform(0.2, 1.8, 500)
    problem = Problem(features[:500], targets, "quadratic", np.zeros(10, bool), weights)
    model = model_at(Forest(least_leaf=least_leaf), problem)
    one, other = (
        ExtraTreesRegressor(max_features=4, min_samples_leaf=least_leaf, random_state=seed).fit(
            features[:500], targets.squeeze(), weights
        )
        for seed in (0, 1)
    )
    assert len(model.nodes) == pytest.approx(sum(tree.tree_.node_count for tree in one), rel=0.04)
    # It is as near to scikit-learn's forest as one from another seed is.
    scores, new = one.predict(features[500:]), features[500:]
    assert np.std(model.scores(new).squeeze() - scores) < 1.25 * np.std(other.predict(new) - scores)


def test_the_automatic_fit_needs_no_scikit_learn():
    script = """
import sys, certlearn.workflows.fit, certlearn.learn.automl.automatic, certlearn.learn.pu.fitting
import certlearn.learn.automl.shortfalls
assert not {"sklearn", "pandas", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_boosted_steps_scores_are_its_models():
    rng = np.random.default_rng(0)
    features = np.column_stack([rng.integers(9, size=300), rng.normal(size=300)])
    problem = problem_of(features, np.eye(3)[features[:, 0].astype(int) % 3], True, [0])
    steps = list(islice(Boosted(8, 0.1, 1.0).path(problem, features[:50], 0), 3))
    for step in steps:
        np.testing.assert_allclose(step.model().scores(features[:50]), step.scores, atol=1e-12)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(-500, 500) | st.none(), min_size=1, max_size=400))
def test_bins_agree_with_their_edges(cells):
    column = np.array(cells, float)
    bins, _, n_bins, edges, _ = bin_features(column[:, None], np.array([False]))
    wanted = np.where(np.isnan(column), 0, 1 + np.searchsorted(edges[0], column))
    assert bins[:, 0].tolist() == wanted.tolist()
    assert n_bins[0] == wanted.max() + 1


def test_kernel_ridge_matches_scikit_learns_and_its_regions_stay_close(monkeypatch):
    rng = np.random.default_rng(0)
    features, new = rng.normal(size=(600, 2)), rng.normal(size=(200, 2))
    targets = np.sin(2 * features[:, 0]) * features[:, 1]
    learner, problem = (
        kernel_ridge.KernelRidge("scaled", "gauss", 0.5),
        problem_of(features, targets, False),
    )
    model = model_at(learner, problem, 1)
    reference = ReferenceKernelRidge(alpha=0.3, kernel="rbf", gamma=model.projection[0] ** 2)
    wanted = reference.fit(features, targets - targets.mean()).predict(new) + targets.mean()
    np.testing.assert_allclose(model.scores(new)[:, 0], wanted, atol=1e-4)
    monkeypatch.setattr(kernel_ridge, "_ROWS_A_REGION", 200)
    local = model_at(learner, problem, 1)
    assert len(local.anchors) == 6
    assert np.abs(local.scores(new)[:, 0] - wanted).mean() < 0.03


def test_outputs_that_are_not_numbers_never_win():
    assert summed_loss(np.array([[np.nan]]), np.ones((1, 1)), "quadratic", np.ones(1)) == np.inf


@pytest.mark.parametrize(("error", "exponent", "n"), [(0.2, 0.03, 50_000), (0.05, 0.6, 20_000)])
def test_the_plan_trains_on_the_most_rows_that_nearly_give_the_best_bound(error, exponent, n):
    size, validated = 0.24 * n, 20_000
    losses = (np.arange(validated) < validated * error).astype(float)
    halved = (np.arange(validated) < validated * error * 2**exponent).astype(float)
    planned = best_training_size(LearningCurve(size, losses, halved, 0.5), int(0.3 * n), n, 0.05)

    def bound(training):
        mistakes = error * (training / size) ** -exponent * (n - training)
        return binomial_upper(round(mistakes), n - training, 0.05)

    best = min((n * share // 100 for share in range(30, 99)), key=bound)
    assert planned > best + 0.03 * n
    assert bound(planned) < 1.02 * bound(best)
