"""What may bend or enter a product, and which of very many sources deserve a closer look.

A source goes by its number in the table of terms. It is a column, kept or free, a cluster's
principal component or a factor's level. A spline is a curve already, and is no source.
"""

from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.curves import Source
from scvstats._numerics.tolerances import EXHAUSTED, TINY
from scvstats._numerics.two_values import two_values
from scvstats._sample.sample import Sample
from scvstats._selection.terms import WHOLE, TermTable

_ROUGH_KNOTS = (-1, 0, 1)  # In SDs from the mean. They need no sorting, as quantiles would.


class Sources:
    """``mixing`` makes each of the ``table``'s terms from the columns less their ``means``.

    ``free`` are the sources that a model may take as straight terms, and ``kept`` those that every
    model has. ``n_numeric`` of them all have more than two values.
    """

    def __init__(
        self, sample: Sample, table: TermTable, mixing: Any, means: Floats, latent_only: bool
    ) -> None:
        self.table, self.mixing, self.means, self.x = table, mixing, means, sample.x
        is_alone = table.component_of[table.labels[table.free]] < 0
        columns = table.free[is_alone] if latent_only else table.free
        self.free = np.concatenate([table.components, columns, table.levels])
        units = [k for k, unit in table.units.items() if np.isin(unit.columns, sample.kept).all()]
        in_units = [column for k in units for column in table.units[k].columns]
        alone = np.setdiff1d(sample.kept, in_units).astype(int)
        self.kept = np.concatenate([alone, *map(table.levels_of, units)])
        is_numeric = np.isnan(two_values(sample.x.T)[0])
        self.n_numeric = len(table.components) + int(is_numeric[np.append(columns, alone)].sum())

    def __getitem__(self, key: int) -> Source:
        entries = slice(*self.mixing.indptr[key : key + 2])
        columns, (variable,) = self.mixing.indices[entries], self.table.variables(np.array([key]))
        means, loadings = self.means[columns], self.mixing.data[entries]
        return Source(columns.astype(int), means, loadings, int(variable), float(means @ loadings))

    def of_term(self, term: int) -> list[int]:
        """The sources that a straight term brings into a model."""
        if self.table.kinds[term] != WHOLE:
            return [term]
        return list(self.table.levels_of(self.table.clusters[term]).tolist())

    def most_promising(self, resid: Floats, count: int) -> Ints:
        """The free sources in which a line and one rough bend explain most of some residuals."""
        scores, mixing = np.empty(len(self.free)), self.mixing[self.free]
        for part in blocks(len(scores), len(resid), IN_CACHE):
            scores[part] = _explained(mixing[part] @ self.x.T, resid - resid.mean())
        return np.asarray(self.free[np.sort(np.argsort(-scores, kind="stable")[:count])])


def _explained(values: Floats, resid: Floats) -> Floats:
    """The sum of squares that each variable's line and its best rough bend explain together."""
    n, z = len(resid), values - values.mean(axis=1, keepdims=True)
    z /= np.sqrt(np.einsum("ji,ji->j", z, z) / n + TINY)[:, None]
    along, best = z @ resid, np.zeros(len(z))
    for knot in _ROUGH_KNOTS:
        bent = np.abs(z - knot)
        slopes = np.einsum("ji,ji->j", bent, z) / n
        variances = 1 + knot**2 - bent.mean(axis=1) ** 2 - slopes**2
        gains = (bent @ resid - slopes * along) ** 2
        best = np.maximum(best, gains / np.where(variances > EXHAUSTED, variances, np.inf))
    return np.asarray((along**2 + best) / n)
