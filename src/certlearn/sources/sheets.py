"""A filled-in sheet as a source of strata, with their sizes in the pool."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from certlearn.certificate import Request, Settings
from certlearn.designs import Observed
from certlearn.designs.sheet import StratifiedSample
from certlearn.errors import InputError
from certlearn.sources.sheet_tags import Seals, Tag, TaggedDesign, cell_seal, name_seal
from certlearn.tables import Table, Texts, numbers_of, read_table
from certlearn.tables.columns import Rows
from certlearn.tables.table import shown

ROW, TAG = "certlearn_row", "certlearn_design"
_WAY_ON = "Restore it from the sheet that `certlearn sample` wrote."
_NO_OWN_ESTIMATES = (
    "The sheet has no labels where the models agree, so it gives no estimate of their own scores."
)


def marks_of(names: Sequence[str]) -> dict[str, str]:
    """Those of a sheet's own two columns that the table has, as it spells them."""
    keys = {re.sub(r"[\W_]+", "_", name.strip().lower()): name for name in names}
    return {mark: name for key, name in keys.items() for mark in (ROW, TAG) if key.startswith(mark)}


def refuse_sheets(*headers: Sequence[str]) -> None:
    if any(map(marks_of, headers)):
        raise InputError(
            "This is a sheet from `sample`, whose rows are no uniform sample. It serves only "
            "`certify` and `compare`, on its own and without "
            "--group, --item, --candidate or --model."
        )


@dataclass(frozen=True)
class SheetLayout:
    tagged: TaggedDesign
    # Of the sheet's rows, in their order.
    strata: Rows
    rows: Rows
    notes: tuple[str, ...] = ()

    def design_for(self, settings: Settings, request: Request) -> StratifiedSample | None:
        """None if the rows are a plain random sample of the data to come."""
        tagged, about = self.tagged, settings.about or "pool"
        is_uniform = tagged.is_blind and [one.kind for one in tagged.strata] == ["any"]
        is_plain = not (request.sequential or settings.strata or settings.weight)
        if is_uniform and is_plain and about == "future":
            return None
        aimed_at = (name for name in settings.predictions if name_seal(name) in tagged.predictions)
        return StratifiedSample(
            about=about,
            strata=tagged.strata,
            seed=int(tagged.key, 16),
            aimed_at=frozenset(aimed_at),
            are_slices=bool(settings.by and name_seal(settings.by) in tagged.slices),
            is_blind=tagged.is_blind,
            is_first_format=tagged.is_first_format,
        )

    def with_strata(self, observed: Observed, settings: Settings) -> Observed:
        if observed.draw != "rows":
            raise InputError(
                "Item ids repeat on the sheet, so the pool's rows are not independent draws of "
                "future data. Pass --about pool, or draw from a pool with one row for each "
                "item. If rows with one id are unrelated, pass --item none."
            )
        if len(observed.copies) != len(self.strata):
            raise InputError("Some of the sheet's rows are left blank. Fill them all in.")
        if isinstance(observed.predictions, Texts):
            seals = {**self.tagged.others, **self.tagged.predictions}
            self._check(observed.candidate, observed.predictions, seals)
        if settings.by and observed.slices is not None:
            self._check(settings.by, observed.slices, self.tagged.slices)
        names = tuple(map(str, range(len(self.tagged.strata))))
        return dataclasses.replace(observed, strata=Texts(self.strata.astype(np.int32), names))

    def _check(self, name: str, cells: Texts, seals: Seals) -> None:
        if (seal := seals.get(name_seal(name))) and seal != cell_seal(cells, self.rows):
            raise InputError(
                f"Column {name!r} has changed since the sheet was drawn: cells were edited, or "
                f"sorted apart from their rows. {_WAY_ON} Another model's predictions go into a "
                "column with a name of its own."
            )


def read_sheet_layout(
    sources: Sequence[Any], headers: Sequence[Sequence[str]], settings: Settings
) -> tuple[SheetLayout | None, Settings]:
    """The layout, if the table is a sheet, and the settings to read its rows with."""
    if len(sources) > 1 or settings.group or settings.item or settings.candidate:
        refuse_sheets(*headers)
    elif marks := marks_of(headers[0]):
        if TAG not in marks:
            raise InputError(f"This sheet from `sample` has lost its column {TAG!r}. {_WAY_ON}")
        layout = _layout(read_table(sources[0], only=marks.values(), as_text=[marks[TAG]]), marks)
        if settings.judges:
            note = "--judge adds nothing on a sheet, whose strata already say what the pool holds."
            layout = dataclasses.replace(layout, notes=(*layout.notes, note))
        return layout, _settings_for(layout.tagged, settings)
    if settings.judges:
        # A judged table is about new data unless it says otherwise, as any other table is.
        return None, replace(settings, about="pool" if settings.about == "pool" else None)
    if settings.about is not None:
        raise InputError(
            f"--about is for --judge, or for a sheet from `sample`, which has a column {TAG!r}."
        )
    return None, settings


def _settings_for(tagged: TaggedDesign, settings: Settings) -> Settings:
    if settings.repeats == "copies":
        raise InputError(
            "--repeats copies does not apply to a sheet, which was drawn from the whole pool. "
            "Leave it out, or remove the copies from the pool and draw a new sheet."
        )
    about = settings.about or ("future" if tagged.is_for_future else "pool")
    # Repeated items are rows like any other of the pool, but are no independent draws.
    item, case = settings.item if about == "future" else "", settings.case
    if tagged.predictions or tagged.slices:
        drawn_with = "keep" if tagged.keeps_case else "ignore"
        if case not in (None, drawn_with):
            raise InputError(f"The sheet was drawn with --case {drawn_with}, and needs the same.")
        case = "keep" if tagged.keeps_case else case
    return replace(settings, item=item, about=about, case=case, judges=())


def _layout(table: Table, marks: dict[str, str]) -> SheetLayout:
    column = table.columns[marks[TAG]]
    assert isinstance(column, Texts)
    places = numbers_of(table, marks[ROW]) if ROW in marks else None
    (strata, rows), seen, design = np.zeros((2, table.n_rows), np.intp), set(), ""
    for at, code in enumerate(column.codes.tolist()):
        text = column.levels[code].lower() if code >= 0 else ""
        tag, problem = Tag.read(text), ""
        if tag is None:
            problem = f"has the design {shown(text)}, which `sample` did not write. Add no rows"
        elif (design := design or tag.design) != tag.design:
            problem = "comes from another sheet. Certify each sheet on its own"
        elif tag in seen:
            problem = "is there twice. Delete the copy"
        elif places is not None and places[at] != tag.row:
            problem = (
                "has another row's design, as if only some columns were sorted. Sort whole rows"
            )
        if tag is None or problem:
            raise InputError(f"{table.name or 'The sheet'}, {table.where(at)}: the row {problem}.")
        strata[at], rows[at] = tag.stratum, tag.row
        seen.add(tag)
    if not design:
        raise InputError(f"The sheet has no rows. {_WAY_ON}")
    tagged = TaggedDesign.read(design)
    drawn = [stratum.drawn for stratum in tagged.strata]
    for size, n, kind, _ in tagged.strata:
        if not (size > 0 and n <= size and (n or kind in ("agree", "unflagged"))):
            raise InputError(f"The sheet's design is not one that `sample` writes. {_WAY_ON}")
    if np.bincount(strata, minlength=len(drawn)).tolist() != drawn:
        raise InputError(
            f"The sheet has {table.n_rows:,} rows, but {sum(drawn):,} were drawn. Leaving rows "
            "out would bias the bound: put them back and label them all."
        )
    is_comparison = any(one.kind == "agree" and not one.drawn for one in tagged.strata)
    return SheetLayout(tagged, strata, rows, (_NO_OWN_ESTIMATES,) if is_comparison else ())
