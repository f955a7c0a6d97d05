"""Row labels as plain values, for the archive."""

import datetime
import re
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd


def pack_index(index: pd.Index) -> dict[str, Any]:
    """Labels of a type that is not handled here are kept as their text."""
    if isinstance(index.dtype, pd.ArrowDtype) and (
        index.dtype.kind in "mM" or "dictionary" in str(index.dtype)
    ):
        index = pd.Index(index.array.__arrow_array__().to_pandas()).rename(index.name)
    packed: dict[str, Any] = {"name": _plain(index.name), "dtype": str(index.dtype)}
    if isinstance(index, pd.RangeIndex):
        return packed | {"range": [index.start, index.stop, index.step]}
    if isinstance(index, pd.MultiIndex):
        return packed | {"levels": [index.get_level_values(k) for k in range(index.nlevels)]}
    if isinstance(index, pd.CategoricalIndex):
        return packed | {
            "codes": index.codes,
            "categories": index.categories,
            "ordered": index.ordered,
        }
    if isinstance(index, pd.IntervalIndex):
        return packed | {"left": index.left, "right": index.right, "closed": index.closed}
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None:
        # dateutil names a zone by its file, which the next machine may keep elsewhere.
        named = re.fullmatch(
            r"(?:tzfile\(.*?(?:zoneinfo/|'(?!/)))?([A-Za-z][\w/+-]*)(?:'\))?", str(index.tz)
        )
        zone = named[1] if named else None
        offset = index.dropna()[0].utcoffset().total_seconds()
        return packed | {"utc": index.tz_convert(None).to_numpy(), "zone": zone, "offset": offset}
    if index.inferred_type == "date":
        return packed | {"days": index.to_numpy().astype("datetime64[D]")}
    if index.inferred_type == "decimal" or "decimal" in packed["dtype"]:
        return packed | {"decimals": [_plain(label) for label in index]}
    if isinstance(index.dtype, np.dtype) and not index.dtype.hasobject:
        return packed | {"values": index.to_numpy()}
    return packed | {"values": [_plain(label) for label in index]}


def unpack_index(packed: dict[str, Any]) -> pd.Index:
    """The inverse of ``pack_index``."""
    match packed:
        case {"range": bounds}:
            index = pd.RangeIndex(*bounds)
        case {"levels": levels}:
            return pd.MultiIndex.from_arrays(levels)
        case {"codes": codes, "categories": categories, "ordered": ordered}:
            index = pd.CategoricalIndex(pd.Categorical.from_codes(codes, categories, ordered))
        case {"left": left, "right": right, "closed": closed}:
            index = pd.IntervalIndex.from_arrays(left, right, closed)
        case {"utc": moments, "zone": zone, "offset": offset}:
            fixed = datetime.timezone(datetime.timedelta(seconds=offset))
            index = pd.DatetimeIndex(moments, tz="UTC").tz_convert(zone or fixed)
        case {"days": days}:
            index = pd.Index(days.astype(object))
        case {"decimals": texts}:
            index = pd.Index([text and Decimal(text) for text in texts], dtype=object)
        case _:
            # pandas 2 would read "str" as an order to turn missing labels into text.
            dtype = None if packed["dtype"] == "str" else packed["dtype"]
            try:
                index = pd.Index(packed["values"], dtype=dtype, tupleize_cols=False)
            except (TypeError, ValueError, NotImplementedError, ImportError):
                # Not every type can be named in text, or made again where the file is opened.
                index = pd.Index(packed["values"], dtype=object, tupleize_cols=False)
    return index.rename(packed["name"])


def _plain(label: Any) -> Any:
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    if isinstance(label, str | int | float | np.integer | np.floating | np.bool_):
        return label
    return None if pd.isna(label) is True else str(label)
