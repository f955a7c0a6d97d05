"""From a sample to its findings at any false discovery rate, in a form that needs no rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.binomial import Binomial
from scvstats._numerics.copies import find_originals
from scvstats._numerics.sparse_rows import SparseRows, indicators
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._posterior.findings.bends import bent_columns, with_bends
from scvstats._posterior.findings.candidates import Candidates, find_candidates
from scvstats._posterior.findings.claims import Claims, plainly
from scvstats._posterior.findings.draws import FindingDraws, draw_for_findings
from scvstats._posterior.findings.recoding import recoded
from scvstats._posterior.findings.sizes import effect_weights
from scvstats._posterior.model_space import ModelSpace
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable, with_units


class Finding(NamedTuple):
    """``columns`` come the likeliest first. ``effects`` has one for each draw that holds it.

    Where it ``bends``, those are only of the straight line that fits it best.
    """

    columns: Ints
    is_whole: bool
    probability: float
    effects: Floats
    bends: bool


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the draws say of one linear predictor.

    ``weights`` make each candidate's effect from the draws' ``gamma``, or from those that a
    likelihood's fit ``held`` back. By column, ``ranks`` puts
    the likeliest first, and ``falls`` marks those that fall as their cluster's component rises.
    ``bends`` marks the candidates that are not straight.
    """

    candidates: Candidates
    weights: SparseRows
    gamma: SparseRows
    held: SparseRows
    ranks: Ints
    falls: Mask
    bends: Mask

    def findings(self, fdr: float) -> list[Finding]:
        """The findings at this false discovery rate, the surest first."""
        candidates, rows = self.candidates, self.candidates.chosen(fdr)
        weights, found = self.weights.matrix()[rows], []
        effects = [(weights @ each.matrix().T).toarray() for each in (self.gamma, self.held)]
        for row, sized, held in zip(rows, *effects, strict=True):
            columns = candidates.columns.columns_of(row)
            found.append(
                Finding(
                    columns=columns[self.ranks[columns].argsort()],
                    is_whole=bool(candidates.is_whole[row]),
                    probability=float(candidates.probabilities[row]),
                    effects=_outer(sized[sized != 0], held[sized != 0]),
                    bends=bool(self.bends[row]),
                )
            )
        return found


def _outer(sized: Floats, held: Floats) -> Floats:
    """At each quantile, whichever of two sets of draws is further in the effect's direction.

    Toward separation a quadratic at the fit is so flat that it reaches back across 0. On that side
    the likelihood is steep, and the quadratic that was held back follows it better.
    """
    sign = np.copysign(1, sized.mean())
    return np.asarray(sign * np.maximum(np.sort(sign * sized), np.sort(sign * held)))


@dataclass(frozen=True, eq=False)
class Inclusion:
    """The probability that each column, and each cluster, has an effect of its own."""

    columns: Floats
    clusters: Floats


def weigh_evidence(
    sample: Sample,
    labels: Ints,
    lower: dict[int, Ints],
    steps: Floats,
    model: TermModel,
    rng: np.random.Generator,
) -> tuple[list[Evidence], Inclusion]:
    """The evidence for each linear predictor. Of several classes, each is set against the rest.

    By column, ``labels`` has its cluster, ``lower`` a product's lower columns, and ``steps`` the
    change that its effect is given for. The fitted ``model`` matters only if it has curves.
    """
    samples = [sample]
    if sample.family.n_predictors > 1:
        samples = [replace(sample, y=y, family=Binomial()) for y in sample.family.targets(sample.y)]
    space, originals = _space_for_findings(samples[0], labels, lower, model)
    if len(space) == 0:  # Everything is kept.
        return [], Inclusion(np.ones(len(labels)), np.ones(labels.max() + 1))

    evidence, columns, clusters = [], [], []
    for each in samples:
        draws = draw_for_findings(replace(space, sample=replace(space.sample, y=each.y)), rng)
        claims = Claims.of(space, plainly(space, draws.models.gamma), originals)
        columns.append(claims.column_inclusion())
        clusters.append(claims.chances(claims.touching(labels)))
        evidence.append(
            _evidence(space, draws, claims, columns[-1], steps, bent_columns(model.curves))
        )
    inclusion = Inclusion(np.max(columns, axis=0), np.max(clusters, axis=0))
    inclusion.columns[sample.kept] = 1
    return evidence, inclusion


def _space_for_findings(
    sample: Sample, labels: Ints, lower: dict[int, Ints], model: TermModel
) -> tuple[ModelSpace, Ints]:
    """The terms, of which no product is in a cluster, and each column's first copy."""
    problem, free = SelectionProblem.of(sample), sample.free_columns
    is_product = np.isin(free, list(lower))
    apart = np.where(is_product, labels.max() + 1 + free, labels[free])
    table = TermTable(sample, with_units(sample, np.unique(apart, return_inverse=True)[1]))
    originals = np.arange(len(labels))
    if len(free):
        originals[free] = free[find_originals(problem.data.only(free).columns)]
    space = ModelSpace.of(problem, table)
    del problem  # It holds a copy of the table.
    return with_bends(recoded(space, lower), model).standardised(by_gap=False), originals


def _evidence(
    space: ModelSpace,
    draws: FindingDraws,
    claims: Claims,
    inclusion: Floats,
    steps: Floats,
    bent: Ints,
) -> Evidence:
    from scipy import sparse

    candidates, sets = find_candidates(claims, space.table.labels)
    gamma, mean = plainly(space, draws.sized.gamma), np.ravel(draws.sized.means.mean(axis=0))
    order = _likeliest_first(space, gamma, inclusion)
    ranks, columns = order.argsort(), candidates.columns
    leads = order[np.minimum.reduceat(ranks[columns.columns], columns.edges[:-1])]

    is_drawn = sparse.diags(1.0 * (gamma.getnnz(axis=0) > 0))
    members = sets @ indicators(claims.of_terms, sets.shape[1]).T @ is_drawn
    weights = effect_weights(space, members, leads, candidates.is_whole, mean, steps)
    with_bend = (abs(gamma[:, space.is_curve]) @ members.tocsc()[:, space.is_curve].T).sign()
    bends = 2 * np.ravel(with_bend.mean(axis=0)) > candidates.probabilities
    return Evidence(
        candidates=candidates,
        weights=SparseRows.of(weights),
        gamma=SparseRows.of(gamma),
        held=SparseRows.of(plainly(space, draws.some.gamma)),
        ranks=ranks,
        falls=np.ravel(space.mixing[space.is_component].sum(axis=0))[: len(ranks)] < 0,
        bends=bends | (columns.matrix()[:, bent].getnnz(axis=1) > 0),
    )


def _likeliest_first(space: ModelSpace, gamma: Any, inclusion: Floats) -> Ints:
    """The columns by inclusion. Within a unit, they go by how surely their slopes are not 0."""
    inclusion, sureness = inclusion.copy(), np.abs(space.mixing.T @ np.ravel(gamma.mean(axis=0)))
    sureness *= space.spreads
    for unit in space.sample.units:
        slopes = (gamma @ space.mixing[:, unit.columns]).toarray()
        sureness[unit.columns] = np.abs(slopes.mean(axis=0)) / (slopes.std(axis=0) + TINY)
        inclusion[unit.columns] = inclusion[unit.columns].max()
    return np.lexsort((-sureness[: len(inclusion)], -inclusion))
