"""Columns and rows that are probably not meant as data."""

import re
from collections.abc import Collection

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._formula.blueprint import refuse_infinite
from scvstats._formula.wording import listing, spelled
from scvstats.exceptions import ScvstatsError

_SAVED_INDEX = re.compile(r"(Unnamed: 0(\.\d+)*)?")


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


def refuse_totals(columns: list[Floats]) -> None:
    """A spreadsheet's last row of sums would outweigh all the others."""
    if len(columns) > 1 and all(
        column[-1] != 0 and np.isclose(column[-1], column[:-1].sum(), rtol=1e-4, atol=0)
        for column in columns
    ):
        raise ScvstatsError(
            "The last row holds the sums of the rows above it, so it seems to be a row of totals. "
            "Drop it, as with data.iloc[:-1]."
        )


def find_varying(columns: Floats, names: list[str], intercept: bool = True) -> Mask:
    """Which rows of ``columns`` vary by more than rounding. Refuses unworkable values."""
    low, high = columns.min(axis=1), columns.max(axis=1)
    size = np.maximum(-low, high)
    refuse_infinite(~np.isfinite(size), names)
    if extreme := [names[j] for j in np.flatnonzero((size > 1e100) | (size < 1e-100) & (size > 0))]:
        raise ScvstatsError(
            f"The values of {listing(extreme)} are too large or too small to square. Change their "
            "units, to between 1e-100 and 1e100."
        )
    varying: Mask = high - low > 1e-14 * size if intercept else size > 0
    return varying
