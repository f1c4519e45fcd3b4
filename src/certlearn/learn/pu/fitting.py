"""From known positives and unlabelled rows to a certified model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from certlearn.certificate import Request, Settings
from certlearn.certificate.pu import pu_request, with_positive
from certlearn.certificate.request import delta_of
from certlearn.designs import Evidence, Unit
from certlearn.designs.known_positives import read_marked
from certlearn.designs.tallies.pu import Flags
from certlearn.designs.tallying import tally
from certlearn.designs.unlabelled import flagged_rows
from certlearn.draws.drifting_results import ask_if_labelling_drifts
from certlearn.draws.hashes import Mask, cell_values
from certlearn.draws.pu import check_pair, independent_rows, one_row_note
from certlearn.draws.readings import SecondReading
from certlearn.errors import InputError
from certlearn.learn.automl.evaluation import CANDIDATE
from certlearn.learn.automl.holdout import size_for_share
from certlearn.learn.automl.importance import importance
from certlearn.learn.automl.options import FitOptions, Progress
from certlearn.learn.automl.shortfalls import too_small_note
from certlearn.learn.automl.training import Training
from certlearn.learn.data.certifying import CertifyingRows
from certlearn.learn.data.provenance import columns_left_out
from certlearn.learn.data.roles import Roles
from certlearn.learn.data.sample import Sample, draw_sample
from certlearn.learn.finishing import (
    Assessment,
    FittedModel,
    finish_fit,
)
from certlearn.learn.pu.deciding import CrossFittedScores
from certlearn.learn.pu.leakage import leaks_labelling
from certlearn.learn.pu.search import PUSearch, choose
from certlearn.models.arrays import Floats
from certlearn.models.model import Model
from certlearn.models.outputs import Classes
from certlearn.models.run import Run
from certlearn.models.storage import StoredModel
from certlearn.models.summary import PriorFound, Summary
from certlearn.tables import Table, Texts, read_table
from certlearn.tables.columns import Rows
from certlearn.tables.parallel import one_blas_thread

CANNOT_TELL = "The data cannot tell the prior: the positives look like the unlabelled rows."
_HOLDOUT, _LEAST_OF_EACH = 0.2, 2
_FEW_POSITIVES = 5


@dataclass(frozen=True)
class PUSplit:
    """The first `size` units of the sample train, and the rows `held` certify."""

    sample: Sample
    request: Request
    labelled: NDArray[np.bool_]
    size: int
    held: Rows

    @classmethod
    def of(cls, sample: Sample, request: Request, holdout: float | None, named: bool) -> Self:
        """`named` says that the user gave the groups."""
        if holdout is not None and not 0 < holdout < 1:
            raise InputError(f"The share to hold out must lie between 0 and 1, not {holdout!r}.")
        assert isinstance(sample.target, Texts)
        labelled, n = sample.target.codes == 1, sample.n_units
        if sample.roles.split is None and sample.unit != "groups" and (time := sample.time):
            ask_if_labelling_drifts(sample.table, time, labelled)
        size = size_for_share(holdout or _HOLDOUT, n)
        while size < n - 1:
            if np.bincount(labelled[sample.prefix(size)], minlength=2).min() >= _LEAST_OF_EACH:
                break
            size = min(math.ceil(1.02 * size), n - 1)
        if np.ptp(labelled[sample.prefix(size)] * 1) == 0:
            raise InputError("The training rows hold one class only. Label more positives.")
        held = sample.past(size)
        if sample.unit == "groups":
            groups, design = sample.units_of(held), request.terms.design
            held = np.sort(held[independent_rows(groups, labelled[held], design, named)])
        return cls(sample, request, labelled, size, held)

    @property
    def second(self) -> SecondReading | None:
        return self.sample.second_reading(self.held, self.sample.prefix(self.size))

    def evidence(self, outputs: Floats, output: Classes, second: SecondReading | None) -> Evidence:
        return self._tallied(output.decide(outputs) == 1, second)

    def _tallied(self, flagged: Mask, second: SecondReading | None) -> Evidence:
        """This refuses a given prior that the flags contradict."""
        return tally_pu(self.labelled[self.held], flagged, self.sample.unit, second, self.request)

    def prior_found(self, scored: CrossFittedScores, outputs: Floats) -> PriorFound:
        """The training rows fix the best bin, and the held-out ones bound the prior by it."""
        top = self._tallied(outputs[:, 0] >= scored.best_bin[1], None).tally
        assert isinstance(top, Flags)
        upper = top.highest_prior(delta_of(self.request.confidence))
        labelled = self.labelled[self.held]
        # The estimate that is shown decides nothing, so it may read all rows.
        both = np.append(scored.outputs, outputs), np.append(scored.labelled, labelled)
        estimate = (
            CrossFittedScores(*both, scored.design).reported_prior() if scored.tells_prior else None
        )
        return PriorFound(scored.prior(self.request.terms.prior), estimate, upper)

    def notes(self, prior: PriorFound) -> list[str]:
        limit = (
            f" At the same confidence, apart from the claims, they are at most "
            f"{math.ceil(1000 * prior.upper) / 10:g}%."
            if prior.upper < 1
            else ""
        )
        if prior.estimate is None:
            found = f"{CANNOT_TELL} The model is little better than a guess."
        else:
            found = (
                f"Positives are about {prior.estimate:.0%} of all rows (an estimate, often too "
                f"high where the classes overlap).{limit}"
            )
        if self.request.terms.prior is None:
            found += " The model's threshold rests on an estimate; no claim does. For claims on "
            found += "error, precision and F1, give --prior."
        group = self.sample.roles.group
        n_held = int(self.labelled[self.held].sum())
        small = [too_small_note("the known positives", n_held)] if n_held < _FEW_POSITIVES else []
        return [*small, found, *([one_row_note(group)] if group else [])]

    def check_columns(self, left_out: dict[str, str], n_tables: int = 1) -> None:
        sample, design = self.sample, self.request.terms.design
        assert design is not None
        rows, varies = sample.prefix(self.size), False
        for name in (name for name in sample.features if name not in left_out):
            column = sample.table.columns[name].take(rows)
            varies = varies or len(np.unique(cell_values(column))) > 1
            if name not in sample.roles.keep and leaks_labelling(
                column, self.labelled[rows], design, n_tables
            ):
                raise InputError(
                    f"The known positives have values of {name!r} that the unlabelled rows lack. "
                    "If it is filled in, spelled or measured differently once a row has its label, "
                    "a model would find no other positives and still look perfect. Mend it or pass "
                    f"--drop {name!r} (drop=[...]). If hardly any positive is unlabelled, pass "
                    f"--keep {name!r} (keep=[...])."
                )
        if self.request.terms.prior is None and not varies:
            raise InputError(f"{CANNOT_TELL} No column varies, ids apart. Add columns that do.")


def tally_pu(
    labelled: Mask, flagged: Mask, unit: Unit, second: SecondReading | None, request: Request
) -> Evidence:
    observed = flagged_rows(CANDIDATE, labelled, flagged, unit)
    if second is not None:
        observed = observed.read_otherwise(*second)
    return tally(observed, request.sides(), request.terms)[0]


def pu_run(
    sources: Sequence[Any],
    roles: Roles,
    options: FitOptions,
    *,
    search: PUSearch | None = None,
    test: Any = None,
    frame: Any = None,
    progress: Progress = lambda _: None,
) -> Run:
    _check_options(roles, options, test)
    search = search or PUSearch(options.model)
    request = pu_request(options, len(sources))
    progress("Reading and checking the table")
    check_pair(sources, options.design)
    texts = [roles.target, *filter(None, [roles.group, roles.item]), *roles.declared]

    def read(source: Any, names: Sequence[str]) -> Table:
        return source if isinstance(source, Table) else read_table(source, as_text=names)

    marked = read_marked(sources, read, texts, request.terms, roles.case)
    table, request = marked.table, with_positive(request, marked.positive)
    label = marked.label if roles.target else ""
    roles = replace(roles, target=marked.label, task="classification")
    if frame is None and len(sources) == 1:
        frame = sources[0]
    sample = draw_sample(table, roles, options.seed, frame=frame)
    split = PUSplit.of(sample, request, options.holdout, bool(roles.group))
    training, terms = Training.of(sample, split.size), request.terms
    split.check_columns(training.left_out, len(sources))
    assert terms.design is not None
    # One thread for each task, so that no sum depends on the number of cores.
    with one_blas_thread():
        progress(f"Trying models on {len(training.raw):,} rows")
        choice, scored, tried = choose(training, search, terms.prior, terms.design, options.seed)
        progress("Fitting the chosen model")
        members = choice.final_members()
        importances = importance(choice)
    calibration = scored.calibration(scored.prior(terms.prior))
    output = Classes((marked.negative, marked.positive), calibration=calibration)
    model = Model(training.columns, training.scaling, tuple(members), output)

    def assess(stored: StoredModel, held: CertifyingRows) -> tuple[Assessment, Summary]:
        outputs = stored.model.outputs(held.table.take(held.rows))
        found = split.prior_found(scored, outputs)
        summary = Summary(
            target=marked.label,
            cap=None,
            training_rows=len(training.raw),
            certifying_rows=len(held.rows),
            tried=tried,
            importance=importances,
            left_out=columns_left_out(sample.roles, training.left_out),
            forecast=None,
            prior=found,
        )
        return Assessment(
            [split.evidence(outputs, output, held.second)], request, split.notes(found)
        ), summary

    progress("Certifying the model")
    fitted = FittedModel(model, split.size, split.held, options.seed)
    settings = Settings(
        label, group=sample.roles.group, case=roles.case, repeats=roles.repeats, split=roles.split
    )
    return finish_fit(sources, sample, fitted, assess, settings=settings)


def _check_options(roles: Roles, options: FitOptions, test: Any) -> None:
    if test is not None:
        raise InputError(
            "--test does not go with --pu. Fit, then run `certlearn certify TEST --pu --model DIR`."
        )
    given = {
        "--task regression": roles.task == "regression" or None,
        "--labelled-only": roles.labelled_only or None,
        "--by": roles.by,
        "--time without --split": None if roles.split else roles.time,
        "--cap": options.cap,
        "--classes": options.classes,
        "--costs": options.costs,
        "--max-features": options.max_features,
    }
    for option, value in given.items():
        if value is not None:
            raise InputError(f"{option} does not go with --pu.")
