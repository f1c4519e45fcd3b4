"""Diagnose the model that `fit` would make, on exactly the rows that `fit` would train on."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import count

import numpy as np
from msgspec.structs import asdict

from certlearn.errors import InputError
from certlearn.learn.automl.automatic import Learned, learn
from certlearn.learn.automl.choice import Choice
from certlearn.learn.automl.holdout import size_for_share
from certlearn.learn.automl.options import FitOptions, Progress
from certlearn.learn.data.problem import Learner
from certlearn.learn.data.sample import Sample
from certlearn.learn.diagnosis.extrapolation import Extrapolation
from certlearn.learn.diagnosis.measuring import CurveMeasurer, MeasuredCurve
from certlearn.learn.diagnosis.records import (
    Diagnosis,
    ErrorForecast,
    Profile,
    Range,
    Recommendation,
)
from certlearn.learn.learners.candidates import CANDIDATES
from certlearn.learn.learners.linear import Penalised
from certlearn.models.arrays import Floats
from certlearn.models.outputs import Quantity
from certlearn.tables.parallel import one_blas_thread

LEAST_UNITS, _LEAST_READ = 20, 10
_TIMES = (1, 2, 4, 10)
_LEAVES = (8, 64)
# A change is worth advising if it removes this share of the error.
_GAIN_FROM_A_MODEL, _GAIN_FROM_ROWS, _GAIN_FROM_A_FALL = 0.1, 0.15, 0.1
_CONSTANT, _LINEAR = "Constant guess", "Linear"
_AUTOMATIC, _ALL_FAMILIES = "Automatic fit", "All families"


def diagnose_sample(sample: Sample, options: FitOptions, progress: Progress) -> Diagnosis:
    request = options.request(sample)
    read = size_for_share(options.holdout or 0.5, sample.n_units)
    if sample.n_units < LEAST_UNITS or read < _LEAST_READ:
        raise InputError(
            f"A learning curve takes at least {LEAST_UNITS} {sample.unit}, {_LEAST_READ} of them "
            f"not held out, and the table has {sample.n_units:,}. With so few, more would help."
        )
    learned = learn(sample, request, options, None, progress)
    progress("Measuring learning curves")
    with one_blas_thread():
        measurer, measured, diagnosed = _measure_models(learned, options)
        neighbour = measurer.nearest_neighbour()

    training, cap = learned.training, measurer.choice.cap
    rows_read, most = len(training.raw), cap or 1.0
    # Of models that luck cannot tell from it, the diagnosed one counts as the best.
    rivals = [name for name, model in measured.items() if model.beats(measured[diagnosed])]
    best = min(rivals or [diagnosed], key=lambda name: measured[name].error)
    curves = {n: Extrapolation.of(measurer.sizes, measured[n].losses) for n in (diagnosed, best)}
    classes = len(training.classes.labels) if training.classes else None
    bayes = _bayes_error(curves[best], neighbour, classes, most)
    forecasts = tuple(
        ErrorForecast(
            **asdict(curves[diagnosed].at(times * rows_read, most)),
            times=times,
            rows=times * len(sample.rows),
        )
        for times in _TIMES
    )

    def profile(name: str, model: MeasuredCurve) -> Profile:
        # A class of fixed size does as much better than its limit on its own rows as it does worse
        # on new ones. A blend's size grows with the rows, so its curve must tell its limit.
        limit = (model.error + float(model.training_errors[-1])) / 2
        if name in curves and options.model != "linear":
            limit = curves[name].at(math.inf, most).estimate
        limit = max(min(limit, model.error), bayes.estimate) if name != best else bayes.estimate
        return Profile(
            name,
            tuple(model.losses.mean(axis=1).tolist()),
            tuple(model.training_errors.tolist()),
            model.error - limit,
            limit - bayes.estimate,
            model.bias_and_noise,
            model.variance,
        )

    # A model that was lucky on the folds must not get a negative estimation error.
    lowest = min(bayes.estimate, *(model.error for model in measured.values()))
    bayes = Range(lowest, min(bayes.low, lowest), bayes.high)
    notes = list(sample.notes)
    notes += [f"Left out {name!r}: {why}." for name, why in training.left_out.items()]
    if classes == 1:
        notes.append("The rows that were read hold one class only, so they show nothing.")
    return Diagnosis(
        recommendation=_recommendation(
            measured[diagnosed], measured[best], measured[_CONSTANT], forecasts
        ),
        target=sample.roles.target,
        cap=cap,
        diagnosed=diagnosed,
        best=best,
        sizes=tuple(round(size) for size in measurer.sizes),
        models=tuple(map(profile, measured, measured.values())),
        bayes_error=bayes,
        nearest_neighbour_error=float(neighbour.mean()),
        forecasts=forecasts,
        beats_guessing=measured[best].beats(measured[_CONSTANT]),
        seed=int(options.seed),
        rows_read=rows_read,
        rows_unread=len(sample.rows) - rows_read,
        holdout=_unread_share(learned.n_units, sample.n_units),
        notes=tuple(notes),
    )


def _measure_models(
    learned: Learned, options: FitOptions
) -> tuple[CurveMeasurer, dict[str, MeasuredCurve], str]:
    """Every model's measurements, by rising capacity, and the name of the diagnosed one."""
    output = learned.model.output
    cap = output.tolerances.cap if isinstance(output, Quantity) else None

    def among(learners: Iterable[Learner]) -> Choice:
        first_steps = dict.fromkeys(learners, 0)
        choice = Choice.among(first_steps, learned.training, options.seed, cap, screening=False)
        # One model's threshold would not suit the others.
        return replace(choice, decided=learned.training.classes)

    linear = among([Penalised("scaled")])
    measurer, choice = CurveMeasurer(linear), _blend_of(learned, linear)
    linear = choice if options.model == "linear" else linear
    measured = {_CONSTANT: measurer.constant(), _LINEAR: measurer.blend(linear)}
    measured |= {f"Tree of {leaves} leaves": measurer.tree(leaves) for leaves in _LEAVES}
    diagnosed = _AUTOMATIC if options.model == "auto" else options.model.capitalize()
    if diagnosed not in measured:
        measured[diagnosed] = measurer.blend(choice)
    if options.model != "auto":
        one_of_each = {c.family: c for c in reversed(CANDIDATES)}.values()
        measured[_ALL_FAMILIES] = measurer.blend(among(one_of_each))
    return measurer, measured, diagnosed


def _blend_of(learned: Learned, other: Choice) -> Choice:
    """The learned model's recipe, ready to be fitted again on the folds of the `other` choice."""
    problems = learned.training.problems({member.view for member in learned.model.members})
    return replace(other, problems=problems, weights=learned.blend)


def cover_hart_lower(neighbour_error: float, classes: int | None) -> float:
    """The least Bayes error that the nearest neighbour's error on endless rows allows.

    For C classes that error is at most R(2 − RC/(C−1)), and for a distance at most 2R (Cover and
    Hart 1967; Cover 1968).
    """
    if classes is None or classes < 2:
        return neighbour_error / 2
    chance = 1 - 1 / classes
    return chance * (1 - math.sqrt(max(1 - neighbour_error / chance, 0)))


def _bayes_error(best: Extrapolation, neighbour: Floats, classes: int | None, most: float) -> Range:
    """On few rows a neighbour errs more than on endless ones, so the curve's floor has a say."""
    floor = best.at(math.inf, most)
    least = max(float(neighbour.mean() - 1.645 * neighbour.std() / np.sqrt(len(neighbour))), 0)
    low = min(cover_hart_lower(least, classes), floor.low)
    return Range(floor.estimate, low, best.at(best.size, most).high)


def _recommendation(
    own: MeasuredCurve, best: MeasuredCurve, guess: MeasuredCurve, ahead: tuple[ErrorForecast, ...]
) -> Recommendation:
    if best.error < (1 - _GAIN_FROM_A_MODEL) * own.error:
        return "bigger model"
    # Forecasts tend to understate a slow, steady fall, so a clear one needs to promise less. But a
    # model that errs as much on its own rows has just come to the end of its fall.
    has_room = own.training_errors[-1] < (1 - _GAIN_FROM_A_FALL) * own.error
    is_steady = own.is_falling and own.beats(guess) and has_room
    wanted = _GAIN_FROM_A_FALL if is_steady else _GAIN_FROM_ROWS
    return "more data" if ahead[-1].estimate <= (1 - wanted) * ahead[0].estimate else "limit"


def _unread_share(read: int, n_units: int) -> float:
    """A short decimal that, as `fit --holdout`, leaves all the units that were read to training."""
    shares = (math.floor(10**d * (n_units - read) / n_units) / 10.0**d for d in count(2))
    nudged = (round(s - step, 12) for s in shares for step in (0, s / 100))
    return float(next(s for s in nudged if s > 0 and size_for_share(s, n_units) >= read))
