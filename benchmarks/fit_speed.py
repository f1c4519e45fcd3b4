"""Time `fit` against a 5-fold GridSearchCV over the same candidates, on the same threads.

The grid has each learner at each of its penalties, and boosted trees at just two of the numbers of
rounds that `fit` weighs. It gets 80% of the rows, encoded already, and certifies nothing; `fit` is
timed from the file to the written folder. Compiled code is warm for both.
"""

import tempfile
import time
from itertools import islice

import numpy as np
from joblib import parallel_config
from real_tables import TARGET, parser, tables
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import threadpool_limits

from certlearn import fit
from certlearn.learn.candidates import CANDIDATES
from certlearn.learn.sample import Roles, draw_sample
from certlearn.learn.search import summed_loss
from certlearn.learn.training import Training
from certlearn.models.blend import expected
from certlearn.tables import read_table

# The steps at which boosted trees have 100 and 300 rounds.
BOOSTED_STEPS = [4, 14]


class Candidate(BaseEstimator):
    """One learner at one step of its path. X holds row numbers; `problem` gives a view's data."""

    def __init__(self, problem=None, learner=None, step=0):
        self.problem, self.learner, self.step = problem, learner, step

    def fit(self, X, y=None):
        problem = self.problem(self.learner.view).take(X[:, 0])
        path = self.learner.path(problem, problem.features[:0], 0)
        self.scorer_ = next(islice(path, self.step, None)).model()
        return self

    def score(self, X, y=None):
        problem = self.problem(self.learner.view).take(X[:, 0])
        sharpness = self.learner.sharpness[0] if problem.classify else None
        outputs = expected(self.scorer_.scores(problem.features), sharpness)
        return -summed_loss(outputs, problem.targets, problem.classify)


def grid_search(path):
    sample = draw_sample(read_table(path, as_text=[TARGET]), Roles(TARGET), 0)
    training = Training.of(sample, int(0.8 * sample.n_units))
    problems = training.problems({learner.view for learner in CANDIDATES})

    def steps(learner):
        few = problems[learner.view].take(np.arange(20))
        if learner.family == "boosted":
            return BOOSTED_STEPS
        return range(len(list(learner.path(few, few.features, 0))))

    grid = [{"learner": [learner], "step": steps(learner)} for learner in CANDIDATES]
    search = GridSearchCV(Candidate(lambda view: problems[view]), grid, cv=KFold(5), n_jobs=-1)
    with threadpool_limits(1), parallel_config("threading"):
        return timed(search.fit, np.arange(len(training.raw))[:, None])


def timed(work, *arguments):
    """Wall seconds and CPU seconds."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu


def main():
    options = parser(__doc__).parse_args()
    print("| Table | `fit` | GridSearchCV | Share of its time | Share of its CPU time |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        fit({"x": np.sin(np.arange(40)), TARGET: np.arange(40) % 2}, TARGET, folder)
        for name, path, _ in tables(options):
            wall, cpu = timed(fit, path, TARGET, folder)
            peer_wall, peer_cpu = grid_search(path)
            print(
                f"| {name} | {wall:.1f} s | {peer_wall:.1f} s | {wall / peer_wall:.2f} "
                f"| {cpu / peer_cpu:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
