"""A test and an interval for each column and cluster of a regression, whatever selected them."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.adjustment import holm, least_by, simes
from scvstats._inference.averaging import posterior_error
from scvstats._inference.one_predictor import Analysis, analyse
from scvstats._inference.records import Estimates, PredictionError, Tests
from scvstats._numerics.clustering.grouping import Grouping
from scvstats._numerics.clustering.latent import pca_latents
from scvstats._numerics.clustering.scan import free_columns, scan_adaptively, with_units
from scvstats._numerics.footing import Footing
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample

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
    parts, root = _analyses(sample, labels, runner)
    tables = np.array([part.table for part in parts])
    joint = simes(tables[:, 1:, 4])
    is_open = ~np.isin(np.arange(p), sample.kept)  # Kept terms were chosen in advance.
    sizes = np.bincount(labels, is_open).astype(float)
    clusters = np.where(sizes > 0, holm(np.where(sizes > 0, joint[p:], np.nan), sizes), joint[p:])
    columns = np.maximum(holm(np.where(is_open, joint[:p], np.nan)), clusters[labels])
    columns = np.where(is_open, columns, joint[:p])
    by_term = least_by(terms, columns)
    for unit in sample.units:
        by_term[terms[unit.columns[0]]] = clusters[labels[unit.columns[0]]]
    model = np.nan_to_num(simes(np.concatenate([part.everything for part in parts])), nan=1)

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
    estimates = Estimates(
        procedure, values, errors, df, stretch, _compact(root), by_cluster.reshape(-1, 5)
    )
    return Inference(tests, estimates, parts[0].noise)


def prediction_error(sample: Sample, grouping: Grouping, inference: Inference) -> PredictionError:
    """From the full model where it can be fitted, and otherwise from an average over models."""
    each = inference.estimates
    if each.procedure == FULL_MODEL:
        df = min(len(sample.y) - len(each.values), sample.n_subjects - 1)
        return PredictionError(np.nan_to_num(each.values), each.root, inference.noise, float(df))
    footing, labels = Footing.of(sample), _tested_labels(sample, grouping)
    principal = pca_latents(footing.data.columns, footing.guided.response, labels)
    return posterior_error(footing, labels, scan_adaptively(footing, labels, principal))


def _tested_labels(sample: Sample, grouping: Grouping) -> Ints:
    return with_units(
        sample, np.unique(grouping.labels[free_columns(sample)], return_inverse=True)[1]
    )


def _analyses(sample: Sample, labels: Ints, runner: Runner) -> tuple[list[Analysis], Floats]:
    """One for each linear predictor, and their roots together."""
    comparisons = sample.family.comparisons(sample.y)
    if comparisons[0][0] is None:
        part = analyse(sample, labels, None, runner)
        return [part], part.root
    whole = Footing.of(sample)
    guide = pca_latents(whole.data.columns, whole.guided.response, labels).weights
    del whole
    parts: list[Analysis] = []
    roots = np.zeros((len(comparisons), len(labels) + 1, sample.n_subjects))
    for rows, y, family in comparisons:
        part = analyse(replace(sample.take(rows), y=y, family=family), labels, guide, runner)
        subjects = rows if sample.groups is None else np.unique(sample.groups[rows])
        roots[len(parts)][:, subjects] = part.root
        part = replace(part, root=roots[len(parts)])
        parts.append(part)
    return parts, roots.reshape(-1, sample.n_subjects)


def _compact(shares: Floats) -> Floats:
    """A root of the covariance with at most a row per coefficient, from each one's shares."""
    if shares.shape[1] <= len(shares):
        return shares.T
    covariance = shares @ shares.T
    scales = np.sqrt(covariance.diagonal()) + 1e-300
    spreads, axes = np.linalg.eigh(covariance / scales / scales[:, None])
    return np.asarray((axes * np.sqrt(spreads.clip(0))).T * scales)
