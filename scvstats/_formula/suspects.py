"""Columns and rows that are probably not meant as data."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.blueprint import refuse_infinite
from scvstats._formula.table import Table
from scvstats._numerics.blocks import blocks
from scvstats._numerics.tolerances import ROUNDING
from scvstats._sample.subjects import Subjects
from scvstats._wording import listing, spelled
from scvstats.exceptions import ScvstatsError

_SAVED_INDEX = re.compile(r"(Unnamed: 0(\.\d+)*)?")
_TOTAL = re.compile(r"\b(total[se]?|sum(me|a)?|gesamt|insgesamt)\b|合计|总计|合計", re.IGNORECASE)
_TOTALS_PROBES = 8  # Columns enough that chance cannot make most of a row look like sums.
_TOTALS_ROUNDING = 2e-4  # Relative: a spreadsheet adds the digits that it does not show.
_MOST_STRAY_ROWS = 3  # A second header, a row of units, and a footnote.


def is_saved_index(name: str) -> bool:
    """Whether this is the header that pandas or polars gives to a saved index."""
    return _SAVED_INDEX.fullmatch(name) is not None


def row_counter_notes(plain: Floats, names: list[str], named: Collection[str]) -> list[str]:
    """Point out columns that ``.`` brought in and that seem to number the rows."""
    head = plain[:, :5]
    rising = (np.diff(head) > 0).all(axis=1) & (head == head.round()).all(axis=1)
    counters = {names[j] for j in np.flatnonzero(rising) if _counts_rows(plain[j])}
    return [
        f"{name!r} seems to number the rows, and is used as a predictor. Leave it out with "
        f"'- {spelled(name)}', or name it in the formula to keep it without this warning."
        for name in names
        if (name in counters or name == "rownames") and name not in named
    ]


def _counts_rows(values: Floats) -> bool:
    steps = np.diff(values)
    return bool((steps >= 1).all() and np.median(steps) == 1)


def refuse_totals(table: Table, names: list[str]) -> None:
    """A spreadsheet's row of sums would outweigh all the others. ``names`` are numeric columns."""
    sums, means, known = np.zeros((3, table.n_rows), dtype=np.int8)
    for values in table.numbers(names[:_TOTALS_PROBES]):
        seen = np.isfinite(values)
        total, count = values.sum(where=seen), max(seen.sum() - 1, 1)
        if np.count_nonzero(values[seen]) < 4:
            continue
        is_rounded = values.round(2) == values
        known, hits = known + seen, np.zeros_like(seen)
        # A row of means may stand beside it, or subtotals among the rows.
        for share in (1 / 2, 1 / (2 + 1 / max(count - 1, 1)), 1 / 3 * (count > 8)):
            hits |= np.abs(values - share * total) < _TOTALS_ROUNDING * abs(share * total)
        sums += hits
        means += (
            np.abs(values - total / (count + 1)) < 0.01 * abs(total) / count + 0.005 * is_rounded
        )
    for row in np.flatnonzero(sums).tolist()[:100]:
        cells = [
            table.index[row],
            *table.frame.iloc[row, :_TOTALS_PROBES],
            table.frame.iat[row, -1],
        ]
        is_labelled = any(isinstance(cell, str) and _TOTAL.search(cell) for cell in cells)
        if is_labelled or (sums[row] >= 2 and sums[row] + means[row] > 0.7 * known[row]):
            raise ScvstatsError(
                f"Row {table.index[row]!s} holds the sums of the other rows, so it seems to be a "
                f"row of totals. Drop it, as with data.drop(data.index[{row}])."
            )


def refuse_rows_of_text(table: Table, names: list[str]) -> None:
    """A row of units or notes turns every column into text. ``names`` are the columns of text."""
    columns_by_rows: dict[tuple[int, ...], list[str]] = {}
    for name in names:
        if (column := table.column(name)).dtype == object:
            distinct = pd.Series(column.dropna().unique(), dtype=object)
            texts = distinct[pd.to_numeric(distinct, errors="coerce").isna()]
            rows = np.flatnonzero(column.isin(texts))
            if 0 < len(rows) <= _MOST_STRAY_ROWS < column.count() - len(rows):
                columns_by_rows.setdefault(tuple(rows.tolist()), []).append(name)
    for stray, spoilt in columns_by_rows.items():
        if len(spoilt) > max(sum(map(len, columns_by_rows.values())) / 2, 1):
            labels = listing([str(table.index[row]) for row in stray])
            raise ScvstatsError(
                f"{len(spoilt):,} columns hold numbers but for text in row {labels}, such as "
                f"{table.column(spoilt[0])[stray[0]]!r} in {spoilt[0]!r}. Read the file again with "
                f"skiprows= or na_values=, or drop it with data.drop(data.index[{list(stray)}]) "
                "and convert the columns with pd.to_numeric."
            )


def find_varying(columns: Floats, names: list[str], intercept: bool = True) -> Mask:
    """Which rows of ``columns`` vary by more than rounding. Refuses unworkable values."""
    low, high = np.nan_to_num(
        [np.fmin.reduce(columns, 1), np.fmax.reduce(columns, 1)], posinf=np.inf, neginf=-np.inf
    )
    size = np.maximum(-low, high)
    refuse_infinite(~np.isfinite(size), names)
    if extreme := [names[j] for j in np.flatnonzero((size > 1e100) | (size < 1e-100) & (size > 0))]:
        raise ScvstatsError(
            f"The values of {listing(extreme)} are too large or too small to square. Change their "
            "units, to between 1e-100 and 1e100."
        )
    varying: Mask = high - low > ROUNDING * size if intercept else size > 0
    return varying


def find_varying_within(columns: Floats, strata: Ints) -> Mask:
    """Which rows of ``columns`` vary by more than rounding in some stratum."""
    sets, varying = Subjects(strata, len(strata)), np.empty(len(columns), dtype=bool)
    for part in blocks(len(columns), len(strata)):
        values = columns[part].take(sets.order, axis=1)
        low, high = (end.reduceat(values, sets.bounds[:-1], axis=1) for end in (np.fmin, np.fmax))
        varying[part] = (high - low > ROUNDING * np.maximum(-low, high)).any(axis=1)
    return varying
