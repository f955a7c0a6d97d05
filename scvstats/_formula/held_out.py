"""Folds and splits that the user gives."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from scvstats._arrays import Ints
from scvstats._formula.design import Design
from scvstats._sample.folds import Fold
from scvstats.exceptions import ScvstatsError

MIN_TRAINING_ROWS = 3  # An intercept, a slope and a residual.


def read_folds(argument: str, given: Any, design: Design) -> list[Fold]:
    """Folds among the rows used, from a scikit-learn splitter or from positions in the table.

    Each item of a list has the held-out rows, or is a pair of training and held-out rows.
    """
    if hasattr(given, "get_n_splits"):
        folds = _split(argument, given, design)
    else:
        items = list(given) if isinstance(given, Iterable) else []
        folds = [_read_fold(argument, item, design) for item in items or [None]]
    for number, fold in enumerate(folds):
        _check_fold(f"{argument}[{number}]", fold, design)
    return folds


def _split(argument: str, splitter: Any, design: Design) -> list[Fold]:
    y = design.response.values
    kinds = design.response.family.kinds(y)
    labels = y if kinds is None else kinds
    try:
        return [Fold(*pair) for pair in splitter.split(design.x, labels, design.groups)]
    except ValueError as error:
        raise ScvstatsError(f"{argument} could not split the rows: {error}") from None


def _read_fold(argument: str, item: Any, design: Design) -> Fold:
    is_pair = isinstance(item, tuple | list) and len(item) == 2 and not np.isscalar(item[0])
    if is_pair:
        return Fold(*(_read_rows(argument, rows, design) for rows in item))
    test = _read_rows(argument, item, design)
    return Fold(np.delete(np.arange(len(design.x)), test), test)


def _read_rows(argument: str, given: Any, design: Design) -> Ints:
    n_rows = len(design.x) + design.n_dropped
    try:
        rows = np.asarray(given)
    except ValueError:
        rows = np.empty(())
    if not (
        rows.ndim == 1
        and rows.dtype.kind in "iu"
        and ((rows >= 0) & (rows < n_rows)).all()
        and len(np.unique(rows)) == len(rows)
    ):
        raise ScvstatsError(
            f"{argument} must be a splitter, or a list that holds for each resample the positions "
            f"of its held-out rows (whole numbers from 0 to {n_rows - 1}, none twice) or a (train, "
            "test) pair of such. For a mask or 0/1 indicators, pass np.flatnonzero(mask)."
        )
    return np.flatnonzero(np.isin(design.positions, rows))


def _check_fold(name: str, fold: Fold, design: Design) -> None:
    if len(fold.test) == 0 or len(fold.train) < MIN_TRAINING_ROWS:
        raise ScvstatsError(
            f"{name} holds out {len(fold.test)} of {len(design.x)} complete rows, and trains on "
            f"{len(fold.train)}. Hold out at least 1, and leave at least {MIN_TRAINING_ROWS}."
        )
    if np.isin(fold.test, fold.train).any():
        raise ScvstatsError(f"{name} trains on rows that it holds out. Keep the two apart.")
    groups = design.groups
    if groups is not None and np.isin(groups[fold.test], groups[fold.train]).any():
        raise ScvstatsError(
            f"{name} separates rows of one subject in groups. Hold out whole subjects."
        )
