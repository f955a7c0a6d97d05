"""The terms that a model may hold: the sampler's D, on the scale that its priors assume.

They are each cluster's principal component, and then each variable by itself. The variables are the
free columns, the columns of splines and the levels of factors, and are also the background's X. The
level and the kept terms are in every model, so they are partialled out before sampling, and fitted
afterwards.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.blocks import IN_CACHE, in_blocks
from scvstats._numerics.curves import NO_CURVES, Curves
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import EXHAUSTED, TINY
from scvstats._numerics.two_values import two_values
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import loadings_of, principal_of
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import COMPONENT, WHOLE, TermTable


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """The sparse ``mixing`` has a row for each term, which makes it from columns less ``means``.

    ``numbers`` are the terms' own in the ``table``. ``kept`` are the kept columns that earlier ones
    do not span. The rows are worth n, and ``spreads`` are the columns' SDs.

    Any ``curves`` are the sample's last columns and the last terms, each under the number of its
    first source.
    """

    sample: Sample
    table: TermTable
    n: float
    means: Floats
    spreads: Floats
    kept: Ints
    numbers: Ints
    mixing: Any
    curves: Curves = NO_CURVES

    @classmethod
    def of(cls, problem: SelectionProblem, table: TermTable) -> "ModelSpace":
        """The terms in their own units. It holds no copy of the table, as the problem does."""
        sample, principal = problem.sample, principal_of(problem, table.labels)
        splines = [unit.columns for unit in table.units.values() if not unit.names]
        numbers = np.concatenate([table.components, table.free, *splines, table.levels])
        return cls(
            sample=sample,
            table=table,
            n=problem.data.n,
            means=problem.data.means,
            spreads=problem.unwhitened.lengths / np.sqrt(problem.data.n),
            kept=sample.kept[independent(problem.kept)],
            numbers=numbers,
            mixing=table.mixing(loadings_of(problem, table.labels, principal))[numbers],
        )

    def with_curves(self, curves: Curves) -> "ModelSpace":
        """The space with these curves as further variables."""
        from scipy import sparse

        if not curves:
            return self
        x, weights = curves.appended_to(self.sample.x, self.sample.x), self.sample.row_weights
        further = x.T[len(self.means) :]
        means = further @ weights / self.n
        squares = [(each - mean) ** 2 @ weights for each, mean in zip(further, means, strict=True)]
        spreads = np.sqrt(np.divide(squares, self.n))
        is_constant = spreads <= np.sqrt(EXHAUSTED) * np.abs(means)  # A square can be.
        spreads[is_constant] = np.abs(means[is_constant]) + 1
        return replace(
            self,
            sample=replace(self.sample, x=x),
            means=np.append(self.means, means),
            spreads=np.append(self.spreads, spreads),
            numbers=np.append(self.numbers, [term.sources[0] for term in curves.terms]),
            mixing=sparse.block_diag([self.mixing, sparse.eye(len(curves))], format="csr"),
            curves=curves,
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def clusters(self) -> Ints:
        """Each term's cluster."""
        return self.table.clusters[self.numbers]

    @property
    def is_curve(self) -> Mask:
        """Whether each term is one of the ``curves``."""
        return np.asarray(np.arange(len(self)) >= len(self) - len(self.curves))

    @property
    def is_component(self) -> Mask:
        """Whether each term is a cluster's component, and not one of the variables."""
        return np.asarray((self.table.kinds[self.numbers] == COMPONENT) & ~self.is_curve)

    @property
    def components(self) -> Ints:
        """For each term, that which is its cluster's component, or -1."""
        terms = np.full(self.table.n_clusters, -1)
        terms[self.table.shared] = np.arange(len(self.table.shared))
        return np.where(self.is_curve, -1, terms[self.clusters])

    @cached_property
    def as_members(self) -> Any:
        """A sparse row for each component, which makes it from the terms that are its members."""
        from scipy import sparse

        free, count = self.table.free, self.is_component.sum()
        own = self.mixing[count : count + len(free)][:, free].diagonal()
        members = (self.mixing[:count][:, free] @ sparse.diags(1 / own)).tocoo()
        places = members.row, members.col + count
        return sparse.csr_matrix((members.data, places), (count, len(self)))

    def terms_of(self, chosen: Ints) -> Ints:
        """The terms that stand for these of the table. A unit as a whole brings all of its own."""
        units = self.table.clusters[chosen[self.table.kinds[chosen] == WHOLE]]
        is_chosen = np.isin(self.numbers, chosen) | np.isin(self.clusters, units)
        return np.flatnonzero(is_chosen & ~self.is_curve)

    def values(self, terms: Ints) -> Floats:
        """A row for each of these terms."""
        mixing = self.mixing[terms]
        used = np.unique(mixing.indices)
        centred = self.sample.x.T[used]
        centred -= self.means[used, None]
        return np.asarray(mixing[:, used] @ centred)

    def in_blocks(self) -> list[Ints]:
        """All the terms, in blocks whose ``values`` stay in the cache."""
        n = len(self.sample.y)
        components, variables = np.split(np.arange(len(self)), [self.is_component.sum()])
        members_each = len(self.table.free) // max(len(components), 1)
        return in_blocks(components, n * members_each, IN_CACHE) + in_blocks(variables, n, IN_CACHE)

    def standardised(self, by_gap: bool) -> "ModelSpace":
        """The terms at SD 1, or if one has two values and ``by_gap``, with those 2 apart.

        That keeps a rare indicator from being allowed a vast effect (Gelman 2008).
        """
        from scipy import sparse

        scales, weights = np.empty(len(self)), self.sample.row_weights
        for terms in self.in_blocks():
            values = self.values(terms)
            scales[terms] = np.sqrt(np.einsum("ji,ji,i->j", values, values, weights) / self.n)
            if by_gap:
                low, high = two_values(values)
                scales[terms] = np.where(high > low, (high - low) / 2, scales[terms])
        # A term whose columns cancel is only rounding error, which must stay small.
        gross = abs(self.mixing) @ self.spreads
        scales = np.where(scales**2 > EXHAUSTED * gross**2, scales, gross)
        return replace(self, mixing=sparse.diags(1 / np.maximum(scales, TINY)) @ self.mixing)

    def fit_of(self, terms: Ints) -> "Completed":
        """These terms' own fit."""
        return self.completed(np.zeros(len(self.means)), self.values(terms))

    def completed(self, slopes: Floats, further: Floats | None = None) -> "Completed":
        """The model with these slopes of the columns, and the level and kept terms that suit them.

        Any ``further`` variables are fitted too, but are only in the linear predictor.
        """
        sample, means, kept = self.sample, self.means, self.kept
        offset = sample.shift + sample.x @ slopes - means @ slopes
        z = sample.x.T[kept] - means[kept, None]
        z = z if further is None else np.vstack([z, further])

        x = z.T if len(z) else np.zeros((len(offset), 1))
        rest = SelectionProblem.of(replace(sample, x=x, offset=offset, kept=kept[:0], units=[]))
        data = rest.data.only(np.arange(len(z)))
        fit = rest.fitter.fit(data.columns)
        effects = fit.slopes.squeeze(axis=1) / data.lengths
        level = fit.level - effects @ data.means

        slopes = slopes.copy()
        slopes[kept] += effects[: len(kept)]
        columns = self.table.columns
        of_columns, of_curves = np.split(means, [len(columns)])
        model = TermModel(columns, of_columns, None, slopes[:, None], level, self.curves, of_curves)
        return Completed(model, offset + level + effects @ z, effects[len(kept) :])


class Completed(NamedTuple):
    """A model of every column, and its linear predictor with the offset, and ``further`` slopes."""

    model: TermModel
    eta: Floats
    further: Floats
