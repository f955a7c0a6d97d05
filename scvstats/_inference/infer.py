"""A test and an interval for each column and cluster of a regression, whatever selected them.

The p-values are adjusted from the top down (Meinshausen 2008). Clusters are adjusted by Holm's
rule, each with a share of the level in proportion to its size. Columns are adjusted by Holm's rule
too, and none is confirmed before its cluster. Kept terms were chosen in advance, and are not
adjusted. Simes's rule joins the comparisons of several classes, and gives the p-value of the whole
model.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.adjustment import holm, least_by, simes
from scvstats._inference.classes import Comparisons, analyse_pairs
from scvstats._inference.effects import Effects
from scvstats._inference.one_predictor import Analysis, analyse
from scvstats._inference.records import Estimates, Tests
from scvstats._numerics.parallel import Runner
from scvstats._numerics.standardise import square_root
from scvstats._numerics.tolerances import TINY
from scvstats._posterior.averaging import Start
from scvstats._posterior.prediction_error import PredictionError, posterior_error
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.grouping import Grouping
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import default_terms
from scvstats._selection.terms import TermTable, with_units

FULL_MODEL, DOUBLE_SELECTION = "full model", "double selection"


@dataclass(frozen=True, eq=False)
class Inference:
    """``noise`` is the residual variance of the full least-squares model, if that was fitted."""

    tests: Tests
    estimates: Estimates
    noise: float


def infer(sample: Sample, grouping: Grouping, terms: Ints, runner: Runner) -> Inference:
    """``terms`` numbers each column's term of the formula. Nothing here is random."""
    labels = _tested_labels(sample, grouping)
    if sample.family.n_predictors > 1:
        comparisons = analyse_pairs(sample, labels, runner)
    else:
        analysis = analyse(sample, labels, None, runner)
        comparisons = Comparisons([analysis], [analysis], analysis.root)
    reported, tested = comparisons.reported, comparisons.tested
    procedure = FULL_MODEL if all(each.is_full for each in reported) else DOUBLE_SELECTION

    columns, clusters = _adjusted(sample, labels, tested)
    by_term = least_by(terms, columns)
    for unit in sample.units:
        by_term[terms[unit.columns[0]]] = clusters[labels[unit.columns[0]]]
    model = simes(np.concatenate([each.model_pvalues for each in tested]))
    tests = Tests(
        procedure=procedure,
        raw=np.stack([each.pvalues for each in reported]),
        adjusted=np.append(np.nan, columns),
        clusters=least_by(grouping.labels, clusters[labels]),
        terms=by_term,
        model=float(np.nan_to_num(model, nan=1)),
    )

    centres = grouping.centres
    of_clusters = Effects.joined(np.stack, [each.clusters[labels[centres]] for each in reported])
    signs = [each.signs[centres] for each in reported]
    estimates = Estimates(
        procedure=procedure,
        coefficients=Effects.joined(np.stack, [each.coefficients for each in reported]),
        root=_compact(comparisons.root),
        clusters=of_clusters,
        directions=np.where(np.isnan(of_clusters.values), np.nan, signs),
    )
    return Inference(tests, estimates, reported[0].noise)


def prediction_error(sample: Sample, grouping: Grouping, inference: Inference) -> PredictionError:
    """The full model's error where that can be fitted, and otherwise an average's over models."""
    estimates = inference.estimates
    if estimates.procedure == FULL_MODEL:
        (centre,) = np.nan_to_num(estimates.coefficients.values)
        df = min(len(sample.y) - len(centre), sample.n_subjects - 1)
        return PredictionError(centre, estimates.root, inference.noise, float(df))
    table = TermTable(sample, _tested_labels(sample, grouping))
    problem = SelectionProblem.of(sample)
    return posterior_error(problem, table, Start(default_terms(problem, table)))


def _tested_labels(sample: Sample, grouping: Grouping) -> Ints:
    """The clusters, in which each unit and kept column stands apart whatever a result reports."""
    _, free_labels = np.unique(grouping.labels[sample.free_columns], return_inverse=True)
    return with_units(sample, free_labels)


def _adjusted(sample: Sample, labels: Ints, tested: list[Analysis]) -> tuple[Floats, Floats]:
    """The adjusted p-values of the columns and of the clusters."""
    columns = simes(np.array([each.pvalues[1:] for each in tested]))
    clusters = simes(np.array([each.cluster_pvalues for each in tested]))
    is_open = ~np.isin(np.arange(len(labels)), sample.kept)
    sizes = np.bincount(labels, is_open).astype(float)
    clusters = np.where(sizes > 0, holm(np.where(sizes > 0, clusters, np.nan), sizes), clusters)
    adjusted = _holm_of_columns(sample, np.where(is_open, columns, np.nan))
    return np.where(is_open, np.maximum(adjusted, clusters[labels]), columns), clusters


def _holm_of_columns(sample: Sample, pvalues: Floats) -> Floats:
    """Holm's rule. A unit's columns depend on its coding, so they make room for no other."""
    in_unit = np.ones(len(pvalues), dtype=bool)
    in_unit[np.append(sample.free_columns, sample.kept)] = False
    others = holm(np.where(in_unit & ~np.isnan(pvalues), 1, pvalues))
    return np.where(in_unit, holm(pvalues), others)


def _compact(contributions: Floats) -> Floats:
    """A root of the covariance, with a row per subject or per coefficient if those are fewer."""
    if contributions.shape[1] <= len(contributions):
        return contributions.T
    covariance = contributions @ contributions.T
    scales = np.sqrt(covariance.diagonal()) + TINY
    found, root = square_root(covariance / scales / scales[:, None]).T, np.zeros(covariance.shape)
    root[: len(found)] = found * scales
    return root
