"""A test and an interval for each column and cluster of a regression, whatever selected them."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.binomial import Binomial
from scvstats._families.multinomial import Multinomial
from scvstats._inference.adjustment import holm, least_by, simes
from scvstats._inference.one_predictor import Analysis, analyse
from scvstats._inference.records import Estimates, Tests
from scvstats._numerics.parallel import Runner
from scvstats._numerics.tolerances import TINY
from scvstats._posterior.prediction_error import PredictionError, posterior_error
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.grouping import Grouping
from scvstats._selection.clustering.latent import pca_latents
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable, with_units

FULL_MODEL, DOUBLE_SELECTION = "full model", "double selection"


@dataclass(frozen=True, eq=False)
class Inference:
    """``noise`` is the residual variance of the full model, if that was fitted."""

    tests: Tests
    estimates: Estimates
    noise: float


def infer(sample: Sample, grouping: Grouping, terms: Ints, runner: Runner) -> Inference:
    """``terms`` numbers each column's term. Nothing here is random."""
    labels, p = _tested_labels(sample, grouping), len(terms)
    parts, tested, root = _analyses(sample, labels, runner)
    tables = np.array([part.table for part in parts])
    joint = simes(np.array([part.table[1:, 4] for part in tested]))
    is_open = ~np.isin(np.arange(p), sample.kept)  # Kept terms were chosen in advance.
    sizes = np.bincount(labels, is_open).astype(float)
    clusters = np.where(sizes > 0, holm(np.where(sizes > 0, joint[p:], np.nan), sizes), joint[p:])
    columns = _adjusted_columns(sample, np.where(is_open, joint[:p], np.nan))
    columns = np.where(is_open, np.maximum(columns, clusters[labels]), joint[:p])
    by_term = least_by(terms, columns)
    for unit in sample.units:
        by_term[terms[unit.columns[0]]] = clusters[labels[unit.columns[0]]]
    model = np.nan_to_num(simes(np.concatenate([part.everything for part in tested])), nan=1)

    procedure = FULL_MODEL if all(part.is_tall for part in parts) else DOUBLE_SELECTION
    values, errors, df, stretch, raw = tables[:, : p + 1].reshape(-1, 5).T
    tests = Tests(
        procedure,
        raw,
        np.append(np.nan, columns),
        least_by(grouping.labels, clusters[labels]),
        by_term,
        float(model),
    )
    by_cluster = tables[:, p + 1 + labels[grouping.centres]]
    by_cluster[:, :, 4] = np.where(
        np.isnan(by_cluster[:, :, 0]), np.nan, [part.signs[grouping.centres] for part in parts]
    )
    dilutions = np.repeat([part.dilution for part in parts], p + 1)
    estimates = Estimates(
        procedure, values, errors, df, stretch, _compact(root), by_cluster.reshape(-1, 5), dilutions
    )
    return Inference(tests, estimates, parts[0].noise)


def prediction_error(sample: Sample, grouping: Grouping, inference: Inference) -> PredictionError:
    """From the full model where it can be fitted, and otherwise from an average over models."""
    each = inference.estimates
    if each.procedure == FULL_MODEL:
        df = min(len(sample.y) - len(each.values), sample.n_subjects - 1)
        return PredictionError(np.nan_to_num(each.values), each.root, inference.noise, float(df))
    table = TermTable(sample, _tested_labels(sample, grouping))
    return posterior_error(SelectionProblem.of(sample), table)


def _tested_labels(sample: Sample, grouping: Grouping) -> Ints:
    return with_units(
        sample, np.unique(grouping.labels[sample.free_columns], return_inverse=True)[1]
    )


def _adjusted_columns(sample: Sample, pvalues: Floats) -> Floats:
    """Holm's rule. A unit's columns depend on its coding, so they make room for no other."""
    in_unit = np.ones(len(pvalues), dtype=bool)
    in_unit[np.append(sample.free_columns, sample.kept)] = False
    others = holm(np.where(in_unit & ~np.isnan(pvalues), 1, pvalues))
    return np.where(in_unit, holm(pvalues), others)


def _analyses(
    sample: Sample, labels: Ints, runner: Runner
) -> tuple[list[Analysis], list[Analysis], Floats]:
    """Those whose effects are reported, those whose tests are joined, and the first ones' root.

    Several classes are compared two at a time, on their own rows (Begg & Gray 1984).
    """
    if not isinstance(sample.family, Multinomial):
        part = analyse(sample, labels, None, runner)
        return [part], [part], part.root
    whole = SelectionProblem.of(sample)
    guide = pca_latents(whole.partialled.columns, whole.partialled.response, labels).weights
    reported = [(0, other) for other in range(1, sample.family.n_classes)]
    tested = _tested_pairs(whole)
    del whole
    parts: dict[tuple[int, int], Analysis] = {}
    roots = np.zeros((len(reported), len(labels) + 1, sample.n_subjects))
    for pair in dict.fromkeys(reported + tested):
        rows = np.flatnonzero(np.isin(sample.y, pair))
        two = replace(sample.take(rows), y=1.0 * (sample.y[rows] == pair[1]), family=Binomial())
        part = analyse(two, labels, guide, runner)
        if pair in reported:
            subjects = rows if sample.groups is None else np.unique(sample.groups[rows])
            roots[reported.index(pair)][:, subjects] = part.root
        parts[pair] = replace(part, root=np.empty(0))
    root = roots.reshape(-1, sample.n_subjects)
    return [parts[pair] for pair in reported], [parts[pair] for pair in tested], root


def _tested_pairs(problem: SelectionProblem) -> list[tuple[int, int]]:
    """Each class with each of the two largest, so that no test rests on which class sorts first.

    Among classes of one size, that whose rows lie farthest from the centre comes first.
    """
    classes = problem.sample.family.targets(problem.sample.y)
    distances = np.linalg.norm(problem.data.columns @ classes.T, axis=0)
    largest = set(np.lexsort((-distances, -classes.sum(axis=1)))[:2].tolist())
    return [pair for pair in combinations(range(len(classes)), 2) if not largest.isdisjoint(pair)]


def _compact(shares: Floats) -> Floats:
    """A root of the covariance with at most a row per coefficient, from each one's shares."""
    if shares.shape[1] <= len(shares):
        return shares.T
    covariance = shares @ shares.T
    scales = np.sqrt(covariance.diagonal()) + TINY
    spreads, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    return np.asarray((axes * np.sqrt(spreads.clip(0))).T * scales)
