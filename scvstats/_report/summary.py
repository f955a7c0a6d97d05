"""statsmodels' tables and summary, with renderers that keep users' text as text."""

import csv
import html
import io
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from statsmodels.iolib import summary
from statsmodels.iolib.table import SimpleTable
from wcwidth import wcswidth

from scvstats._report.escape import for_latex, for_spreadsheet, visible

_WIDTH = 78  # That of statsmodels' summaries.
_GAP = 2


class SummaryTable(SimpleTable):  # type: ignore[misc]
    """Cells hold raw text. The columns at positions ``left`` are labels; the rest are numbers.

    ``legend`` explains the table, and goes with it into every format.
    """

    def __init__(
        self,
        rows: Sequence[Sequence[str]],
        headers: Sequence[str] | None = None,
        title: str = "",
        left: Collection[int] = (0,),
        legend: str = "",
    ) -> None:
        super().__init__([*([headers] if headers else []), *rows], title=title)
        self._has_header, self._left = bool(headers), left
        self.legend = visible(legend)

    def as_text(self, width: int = _WIDTH, **_: Any) -> str:
        """Padded by display width, so that wide characters line up."""
        cells = [[visible(cell) for cell in row] for row in self.data]
        widths = self._column_widths()
        spare, numeric = max(width - self.text_width(), 0), self._numeric_columns()
        for position, column in enumerate(numeric):
            widths[column] += spare // len(numeric) + (position < spare % len(numeric))
        width = max(width, self.text_width())

        def line(row: list[str]) -> str:
            pads = [" " * (room - wcswidth(cell)) for cell, room in zip(row, widths, strict=True)]
            return (
                (" " * _GAP)
                .join(
                    cell + pad if column in self._left else pad + cell
                    for column, (cell, pad) in enumerate(zip(row, pads, strict=True))
                )
                .rstrip()
            )

        lines = [line(row) for row in cells]
        if self._has_header:
            lines.insert(1, "-" * width)
        title = visible(self.title)
        heading = [" " * ((width - wcswidth(title)) // 2) + title] if title else []
        return "\n".join(
            [
                *heading,
                "=" * width,
                *lines,
                "=" * width,
                *textwrap.wrap(self.legend, width, break_on_hyphens=False),
            ]
        )

    def text_width(self) -> int:
        """The least width at which the table can be printed."""
        widths = self._column_widths()
        return sum(widths) + _GAP * (len(widths) - 1)

    def as_html(self, **_: Any) -> str:
        """An HTML table."""
        lines = ['<table class="simpletable">']
        if self.title:
            lines.append(f"<caption>{html.escape(visible(self.title))}</caption>")
        for number, row in enumerate(self.data):
            tag = "th" if self._has_header and number == 0 else "td"
            cells = "".join(
                f'<{tag} style="text-align: {"left" if column in self._left else "right"}">'
                f"{html.escape(visible(cell))}</{tag}>"
                for column, cell in enumerate(row)
            )
            lines.append(f"<tr>{cells}</tr>")
        return "\n".join(
            [*lines, "</table>", *([f"<p>{html.escape(self.legend)}</p>"] if self.legend else [])]
        )

    def as_latex_tabular(self, center: bool = True, **_: Any) -> str:
        """A tabular environment, which needs the booktabs package."""
        n_columns = len(self.data[0])
        alignment = "".join("l" if column in self._left else "r" for column in range(n_columns))
        rows = [" & ".join(map(for_latex, row)) + r" \\" for row in self.data]
        if self._has_header:
            rows.insert(1, r"\midrule")
        title = rf"\multicolumn{{{n_columns}}}{{c}}{{\textbf{{{for_latex(self.title)}}}}} \\"
        lines = [
            rf"\begin{{tabular}}{{{alignment}}}",
            *([title] if self.title else []),
            r"\toprule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            *([rf"\par{{\footnotesize {for_latex(self.legend)}\par}}"] if self.legend else []),
        ]
        return "\n".join([r"\begin{center}\small", *lines, r"\end{center}"] if center else lines)

    def as_csv(self, **_: Any) -> str:
        """Quoted where needed, and safe to open in a spreadsheet."""
        return _csv(row for row in ([self.title], *self.data, [self.legend]) if row != [""])

    def _column_widths(self) -> list[int]:
        return [
            max(wcswidth(visible(cell)) for cell in cells) for cells in zip(*self.data, strict=True)
        ]

    def _numeric_columns(self) -> list[int]:
        return [column for column in range(len(self.data[0])) if column not in self._left]


class Summary(summary.Summary):  # type: ignore[misc]
    """Tables followed by notes."""

    def __init__(self, tables: Iterable[SummaryTable], notes: Iterable[str] = ()) -> None:
        super().__init__()
        self.tables = list(tables)
        self.extra_txt = ""
        self.add_extra_txt(list(notes))

    def add_extra_txt(self, etext: Sequence[str]) -> None:
        """Add notes below those that are there."""
        added = [etext] if isinstance(etext, str) else etext
        self.extra_txt = "\n".join([*self._notes(), *map(visible, added)])

    def as_text(self) -> str:
        """What ``print`` shows."""
        width = max([_WIDTH, *(t.text_width() for t in self.tables if isinstance(t, SummaryTable))])
        parts = [
            t.as_text(width) if isinstance(t, SummaryTable) else t.as_text() for t in self.tables
        ]
        notes = [
            textwrap.fill(note, width, subsequent_indent="    ", break_on_hyphens=False)
            for note in self._notes()
        ]
        return "\n\n".join([*parts, "\n".join(notes)]).rstrip()

    def as_html(self) -> str:
        """An HTML fragment."""
        notes = [f"<p>{html.escape(note)}</p>" for note in self._notes()]
        return "\n".join([*(table.as_html() for table in self.tables), *notes])

    def as_latex(self) -> str:
        """A LaTeX fragment, which needs the booktabs package."""
        notes = [rf"\noindent{{\footnotesize {for_latex(note)}\par}}" for note in self._notes()]
        return "\n".join([*(table.as_latex_tabular() for table in self.tables), *notes])

    def as_csv(self) -> str:
        """The tables one below the other, then a note per row."""
        notes = _csv([note] for note in self._notes())
        return "\n".join([*(table.as_csv() for table in self.tables), notes])

    def __repr__(self) -> str:
        return self.as_text()

    def _notes(self) -> list[str]:
        return str(self.extra_txt or "").splitlines()


def _csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(for_spreadsheet, row) for row in rows)
    return text.getvalue()
