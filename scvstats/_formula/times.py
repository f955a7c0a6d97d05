"""The order in time of a table's rows, where its index gives one."""

import re

import numpy as np
import pandas as pd

from scvstats._arrays import Ints

_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].*)?)?|\d{4}Q[1-4]")  # These sort as text too.


def read_times(index: pd.Index) -> Ints | None:
    """Each row's place among the distinct dates or periods, from 0; None if there are none."""
    for level in map(index.get_level_values, range(index.nlevels)):
        if _holds_dates(level):
            return np.unique(pd.factorize(level, sort=True)[0], return_inverse=True)[1]
    return None


def _holds_dates(labels: pd.Index) -> bool:
    """A CSV file that is read without ``parse_dates`` has its dates as text."""
    if labels.dtype.kind == "M" or labels.inferred_type in ("date", "datetime", "period"):
        return True
    return all(isinstance(label, str) and _ISO_DATE.fullmatch(label) for label in labels)
