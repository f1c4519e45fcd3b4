"""Rows of text to columns: what a delimited file and a worksheet share."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from certlearn.errors import InputError
from certlearn.tables.cells import Sheet
from certlearn.tables.layout import Layout, Record, filled
from certlearn.tables.table import places, shown

# What the first filled cell of a summary row says. DuckDB reads this pattern too.
SUMMARY = r"(?:grand |sub-?)?totals?|sum|summe|gesamt|average|avg|mean|overall"
_SUMMARY = re.compile(rf"\s*({SUMMARY})\s*:?\s*", re.IGNORECASE)
_BATCH_CELLS = 50_000


def read_grid(
    records: Iterable[Record], layout: Layout, names: Sequence[str], unit: str, decimal: str | None
) -> Sheet:
    skipped: dict[str, list[int]] = {}
    rows = _data_rows(islice(records, layout.start, None), layout, unit, skipped)
    lines = array("q")
    # A batch of a column is kept as one string, which takes a tenth of the memory of a list.
    packed: dict[str, list[str]] = {name: [] for name in names}
    while batch := list(islice(rows, max(100, _BATCH_CELLS // layout.width))):
        numbers, cells = zip(*batch, strict=True)
        lines.extend(numbers)
        flat = list(chain.from_iterable(cells))
        for name, parts in packed.items():
            parts.append("\0".join(flat[layout.positions[name] :: layout.width]))
    notes = [note.replace(" line ", f" {unit} ") for note in layout.notes]
    for what, where in skipped.items():
        more = f" and {len(where) - 5:,} more" if len(where) > 5 else ""
        listed = ", ".join(map(str, where[:5]))
        notes.append(f"Skipped {what}: {unit}{'s' * (len(where) > 1)} {listed}{more}.")
    columns = ("\0".join(packed.pop(name)).split("\0")[: len(lines)] for name in names)
    return Sheet(list(names), columns, len(lines), places(unit, lines), tuple(notes), decimal)


def _data_rows(
    records: Iterable[Record], layout: Layout, unit: str, skipped: dict[str, list[int]]
) -> Iterator[Record]:
    """Yield rows of the layout's width, and list in `skipped` those that are no data."""
    width, header = layout.width, layout.header
    lead, *others = layout.positions.values()
    margins = sorted(set(range(width)) - {lead, *others})
    lead_name = header[lead] if header else None
    # Rows whose meaning depends on what follows them.
    waiting: list[Record] = []
    words_in_data: set[str] = set()

    def skip(what: str, line: int) -> None:
        skipped.setdefault(what, []).append(line)

    def fitted(line: int, row: list[str]) -> Record:
        if not filled(row):
            return line, [""] * width
        if len(row) < width - len(margins) or len(row) <= max([lead, *others]):
            raise InputError(
                f"{unit} {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the table has "
                f"{len(others) + 1} columns. Complete the row, or delete it if it is no data."
            )
        if stray := [
            cell
            for cell in row[width:] + [c for i in margins for c in row[i : i + 1]]
            if cell.strip()
        ]:
            raise InputError(
                f"{unit} {line} has a cell, {shown(stray[0])}, outside the table's columns. "
                "Name that column, or put quotes round a cell that holds the separator."
            )
        return line, (row + [""] * width)[:width]

    def release() -> Iterator[Record]:
        for line, row in waiting:
            word = _summary_word(row)
            if word and word.startswith(("sub", "grand")):
                raise _summary_error(unit, line, word)
            words_in_data.add(word)
            yield fitted(line, row)
        waiting.clear()

    def close_block() -> Iterator[Record]:
        """At the end of the table, or before a repeated header."""
        words = [_summary_word(row) for _, row in waiting]
        for (line, row), word in zip(waiting, words, strict=True):
            if not row:
                skip("empty rows", line)
            elif not word or word in words_in_data or words.count(word) > 1:
                yield fitted(line, row)
            elif "total" in word or filled(row) <= len(others):
                skip("a total row", line)
            else:
                raise _summary_error(unit, line, word)
        waiting.clear()

    for record in records:
        line, row = record
        if (
            len(row) == width
            and (cell := row[lead].strip())
            and cell != lead_name
            and cell[0] != "\ufeff"
            and (not others or row[others[0]])
            and not _SUMMARY.fullmatch(cell)
        ):
            if waiting:
                yield from release()
            yield fitted(line, row) if margins else record
        elif not filled(row):
            # In a table of one column, an empty line with data after it is a missing value.
            if others:
                skip("empty rows", line)
            else:
                waiting.append((line, row if row == [""] and width == 1 else []))
        elif header and [cell.strip().lstrip("\ufeff") for cell in row] == header:
            if others and waiting and filled(waiting[-1][1]) == 1 and len(others) > 1:
                skip("a title", waiting.pop()[0])
            yield from close_block()
            skip("a repeated header", line)
        else:
            if filled(row) > 1 and not _summary_word(row):
                yield from release()
            waiting.append(record)
    yield from close_block()


def _summary_word(row: list[str]) -> str:
    found = _SUMMARY.fullmatch(next((cell for cell in row if cell.strip()), ""))
    return found[1].lower() if found and filled(row) > 1 else ""


def _summary_error(unit: str, line: int, word: str) -> InputError:
    return InputError(
        f"{unit} {line} looks like a summary of other rows ({shown(word)}). "
        "Delete it or, if it is data, give it another name."
    )
