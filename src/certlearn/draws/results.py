"""What one draw is in a table of results. docs/draws.md has the rules in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from certlearn.draws.clusters import ask_if_results_cluster, possible_clusters
from certlearn.draws.copied_results import CopiedRows, copies_among, finest_columns
from certlearn.draws.drifting_results import ask_if_results_drift, possible_times
from certlearn.draws.entities import (
    Repetition,
    are_counts,
    are_sentences,
    entity_columns,
    id_columns,
    is_category,
    is_entity,
    prompt_columns,
)
from certlearn.draws.item_ids import scope_of
from certlearn.draws.questions import Answer, QuestionError, group_question, repeats_question
from certlearn.draws.repeats import SLIGHT_SHARE
from certlearn.draws.surveys import Survey

# Fewer texts may be templates or settings, and so they are not taken for items unasked.
_LEAST_PROMPTS = 10
# A column that is just called `group` holds groups of rows if it has so many values.
_LEAST_GROUPS = 20
# So many candidates' results are looked at for clusters and for a drift.
_MOST_OUTPUTS = 3
# Independent samples share a few questions by chance. This design effect is 2% of a standard error.
_CHANCE_EFFECT = 1.04


@dataclass(frozen=True)
class ResultRoles:
    """The columns, and the user's answers: None where they were silent, and "" for `none`."""

    # Every column that holds labels, results, slices or candidates.
    used: Sequence[str]
    # The column of classes, or "".
    label: str
    group: str | None
    item: str | None
    repeats: str | None
    # The column of item ids that the user named or that was found by its name, or "".
    ids: str = ""
    # False if that column is known to repeat no id.
    ids_may_repeat: bool = True
    # Whether rows are paired with those of other candidates by their ids.
    is_joined: bool = False
    # Whether more rows are to come, as for --sequential.
    is_growing: bool = False
    # The columns of results, and that of true values, be they classes or not.
    outputs: Sequence[str] = ()
    target: str = ""
    # The column of slices, unless their shares are known.
    slices: str | None = None


class AlternativeGrouping(NamedTuple):
    """It differs little from the first, so the claims take the worse of the two bounds."""

    # The column to group by; None to count copies once.
    group: str | None
    note: str
    # For a job that cannot read the table both ways.
    question: QuestionError
    # Whether some rows have no value in `group`.
    has_gaps: bool = False


@dataclass(frozen=True)
class ResultDraws:
    # The column that names the items, or "". Rows of one item are one draw.
    item: str = ""
    # The column in each of whose values the item ids start again.
    scope: str | None = None
    second: AlternativeGrouping | None = None
    notes: tuple[str, ...] = ()


def draws_of(survey: Survey, roles: ResultRoles) -> ResultDraws:
    """Settle what one draw is, or raise a `QuestionError`."""
    draws, items = _by_ids(survey, roles)
    unused = [name for name in survey.names if name not in (*roles.used, roles.ids, roles.group)]
    if roles.group is None:
        if roles.item is None and not items.repeats and (found := _by_text(survey, roles, unused)):
            draws, items = found
        others = _suspects(survey, roles, [n for n in unused if n != draws.item], items)
        draws = replace(
            draws, second=_by_entities(survey, roles, others, draws, items) or draws.second
        )
        if not (items.repeats or roles.is_growing):
            outputs = roles.outputs[:_MOST_OUTPUTS]
            # A claim on all rows is about new entities too, whether or not each is a slice.
            names = [*unused, *entity_columns([roles.slices] if roles.slices else [])]
            settled = [draws.second.group] if draws.second else []
            if roles.item == "":
                settled += [*id_columns(unused), *prompt_columns(unused)]
            names = [name for name in names if name not in settled]
            ask_if_results_cluster(survey, names, outputs, roles.target, bool(roles.label))
            ask_if_results_drift(survey, unused, outputs, roles.target, bool(roles.label))
    # Whoever says that rows are independent although an id repeats has answered for equal ones too.
    is_answered = "" in (roles.group, roles.item) and bool(entity_columns(survey.names))
    if not (roles.repeats or roles.group or roles.ids or items.repeats or is_answered):
        copies = copies_among(survey, roles.label, unused)
        if copies:
            second = _allowing_for(copies, None, must_ask=draws.second is not None)
            draws = replace(draws, second=second)
    if draws.second and roles.is_growing:
        raise draws.second.question
    return draws


def examined_columns(survey: Survey, roles: ResultRoles, n_rows: int) -> list[str]:
    """The further columns that `draws_of` is likely to read. A wrong guess only costs time."""
    unused = [name for name in survey.names if name not in (*roles.used, roles.ids, roles.group)]
    names = []
    if roles.group is None:
        names += [*entity_columns(unused), *possible_times(survey, unused)]
        names += possible_clusters(survey, unused, n_rows)
    if not (roles.repeats or roles.group or roles.ids):
        names += finest_columns(survey)
    return [name for name in unused if name in names]


def draws_of_questions(
    found: Repetition, column: str, repeats: str | None, *, is_growing: bool
) -> tuple[bool, AlternativeGrouping | None]:
    """Whether a log's items that put one question are one draw; or else that as a second reading.

    `found` says how the items share the questions, and `column` ties them together.
    """
    if repeats or found.effect < _CHANCE_EFFECT:
        return repeats == "copies" and found.repeats, None
    if found.is_even:
        return True, None
    n_repeats = found.rows - found.distinct
    copies = CopiedRows(
        f"Of the {found.rows:,} samples, {n_repeats:,} put the same question as an earlier one, "
        f"and a question occurs {found.fewest:,} to {found.most:,} times.",
        matter=n_repeats > SLIGHT_SHARE * found.rows,
    )
    return False, _allowing_for(copies, column, must_ask=is_growing)


def _allowing_for(copies: CopiedRows, group: str | None, *, must_ask: bool) -> AlternativeGrouping:
    """Ask about copies, unless they are few and there is room for a second reading."""
    question = repeats_question(copies.evidence)
    if copies.matter or must_ask:
        raise question
    return AlternativeGrouping(group, copies.note, question)


def _by_ids(survey: Survey, roles: ResultRoles) -> tuple[ResultDraws, Repetition]:
    """The reading that the item ids give, and how the rows then share the items."""
    name = roles.ids
    if not name or not roles.ids_may_repeat:
        return ResultDraws(name if roles.is_joined else ""), Repetition()
    found = survey.repetition(name)
    draws = ResultDraws(name)
    if found.repeats and (scope := scope_of(survey, name, roles.used, roles.group is not None)):
        note = f"The ids in {name!r} start again in each {scope!r}, so they name different items."
        draws, found = ResultDraws(name, scope, notes=(note,)), survey.repetition(name, scope)
    if not found.repeats:
        return (draws if roles.is_joined else replace(draws, item="", scope=None)), found
    if roles.item:
        return draws, found
    if roles.group == "":
        return ResultDraws(), Repetition()
    if _is_even(found, roles):
        return draws, found
    question = QuestionError(
        f"{found.evidence(name)} Weighing each value alike differs from weighing each row alike.",
        Answer(f"each {name!r} is one draw, and all count alike", "item", name),
        Answer("each row counts alike", "item", "none")
        if roles.group
        else Answer("each row is an independent draw", "group", "none"),
    )
    if found.matters or roles.is_joined or roles.group or draws.scope:
        raise question
    return ResultDraws(second=_grouped(name, found, question)), Repetition()


def _by_text(
    survey: Survey, roles: ResultRoles, unused: Sequence[str]
) -> tuple[ResultDraws, Repetition] | None:
    """Prompts that have no id, where each was put equally often."""
    named = prompt_columns(unused)
    others = (name for name in unused if not is_category(name) and name not in named)
    names = [*named, *(name for name in others if are_sentences(survey.head.get(name, ())))]
    found = {name: survey.repetition(name) for name in names}
    finest = max((found[name].distinct for name in named), default=0)
    for name, texts in sorted(found.items(), key=lambda pair: -pair[1].distinct):
        is_prompt = texts.distinct >= max(finest, _LEAST_PROMPTS) and not texts.gaps
        if is_prompt and texts.repeats and _is_even(texts, roles):
            return ResultDraws(name), texts
    return None


def _suspects(
    survey: Survey, roles: ResultRoles, unused: Sequence[str], items: Repetition
) -> list[str]:
    """The columns that may name an entity, apart from those that `_by_ids` has dealt with."""
    ids, prompts = id_columns(unused), prompt_columns(unused)
    names = [name for name in entity_columns(unused) if name not in (*ids, *prompts)]
    if prompts and roles.item != "" and not items.repeats:
        # Beside the finest of them, the others are templates.
        names.append(max(prompts, key=lambda name: survey.repetition(name).distinct))
    return [*names, *(name for name in unused if name.casefold() == "group")]


def _by_entities(
    survey: Survey, roles: ResultRoles, names: Sequence[str], draws: ResultDraws, items: Repetition
) -> AlternativeGrouping | None:
    """Ask about a column that ties many draws together, and allow for one that ties a few."""
    slight: dict[str, Repetition] = {}
    for name in names:
        found = survey.repetition(name)
        if found.effect <= items.effect or are_counts(name, found):
            continue
        if name.casefold() == "group":
            if found.distinct >= _LEAST_GROUPS and not items.repeats:
                slight[name] = found
        elif is_entity(name, survey.values(name), found.distinct):
            if items.repeats:
                # `--group none` would undo items that were only guessed.
                by_items = "none" if roles.item else draws.item
                raise QuestionError(
                    found.evidence(name),
                    Answer(f"the model will meet new values of {name!r}", "group", name),
                    Answer(f"each {draws.item!r} is independent all the same", "group", by_items),
                )
            if found.matters:
                raise group_question(found.evidence(name), name)
            slight[name] = found
    if not slight:
        return None
    name = max(slight, key=lambda name: slight[name].effect)
    return _grouped(name, slight[name], group_question(slight[name].evidence(name), name))


def _grouped(name: str, found: Repetition, question: QuestionError) -> AlternativeGrouping:
    note = (
        f"Some rows share a value of {name!r}. Each bound holds whether or not such rows are "
        f"independent; --group {name} or --group none settles it."
    )
    return AlternativeGrouping(name, note, question, found.gaps > 0)


def _is_even(found: Repetition, roles: ResultRoles) -> bool:
    """In a table that still grows, the last item may be unfinished."""
    is_one_short = found.rows - found.fewest == (found.distinct - 1) * found.most
    return found.is_even or (roles.is_growing and is_one_short)
