"""From each method's outcomes to the fields of a result, for ``compare`` and ``evaluate`` alike."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._compare.held_out import HeldOut
from scvstats._compare.numerics import score, without_predictors
from scvstats._compare.outcome import Outcome
from scvstats._families.baseline import Baseline
from scvstats._families.reading import Level
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample


def scored_fields(
    sample: Sample,
    labels: pd.Index,
    codes: Mapping[Level, float],
    folds: list[Fold],
    by_method: Mapping[str, list[Outcome]],
    terms: list[str],
) -> dict[str, Any]:
    """A result's fields, from each method's outcome in each fold.

    ``codes`` has the number that a regression fits for each class. A method that failed has no
    outcomes.
    """
    bare = Sample(
        x=sample.x[:, :0],
        y=sample.y,
        groups=sample.groups,
        intercept=sample.intercept,
        family=sample.family,
        weights=sample.weights,
        offset=sample.offset,
    )
    held_out = _held_out(bare, codes, folds, list(by_method.values()))
    null = without_predictors(bare, folds, len(codes))
    measure = "error rate" if codes else sample.family.measure
    tested = np.sort(np.concatenate([fold.test for fold in folds]))

    sizes, seconds = np.full((2, len(by_method)), np.nan)
    chosen, index = {}, pd.Index(terms).unique()
    for number, (name, outcomes) in enumerate(by_method.items()):
        if not outcomes:
            continue
        sizes[number] = np.mean([each.size for each in outcomes])
        seconds[number] = np.median([each.seconds for each in outcomes])  # Not the compiling one.
        picks = pd.Series([term for each in outcomes for term in sorted(each.terms)], dtype=object)
        chosen[name] = picks.value_counts() / len(folds)
        index = index.union(chosen[name].index, sort=False)
    shares = pd.DataFrame(chosen, index).fillna(0).reindex(columns=list(by_method))
    return {
        "methods": list(by_method),
        "measure": measure,
        "_errors": score(held_out, null[tested], measure),
        "_sizes": sizes,
        "_seconds": seconds,
        "_terms": index.tolist(),
        "_shares": shares.to_numpy(dtype=float),
        "_held_out": held_out,
        "_labels": labels[tested],
    }


def _held_out(
    sample: Sample,
    codes: Mapping[Level, float],
    folds: list[Fold],
    by_method: list[list[Outcome]],
) -> HeldOut:
    """The outcomes of each method, row by row."""
    shape, classes = (len(by_method), len(sample.y)), list(codes)
    means, rankings = np.full((*shape, len(classes) or 1), np.nan), np.full(shape, np.nan)
    numbers, strata = np.full(len(sample.y), -1), np.full(shape, -1)
    lacks_chances = np.zeros(len(by_method), dtype=bool)
    baselines: list[Baseline] = []
    for method, outcomes in enumerate(by_method):
        for number, ((_, rows), each) in enumerate(zip(folds, outcomes, strict=False)):
            found = _as_chances(each.means, codes) if codes else each.means.to_numpy()[:, None]
            means[method, rows], numbers[rows] = found, number
            mean_level = found @ np.arange(len(classes)) if codes else found[:, 0]
            rankings[method, rows] = mean_level if each.ranking is None else each.ranking
            is_regression_on_classes = bool(codes) and each.means.ndim == 1
            lacks_chances[method] |= each.lacks_chances or is_regression_on_classes
            if each.strata is not None:
                strata[method, rows] = np.where(each.strata < 0, -1, each.strata + len(baselines))
                baselines += each.baselines
    whole = HeldOut(sample, numbers, classes, means, rankings, lacks_chances, baselines, strata)
    return whole.take(np.flatnonzero(numbers >= 0))


def _as_chances(means: Any, codes: Mapping[Level, float]) -> Floats:
    """A column for each class. A regression's number is split between the nearest ``codes``."""
    if isinstance(means, pd.DataFrame):
        return np.asarray(means.reindex(columns=list(codes), fill_value=0).to_numpy(dtype=float))
    return np.column_stack([np.interp(means, [*codes.values()], own) for own in np.eye(len(codes))])
