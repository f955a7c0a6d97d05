"""The user's table, read by column name and row position and never changed."""

import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._numerics.blocks import in_blocks
from scvstats._numerics.rounding import settle, tolerance_of
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_LARGEST_EXACT_INTEGER = 2**53
_DECIMAL = re.compile(r"-?\d+\.\d*")


class Table:
    """A frame whose labels are known by their text."""

    def __init__(self, data: Any) -> None:
        self.frame = _as_frame(data)
        self.index = self.frame.index
        self.n_rows = len(self.frame)
        names = [str(label) for label in self.frame.columns.tolist()]
        self.positions = {name: position for position, name in enumerate(names)}
        self._repeated = {name for name, count in Counter(names).items() if count > 1}
        dtypes = self.frame.dtypes.tolist()
        numeric = {dtype: dtype.kind in "iuf" for dtype in set(dtypes)}
        self._is_numeric = [numeric[dtype] for dtype in dtypes]
        self._dtypes = dtypes
        self._cleaned: dict[str, pd.Series] = {}

    def find(self, name: str) -> str | None:
        """The column called ``name``, allowing for stray spaces and for 868.0 in place of 868."""
        return name if name in self.positions else self._by_plain_name.get(_plain_name(name))

    @cached_property
    def _by_plain_name(self) -> dict[str, str]:
        plain = {name: _plain_name(name) for name in self.positions}
        counts = Counter(plain.values())
        return {each: name for name, each in plain.items() if counts[each] == 1}

    def require_unique(self, names: Sequence[str]) -> None:
        """Refuse names that stand for more than one column."""
        if repeated := [name for name in names if name in self._repeated]:
            raise ScvstatsError(
                f"More than one column is called {listing(repeated)} (labels count as text, so "
                "1 and '1' clash). Rename or drop the extra ones."
            )

    def is_numeric(self, name: str) -> bool:
        """Whether the column holds numbers, whatever its dtype."""
        return self._is_numeric[self.positions[name]] or self.column(name).dtype.kind == "f"

    def tolerance(self, names: Sequence[str]) -> Floats:
        """Each column's relative rounding error."""
        dtypes = [self._dtypes[self.positions[name]] for name in names]
        known = {dtype: tolerance_of(dtype) for dtype in set(dtypes)}
        return np.array([known[dtype] for dtype in dtypes])

    def column(self, name: str) -> pd.Series:
        """One column, cleaned and indexed by position."""
        if name not in self._cleaned:
            self._cleaned[name] = clean(self.frame.iloc[:, self.positions[name]], name)
        return self._cleaned[name]

    def numbers(self, names: Sequence[str]) -> Floats:
        """A fresh float64 array with one row per named column, which is the only copy made."""
        positions = np.array([self.positions[name] for name in names], dtype=int)
        direct, tolerances = np.array(self._is_numeric, bool)[positions], self.tolerance(names)
        block = np.empty((len(names), self.n_rows))
        for rows in in_blocks(np.flatnonzero(direct), self.n_rows):
            part = self.frame.take(positions[rows], axis=1).to_numpy(dtype=float, na_value=np.nan)
            values = np.array(part.T, order="C")
            settle(values, tolerances[rows])
            block[rows] = values
        for row in np.flatnonzero(~direct).tolist():
            block[row] = as_numbers(self.column(names[row]), names[row])
        return block


def _plain_name(header: str) -> str:
    """A spreadsheet and its CSV file differ in the zeros that end a number."""
    header = header.strip()
    return header.rstrip("0").rstrip(".") if _DECIMAL.fullmatch(header) else header


def clean(column: pd.Series, name: str) -> pd.Series:
    """Numbers of any type become float64, text loses stray spaces, and blanks go missing."""
    column = column.reset_index(drop=True)
    if hasattr(getattr(column.dtype, "pyarrow_dtype", None), "index_type"):  # A dictionary.
        column = column.array.__arrow_array__().to_pandas()
        if not column.cat.ordered:  # Its values then come in the order of the rows.
            column = column.astype(object)
    kind = column.dtype.kind
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _tidy_categories(column)
    if kind in "iuf":
        numbers = np.array(column.to_numpy(dtype=float, na_value=np.nan))
        settle(numbers[None], tolerance_of(column.dtype))
        floats = pd.Series(numbers)
        # Long identifiers would collide as floats.
        too_long = kind != "f" and floats.abs().max() > _LARGEST_EXACT_INTEGER
        return column if too_long else floats
    if kind in "cmM" or isinstance(column.dtype, pd.PeriodDtype):
        return column
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError):
        raise ScvstatsError(
            f"{name!r} holds lists or other containers. Give each cell a single value."
        ) from None
    values = [_tidy_text(each) if isinstance(each, str) else each for each in distinct]
    if all(each is None or is_number(each) for each in values):
        return pd.Series(np.array([*values, None], dtype=float)[codes])
    return pd.Series(np.fromiter([*values, None], dtype=object)[codes], dtype=object)


def _tidy_categories(column: pd.Series) -> pd.Series:
    given, ordered = column.cat.categories, column.cat.ordered
    tidied = pd.Index([_tidy_text(each) if isinstance(each, str) else each for each in given])
    if tidied.equals(given):
        return column
    # An order that was merely alphabetical must not depend on the stray spaces.
    codes, levels = pd.factorize(tidied, sort=given.is_monotonic_increasing and not ordered)
    moved = np.append(codes, -1)[column.cat.codes]
    return pd.Series(pd.Categorical.from_codes(moved, levels, ordered))


def _tidy_text(text: str) -> str | None:
    """Spellings that look alike on a screen become equal."""
    return unicodedata.normalize("NFC", " ".join(text.split())) or None


def as_numbers(column: pd.Series, name: str) -> Floats:
    """A cleaned column of new rows, which must be numeric because the fitted one was."""
    if column.dtype.kind not in "iuf":
        for value in column.dropna().unique():
            if not (is_number(value) or isinstance(value, bool | np.bool_)):
                raise ScvstatsError(
                    f"{name!r} was numeric when the model was fitted, but now holds {value!r}. "
                    "Convert it with pd.to_numeric, or read the file with the right decimal=."
                )
        column = column.astype(object)
    values: Floats = column.to_numpy(dtype=float, na_value=np.nan)
    return values


def is_number(value: object) -> bool:
    """Booleans do not count: as in patsy, they are factors."""
    return isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame().T
    if isinstance(data, Mapping):
        one_row = not any(map(pd.api.types.is_list_like, data.values()))
        try:
            return pd.DataFrame([dict(data)] if one_row else dict(data))
        except ValueError as error:
            raise ScvstatsError(f"The mapping given as data is not a table: {error}.") from None
    if hasattr(data, "to_pandas"):
        try:
            frame = data.to_pandas()
        except ImportError:
            raise ScvstatsError("Reading a polars frame needs pyarrow: install it.") from None
        # A polars Enum has an order, which polars 1 leaves behind; its Categorical has none.
        for position, dtype in enumerate(getattr(data, "dtypes", ())):
            if type(dtype).__name__ == "Enum":
                frame.isetitem(position, frame.iloc[:, position].cat.as_ordered())
            elif type(dtype).__name__ == "Categorical":
                frame.isetitem(position, frame.iloc[:, position].astype(object))
        # Nor has a dictionary of an Arrow table, unless it says so.
        for field in data.schema if hasattr(data, "column_names") else ():
            if getattr(field.type, "ordered", None) is False and field.name in frame:
                frame[field.name] = frame[field.name].astype(object)
        return frame
    raise ScvstatsError(
        f"data must be a pandas or polars DataFrame, not {type(data).__name__}. Wrap an array as "
        "pd.DataFrame(array, columns=names)."
    )
