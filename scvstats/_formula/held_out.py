"""Folds and splits that the user gives."""

from typing import Any

import numpy as np

from scvstats._arrays import Ints
from scvstats._formula.design import Design
from scvstats.exceptions import ScvstatsError

MIN_TRAINING_ROWS = 3  # An intercept, a slope and a residual.


def read_held_out(argument: str, splits: Any, design: Design) -> list[Ints]:
    """Held-out positions in the user's table, as positions among the rows used."""
    n_rows = len(design.x) + design.n_dropped
    try:
        given = [np.asarray(each) for each in splits]
    except (TypeError, ValueError):
        given = []
    if not given or not all(
        rows.ndim == 1
        and rows.dtype.kind in "iu"
        and ((rows >= 0) & (rows < n_rows)).all()
        and len(np.unique(rows)) == len(rows)
        for rows in given
    ):
        raise ScvstatsError(
            f"{argument} must be a list that holds, for each resample, the positions of its "
            f"held-out rows (whole numbers from 0 to {n_rows - 1}, none twice). For a mask "
            "or 0/1 indicators, pass np.flatnonzero(mask)."
        )
    held_out: list[Ints] = []
    for number, rows in enumerate(given):
        is_held_out = np.isin(design.positions, rows)
        if not is_held_out.any() or np.sum(~is_held_out) < MIN_TRAINING_ROWS:
            raise ScvstatsError(
                f"{argument}[{number}] holds out {is_held_out.sum()} of {len(design.x)} complete "
                f"rows. Hold out at least 1, and leave at least {MIN_TRAINING_ROWS}."
            )
        groups = design.groups
        if groups is not None and np.isin(groups[is_held_out], groups[~is_held_out]).any():
            raise ScvstatsError(
                f"{argument}[{number}] separates rows of one subject in groups. Hold out whole "
                "subjects."
            )
        held_out.append(np.flatnonzero(is_held_out))
    return held_out
