"""Text, tables and figures that are no certificate: for a terminal, Markdown or one HTML page."""

import os
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from markupsafe import Markup

from certlearn.report import html, markdown, terminal
from certlearn.report.charts import Panel
from certlearn.report.grids import Grid
from certlearn.report.provenance import Entry
from certlearn.report.text import printable
from certlearn.tables.paths import write_atomically

FIGURE_HEIGHT = 3.5


class Typed(str):
    """What a user types, so no line is broken."""


class Figures(Grid, frozen=True):
    """A name in the first column, and numbers in the others."""

    @property
    def numeric(self) -> list[bool]:
        return [place > 0 for place in range(len(self.headings))]


@dataclass(frozen=True)
class Section:
    name: str
    heading: str
    parts: Sequence[str | Grid]
    panels: Sequence[Panel] = ()


@dataclass(frozen=True)
class Article:
    kicker: str
    title: str
    opening: Sequence[str]
    sections: Sequence[Section]
    has_contents: bool = False
    record: Sequence[Entry] = ()

    def text(self) -> str:
        def shown(part: str | Grid) -> str:
            if isinstance(part, Typed):
                return f"  {part}\n"
            if isinstance(part, str):
                return textwrap.fill(printable(part), 88, break_on_hyphens=False) + "\n"
            return terminal.grid_text(part)

        return "\n".join(map(shown, (self.title, *self._parts())))

    def markdown(self) -> str:
        parts = (
            markdown.escaped(part) if isinstance(part, str) else markdown.grid_table(part)
            for part in self._parts()
        )
        record = markdown.record_parts(self.record) if self.record else []
        return "\n\n".join([f"## {markdown.escaped(self.title)}", *parts, *record]) + "\n"

    def html(self) -> str:
        return html.render("article.html", article=self, figure=_figure, typed=Typed)

    def save(self, path: str | os.PathLike[str], record: Sequence[Entry] = ()) -> None:
        filed = replace(self, record=record)
        is_page = Path(path).suffix.lower() in (".html", ".htm")
        write_atomically(path, filed.html() if is_page else filed.markdown())

    def _parts(self) -> Iterator[str | Grid]:
        yield from self.opening
        for section in self.sections:
            yield from [section.heading] * self.has_contents
            yield from section.parts


def _figure(panel: Panel) -> Markup:
    from certlearn.report.plots import new_figure, svg

    with new_figure(FIGURE_HEIGHT) as figure:
        panel.draw(figure.subplots())
        return svg(figure, panel.description)
