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
from scvstats._families.reading import Level
from scvstats._formula.table import is_number
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

MAX_LEVELS = 2_000  # A contrast matrix has a cell for every pair of levels.
MISSING = "(missing)"  # The level that a factor's gaps become when they are filled.

# Numbers as people type them: 1,5  1 234.5  (12)  <0.05  12%  $3  1.2e-3  5-
_TYPED_NUMBER = re.compile(
    r"[-+\u2212\u2013(<>=~'$€£¥\s]*[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?[-)%$€£¥\s]*"
)
_BAND = re.compile(r"[<>≤≥]=? ?[-$€£]?[\d.,]+%?|[\d.,]+(\+| ?(-|\u2013|to) ?[\d.,]+)%?")
_MOST_COUNTS = 6  # Beside bands. More numbers are a measurement with a limit of detection.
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

    @property
    def order(self) -> list[Level] | None:
        """The levels, with any that do not occur, if the user has put them in order."""
        if self.levels is None and not getattr(self.values.dtype, "ordered", False):
            return None
        declared = self.values.cat.categories if self.levels is None else self.levels
        return list(map(as_level, declared))


def as_level(value: Any) -> Level:
    """A plain value. Whole numbers are integers, so that a missing cell changes no label."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_number(value):
        return int(value) if float(value).is_integer() else float(value)
    return str(value)


def find_levels(factor: Categorised, name: str, has_limit: bool = True) -> list[Level]:
    """The levels that occur: in their declared order if there is one, otherwise sorted."""
    present = {as_level(value) for value in factor.values.dropna().unique()}
    if has_limit and len(present) > MAX_LEVELS:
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
    if factor.first is None:
        return levels
    first = _reference(as_level(factor.first), levels, name)
    return sorted(levels, key=lambda level: level != first)


def _reference(ref: Level, levels: list[Level], name: str) -> Level:
    """The level that ``relevel`` puts first. As in R, a number or a flag may be given as text."""
    is_position = type(ref) is int and 1 <= ref <= len(levels)
    if is_position and levels[int(ref) - 1] != ref:
        meant = str(levels[int(ref) - 1])
        raise ScvstatsError(
            f"In {name!r}, R would read ref={ref} as a position, that of level {meant!r}. Give the "
            f"level itself in quotes, as in ref={meant!r}."
        )
    spellings = {str(level).upper(): level for level in levels if not isinstance(level, str)}
    first = ref if ref in levels else spellings.get(str(ref).upper())
    if first is None:
        raise ScvstatsError(f"{name!r} puts {ref!r} first, but its levels are {listing(levels)}.")
    return first


def match_levels(
    values: pd.Series, levels: list[Level], name: str, unseen: str, unfitted: Sequence[Level] = ()
) -> Ints:
    """Positions in ``levels``. -1 is for what is missing, ``unfitted``, or unseen if allowed.

    ``unseen`` is "raise", "nan" or "extend".
    """
    codes, distinct = pd.factorize(values)
    positions = dict.fromkeys(unfitted, -1) | {level: k for k, level in enumerate(levels)}
    found = [as_level(value) for value in distinct]
    if unseen == "extend":  # New levels follow the fitted ones.
        new = [level for level in found if positions.get(level, -1) < 0]
        positions |= {level: len(levels) + k for k, level in enumerate(new)}
    elif unseen == "raise" and (new := [level for level in found if level not in positions]):
        raise ScvstatsError(
            f"{name!r} holds {listing(new)}, which the fitted levels {listing(levels)} do not "
            "include. Correct the value or, when predicting, pass unseen='nan'."
        )
    matched: Ints = np.array([positions.get(level, -1) for level in [*found, MISSING]])[codes]
    return matched


def check_is_factor(values: pd.Series, name: str, spelling: str, is_response: bool = False) -> None:
    """Refuse a column that is not numeric, yet would be misread as a factor."""
    distinct = list(values.dropna().unique())
    keep = f"To use it as a factor anyway, write C({spelling})."
    if not isinstance(values.dtype, pd.CategoricalDtype):
        check_is_not_disguised(values, name, spelling, is_response)
    check_one_spelling(distinct, name, keep)
    count = values.count()
    if len(distinct) > max(count / 2, 10) or len(distinct) == count > 2:
        remedy = (
            "Choose another response."
            if is_response
            else f"Leave it out with '- {spelling}'. {keep}"
        )
        raise ScvstatsError(
            f"{name!r} has {len(distinct):,} different values in {count:,} rows, such as "
            f"{distinct[0]!r}, so it looks like an identifier or free text. {remedy}"
        )


def check_is_not_disguised(
    values: pd.Series, name: str, spelling: str, is_response: bool = False
) -> None:
    """Refuse dates, complex numbers, and numbers that were read as text."""
    distinct = list(values.dropna().unique())
    if any(isinstance(value, complex | np.complexfloating) for value in distinct):
        raise ScvstatsError(
            f"{name!r} holds complex numbers. Convert it first, with np.abs, np.real or np.imag."
        )
    keep = f"To use it as a factor anyway, write C({spelling})."
    dates = [each for each in distinct if isinstance(each, _TIMES) or _typed(_TYPED_DATE, each)]
    if 2 * len(dates) > len(distinct):
        otherwise = "" if is_response else f", or leave it out with '- {spelling}'. {keep[:-1]}"
        raise ScvstatsError(
            f"{name!r} holds dates or durations, such as {str(dates[0])!r}. Convert it to a "
            f"number, like days since a start{otherwise}."
        )
    numbers = {each for each in distinct if is_number(each) or _typed(_TYPED_NUMBER, each)}
    is_mostly_numbers = 2 * len(numbers) > len(distinct) or values.isin(numbers).mean() > 0.9
    if is_mostly_numbers and not _are_bands(distinct):
        unreadable = pd.to_numeric(pd.Series(distinct, dtype=object), errors="coerce").isna()
        raise ScvstatsError(
            f"{name!r} holds numbers as text, such as {distinct[unreadable.argmax()]!r}. Read the "
            'file again with decimal=",", thousands= or na_values= as it needs, or correct the '
            f"cells and convert the column with pd.to_numeric. {keep}"
        )


def _are_bands(distinct: list[Any]) -> bool:
    """Whether values are classes such as "<=20", "20-50", ">50", or "0", "1", "2", "3+"."""
    others = [each for each in distinct if not _typed(_BAND, each)]
    numbers = [each for each in others if is_number(each) or _typed(_TYPED_NUMBER, each)]
    are_counts = len(numbers) <= _MOST_COUNTS and all(str(each).isdigit() for each in numbers)
    return len(others) < len(distinct) and are_counts


def _typed(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def check_one_spelling(distinct: list[Any], name: str, keep: str) -> None:
    """Refuse levels that differ only in case, spaces or a full stop. ``keep`` is the other way."""
    spellings: dict[str, Any] = {}
    for value in distinct:
        folded = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split()).rstrip(".")
        is_genotype = len(folded) == 2 and folded[0] == folded[1]  # AA, Aa and aa really differ.
        if spellings.setdefault(folded, value) != value and not is_genotype:
            raise ScvstatsError(
                f"{name!r} holds both {spellings[folded]!r} and {value!r}. If they are one level, "
                f"spell them alike, for instance with .str.lower() or .replace(). {keep}"
            )
