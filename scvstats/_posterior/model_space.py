"""The models that are averaged: the sampler's X and D, on the scale that its priors assume.

The variables X are the free columns, the columns of splines and the levels of factors. The terms D
are each cluster's principal component, and then each variable by itself. The level and the kept
terms are in every model, so they are partialled out before sampling, and fitted afterwards.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.latent import loadings_of, principal_of
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import WHOLE, TermTable


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """``values`` has a row for each variable, which the sparse ``mixing`` makes from the columns.

    The sparse ``terms`` has a row for each term, which makes it from the variables. ``clusters``
    goes by term, and ``start`` are the terms that the scan chose.
    """

    problem: SelectionProblem
    table: TermTable
    values: Floats
    mixing: Any
    terms: Any
    clusters: Ints
    start: Ints

    @classmethod
    def of(cls, problem: SelectionProblem, table: TermTable, chosen: Ints) -> "ModelSpace":
        """``chosen`` are the scan's terms, by their numbers in the table."""
        from scipy import sparse

        n, labels = problem.data.n, table.labels
        loadings = loadings_of(problem, labels, principal_of(problem, labels))
        splines = [unit.columns for unit in table.units.values() if not unit.names]
        variables = np.concatenate([table.free, *splines, table.levels])
        mixing = table.mixing(loadings)[variables]
        values = mixing @ problem.sample.x.T
        scales = _standardise(problem.sample, values, n)

        members = np.flatnonzero(np.isin(table.clusters[variables], table.shared))
        weights = (loadings * np.sqrt(n / (n - 1)))[variables[members]] * scales[members]
        owners = table.shared.searchsorted(table.clusters[variables[members]])
        components = sparse.csr_matrix(
            (weights, (owners, members)), (len(table.shared), len(variables))
        )
        terms = np.append(table.components, variables)
        chosen_units = table.clusters[chosen[table.kinds[chosen] == WHOLE]]
        is_chosen = np.isin(terms, chosen) | np.isin(table.clusters[terms], chosen_units)
        return cls(
            problem=problem,
            table=table,
            values=values,
            mixing=sparse.diags(1 / scales) @ mixing,
            terms=sparse.vstack([components, sparse.eye(len(variables))], format="csr"),
            clusters=table.clusters[terms],
            start=np.flatnonzero(is_chosen),
        )

    @property
    def kept(self) -> Ints:
        """The kept columns that the earlier ones do not span."""
        return self.problem.sample.kept[independent(self.problem.kept)]

    def scanned_predictor(self) -> Floats:
        """The linear predictor of the scan's terms, offset included."""
        no_slopes = np.zeros(len(self.table.columns))
        return self.completed(no_slopes, self.terms[self.start] @ self.values).eta

    def completed(self, slopes: Floats, further: Floats | None = None) -> "Completed":
        """The model with these slopes of the columns, and the level and kept terms that suit them.

        Any ``further`` variables are fitted too, but are only in the linear predictor.
        """
        sample, means, kept = self.problem.sample, self.problem.data.means, self.kept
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
        model = TermModel(self.table.columns, means, None, slopes[:, None], level)
        return Completed(model, offset + level + effects @ z)


class Completed(NamedTuple):
    """A model of every column, and its linear predictor on the rows used."""

    model: TermModel
    eta: Floats


def _standardise(sample: Sample, values: Floats, n: float) -> Floats:
    """Centre and scale each variable in place, and return the scales.

    The scale is the SD, but for a variable of two values it is half their gap (Gelman 2008). A rare
    indicator would otherwise be allowed a vast effect.
    """
    weights, low, high = sample.row_weights, values.min(axis=1), values.max(axis=1)
    has_two = ((values == low[:, None]) | (values == high[:, None])).all(axis=1) & (high > low)
    if sample.intercept:
        values -= (values @ weights / n)[:, None]
    spreads = np.sqrt(np.einsum("ji,ji,i->j", values, values, weights) / n)
    scales = np.maximum(np.where(has_two, (high - low) / 2, spreads), TINY)
    values /= scales[:, None]
    return np.asarray(scales)
