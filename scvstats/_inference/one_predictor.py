"""Estimates and unadjusted p-values for a model with one linear predictor."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.adjustment import least_by
from scvstats._inference.anchor import Anchor, anchor, profile
from scvstats._inference.double_selection import by_double_selection, marginal_pvalues
from scvstats._inference.full_model import by_full_model
from scvstats._inference.sandwich import Sandwich
from scvstats._inference.targets import Findings, Targets, chunks
from scvstats._numerics.clustering.latent import Latents, pca_latents
from scvstats._numerics.clustering.scan import free_columns, scan_adaptively, variable_mixing
from scvstats._numerics.footing import Footing
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.parallel import Runner
from scvstats._numerics.partition import members_of
from scvstats._numerics.resample import Sample

_TALL = 3  # Rows per coefficient, from which the full model is both accurate and the most powerful.
_COMPONENT, _MEMBERS, _JOINT = 0.4, 0.4, 0.2  # How a cluster's three tests share its level.


@dataclass(frozen=True, eq=False)
class Analysis:
    """``table`` has a row for the intercept, each column, then each cluster, and these columns:
    estimate, error, df, stretch, p-value. ``root`` has a row for each of the first two kinds.

    ``everything`` has the p-values that bear on the model as a whole. ``signs`` are those of each
    column in its cluster's component. ``noise`` is the residual variance of a tall table.
    """

    table: Floats
    root: Floats
    everything: Floats
    signs: Floats
    is_tall: bool
    noise: float


@dataclass(frozen=True, eq=False)
class _Components:
    """The component of each ``shared`` cluster sums ``loadings * (x - means)`` over its members."""

    labels: Ints
    shared: Ints
    means: Floats
    spreads: Floats
    loadings: Floats
    covariances: Floats

    def values(self, x: Floats, atoms: Ints) -> Floats:
        """A row of SD 1 for each column or component."""
        values, p = np.empty((len(atoms), len(x))), len(self.labels)
        for row, atom in zip(values, atoms, strict=True):
            members = np.flatnonzero(self.labels == self.shared[atom - p]) if atom >= p else [atom]
            weights = self.loadings[members] if atom >= p else 1 / self.spreads[members]
            row[:] = weights @ (x.T[members] - self.means[members, None])
        return values


def analyse(sample: Sample, labels: Ints, guide: Floats | None, runner: Runner) -> Analysis:
    """Components rise with the response, or with those whose weights are ``guide``."""
    footing = Footing.of(sample)
    data, usable, n = footing.data, _usable(footing), footing.guided.n
    principal = pca_latents(data.columns, footing.guided.response, labels)
    weights = principal.weights
    if guide is not None:
        weights = weights * np.where(np.bincount(labels, guide * weights) < 0, -1, 1)[labels]
    shared = np.flatnonzero(np.bincount(labels[free_columns(sample)]) > 1)
    spreads, roots = data.lengths / np.sqrt(data.n - 1), principal.lengths[labels]
    parts = _Components(
        labels, shared, data.means, spreads, weights / roots / spreads, weights * roots * spreads
    )

    chosen: Ints = np.flatnonzero(usable)
    room = _TALL * (len(chosen) + 1)
    is_tall = n * sample.informative_share >= room and bool(
        np.linalg.eigvalsh((data.columns @ data.columns.T)[np.ix_(usable, usable)]).min(initial=1)
        > 1e-11
    )
    base = None
    del footing, data  # A tall table's copies are what takes memory.
    if is_tall and not sample.family.is_linear:
        base = anchor(sample, parts.values(sample.x, chosen))
        # Rows that are fitted almost perfectly say little. An even chance has a weight of 1/4.
        is_tall = not (
            sample.family.separates and len(shared) and 4 * np.sum(base.linear.roots**2) < room
        )
    if not is_tall:
        chosen = _scanned_atoms(Footing.of(sample), parts, principal)
        base = None if sample.family.is_linear else anchor(sample, parts.values(sample.x, chosen))
    del principal

    targets, level = _targets(sample, base, parts, usable, n)
    marginal, linear = marginal_pvalues(targets), targets.sandwich.linear
    if is_tall:
        findings, resid = by_full_model(targets)
    else:
        dispersion = (
            linear.resid @ linear.resid / max(sample.row_weights.sum() - len(chosen) - 1, 1)
        )
        variance = (
            (max(dispersion, 1) if sample.family.has_dispersion else 1)
            * sample.row_weights.sum()
            / n
        )
        findings, resid = by_double_selection(
            targets, chosen, 0 if base is None else variance, runner
        )
    if base is not None:
        _mend_separation(base, targets, parts, chosen, findings, is_tall)

    p = len(labels)
    columns = np.column_stack(
        [findings.values, findings.errors, findings.df, findings.stretch, findings.pvalues]
    )
    clusters = np.full((labels.max() + 1, 5), np.nan)
    clusters[shared] = columns[p:]
    sizes, lone = np.bincount(labels), np.flatnonzero(np.bincount(labels)[labels] == 1)
    clusters[labels[lone]] = columns[lone]
    clusters[labels[lone], :2] *= np.column_stack([parts.covariances, spreads])[lone]
    clusters[labels[lone], 3] *= parts.covariances[lone]
    least = least_by(labels, findings.pvalues[:p]) * np.bincount(labels, usable)
    clusters[:, 4] = np.where(np.isnan(findings.joint_pvalues), least, findings.joint_pvalues)
    tests = (
        findings.component_pvalues / _COMPONENT,
        least / _MEMBERS,
        findings.joint_pvalues / _JOINT,
    )
    clusters[shared, 4] = np.fmin.reduce(tests)[shared]
    clusters[:, 4] = np.nan_to_num(clusters[:, 4], nan=1).clip(max=1)

    intercept = _intercept(
        targets,
        findings,
        level,
        resid,
        linear.means(sample.x.T) if sample.has_level else parts.means,
    )
    whole = np.setdiff1d(np.flatnonzero(sizes > 1), np.append(shared, labels[sample.kept]))
    everything = [
        np.delete(findings.pvalues[:p], sample.kept),
        findings.component_pvalues,
        findings.joint_pvalues[whole],
        marginal,
    ]
    noise = 0.0
    if is_tall and sample.family.is_linear:
        left = (
            sample.y - sample.shift - intercept[0] - sample.x @ np.nan_to_num(findings.values[:p])
        )
        noise = np.average(left**2, weights=sample.row_weights) / (
            1 - (len(chosen) + sample.intercept) / len(left)
        )
    table = np.vstack([intercept, columns[:p], clusters])
    return Analysis(
        table, findings.root, np.concatenate(everything), np.sign(weights), is_tall, float(noise)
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


def _scanned_atoms(footing: Footing, parts: _Components, principal: Latents) -> Ints:
    sample, labels, p = footing.sample, parts.labels, len(parts.labels)
    scan, mixing = scan_adaptively(footing, labels, principal), variable_mixing(sample)
    spans = {labels[unit.columns[0]]: unit.span for unit in sample.units}
    atoms = sample.kept.tolist()
    for cluster, variable in zip(scan.clusters[scan.kept], scan.variables[scan.kept], strict=True):
        if cluster in spans and (variable < 0 or mixing[variable].nnz > 1):
            atoms += spans[cluster].tolist()
        else:
            atoms += (
                mixing[variable].indices.tolist()
                if variable >= 0
                else [p + parts.shared.searchsorted(cluster)]
            )
    return np.array(list(dict.fromkeys(atoms)), dtype=int)


def _targets(
    sample: Sample, base: Anchor | None, parts: _Components, usable: Mask, n: float
) -> tuple[Targets, float]:
    """With the mean of the working response."""
    p, linear = (
        len(usable),
        base.linear
        if base
        else sample.family.linearised(sample.y, sample.row_weights, sample.shift[None]),
    )
    eta = base.fit.eta[0] - sample.shift if base else np.zeros(len(sample.y))
    surplus = linear.constant @ linear.resid * sample.has_level
    response = linear.embed(eta, sample.intercept) + linear.resid - surplus * linear.constant
    level = float(linear.means(eta) + surplus / np.linalg.norm(linear.roots)) * sample.has_level

    atoms, members = np.empty((p + len(parts.shared), len(sample.y))), members_of(parts.labels)
    for part in chunks(np.arange(p), len(sample.y)):
        atoms[part] = linear.embed(sample.x.T[part] - parts.means[part, None], sample.intercept)
    for row, cluster in zip(atoms[p:], parts.shared, strict=True):
        row[:] = parts.loadings[members[cluster]] @ atoms[members[cluster]]
    lengths = np.sqrt(np.einsum("ji,ji->j", atoms, atoms))
    lengths[lengths == 0] = 1
    atoms /= lengths[:, None]
    of_components = np.ones(len(members))
    of_components[parts.shared] = lengths[p:]
    weights = parts.loadings * lengths[:p] / of_components[parts.labels]
    sandwich = Sandwich(linear, sample.subjects, response)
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


def _mend_separation(
    base: Anchor,
    targets: Targets,
    parts: _Components,
    chosen: Ints,
    findings: Findings,
    is_tall: bool,
) -> None:
    """Near separation Wald's test has no power, and the profile likelihood's stands in."""
    from scipy.special import chdtrc

    sample, p = targets.sample, len(parts.labels)
    inflation = sample.row_weights.sum() / targets.n_effective
    for term, atom in enumerate(chosen):
        spread = parts.spreads[atom] if atom < p else 1.0
        error = np.nan_to_num(findings.errors[atom], nan=0, posinf=np.inf) * spread
        if error == 0 or (found := profile(base, term, error, inflation)) is None:
            continue
        cluster = parts.labels[atom] if atom < p else parts.shared[atom - p]
        if (component := targets.components[cluster]) >= 0:
            rivals = len(targets.members[cluster]) if atom < p else 1
            findings.component_pvalues[cluster] = min(
                findings.component_pvalues[cluster], rivals * chdtrc(1, found[1])
            )
        if not is_tall and atom < p and component >= 0:  # Its near-copies might serve as well.
            terms = np.vstack([base.fit.terms, parts.values(sample.x, np.array([component]))])
            found = profile(anchor(sample, terms), term, error, inflation)
        if found is not None:
            estimate, statistic, near, far = found
            error = abs(estimate - near) / 1.96 / spread
            if atom < p:
                findings.root[atom + 1] *= error / (
                    np.linalg.norm(findings.root[atom + 1]) + 1e-300
                )
            findings.values[atom], findings.errors[atom], findings.df[atom] = (
                estimate / spread,
                error,
                np.inf,
            )
            findings.stretch[atom], findings.pvalues[atom] = (
                (far + near - 2 * estimate) / spread,
                chdtrc(1, statistic),
            )
