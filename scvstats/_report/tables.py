"""Frames and facts to the tables of a summary."""

import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from scvstats._arguments import check_count
from scvstats._report.summary import Summary, SummaryTable

Format = Callable[[Any], str]


def number(value: float) -> str:
    """Four decimals where that shows the value well, and an exponent elsewhere."""
    if math.isnan(value):
        return ""
    if value == 0:
        return "0"
    if math.isinf(value):
        return str(value)
    return f"{value:.4f}" if 1e-2 <= abs(value) < 1e6 else f"{value:.3e}"


def rounded(value: float) -> str:
    """For shares, correlations and t statistics."""
    return "" if math.isnan(value) else f"{value:.3f}" if abs(value) < 1e4 else f"{value:.2e}"


def pvalue(value: float) -> str:
    """Never 0.000, which no p-value is."""
    return "<0.001" if value < 0.001 else rounded(value)


def abbreviated(names: Sequence[str], width: int = 20) -> str:
    """As many names as fit, and dots for the rest."""
    lengths = itertools.accumulate(len(name) + 2 for name in names)
    count = max(sum(1 for _ in itertools.takewhile(lambda total: total <= width + 2, lengths)), 1)
    rest = ", ..." if count < len(names) else ""
    return ", ".join(names[:count]) + rest


def as_ranges(names: Sequence[str], positions: Sequence[int]) -> list[str]:
    """Runs of three or more adjacent columns, named alike but for a number, as first–last."""
    ordered = sorted(zip(positions, names, strict=True))
    keys = [
        (position - rank, re.sub(r"[\d.]+", "#", name))
        for rank, (position, name) in enumerate(ordered)
    ]
    parts = []
    for _, pairs in itertools.groupby(zip(keys, ordered, strict=True), key=lambda pair: pair[0]):
        run = [name for _, (_, name) in pairs]
        parts += [f"{run[0]}–{run[-1]}"] if len(run) > 2 else run
    return parts


def header_table(
    title: str, left: Mapping[str, object], right: Mapping[str, object]
) -> SummaryTable:
    """Two columns of facts, as at the top of a statsmodels summary."""
    sides = [[(f"{name}:", str(value)) for name, value in side.items()] for side in (left, right)]
    rows = [[*a, *b] for a, b in itertools.zip_longest(*sides, fillvalue=("", ""))]
    return SummaryTable(rows, title=title, left=(0, 2))


def frame_table(
    title: str,
    frame: pd.DataFrame,
    formats: Mapping[str, Format],
    max_rows: int | None = None,
    legend: str = "",
) -> SummaryTable:
    """A frame with its index. Columns without a format are text, and are aligned left."""
    shown = frame if max_rows is None else frame.iloc[: check_count("max_rows", max_rows)]
    columns = [shown.index.map(str)] + [
        ["" if pd.isna(cell) else formats.get(name, str)(cell) for cell in shown[name]]
        for name in shown
    ]
    if len(shown) < len(frame):
        title += f" (first {len(shown):,} of {len(frame):,}; {len(frame) - len(shown):,} hidden)"
    left = [0, *(position + 1 for position, name in enumerate(frame) if name not in formats)]
    return SummaryTable(
        list(zip(*columns, strict=True)), [frame.index.name or "", *frame], title, left, legend
    )


def section(
    title: str,
    labels: Sequence[str],
    cells: Mapping[str, Sequence[str]],
    legend: Sequence[str] = (),
    n_hidden: int = 0,
) -> SummaryTable:
    """Rows of text under a ``title``. A column without any text is left out."""
    cells = {heading: column for heading, column in cells.items() if any(column)}
    rows = list(zip(labels, *cells.values(), strict=True))
    if n_hidden:
        rows.append((f"... and {n_hidden:,} more (see max_rows)", *[""] * len(cells)))
    sentences = " ".join(filter(None, legend))
    return SummaryTable(rows, [title, *cells], title, legend=sentences, is_section=True)


def with_notes(tables: Sequence[SummaryTable], formula: str, notes: Sequence[str]) -> Summary:
    """A summary that ends with the formula and numbered notes."""
    formula = " ".join(formula.splitlines())
    shown = formula if len(formula) <= 300 else f"{formula[:300]} ..."
    return Summary(tables, [f"Formula: {shown}", *(f"[{k}] {n}" for k, n in enumerate(notes, 1))])
