"""Estimates and unadjusted p-values for a model with one linear predictor."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.adjustment import least_by
from scvstats._inference.components import Components
from scvstats._inference.dilution import dilution
from scvstats._inference.double_selection import DoubleSelection, marginal_pvalues
from scvstats._inference.full_model import by_full_model
from scvstats._inference.sandwich import Sandwich
from scvstats._inference.separation import mend_separation
from scvstats._inference.targets import Findings, Targets, chunks
from scvstats._inference.working_model import (
    WorkingModel,
    least_eigenvalue,
    usable_columns,
    working_model,
)
from scvstats._numerics.parallel import Runner
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem

_COMPONENT, _MEMBERS, _JOINT = 0.4, 0.4, 0.2  # How a cluster's three tests share its level.


@dataclass(frozen=True, eq=False)
class Analysis:
    """``table`` has a row for the intercept, each column, then each cluster, and these columns:
    estimate, error, df, stretch, p-value. ``root`` has a row for each of the first two kinds.

    ``everything`` has the p-values that bear on the model as a whole. ``signs`` are those of each
    column in its cluster's component. ``noise`` is the residual variance of a tall table.
    The true effects may be up to ``dilution`` times those that were estimated.
    """

    table: Floats
    root: Floats
    everything: Floats
    signs: Floats
    is_tall: bool
    noise: float
    dilution: float


def analyse(sample: Sample, labels: Ints, guide: Floats | None, runner: Runner) -> Analysis:
    """Components rise with the response, or with those whose weights are ``guide``."""
    problem = SelectionProblem.of(sample)
    parts, usable, data = (
        Components.of(problem, labels, guide),
        usable_columns(problem),
        problem.data,
    )
    n = sample.subjects.effective_rows(data.columns, data.n)
    # Blocks of time change the errors alone, so they must not change the model.
    eigenvalue = least_eigenvalue(problem, usable, data.n if sample.is_series else n)
    del problem, data  # A tall table's copies are what takes memory.
    model = working_model(sample, parts, usable, eigenvalue)

    # By itself, a column is judged where the model has only the kept terms.
    targets, level = _targets(sample, WorkingModel.of(sample, parts, sample.kept), parts, usable, n)
    marginal, diluted = marginal_pvalues(targets), 1.0
    if model.base is not None:
        del targets
        targets, level = _targets(sample, model, parts, usable, n)
    if model.is_full:
        findings, resid = by_full_model(targets)
        variables_beside: Any = partial(_other_columns, targets, parts)
    else:
        selection = DoubleSelection(targets, model.atoms, _score_variance(targets, model), runner)
        (findings, resid), variables_beside = selection.run(), selection.variables_beside
        diluted = 1.0 if sample.family.is_collapsible else dilution(targets, model.atoms)
    if model.base is not None:
        values_of = partial(parts.values, sample.x)
        mend_separation(targets, findings, model.base, model.atoms, values_of, variables_beside)

    p = len(labels)
    means = targets.sandwich.linear.means(sample.x.T) if sample.has_level else parts.means
    intercept = _intercept(targets, findings, level, resid, means)
    effects = np.column_stack(
        [findings.values, findings.errors, findings.df, findings.stretch, findings.pvalues]
    )
    clusters = _cluster_effects(parts, effects)
    clusters[:, -1] = _cluster_pvalues(targets, findings)
    return Analysis(
        table=np.vstack([intercept, effects[:p], clusters]),
        root=findings.root,
        everything=np.concatenate([_open_pvalues(targets, findings), marginal]),
        signs=np.sign(parts.loadings),
        is_tall=model.is_full,
        noise=_noise(sample, model, intercept[0], findings.values[:p]),
        dilution=diluted,
    )


def _noise(sample: Sample, model: WorkingModel, intercept: float, slopes: Floats) -> float:
    """The residual variance of the full least-squares model; 0 for any other."""
    if not (model.is_full and sample.family.is_least_squares):
        return 0.0
    resid = sample.y - sample.shift - intercept - sample.x @ np.nan_to_num(slopes)
    spare = 1 - (len(model.atoms) + sample.intercept) / len(resid)
    return float(np.average(resid**2, weights=sample.row_weights) / spare)


def _score_variance(targets: Targets, model: WorkingModel) -> float:
    """What a likelihood says of a score's variance; 0 for least squares, which says nothing."""
    sample, resid = targets.sample, targets.sandwich.linear.resid
    if sample.family.is_least_squares:
        return 0.0
    n = sample.row_weights.sum()
    dispersion = resid @ resid / max(n - len(model.atoms) - 1, 1)
    return float(max(dispersion * sample.family.has_dispersion, 1) * n / targets.n_effective)


def _other_columns(targets: Targets, parts: Components, atom: int, whole_cluster: bool) -> Floats:
    """The full model's controls of an atom, or of its whole cluster."""
    own = targets.members[targets.owners[atom]] if whole_cluster else [atom]
    return parts.values(targets.sample.x, np.setdiff1d(np.flatnonzero(targets.usable), own))


def _cluster_effects(parts: Components, effects: Floats) -> Floats:
    """A row of the table for each cluster, from those of the columns and components."""
    labels = parts.labels
    clusters = np.full((labels.max() + 1, effects.shape[1]), np.nan)
    clusters[parts.shared] = effects[len(labels) :]
    lone = np.flatnonzero(np.bincount(labels)[labels] == 1)
    per_sd, ones = parts.covariances[lone], np.ones(len(lone))
    clusters[labels[lone]] = effects[lone] * np.column_stack(
        [per_sd, abs(per_sd), ones, per_sd, ones]
    )
    return clusters


def _cluster_pvalues(targets: Targets, findings: Findings) -> Floats:
    """A unit has one joint test. Other clusters also have their component's and best member's."""
    labels, shared = targets.labels, targets.shared
    best = least_by(labels, findings.pvalues[: len(labels)]) * np.bincount(labels, targets.usable)
    pvalues = np.where(np.isnan(findings.joint_pvalues), best, findings.joint_pvalues)
    pvalues = np.fmin(pvalues, findings.separation_pvalues)
    tests = (
        findings.component_pvalues / _COMPONENT,
        np.fmin(best, findings.separation_pvalues) / _MEMBERS,
        findings.joint_pvalues / _JOINT,
    )
    pvalues[shared] = np.fmin.reduce(tests)[shared]
    return np.asarray(np.nan_to_num(pvalues, nan=1).clip(max=1))


def _open_pvalues(targets: Targets, findings: Findings) -> Floats:
    """Those of what is not kept. A unit counts once, since its columns depend on its coding."""
    labels = targets.labels
    is_open = ~np.isin(np.arange(len(labels)), targets.sample.kept)
    in_unit = np.isin(labels, list(targets.units))
    return np.concatenate(
        [
            findings.pvalues[: len(labels)][is_open & ~in_unit],
            findings.component_pvalues,
            findings.separation_pvalues[targets.shared],
            _cluster_pvalues(targets, findings)[np.unique(labels[is_open & in_unit])],
        ]
    )


def _targets(
    sample: Sample, model: WorkingModel, parts: Components, usable: Mask, n: float
) -> tuple[Targets, float]:
    """The targets, and the mean of the working response."""
    base = model.base
    p, linear = len(usable), base.linear if base else sample.linearised(sample.shift)
    eta = base.fit.eta[0] - sample.shift if base else np.zeros(len(sample.y))
    surplus = linear.constant @ linear.resid * sample.has_level
    response = linear.embed(eta, sample.intercept) + linear.resid - surplus * linear.constant
    level = float(linear.means(eta) + surplus / np.linalg.norm(linear.roots)) * sample.has_level

    atoms = np.empty((parts.mixing.shape[0], len(sample.y)))
    for part in chunks(np.arange(p), len(sample.y)):
        atoms[part] = linear.embed(sample.x.T[part] - parts.means[part, None], sample.intercept)
    atoms[p:] = parts.mixing[p:] @ atoms[:p]
    lengths = np.sqrt(np.einsum("ji,ji->j", atoms, atoms))
    lengths[lengths == 0] = 1
    atoms /= lengths[:, None]
    of_components = np.ones(parts.labels.max() + 1)
    of_components[parts.shared] = lengths[p : p + len(parts.shared)]
    weights = parts.loadings * lengths[:p] / of_components[parts.labels]
    # A test of a column outside the working model is a score test, whose robust variance is
    # smallest just when the column fits best.
    alike = 0.0 if model.is_full else min(float(sample.subjects.correlations(linear.resid)), 1)
    sandwich = Sandwich(linear, sample.subjects, response, alike)
    return Targets(
        sample,
        sandwich,
        atoms,
        lengths,
        parts.labels,
        parts.shared,
        weights,
        parts.covariances,
        usable,
        n,
    ), level


def _intercept(
    targets: Targets, findings: Findings, level: float, resid: Floats, means: Floats
) -> Floats:
    """The level less the columns' effects at their means. Its row of the root is filled in."""
    sandwich, p = targets.sandwich, len(means)
    root = -means @ findings.root[1:]
    if targets.sample.has_level:
        dual = sandwich.linear.constant / np.linalg.norm(sandwich.linear.roots)
        root += sandwich.slopes(dual[None], resid, 1).root[0]
    findings.root[0] = root
    is_known = not np.isinf(findings.errors[:p]).any()
    error, df = (
        np.sqrt(root @ root) if is_known else np.inf,
        np.median(np.nan_to_num(findings.df[:p], nan=1, posinf=1e9)),
    )
    return np.array([level - means @ np.nan_to_num(findings.values[:p]), error, df, 0, np.nan])
