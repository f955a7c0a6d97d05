"""Factors: which columns may become one, their levels, and matching new values to them."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Ints
from scvstats._formula.table import is_number
from scvstats._formula.wording import listing
from scvstats.exceptions import ScvstatsError

Level = str | int | float | bool

MAX_LEVELS = 2_000  # A contrast matrix has a cell for every pair of levels.
MISSING = "(missing)"  # The level that a factor's gaps become when they are filled.

# Numbers as people type them: 1,5  1 234.5  (12)  <0.05  12%  $3  1.2e-3  5-
_TYPED_NUMBER = re.compile(
    r"[-+\u2212\u2013(<>=~'$€£¥\s]*[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?[-)%$€£¥\s]*"
)
_TYPED_DATE = re.compile(
    r"(\d{4}-\d\d|\d{1,4}([-/.])\d{1,2}\2\d{1,4}"
    r"|(\d{1,2}[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-., ]+"
    r"(\d{1,2},? )?\d{2,4})([T ].*)?|\d{1,2}:\d\d(:\d\d)?( ?[ap]m)?",
    re.IGNORECASE,
)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, pd.Period)


@dataclass(frozen=True, eq=False)
class Categorised:
    """What ``C(values, contrast, levels)`` returns: values that the user declares a factor."""

    values: Any
    contrast: Any = None
    levels: Sequence[Any] | None = None
    first: Any = None


def as_level(value: Any) -> Level:
    """A plain value. Whole numbers are integers, so that a missing cell changes no label."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_number(value):
        return int(value) if float(value).is_integer() else float(value)
    return str(value)


def find_levels(factor: Categorised, name: str) -> list[Level]:
    """The levels that occur: in their declared order if there is one, otherwise sorted."""
    present = {as_level(value) for value in factor.values.dropna().unique()}
    if len(present) > MAX_LEVELS:
        raise ScvstatsError(
            f"{name!r} has {len(present):,} levels, and the limit is {MAX_LEVELS:,}. Pool the rare "
            "ones or leave it out; if it identifies subjects, pass it as groups=."
        )
    declared = factor.levels
    if declared is None and isinstance(factor.values.dtype, pd.CategoricalDtype):
        declared = factor.values.cat.categories
    if declared is None:
        declared = sorted(present, key=lambda level: (isinstance(level, str), level))
    levels = [level for level in dict.fromkeys(map(as_level, declared)) if level in present]
    if factor.first is not None and as_level(factor.first) not in levels:
        raise ScvstatsError(
            f"{name!r} puts {factor.first!r} first, but its levels are {listing(levels)}."
        )
    return sorted(levels, key=lambda level: factor.first is None or level != as_level(factor.first))


def match_levels(
    values: pd.Series, levels: list[Level], name: str, unseen: str, unfitted: Sequence[Level] = ()
) -> Ints:
    """Positions in ``levels``. -1 is for what is missing, ``unfitted``, or unseen if allowed."""
    codes, distinct = pd.factorize(values)
    positions = dict.fromkeys(unfitted, -1) | {level: k for k, level in enumerate(levels)}
    found = [as_level(value) for value in distinct]
    if unseen == "raise" and (new := [level for level in found if level not in positions]):
        raise ScvstatsError(
            f"{name!r} holds {listing(new)}, which the fitted levels {listing(levels)} do not "
            "include. Correct the value or, when predicting, pass unseen='nan'."
        )
    matched: Ints = np.array([positions.get(level, -1) for level in [*found, MISSING]])[codes]
    return matched


def check_is_factor(values: pd.Series, name: str, spelling: str) -> None:
    """Refuse a column that is not numeric, yet would be misread as a factor."""
    distinct = list(values.dropna().unique())
    keep = f"To use it as a factor anyway, write C({spelling})."
    if not isinstance(values.dtype, pd.CategoricalDtype):
        check_is_not_disguised(values, name, spelling)
    _check_one_spelling(distinct, name, keep)
    count = values.count()
    if len(distinct) > max(count / 2, 10) or len(distinct) == count > 2:
        raise ScvstatsError(
            f"{name!r} has {len(distinct):,} different values in {count:,} rows, such as "
            f"{distinct[0]!r}, so it looks like an identifier or free text. Leave it out with "
            f"'- {spelling}'. {keep}"
        )


def check_is_not_disguised(values: pd.Series, name: str, spelling: str) -> None:
    """Refuse dates, complex numbers, and numbers that were read as text."""
    distinct = list(values.dropna().unique())
    if any(isinstance(value, complex | np.complexfloating) for value in distinct):
        raise ScvstatsError(
            f"{name!r} holds complex numbers. Convert it first, with np.abs, np.real or np.imag."
        )
    keep = f"To use it as a factor anyway, write C({spelling})."
    dates = [each for each in distinct if isinstance(each, _TIMES) or _typed(_TYPED_DATE, each)]
    if 2 * len(dates) > len(distinct):
        raise ScvstatsError(
            f"{name!r} holds dates or durations, such as {str(dates[0])!r}. Convert it to a "
            f"number, like days since a start, or leave it out with '- {spelling}'. {keep}"
        )
    numbers = {each for each in distinct if is_number(each) or _typed(_TYPED_NUMBER, each)}
    if numbers and (2 * len(numbers) > len(distinct) or values.isin(numbers).mean() > 0.9):
        unreadable = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").isna()
        raise ScvstatsError(
            f"{name!r} holds numbers as text, such as {distinct[unreadable.argmax()]!r}. Read the "
            'file again with decimal=",", thousands= or na_values= as it needs, or correct the '
            f"cells and convert the column with pd.to_numeric. {keep}"
        )


def _typed(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def _check_one_spelling(distinct: list[Any], name: str, keep: str) -> None:
    spellings: dict[str, Any] = {}
    for value in distinct:
        folded = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".")
        is_genotype = len(folded) == 2 and folded[0] == folded[1]  # AA, Aa and aa really differ.
        if spellings.setdefault(folded, value) != value and not is_genotype:
            raise ScvstatsError(
                f"{name!r} holds both {spellings[folded]!r} and {value!r}. If they are one level, "
                f"spell them alike, for instance with .str.lower() or .replace(). {keep}"
            )
