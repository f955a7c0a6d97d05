"""statsmodels' tables and summary, with renderers that keep users' text as text."""

import csv
import html
import io
import itertools
import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from statsmodels.iolib import summary
from statsmodels.iolib.table import SimpleTable
from wcwidth import wcswidth

from scvstats._report.escape import for_latex, for_spreadsheet, visible

_WIDTH = 80
_GAP = 2
_SECTION_GAP = (
    3  # More, where there is room. A number that is far from its label is hard to follow.
)
_NARROWEST = 18  # A column of text that is wrapped further cannot be read.


class SummaryTable(SimpleTable):  # type: ignore[misc]
    """Cells hold raw text. The columns at positions ``left`` are labels; the rest are numbers.

    ``legend`` explains the table, and goes with it into every format. A table that ``is_section``
    has its title as its first heading, and in text follows the table before it without a gap.
    """

    def __init__(
        self,
        rows: Sequence[Sequence[str]],
        headers: Sequence[str] | None = None,
        title: str = "",
        left: Collection[int] = (0,),
        legend: str = "",
        is_section: bool = False,
    ) -> None:
        super().__init__([*([headers] if headers else []), *rows], title=title)
        self._has_header, self._left, self.is_section = bool(headers), left, is_section
        self.legend, self._caption = visible(legend), "" if is_section else title

    def as_text(self, width: int = _WIDTH, **_: Any) -> str:
        """Padded by display width, so that wide characters line up. Long labels wrap."""
        widths = self._column_widths()
        width = max(width, self.text_width())
        spare, numeric = width - self.text_width(), self._numeric_columns()
        if self.is_section or not numeric:
            gaps = min(spare // max(len(numeric), 1), _SECTION_GAP)
            widths = [room + gaps * (column in numeric) for column, room in enumerate(widths)]
            widths[0] += spare - gaps * len(numeric)
        else:
            for position, column in enumerate(numeric):
                widths[column] += spare // len(numeric) + (position < spare % len(numeric))

        rows = [self._lines(row, widths) for row in self.data]
        if self._has_header:
            rows.insert(1, ["-" * width])
        title, legend = visible(self._caption), _wrapped(self.legend, width, "")
        heading = [" " * ((width - wcswidth(title)) // 2) + title] if title else []
        ending = ["=" * width, *legend]
        if self.is_section:
            ending = ["-" * width] * bool(legend) + [*legend, "=" * width]
        return "\n".join([*heading, "=" * width, *itertools.chain(*rows), *ending])

    def _lines(self, row: Sequence[str], widths: list[int]) -> list[str]:
        """One row of the table. Its numbers stand on the first of its lines."""
        cells = [_wrapped(visible(cell), room) for cell, room in zip(row, widths, strict=True)]
        lines = []
        for line in itertools.zip_longest(*cells, fillvalue=""):
            pads = [" " * (room - wcswidth(cell)) for cell, room in zip(line, widths, strict=True)]
            padded = (
                cell + pad if column in self._left else pad + cell
                for column, (cell, pad) in enumerate(zip(line, pads, strict=True))
            )
            lines.append((" " * _GAP).join(padded).rstrip())
        return lines or [""]

    def text_width(self) -> int:
        """The least width at which the table is printed."""
        widths = self._column_widths()
        return sum(widths) + _GAP * (len(widths) - 1)

    def as_html(self, **_: Any) -> str:
        """An HTML table."""
        lines = ['<table class="simpletable">']
        if self._caption:
            lines.append(f"<caption>{html.escape(visible(self._caption))}</caption>")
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
        alignment = "".join(
            rf"p{{{room / _WIDTH:.2f}\linewidth}}"
            if room < full
            else "lr"[column not in self._left]
            for column, (room, full) in enumerate(
                zip(self._column_widths(), self._full_widths(), strict=True)
            )
        )
        rows = [" & ".join(map(for_latex, row)) + r" \\" for row in self.data]
        if self._has_header:
            rows.insert(1, r"\midrule")
        title = rf"\multicolumn{{{n_columns}}}{{c}}{{\textbf{{{for_latex(self.title)}}}}} \\"
        lines = [
            rf"\begin{{tabular}}{{{alignment}}}",
            *([title] if self._caption else []),
            r"\toprule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            *([rf"\par{{\footnotesize {for_latex(self.legend)}\par}}"] if self.legend else []),
        ]
        return "\n".join([r"\begin{center}\small", *lines, r"\end{center}"] if center else lines)

    def as_csv(self, **_: Any) -> str:
        """Quoted where needed, and safe to open in a spreadsheet."""
        return _csv(row for row in ([self._caption], *self.data, [self.legend]) if row != [""])

    def _full_widths(self) -> list[int]:
        return [
            max(wcswidth(visible(cell)) for cell in cells) for cells in zip(*self.data, strict=True)
        ]

    def _column_widths(self) -> list[int]:
        """The widest columns of text give way until the table fits a screen, if they can."""
        widths = self._full_widths()
        texts = [*self._left] if self._has_header else self._numeric_columns()
        excess = sum(widths) + _GAP * (len(widths) - 1) - _WIDTH
        for _ in range(excess):
            widest = max(texts, key=widths.__getitem__, default=None)
            if widest is None or widths[widest] <= _NARROWEST:
                break
            widths[widest] -= 1
        return widths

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
        lines: list[str] = []
        for table in self.tables:
            is_ours = isinstance(table, SummaryTable)
            text = (table.as_text(width) if is_ours else table.as_text()).splitlines()
            shares_rule = is_ours and table.is_section and lines[-1:] == text[:1]
            lines += text[1:] if shares_rule else [""] * bool(lines) + text
        notes = [line for note in self._notes() for line in _wrapped(note, width, "    ")]
        gap = [""] * (not lines or set(lines[-1]) != {"="})
        return "\n".join([*lines, *gap, *notes]).strip("\n")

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


def _wrapped(text: str, width: int, indent: str = "  ") -> list[str]:
    """Lines of at most this display width."""
    if wcswidth(text) <= width:
        return [text] if text else []
    text = re.sub(r"and ([\d,]+) more", "and\0\\1\0more", text)  # These words stay together.
    for count in range(width, len(indent) + 1, -1):  # Wide characters take two places each.
        lines = textwrap.wrap(text, count, subsequent_indent=indent, break_on_hyphens=False)
        lines = [line.replace("\0", " ") for line in lines]
        if max(map(wcswidth, lines), default=0) <= width:
            break
    return lines


def _csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(for_spreadsheet, row) for row in rows)
    return text.getvalue()
