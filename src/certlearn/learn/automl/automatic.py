"""The automatic fit: grow the training prefix while that is expected to lower the bound."""

import math
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from certlearn.certificate import Request
from certlearn.errors import InputError
from certlearn.learn.automl.calibrating import calibrated_output
from certlearn.learn.automl.choice import Choice
from certlearn.learn.automl.coverage import CoverageAim, without_claims_on_sets
from certlearn.learn.automl.forecasting import find_times, forecast
from certlearn.learn.automl.holdout import size_for_share
from certlearn.learn.automl.importance import importance
from certlearn.learn.automl.objective import estimate_of, main_unusual_metric, unusual_metrics
from certlearn.learn.automl.options import FitOptions, Progress
from certlearn.learn.automl.planning import wanted_size
from certlearn.learn.automl.search import Trial
from certlearn.learn.automl.training import Training
from certlearn.learn.data.folds import MANY_ROWS, Fold, validated
from certlearn.learn.data.problem import Learner
from certlearn.learn.data.sample import Sample
from certlearn.learn.learners.candidates import FAMILIES, LOG_LINKED, candidates_for
from certlearn.models.arrays import Floats
from certlearn.models.model import Model
from certlearn.models.selection import ColumnSelection
from certlearn.models.summary import Forecast, Tried
from certlearn.tables.columns import Rows
from certlearn.tables.parallel import one_blas_thread

_LEAST_SHARE = 0.3
# All candidates are tried on at most this many rows; only the survivors go on to more.
_SCREENING_ROWS, _LEAST_UNITS = 2000, 24
# A large table's survivors are tried on this many, and only the finalists on all.
_SEARCH_ROWS = 12_000
# A plan is trusted only this far beyond the rows that it was made from.
_MOST_GROWTH, _MOST_GROWTH_OF_MANY = 3, 6
# The bound is flat around the best size, so a plan this near is not worth another round.
_NEAR_ENOUGH = 1.1
# A plan made from fewer units than this is checked again once they have grown.
_UNITS_TO_TRUST, _MANY_UNITS = 100, 700


@dataclass(frozen=True)
class Learned:
    model: Model
    training: Training
    blend: dict[Trial, float]
    tried: tuple[Tried, ...]
    importance: dict[str, float]
    forecast: Forecast | None
    selection: ColumnSelection | None

    @property
    def n_units(self) -> int:
        return int(self.training.units[-1]) + 1


def learn(
    sample: Sample, request: Request, options: FitOptions, test_rows: int | None, progress: Progress
) -> Learned:
    """Fit a model to a prefix of the sample or, where `test_rows` others certify it, to all."""
    family, seed = options.model, options.seed
    holdout = options.holdout if test_rows is None else 0
    if family not in ("auto", *FAMILIES):
        raise InputError(f"The model must be one of auto, {', '.join(FAMILIES)}, not {family!r}.")
    timed = find_times(sample)
    aim, request = CoverageAim.of(request, options.coverage), without_claims_on_sets(request)
    n = sample.n_units
    fixed = None if holdout is None else size_for_share(holdout, n)
    least = fixed or max(math.ceil(_LEAST_SHARE * n), min(n // 2, _LEAST_UNITS))
    selection = None
    if options.max_features is not None:
        # scikit-learn's linear models are slow to import.
        from certlearn.learn.selection.columns import select_columns

        progress("Choosing columns")
        sample, selection = select_columns(sample, options.max_features, fixed)
        # The rows that chose the columns must not certify.
        least = max(least, selection.units)
    size = min(least, max(sample.units_within(_SCREENING_ROWS), _LEAST_UNITS))
    # The prefix on which the model is chosen, if that cannot be the least one.
    searched = least
    if len(sample.prefix(least)) >= 2 * _SEARCH_ROWS:
        searched = max(size, min(least, sample.units_within(_SEARCH_ROWS)))
    first_steps: dict[Learner, int] = {}
    tried: dict[Learner, Tried] = {}
    # One thread for each task, so that no sum depends on the number of cores.
    with one_blas_thread():
        settled, before_race = False, None
        while True:
            training = replace(Training.of(sample, size), aims_at_median=options.asks_for_median)
            first_steps = _suited(first_steps, training) or dict.fromkeys(
                candidates_for(training, family), 0
            )
            progress(f"Trying {len(first_steps)} models on {len(training.raw):,} rows")
            choice = Choice.among(first_steps, training, seed, options.cap, screening=size < least)
            if unusual_metrics(request, training.classify):
                choice = choice.tuned(request, test_rows or max(n - max(size, least), 1))
            tried = {
                c: Tried(t.family, t.name, t.setting, t.rows, t.loss, 0.0) for c, t in tried.items()
            }
            tried.update(_tried(choice))
            if settled or size == fixed:
                break
            if size < searched < least:
                size, first_steps = searched, choice.survivors(far_to_go=True)
                continue
            progress("Deciding how many rows to hold out")
            # On a large table, the curve from the screening rows says too little.
            is_early = fixed or (size < searched and least > _MOST_GROWTH * size)
            wanted = least if is_early else wanted_size(choice, request, max(size, least), n)
            if size >= least and wanted <= _NEAR_ENOUGH * size:
                break
            # Not counted, since some of those groups may yet certify, and their sizes are data too.
            n_rows = len(training.raw) * wanted // size
            if size >= searched and n_rows >= MANY_ROWS:
                size, first_steps = wanted, choice.finalists(n_rows)
                settled, before_race = True, choice
                continue
            is_sure = size >= _MANY_UNITS and not is_early
            reach = max((_MOST_GROWTH_OF_MANY if is_sure else _MOST_GROWTH) * size, least)
            settled = wanted <= reach and (is_sure or size >= max(searched, _UNITS_TO_TRUST))
            size = wanted if wanted <= reach else max(_MOST_GROWTH * size, least)
            first_steps = choice.survivors()
        progress(f"Fitting the chosen model on {len(training.raw):,} rows")
        members = tuple(choice.final_members())
        model = Model(training.columns, training.scaling, members, calibrated_output(choice, aim))
        progress("Measuring which columns matter")
        ahead = timed and _forecast(*timed, before_race or choice, request, before_race is not None)
        ranked = sorted(tried.values(), key=lambda t: (-t.rows, -t.weight, t.loss))
        return Learned(
            model, training, choice.weights, tuple(ranked), importance(choice), ahead, selection
        )


def _suited(first_steps: dict[Learner, int], training: Training) -> dict[Learner, int]:
    """More rows may show that a target is no amount after all."""
    return {c: step for c, step in first_steps.items() if training.is_amount or c not in LOG_LINKED}


def _forecast(
    column: str, times: Floats, choice: Choice, request: Request, is_sampled: bool
) -> Forecast:
    """Fewer rows raise the loss as a drift does, so a sample needs a figure to compare with."""
    main = main_unusual_metric(request, choice.training.classify)

    def figure(outputs: Floats, rows: Rows) -> float | None:
        if main is None:
            return choice.loss(outputs, rows)
        return estimate_of(choice.evaluation(outputs, rows), request, main)

    def future_figure(past: Rows, future: Rows) -> float | None:
        return figure(choice.outputs_after([Fold(past, future)]), future)

    ahead = forecast(column, times[: len(choice.training.raw)], future_figure, main)
    if not is_sampled:
        return ahead
    at_random = figure(choice.validation_outputs, validated(choice.folds))
    return msgspec.structs.replace(ahead, random_loss=at_random)


def _tried(choice: Choice) -> dict[Learner, Tried]:
    rows = validated(choice.folds)
    return {
        trial.learner: Tried(
            trial.learner.family,
            trial.learner.name,
            trial.setting,
            len(choice.training.raw),
            choice.loss(trial.outputs, rows),
            choice.weights.get(trial, 0.0),
        )
        for trial in choice.trials
        if np.isfinite(trial.loss)
    }
