"""Which rows a fit uses, and what to tell the user about the others."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.table import Table, as_numbers, clean
from scvstats._formula.wording import not_a_column
from scvstats.exceptions import ScvstatsError

MIN_ROWS = 5  # With fewer, the selection criteria have no room for a single term.


class Rows:
    """The positions of the rows still in use."""

    def __init__(self, n_rows: int, missing: str) -> None:
        if missing not in ("drop", "raise"):
            raise ScvstatsError(f"missing must be 'drop' or 'raise', not {missing!r}.")
        if n_rows < MIN_ROWS:
            raise ScvstatsError(
                f"The data have {n_rows} rows, and a fit needs at least {MIN_ROWS}."
            )
        self.kept: Ints = np.arange(n_rows)
        self.notes: list[str] = []
        self._missing = missing

    def drop(self, gaps: dict[str, Mask], cause: str) -> Mask | slice:
        """Drop the rows in which anything named is missing; return an index of the others."""
        counts = +Counter({name: int(gap.sum()) for name, gap in gaps.items()})
        if not counts:
            return slice(None)
        complete: Mask = ~np.logical_or.reduce([gaps[name] for name in counts])
        worst = ", ".join(f"{name!r} ({count:,})" for name, count in counts.most_common(5))
        others = f" and {len(counts) - 5:,} more" if len(counts) > 5 else ""
        loss = f"{np.sum(~complete):,} of {len(complete):,} rows have {cause}, in {worst}{others}"
        if self._missing == "raise":
            raise ScvstatsError(f"{loss}. Fill them in, or pass missing='drop'.")
        if complete.sum() < MIN_ROWS:
            raise ScvstatsError(
                f"{loss}, and a fit needs at least {MIN_ROWS} complete rows. Fill them in, or "
                "leave the worst columns out of the formula."
            )
        self.notes.append(f"{loss}. Those rows were dropped.")
        self.kept = self.kept[complete]
        return complete


def read_labels(argument: str, value: Any, table: Table) -> tuple[str | None, pd.Series | None]:
    """An argument that labels each row: the column's name, if it is a column, and the labels."""
    if value is None:
        return None, None
    if not pd.api.types.is_list_like(value):
        if (name := table.find(str(value))) is None:
            raise ScvstatsError(f"{argument}: {not_a_column(str(value), table.positions)}")
        table.require_unique([name])
        return name, table.column(name)
    if np.shape(value) != (table.n_rows,):
        raise ScvstatsError(
            f"{argument} must be a column name or one label for each of {table.n_rows} rows, but "
            f"its shape is {np.shape(value)}."
        )
    if isinstance(value, pd.Series) and not value.index.equals(table.index):
        raise ScvstatsError(
            f"{argument} is a Series whose index differs from the data's. Reindex it, or pass "
            f"{argument}.to_numpy() to match rows by position."
        )
    return None, clean(pd.Series(value), argument)


def read_ordered(name: str, column: pd.Series) -> Floats:
    """Numbers, booleans or the codes of an ordered categorical, with NaN where missing."""
    column = clean(column, name)
    if getattr(column.dtype, "ordered", False):
        return np.where(column.isna(), np.nan, column.cat.codes)
    try:
        return as_numbers(column, name)
    except ScvstatsError:
        raise ScvstatsError(
            f"{name} has values in no order. Give numbers, booleans or an ordered categorical."
        ) from None
