"""The stored records, as the user's options give them."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from certlearn.certificate.records import Settings
from certlearn.certificate.request import Mode, Request, several
from certlearn.certificate.requirements import Requirement
from certlearn.designs import Terms
from certlearn.errors import InputError
from certlearn.options import Options


def request_from(
    options: Options,
    metrics: Iterable[str],
    rules: Iterable[str],
    mode: Mode = "each",
    values: str | None = None,
) -> Request:
    """`metrics` and `rules` stand for the options' own, with the job's defaults filled in."""
    _check_design(options, mode)
    _check_judge(options)
    arguments = options.arguments_for(Request.of, Terms.of)
    arguments |= {"metric": metrics, "require": rules, "mode": mode, "values": values}
    request = Request.of(
        **arguments, columns=value_kinds(options) if has_several(options) else None
    )
    _check_ratios(request, options)
    _check_range(request, options, values)
    if options.range is not None and not values:
        request = replace(request, terms=replace(request.terms, checks_labels=True))
    if options.fail_on == "refuted" and not request.requirements:
        raise InputError("--fail-on is about a requirement. Add --require or --baseline.")
    return replace(request, fail_on=options.fail_on)


def value_kinds(options: Options) -> dict[str, str]:
    """For each column of scores or losses, which of the two it holds."""
    scores, losses = names_in(options.score), names_in(options.loss)
    if both := {name.casefold() for name in scores} & {name.casefold() for name in losses}:
        raise InputError(f"Column {both.pop()!r} cannot be both a score and a loss.")
    return dict.fromkeys(scores, "score") | dict.fromkeys(losses, "loss")


def has_several(options: Options) -> bool:
    """Whether the columns are several measurements of one candidate, and not a candidate each."""
    return bool((options.score and options.loss) or options.ranges or options.caps)


def _check_range(request: Request, options: Options, values: str | None) -> None:
    has_quantities = values or any(metric.quantity == "regression" for metric in request.sides())
    if options.range is not None and not has_quantities:
        raise InputError(
            "--range is that of a score or a loss, or of a regression's labels, but the claims "
            "are about classes. Leave it out."
        )


def _check_ratios(request: Request, options: Options) -> None:
    terms, has_per = request.terms, options.per is not None
    if has_several(options) and (has_per or not terms.columns):
        raise InputError(
            "Several columns of results, --ranges and --caps need --score or --loss, and no --per. "
            "For a ratio, give its numerator's --range or --cap, and its --per-range."
        )
    has_ratio = any(metric.combination == "ratio of sums" for metric in request.sides())
    if has_ratio != has_per or (terms.per_range and not has_per):
        raise InputError("A ratio of sums needs --per COL, with --loss COL or --score COL.")
    if not has_per:
        return
    if terms.range[0] < 0 or (terms.per_range and terms.per_range[0] < 0):
        raise InputError("In a ratio of sums, --range and --per-range must start at 0 or above.")
    if terms.per_range is None and any(
        "lower" in sides or metric.is_difference or metric.is_gap
        for metric, sides in request.sides().items()
    ):
        raise InputError(
            "One unseen row with a huge denominator could bring the ratio near 0. So a lower "
            "bound, a gap or a comparison needs --per-range LOW HIGH (per_range=...): the least "
            "and the most that any row's denominator could be."
        )


def metrics_from(options: Options, usual: Iterable[str]) -> tuple[str, ...]:
    """Those that are named, or else those that are required, or else the `usual` ones."""
    required = (Requirement.metric_in(rule).name for rule in names_in(options.require))
    return names_in(options.metric) or tuple(required) or tuple(usual)


def _check_design(options: Options, mode: Mode) -> None:
    is_weighted = bool(options.arguments_for(Settings)["weight"])
    if is_weighted and mode == "threshold":
        raise InputError(
            "`threshold` has no bound for rows that have weights. Choose the threshold on other "
            "rows, and then certify its predictions with --weight."
        )
    if bool(options.strata) != (options.shares is not None):
        raise InputError(
            "--strata COL and --shares go together. The shares are those of the data that the "
            "claim is about, such as --shares A=0.02,B=0.98 or --shares equal."
        )
    if is_weighted != (options.max_weight is not None):
        raise InputError(
            "--weight COL and --max-weight W go together. A sample cannot show how much an unseen "
            "row weighs, so W is the largest weight that any row could have."
        )
    if is_weighted and options.strata:
        raise InputError("Give --strata or --weight. The strata's shares already weigh the rows.")


def _check_judge(options: Options) -> None:
    if not names_in(options.judge):
        return
    conflicts = {
        "--missing worst": options.missing == "worst",
        "--sequential": options.sequential,
        "--strata": options.strata,
        "--weight": options.arguments_for(Settings)["weight"],
        "--probability": options.probability,
        "--per": options.per,
        "several kinds of score or loss": has_several(options),
    }
    for option, is_given in conflicts.items():
        if is_given:
            raise InputError(
                f"--judge does not go with {option}. Beside a judge, the human label is blank just "
                "in the rows that were not drawn, at random, and every other cell is filled in."
            )


def settings_from(options: Options) -> Settings:
    columns: dict[str, Any] = {
        "label": options.label or "",
        "predictions": names_in(options.prediction),
        "probabilities": names_in(options.probability),
        "values": names_in(options.score) + names_in(options.loss),
        "judges": names_in(options.judge),
    }
    return Settings(**options.arguments_for(Settings) | columns)


def names_in(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(map(str, several(given)))
