"""Which rows a fit uses, and what to tell the user about the others."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints, Mask
from scvstats._formula.table import Table, as_numbers, clean
from scvstats._wording import not_a_column
from scvstats.exceptions import ScvstatsError

MIN_ROWS = 5  # With fewer, the selection criteria have no room for a single term.
_LOPSIDED = 0.5  # A difference between the shares of rows with gaps, which chance seldom gives.
_BIASED = "The gaps seem to follow the outcome, which can bias the fit."


class Rows:
    """The positions of the rows still in use.

    ``read_kinds`` gives the rows of each kind of outcome. It is called only if rows may be lost.
    """

    def __init__(
        self, n_rows: int, missing: str, read_kinds: Callable[[], dict[str, Mask]]
    ) -> None:
        check_choice("missing", missing, ("auto", "impute", "drop", "raise"))
        if n_rows < MIN_ROWS:
            raise ScvstatsError(
                f"The data have {n_rows} rows, and a fit needs at least {MIN_ROWS}."
            )
        self.kept: Ints = np.arange(n_rows)
        self.notes: list[str] = []
        self.missing, self._read_kinds = missing, cache(read_kinds)

    def drop_incomplete(self, essential: dict[str, Mask], others: dict[str, Mask]) -> None:
        """Drop the rows with gaps, or decide to fill those of the predictors, the ``others``."""
        lost = np.logical_or.reduce([np.zeros(len(self.kept), bool), *essential.values()])
        blank = np.logical_and.reduce(list(others.values())) if others and not essential else lost
        if self.missing == "auto":
            complete = ~np.logical_or.reduce([lost, *others.values()])
            kinds = {} if np.array_equal(complete, ~blank) else self._kinds()
            is_enough = complete.sum() >= max(np.sum(~blank) / 2, MIN_ROWS) and all(
                np.sum(kind & complete) >= np.sum(kind & ~blank) / 2 for kind in kinds.values()
            )
            self.missing = "drop" if is_enough else "impute"
        if self.missing == "impute":  # A column with no value at all is still an error.
            others = {name: gap for name, gap in others.items() if gap.all()}
            others |= {} if essential else {"every column": blank}
        self.drop(essential | others, "missing values")

    def note_filled(self, gaps: dict[str, Mask], passed_over: bool) -> None:
        """Say what became of the gaps, given for the whole table, in the rows still in use."""
        counts = +Counter({name: int(gap[self.kept].sum()) for name, gap in gaps.items()})
        done = (
            "Each column's observed values were used"
            if passed_over
            else "Numbers were filled in from the columns that follow them most closely"
        )
        if not counts:
            return
        note = (
            f"{counts.total():,} cells are missing, in {worst(counts)}. {done}, and a factor's "
            "gaps count as a level."
        )
        incomplete = np.logical_or.reduce([gaps[name][self.kept] for name in counts])
        if self._follows_outcome(incomplete):
            note += f" The rows with gaps hold {self._kinds_in(incomplete)}. {_BIASED}"
        self.notes.append(note)

    def drop(self, gaps: dict[str, Mask], cause: str) -> Mask | slice:
        """Drop the rows in which anything named is missing; return an index of the others."""
        counts = +Counter({name: int(gap.sum()) for name, gap in gaps.items()})
        if not counts:
            return slice(None)
        complete: Mask = ~np.logical_or.reduce([gaps[name] for name in counts])
        loss = f"{np.sum(~complete):,} of {len(complete):,} rows have {cause}, in {worst(counts)}"
        if self.missing == "raise":
            raise ScvstatsError(f"{loss}. Fill them in, or pass missing='drop'.")
        if complete.sum() < MIN_ROWS:
            raise ScvstatsError(
                f"{loss}, and a fit needs at least {MIN_ROWS} complete rows. Fill them in, or "
                "leave the worst columns out of the formula."
            )
        note = f"{loss}. Those rows were dropped."
        if kinds := self._kinds_in(~complete):
            note += f" They hold {kinds}."
        self.notes.append(f"{note} {_BIASED}" if self._follows_outcome(~complete) else note)
        self.kept = self.kept[complete]
        return complete

    def leave_out(self, idle: Mask) -> None:
        """Drop rows that are complete, but have no part in the likelihood."""
        if np.sum(~idle) < MIN_ROWS:
            raise ScvstatsError(
                f"Only {np.sum(~idle)} rows have any trial, or lie in a stratum with an event, and "
                f"a fit needs at least {MIN_ROWS}. Check the response."
            )
        self.kept = self.kept[~idle]

    def _kinds(self) -> dict[str, Mask]:
        return {name: kind[self.kept] for name, kind in self._read_kinds().items()}

    def _kinds_in(self, rows: Mask) -> str:
        """The three kinds of outcome that have the largest share of their rows among these."""
        hit = {name: rows[kind] for name, kind in self._kinds().items() if rows[kind].any()}
        names = sorted(hit, key=lambda name: -hit[name].mean())[:3]
        return " and ".join(
            f"{hit[name].sum():,} of the {len(hit[name]):,} {name}" for name in names
        )

    def _follows_outcome(self, rows: Mask) -> bool:
        """Whether these rows hold far more of one kind of outcome than of the others."""
        return any(
            rows[kind].mean() - rows[~kind].mean() > _LOPSIDED
            for kind in self._kinds().values()
            if MIN_ROWS <= kind.sum() <= len(kind) - MIN_ROWS
        )


def worst(counts: Counter[str]) -> str:
    """The columns with most gaps, for a message."""
    named = ", ".join(f"{name!r} ({count:,})" for name, count in counts.most_common(5))
    return named + (f" and {len(counts) - 5:,} more" if len(counts) > 5 else "")


def read_weights(value: Any, table: Table) -> tuple[str | None, Floats | None]:
    """The column's name, if it is a column, and a weight for each row; NaN where missing."""
    name, column = read_labels("weights", value, table)
    if column is None:
        return None, None
    try:
        weights = as_numbers(column, "weights")
    except ScvstatsError:
        raise ScvstatsError("weights must be numbers. Convert them with pd.to_numeric.") from None
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise ScvstatsError(
            f"weights must be finite and at least 0, but row {table.index[bad.argmax()]!r} has "
            f"{weights[bad][0]:g}. Correct it, or set it to 0 to leave the row out."
        )
    if np.sum(weights > 0) < MIN_ROWS:
        raise ScvstatsError(f"weights must be above 0 in at least {MIN_ROWS} rows.")
    return name, weights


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
