"""Telling the rows of data from empty rows, totals and repeated headers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from certlearn.errors import InputError
from certlearn.tables.layout import Layout, Record, filled, is_rule
from certlearn.tables.table import shown

# What the first filled cell of a summary row says. DuckDB reads this pattern too.
SUMMARY = (
    r"(?:grand |sub[- ]?)?tota+l(?:s|e|es| général| general)?(?: \(.*\))?"
    r"|sum|summe|gesamt(?:ergebnis)?|average|avg|mean|overall"
    r"|totalt|toplam|razem|celkem|yhteensä|összesen|итого|всего|合计|合計|总计|総計|總計|합계"
)
_SUMMARY = re.compile(rf"\s*({SUMMARY})\s*:?\s*", re.IGNORECASE)

_MAY_BE_DATA = ("sum", "average", "avg", "mean", "overall")


class RowFilter:
    """Passes on rows of the layout's width, and keeps a list of those that it skips."""

    def __init__(self, layout: Layout, unit: str) -> None:
        self.width, self.header, self.unit = layout.width, layout.header, unit
        self.has_rule = layout.has_rule
        self.used = list(layout.positions.values())
        self.margins = sorted(set(range(layout.width)).difference(self.used))
        self.skipped: defaultdict[str, list[int]] = defaultdict(list)
        # Rows whose meaning depends on whether more data follows them.
        self.waiting: list[Record] = []
        # Last rows that are called totals, which the rows above them have yet to confirm.
        self.totals: list[Record] = []
        # The lines on which a summary word stands amid the data.
        self.words: defaultdict[str, list[int]] = defaultdict(list)

    def data_rows(self, records: Iterable[Record]) -> Iterator[Record]:
        width, lead, second = self.width, self.used[0], self.used[:2][-1]
        lead_name = self.header[lead] if self.header else None
        for record in records:
            row = record[1]
            if self.has_rule and is_rule(row):
                self._skip_rule(record[0])
                continue
            is_ordinary = (
                len(row) == width
                and (cell := (row[second] and row[lead].strip()) or self._lead_of_sparse(row))
                and cell != lead_name
                and cell[0] != "\ufeff"
                and not _SUMMARY.fullmatch(cell)
            )
            if not is_ordinary:
                yield from self._consider(*record)
                continue
            if self.waiting:
                yield from self._release()
            yield self._fitted(*record) if self.margins else record
        yield from self._end_block()
        for word, lines in self.words.items():
            # A word that recurs is a category.
            if word.startswith("sub") or ("tota" in word and len(lines) == 1):
                raise summary_error(f"{self.unit} {lines[0]}", word)

    def notes(self) -> Iterator[str]:
        for what, lines in self.skipped.items():
            listed = ", ".join(map(str, lines[:5]))
            more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
            yield f"Skipped {what} on {self.unit}{'s' * (len(lines) > 1)} {listed}{more}."

    def doubtful_row(self, lines: Sequence[int]) -> str | None:
        """The first row of separators alone that stands amid the data."""
        empty = self.skipped.get("the empty row", [])
        amid = (line for line in empty if lines and line < lines[-1])
        return next((f"{self.unit} {line}" for line in amid), None)

    def _lead_of_sparse(self, row: list[str]) -> str:
        """The first filled cell, unless the row may be a header, a title or a total's footnote."""
        cells = list(filter(str.strip, row))
        least = 2 if self.waiting or len(self.used) > 2 else 1
        first = cells[0].strip() if len(cells) >= least else ""
        return "" if first in (self.header or ()) else first

    def _skip_rule(self, line: int) -> None:
        if self.skipped.get("the repeated header", [])[-1:] != [line - 1]:
            raise InputError(
                f"{self.unit} {line} is a second rule, so another table may start there. Keep one "
                "table in the file, with one rule under its header."
            )

    def _consider(self, line: int, row: list[str]) -> Iterator[Record]:
        if row == ["```"] and len(self.used) > 1:  # The end of a Markdown code block.
            return
        if not filled(row):
            if len(self.used) == 1:
                # A missing value if data follows, or if it is written out as "".
                self.waiting.append((line, row if len(row) == self.width == 1 else []))
            elif len(row) > 1:
                self.skipped["the empty row"].append(line)
        elif [cell.strip(' \t\u00a0"\ufeff') for cell in row] == self.header:
            if self.waiting and filled(self.waiting[-1][1]) == 1 and len(self.used) > 2:
                self.skipped["the title"].append(self.waiting.pop()[0])
            yield from self._end_block()
            self.skipped["the repeated header"].append(line)
        else:
            if filled(row) > 1 and not _summary_word(row):
                yield from self._release()
            self.waiting.append((line, row))

    def _release(self) -> Iterator[Record]:
        for line, row in self.waiting:
            if word := _summary_word(row):
                self.words[word].append(line)
            yield self._fitted(line, row)
        self.waiting.clear()

    def _end_block(self) -> Iterator[Record]:
        """At the end of the table, or before a repeated header, where totals stand."""
        last, self.waiting = self.waiting, []
        copies = Counter(_summary_word(row) for _, row in last)
        for line, row in last:
            word = _summary_word(row)
            if not row:
                self.skipped["the empty row"].append(line)
            elif not word or word in self.words or copies[word] > 1:
                self.waiting.append((line, row))
            elif word not in _MAY_BE_DATA:
                self.skipped["the total row"].append(line)
                self.totals.append((line, [*row, *[""] * self.width]))
            else:
                raise summary_error(f"{self.unit} {line}", word)
        yield from self._release()

    def _fitted(self, line: int, row: list[str]) -> Record:
        if row and len(row) <= self.used[-1]:
            raise InputError(
                f"{self.unit} {line} has {len(row)} cell{'s' * (len(row) > 1)}, but the table has "
                f"{len(self.used)} columns. Complete the row, or delete it if it is no data."
            )
        row = row + [""] * (self.width - len(row))
        for cell in (*(row[i] for i in self.margins), *row[self.width :]):
            if cell.strip():
                raise InputError(
                    f"{self.unit} {line} has a cell, {shown(cell)}, outside the table's columns. "
                    "Name that column, or put quotes round a cell that holds the separator."
                )
        return line, row[: self.width]


def is_summary(cell: object) -> bool:
    return isinstance(cell, str) and bool(_SUMMARY.fullmatch(cell))


def summary_error(place: str, word: str) -> InputError:
    return InputError(
        f"{place} looks like a summary of other rows ({shown(word)}). "
        "Delete it or, if it is data, give it another name."
    )


def _summary_word(row: list[str]) -> str:
    found = _SUMMARY.fullmatch(next((cell for cell in row if cell.strip()), ""))
    return found[1].lower() if found and len(row) > 1 else ""
