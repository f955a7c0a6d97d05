"""Fits already made, on rows that they have not seen: the public function."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from scvstats._arguments import check_choice
from scvstats._arrays import Floats
from scvstats._caller import give_warnings
from scvstats._centroids.results import CentroidsResults
from scvstats._compare.outcome import Outcome
from scvstats._compare.results import ComparisonResults
from scvstats._compare.scoring import scored_fields
from scvstats._families.base import Family
from scvstats._families.gaussian import Gaussian
from scvstats._formula.new_response import NewResponse, read_new_response
from scvstats._formula.rows import read_labels, read_weights
from scvstats._formula.table import Table
from scvstats._results.regression import RegressionResults
from scvstats._sample.folds import Fold
from scvstats._sample.sample import Sample
from scvstats.exceptions import MissingDataWarning, ScvstatsError

Fit = RegressionResults | CentroidsResults


def evaluate(
    fit: Any, new: Any, *, weights: Any = None, groups: Any = None, unseen: str = "raise"
) -> ComparisonResults:
    """Score one fit, or several, on rows that none has seen, such as a test set or another cohort.

    Nothing is fitted again. The measures and plots are those of :func:`compare`.

    Parameters
    ----------
    fit : result or dict
        A regression's or :func:`shrunken_centroids`' result, or a dict from names to such results
        of one response.
    new : DataFrame
        It has the response as well as the columns that the fits use. Rows that lack either are left
        out, with a warning. Its strata may be new ones.
    weights, groups
        Those of the new rows, as in :func:`scv_gs`. Standard errors are over the ``groups``.
    unseen : {"raise", "nan"}
        A factor level that a fit did not see is an error, or leaves its row out.

    Returns
    -------
    ComparisonResults

    Examples
    --------
    >>> import scvstats
    >>> data, truth = scvstats.datasets.make_lasso_example(n=300, noise=1)
    >>> result = scvstats.evaluate(scvstats.penalized("y ~ .", data[:200]), data[200:])
    >>> result.predictions.columns.tolist()
    ['observed', 'fit']
    >>> bool(result.table.loc["fit", "error"] < result.baseline / 2)
    True
    """
    check_choice("unseen", unseen, ("raise", "nan"))
    fits, table = _named(fit), Table(new)
    first = next(iter(fits.values()))
    row_weights, subjects = read_weights(weights, table)[1], read_labels("groups", groups, table)[1]
    if subjects is not None and subjects.isna().any():
        raise ScvstatsError("groups is missing in some new rows. Fill it in, or drop those rows.")
    response = _shared_response(fits, new, row_weights)
    rows, frame = response.rows, table.frame.iloc[response.rows]
    family = next(
        (each._family for each in fits.values() if isinstance(each, RegressionResults)), Gaussian()
    )
    sample = Sample(
        x=np.empty((len(rows), 0)),
        y=response.y,
        groups=None if subjects is None else pd.factorize(subjects.iloc[rows])[0],
        family=family,
        weights=response.weights,
        offset=None if response.offset is None else np.nan_to_num(response.offset),
    )
    outcomes = {name: [Outcome.of(each, frame, unseen, np.nan)] for name, each in fits.items()}
    n_scored = _count_scored([outcome for (outcome,) in outcomes.values()])
    notes = []
    if n_dropped := table.n_rows - n_scored:
        notes.append(
            f"{n_dropped:,} of {table.n_rows:,} new rows lack the response, a weight or a "
            "prediction, and were not scored."
        )
    give_warnings(list(map(MissingDataWarning, notes)))
    codes = {level: float(k) for k, level in enumerate(first.model.classes or ())}
    terms = [term for each in fits.values() for term in each.model.blueprint.terms]
    folds = [Fold(np.arange(len(rows)), np.arange(len(rows)))]
    model = replace(
        first.model,
        formula="; ".join(dict.fromkeys(each.model.formula for each in fits.values())),
        blueprint=first.model.blueprint.for_names_only(),
        n_dropped=n_dropped,
        notes=notes,
        weights=None,
        row_facts={},
    )
    fields = scored_fields(sample, table.index[rows], codes, folds, outcomes, terms)
    return ComparisonResults(
        model=model, nobs=n_scored, _training=None, failures={}, n_folds=0, **fields
    )


def _named(given: Any) -> dict[str, Fit]:
    fits = given if isinstance(given, Mapping) else {"fit": given}
    if not (fits and all(isinstance(each, Fit) for each in fits.values())):
        raise ScvstatsError(
            "fit must be the result of a regression or of shrunken_centroids, or a dict from names "
            f"to such results, not {given!r:.60}. For methods that are still to be fitted, use "
            "compare."
        )
    if len(set(map(str, fits))) < len(fits):
        raise ScvstatsError("Two names in fit are the same as text. Rename one.")
    return {str(name): each for name, each in fits.items()}


def _count_scored(outcomes: list[Outcome]) -> int:
    """The number of rows that every fit has predicted."""
    predictions = np.column_stack([each.means for each in outcomes])
    if (count := int(np.sum(~np.isnan(predictions).any(axis=1)))) < 2:
        raise ScvstatsError(
            f"{count} of the new rows have every value that the fit uses, and a score needs at "
            "least 2. Fill them in, or fit with missing='impute'."
        )
    return count


def _shared_response(fits: dict[str, Fit], new: Any, weights: Floats | None) -> NewResponse:
    """The response, which each fit must read alike for their errors to be compared."""
    read = {}
    for name, fit in fits.items():
        family: Family = fit._family if isinstance(fit, RegressionResults) else Gaussian()
        model = fit.model
        read[name] = read_new_response(model.blueprint, family, model.classes, new, weights)
    first, *others = fits
    for name in others:
        if not (
            np.array_equal(read[name].rows, read[first].rows)
            and np.array_equal(read[name].y, read[first].y)
            and fits[name].model.classes == fits[first].model.classes
        ):
            raise ScvstatsError(
                f"{first!r} and {name!r} differ in their response, its classes or its strata, so "
                "their errors cannot be compared. Evaluate each by itself."
            )
    return read[first]
