"""How many labels are needed, and what so many can prove."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from certlearn.bounds.inversion import at_least, whole
from certlearn.certificate import Request
from certlearn.certificate.comparing import claimed_sides
from certlearn.certificate.issuing import budget
from certlearn.certificate.plans import Goal, Plan, curve_of, furthest, most_tried, outlook_of
from certlearn.certificate.request import delta_of, several, share_of_delta
from certlearn.certificate.requirements import number_of
from certlearn.certificate.selection import badness
from certlearn.designs import Measure, metric_named
from certlearn.errors import InputError
from certlearn.options import Names, Options, PathLike, flag, taken_by
from certlearn.tables.paths import write_atomically
from certlearn.workflows.entry_points import entry_point
from certlearn.workflows.expectations import Expectation
from certlearn.workflows.job import request_of, run_job, values_in
from certlearn.workflows.judge_plans import prospects_of, with_worth
from certlearn.workflows.outputs import check_outputs
from certlearn.workflows.pu_plans import expected_certificate, what_helps

if TYPE_CHECKING:
    from certlearn.hypotheses import HypothesisClass

_MOST_LABELS = 10**12
_OF_EVERY_PLAN = "require", "confidence", "power", "labels", "report"


@entry_point
def plan(
    require: Names = None,
    expect: float | str | Iterable[float | str] | None = None,
    *,
    pilot: Any = None,
    learn: "HypothesisClass | None" = None,
    label: str | None = None,
    prediction: Names = None,
    probability: Names = None,
    score: Names = None,
    loss: Names = None,
    judge: Any = None,
    range: tuple[float, float] | None = None,
    ranges: Names = None,
    caps: Names = None,
    per: Any = None,
    per_range: tuple[float, float] | None = None,
    metric: Names = None,
    confidence: float = 0.95,
    two_sided: bool = False,
    positive: object = None,
    classes: Any = None,
    costs: Any = None,
    cap: float | None = None,
    by: Any = None,
    slices: Any = None,
    about: Literal["pool", "future"] | None = None,
    power: float | str = 0.8,
    labels: int | None = None,
    share: float | str | None = None,
    flagged: float | str | None = None,
    deviation: float | None = None,
    disagreement: float | str | None = None,
    features: int | None = None,
    excess: bool = False,
    candidate: str | None = None,
    baseline: str | None = None,
    within: float | None = None,
    tried: int | None = None,
    group: Any = None,
    item: Any = None,
    repeats: Literal["real", "copies"] | None = None,
    strata: Any = None,
    shares: Any = None,
    weight: Any = None,
    max_weight: float | None = None,
    pu: bool = False,
    unlabelled: Any = None,
    prior: float | str | Sequence[float | str] | None = None,
    design: Literal["single", "separate"] | None = None,
    positives: int | None = None,
    unlabelled_rows: int | None = None,
    recall: float | str | None = None,
    missing: Literal["error", "worst"] = "error",
    case: Literal["ignore", "keep"] | None = None,
    multilabel: str | None = None,
    unmatched: Literal["refuse", "wrong"] = "refuse",
    encoding: str | None = None,
    sheet: str | None = None,
    na: Names = None,
    report: PathLike | None = None,
) -> Plan:
    """The number of labels from which `certify` meets `require` with probability `power`.

    Parameters
    ----------
    expect : float or str or Iterable[float or str], optional
        The true value, one for each requirement. Or give a `pilot` table, with the options that
        `certify_table` (or, with a `baseline`, `compare_table`) will get.
    pilot : optional
        A small labelled table, from which the expected values are taken.
    learn : HypothesisClass, optional
        A hypothesis class, to ask how many rows learn it to `within` a margin, on `features`
        columns. `expect` is then the training error; `excess` compares with the class's best.
    slices : optional
        How many slices of equal size must all meet the requirement, or a list of their shares.
    labels : int, optional
        Ask instead what so many labels can prove, and how many models may be tried on them.
    pu : bool, default=False
        Plan for positives and unlabelled rows, and say which help most. Give a pilot with the
        options of `certify_pu_table`, or `prior`, `recall`, `positives`, `unlabelled_rows` and the
        error that you `expect`.

    Returns
    -------
    Plan
        The number of labels, and the chance of success.

    Examples
    --------
    >>> import certlearn
    >>> certlearn.plan(require="error<=0.1", expect=0.05).labels
    203
    """
    options = Options.given_to("plan", locals())
    check_outputs(pilot, None, report)
    power = at_least("--power", number_of(power, "--power"), 0.5, 0.9999)
    size = None if labels is None else whole("--labels", labels, 1, _MOST_LABELS)
    rules, hopes = list(map(str, several(require))), list(several(expect))  # type: ignore[arg-type]
    # For a plan, --expect is the true value and not the tuning of a sequential test.
    options = dataclasses.replace(options, require=rules, expect=None)
    if pu or unlabelled is not None:
        if learn is not None or size is not None:
            raise InputError(
                "--pu takes --positives and --unlabelled-rows, not --labels or --learn."
            )
        found = _for_pu(pilot, hopes, power, options)
    elif learn is not None:
        if rules or size or pilot is not None:
            raise InputError("--learn takes --within, not --require, --labels or a pilot.")
        _only(options, "within", "features", "excess")
        found = _to_learn(learn, hopes, options)
    elif pilot is not None:
        if hopes or not (rules or size or within is not None):
            raise InputError("With a pilot table, give --require or --labels, and no --expect.")
        _only(options, *taken_by("compare_table"))
        found = _from_pilot(pilot, power, size, options)
    else:
        found = _from_expectation(rules, hopes, power, size, options)
    if report is not None:
        from certlearn.report.plans import plan_html, plan_text

        is_page = Path(os.fspath(report)).suffix.lower().startswith(".htm")
        write_atomically(report, plan_html(found) if is_page else plan_text(found, markdown=True))
    return found


def _only(options: Options, *known: str) -> None:
    if others := sorted(dict(options).keys() - {*known, *_OF_EVERY_PLAN}):
        raise InputError(f"{flag(others[0])} does not apply to this kind of plan.")


def _from_expectation(
    rules: list[str], hopes: list[Any], power: float, size: int | None, options: Options
) -> Plan:
    _only(options, *Expectation.OPTIONS, "metric", "two_sided", "tried", "range", "cap", "within")
    hints = {key: options[key] for key in Expectation.OPTIONS}
    metric, within = options.metric, options.within
    if rules and rules[0].lower().startswith("difference") and options.deviation is None:
        metric = metric or ("accuracy" if ">" in rules[0] else "error")
        values, first = values_in([], metric)
    else:
        values, first = values_in(rules, metric)
    paired = within is not None or first.is_difference or "difference" in "".join(rules).lower()
    claimed = dataclasses.replace(options, metric=metric, slices=None)
    request = request_of(claimed, rules, "baseline" if paired else "each", values)
    required = request.requirements
    if len(hopes) != max(len(required), 1) if size is None else len(hopes) > max(len(required), 1):
        raise InputError(
            "The number of labels depends on how good the model really is. Give --expect with your "
            "guess of the true value, once for each --require, or give a pilot table."
        )
    if not (required or (size and hopes)):
        raise InputError("Give --require with --expect, or --labels with either of them.")
    # One model's statements; the others that are tried have as many each.
    statements = {
        metric.statement(side)
        for metric, sides in request.sides().items()
        for side in claimed_sides(metric, sides, request)
    }
    models = request.paid_for(1 + paired) - paired
    if paired and not all(metric.is_difference for metric in request.sides()):
        raise InputError("To plan a comparison together with other requirements, give a pilot.")
    delta = share_of_delta(request.confidence, len(statements) * models)
    metrics = [metric_named(rule.metric) for rule in required] or [next(iter(request.sides()))]
    guesses = [Expectation(m, request.terms, **hints) for m in metrics]
    if hopes:
        if len(hopes) < len(required):
            raise InputError("Give --expect once for each --require.")
        pairs = zip(required, hopes, strict=False)
        expected = [rule.expected(hope, request.terms) for rule, hope in pairs]
        expected = expected or [number_of(hopes[0], "--expect")]
        measures = [g.measure(value) for g, value in zip(guesses, expected, strict=True)]
        found = _planned(request, measures, delta, models, power, size)
    else:
        assert size is not None
        rule, (low, high) = required[0], guesses[0].span
        needed = furthest(
            lambda value: Goal(guesses[0].measure(value, strict=False), rule.side, rule.limit),
            low if rule.side == "upper" else high, rule.limit, size, delta, power,
        )  # fmt: skip
        found = replace(_planned(request, [], delta, models, power, size), needed=needed)
    notes = dict.fromkeys(note for guess in guesses for note in guess.notes())
    return replace(found, unit=guesses[0].unit, notes=(*found.notes, *notes))


def _from_pilot(pilot: Any, power: float, size: int | None, options: Options) -> Plan:
    certificate = run_job(pilot, options, "each" if options.baseline is None else "baseline")
    request = certificate.request
    found, tests, delta, _ = budget(certificate.tallies, request)
    subjects = [found.claimed[at] for _, at in tests] or found.claimed[:1]
    side = request.requirements[0].side if tests else subjects[0].metric.side
    rivals = [s for s in (subjects if tests else found.claimed) if s.asked == subjects[0].asked]
    best = min(rivals, key=lambda subject: badness(subject.measure, side))
    tests = [(rule, at) for rule, at in tests if found.claimed[at].candidate == best.candidate]
    subjects = [found.claimed[at] for _, at in tests] or [best]
    models = round(len({subject.candidate for subject in found.claimed}) * found.scale)
    request = replace(request, requirements=tuple(rule for rule, _ in tests))
    prospects = prospects_of(certificate.tallies, subjects)
    measures = prospects.with_judge if prospects else [subject.measure for subject in subjects]
    planned = _planned(request, measures, delta, models, power, size)
    if prospects:
        alone = _planned(request, prospects.alone, delta, models, power, size)
        planned = with_worth(planned, alone, prospects.rows_per_label)
    unit = certificate.claims[0].unit
    note = (
        f"The expected value is that of {best.candidate!r} on the pilot's {best.measure.labels:,} "
        f"{unit}. It may be off by luck, so allow some slack. Certify on fresh rows only."
    )
    unit_name = "labels" if unit == "rows" else f"labelled {unit}"
    if certificate.claims[0].method == "stratified":
        note += " The plan is for another sheet from `sample`, on the same pool."
    return replace(planned, unit=unit_name, notes=(*planned.notes, note))


def _for_pu(pilot: Any, hopes: list[Any], power: float, options: Options) -> Plan:
    if pilot is None:
        known = "prior", "design", "recall", "positives", "unlabelled_rows"
        _only(options, *known, "pu", "metric", "two_sided", "tried")
        certificate = expected_certificate(options, hopes)
    elif hopes:
        raise InputError("With a pilot table, give no --expect.")
    else:
        _only(options, "pu", *taken_by("certify_pu_table"))
        certificate = run_job(pilot, dataclasses.replace(options, pu=True))
    if len(certificate.tallies) > 1:
        raise InputError("With --pu, plan for one column of predictions; count others in --tried.")
    request, evidence = certificate.request, certificate.tallies[0]
    found, tests, delta, _ = budget(certificate.tallies, request)
    subjects = [found.claimed[at] for _, at in tests] or found.claimed[:1]
    size = None if tests else evidence.tally.size
    planned = _planned(
        request, [s.measure for s in subjects], delta, request.tried or 1, power, size
    )
    most, notes = what_helps(evidence, subjects[0].metric, planned.side, delta)
    return replace(planned, unit="rows", helps_most=most, notes=(*notes, *planned.notes))


def _planned(
    request: Request,
    measures: list[Measure],
    delta: float,
    models: int,
    power: float,
    n: int | None,
) -> Plan:
    rules, main = request.requirements, metric_named(request.metrics[0])
    metric, side = (rules[0].metric, rules[0].side) if rules else (main.name, main.side)
    goals = [Goal(m, rule.side, rule.limit) for m, rule in zip(measures, rules, strict=False)]
    found: dict[str, Any] = {"labels": n}
    if goals:
        outlook = outlook_of(goals, delta)
        if (labels := n or outlook.labels(power)) > _MOST_LABELS:
            raise InputError("No practical number of labels suffices: the limit is too near.")
        found["curve"] = curve_of(outlook, labels)
        if n is not None:
            found["chance"] = outlook.power(n)
            found["most_tried"] = most_tried(goals, n, delta * models, power)
        found["labels"] = labels
    if n is not None and measures:
        first = measures[0]
        ends = first.span[side == "upper"], first.estimate(side) or 0
        found["provable"] = furthest(lambda limit: Goal(first, side, limit), *ends, n, delta, power)
    shares = round(delta_of(request.confidence) / delta)
    claims = f"{', '.join(m.name for m in request.sides())}" + f" for {models:,} models" * (
        models > 1
    )
    return Plan(
        **found,
        confidence=request.confidence,
        power=power,
        requirements=rules,
        metric=metric,
        side=side,
        expected=tuple(value for m in measures if (value := m.estimate(side)) is not None),
        delta=delta,
        notes=(f"The confidence is shared by {shares:,} bounds, on {claims}.",) * (shares > 1),
    )


def _to_learn(hypotheses: "HypothesisClass", hopes: list[Any], options: Options) -> Plan:
    from certlearn.hypotheses import HalfSpaces, Rectangles, rows_to_learn

    within, excess, confidence = options.within, options.excess, options.confidence
    features = 1 if options.features is None else options.features
    if within is None or len(hopes) > 1:
        raise InputError("--learn needs --within, such as 0.05, and at most one --expect.")
    delta = delta_of(Request.of(confidence=confidence).confidence)
    expected = tuple(number_of(hope, "--expect") for hope in hopes)
    # Their labellings are counted exactly, in a time that grows with the square of the columns.
    most = 10_000 if isinstance(hypotheses, HalfSpaces | Rectangles) else 10**9
    error, features = expected[0] if expected else None, whole("--features", features, 1, most)
    rows = rows_to_learn(hypotheses, within, delta, features=features, error=error, excess=excess)
    return Plan(
        labels=rows,
        unit="rows",
        confidence=confidence,
        metric="excess_error" if excess else "error",
        expected=expected,
        delta=delta,
        hypotheses=f"{hypotheses!r} on {features:,} column{'s' * (features > 1)}",
        within=within,
        notes=(
            "This many rows suffice for two classes and numeric columns, whatever the data. "
            "Testing the finished model on held-out rows needs far fewer.",
        ),
    )
