"""Estimates and unadjusted p-values for a model with one linear predictor."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.adjustment import least_by
from scvstats._inference.anchor import Anchor, anchor
from scvstats._inference.dilution import dilution
from scvstats._inference.double_selection import DoubleSelection, marginal_pvalues
from scvstats._inference.full_model import by_full_model
from scvstats._inference.sandwich import Sandwich
from scvstats._inference.separation import mend_separation
from scvstats._inference.targets import Findings, Targets, chunks
from scvstats._numerics.clustering.latent import loadings_of, pca_latents
from scvstats._numerics.clustering.scan import free_columns, scan_adaptively, variable_mixing
from scvstats._numerics.dependence import ROWS_PER_COEFFICIENT
from scvstats._numerics.footing import Footing
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample

_COMPONENT, _MEMBERS, _JOINT = 0.4, 0.4, 0.2  # How a cluster's three tests share its level.
_COLLINEAR = 1e-11  # The least eigenvalue of the correlations, below which only rounding is left.
_RIVALS = 0.2  # The same, below which columns stand in for each other as two do at 0.8.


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


@dataclass(frozen=True, eq=False)
class _Components:
    """The component of each ``shared`` cluster sums ``loadings * (x - means)`` over its members.

    With the kept terms fixed, the members move by their ``covariances`` as it rises by one SD.
    ``mixing`` has a row for each atom of ``Targets``, which makes it from the centred columns.
    """

    labels: Ints
    shared: Ints
    means: Floats
    loadings: Floats
    covariances: Floats
    mixing: Any

    @classmethod
    def of(cls, footing: Footing, labels: Ints, guide: Floats | None) -> "_Components":
        """Components rise with the response, or with those whose weights are ``guide``."""
        from scipy import sparse

        sample, guided, plain, p = footing.sample, footing.guided, footing.plain, len(labels)
        principal = pca_latents(guided.columns, guided.response, labels)
        loadings = loadings_of(footing, labels, principal)
        if guide is not None:
            loadings *= np.where(np.bincount(labels, guide * principal.weights) < 0, -1, 1)[labels]
        moves = loadings * guided.lengths**2
        covariances = moves / np.bincount(labels, loadings * moves)[labels]
        shared = np.flatnonzero(np.bincount(labels[free_columns(sample)]) > 1)
        variables = variable_mixing(sample)
        components = sparse.csr_matrix((loadings, (labels, np.arange(p))))[shared]
        mixing = sparse.vstack([variables[:p], components, variables[p:]], format="csr")
        return cls(labels, shared, plain.means, loadings, covariances, mixing)

    def values(self, x: Floats, atoms: Ints) -> Floats:
        """A row for each of these atoms, centred and in its own units."""
        mixing = self.mixing[atoms]
        used = np.unique(mixing.indices)
        centred = x.T[used]
        centred -= self.means[used, None]
        return centred if np.array_equal(atoms, used) else np.asarray(mixing[:, used] @ centred)

    def terms(self, sample: Sample, atoms: Ints) -> Floats:
        """``values`` with SD 1."""
        values, weights = self.values(sample.x, atoms), sample.row_weights
        variances = np.einsum("ji,ji,i->j", values, values, weights) / (weights.sum() - 1)
        values /= np.sqrt(np.where(variances > 0, variances, 1))[:, None]
        return values


@dataclass(frozen=True, eq=False)
class _WorkingModel:
    """The atoms that every test starts from, and their fit unless it is by least squares."""

    atoms: Ints
    base: Anchor | None
    is_full: bool

    @classmethod
    def of(
        cls, sample: Sample, parts: _Components, atoms: Ints, is_full: bool = False
    ) -> "_WorkingModel":
        """The model of these atoms."""
        base = None if sample.family.is_linear else anchor(sample, parts.terms(sample, atoms))
        return cls(atoms, base, is_full)


def analyse(sample: Sample, labels: Ints, guide: Floats | None, runner: Runner) -> Analysis:
    """Components rise with the response, or with those whose weights are ``guide``."""
    footing = Footing.of(sample)
    parts, usable, data = _Components.of(footing, labels, guide), _usable(footing), footing.data
    n = sample.subjects.effective_rows(data.columns, data.n)
    # Blocks of time change the errors alone, so they must not change the model.
    least_eigenvalue = _least_eigenvalue(footing, usable, data.n if sample.is_series else n)
    del footing, data  # A tall table's copies are what takes memory.
    model = _working_model(sample, parts, usable, least_eigenvalue)

    # By itself, a column is judged where the model has only the kept terms.
    targets, level = _targets(
        sample, _WorkingModel.of(sample, parts, sample.kept), parts, usable, n
    )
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
    noise = 0.0
    if model.is_full and sample.family.is_linear:
        left = (
            sample.y - sample.shift - intercept[0] - sample.x @ np.nan_to_num(findings.values[:p])
        )
        spare = 1 - (len(model.atoms) + sample.intercept) / len(left)
        noise = float(np.average(left**2, weights=sample.row_weights) / spare)
    return Analysis(
        table=np.vstack([intercept, effects[:p], clusters]),
        root=findings.root,
        everything=np.concatenate([_open_pvalues(targets, findings), marginal]),
        signs=np.sign(parts.loadings),
        is_tall=model.is_full,
        noise=noise,
        dilution=diluted,
    )


def _least_eigenvalue(footing: Footing, usable: Mask, n: float) -> float:
    """Of the columns' correlations; 0 if n rows are too few for the model of them all."""
    if n * footing.sample.informative_share < ROWS_PER_COEFFICIENT * (usable.sum() + 1):
        return 0.0
    correlations = (footing.data.columns @ footing.data.columns.T)[np.ix_(usable, usable)]
    return float(np.linalg.eigvalsh(correlations).min(initial=1))


def _working_model(
    sample: Sample, parts: _Components, usable: Mask, least_eigenvalue: float
) -> _WorkingModel:
    """The model of every column where the rows can bear it, and otherwise the scan's."""
    if least_eigenvalue > _COLLINEAR:
        full = _WorkingModel.of(sample, parts, np.flatnonzero(usable), is_full=True)
        if full.base is None or not sample.family.separates or least_eigenvalue > _RIVALS:
            return full
        # Rows that are fitted almost perfectly cannot tell rivals apart. An even chance weighs 1/4.
        if 4 * np.sum(full.base.linear.roots**2) >= ROWS_PER_COEFFICIENT * (usable.sum() + 1):
            return full
        del full
    return _WorkingModel.of(sample, parts, _scanned_atoms(Footing.of(sample), parts))


def _score_variance(targets: Targets, model: _WorkingModel) -> float:
    """What a likelihood says of a score's variance; 0 for least squares, which says nothing."""
    sample, resid = targets.sample, targets.sandwich.linear.resid
    if sample.family.is_linear:
        return 0.0
    n = sample.row_weights.sum()
    dispersion = resid @ resid / max(n - len(model.atoms) - 1, 1)
    return float(max(dispersion * sample.family.has_dispersion, 1) * n / targets.n_effective)


def _other_columns(targets: Targets, parts: _Components, atom: int, whole_cluster: bool) -> Floats:
    """The full model's controls of an atom, or of its whole cluster."""
    own = targets.members[targets.owners[atom]] if whole_cluster else [atom]
    return parts.values(targets.sample.x, np.setdiff1d(np.flatnonzero(targets.usable), own))


def _cluster_effects(parts: _Components, effects: Floats) -> Floats:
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


def _usable(footing: Footing) -> Mask:
    """Of a unit with more columns than it needs, the first is the reference."""
    sample, columns = footing.sample, footing.data.columns
    usable = np.asarray(columns.any(axis=1))
    for unit in sample.units:
        lower = np.setdiff1d(unit.span, unit.columns)
        order = np.concatenate([lower[usable[lower]], unit.columns[::-1]])
        usable[np.setdiff1d(unit.columns, order[independent(columns[order])])] = False
    return usable


def _scanned_atoms(footing: Footing, parts: _Components) -> Ints:
    """The kept columns and the default scan's terms. A product's cell brings the whole product."""
    sample, labels, p, guided = footing.sample, parts.labels, len(parts.labels), footing.guided
    scan = scan_adaptively(footing, labels, pca_latents(guided.columns, guided.response, labels))
    units = {labels[unit.columns[0]]: unit for unit in sample.units}
    atoms = sample.kept.tolist()
    for cluster, variable in zip(scan.clusters[scan.kept], scan.variables[scan.kept], strict=True):
        if cluster in units and (variable < 0 or not units[cluster].is_factor):
            atoms += units[cluster].span.tolist()
        elif variable < 0:
            atoms.append(p + parts.shared.searchsorted(cluster))
        else:
            atoms.append(variable if variable < p else variable + len(parts.shared))
    return np.array(list(dict.fromkeys(atoms)), dtype=int)


def _targets(
    sample: Sample, model: _WorkingModel, parts: _Components, usable: Mask, n: float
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
