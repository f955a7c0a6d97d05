"""Terms whose findings do not depend on how the design happens to be coded.

As a column, a × b is nearly a copy of a wherever b is far from 0, and the coefficient of a is its
effect at b = 0. So a product is replaced by what its lower terms leave of it. It is then found only
if the variables interact, and the effect of a is that over all the rows.
"""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Ints
from scvstats._posterior.model_space import ModelSpace


def recoded(space: ModelSpace, lower: dict[int, Ints]) -> ModelSpace:
    """The space with each product less its fit on the columns ``lower`` than it.

    A factor that has a column for every level is taken against its first.
    """
    from scipy import sparse

    sample, p = space.sample, len(space.means)
    rows: list[Ints] = [np.arange(p)]
    columns, entries = rows.copy(), [np.ones(p)]
    roots = np.sqrt(sample.row_weights)
    for product, others in lower.items():
        used = np.append(others, product)
        scaled = (sample.x.T[used] - space.means[used, None]) * roots / space.spreads[used, None]
        slopes = np.linalg.lstsq(scaled[:-1].T, scaled[-1], rcond=None)[0]
        rows.append(np.full(len(others), product))
        columns.append(others)
        entries.append(-slopes * space.spreads[product] / space.spreads[others])
    for unit in sample.units:
        if unit.is_factor and sample.intercept and len(unit.columns) == len(unit.names):
            rows.append(np.full(len(unit.columns), unit.columns[0]))
            columns.append(unit.columns)
            entries.append(-np.ones(len(unit.columns)))
    places = np.concatenate(rows), np.concatenate(columns)
    recoding = sparse.csr_matrix((np.concatenate(entries), places), (p, p))

    mixing = space.mixing.tocoo(copy=True)
    is_level = np.isin(space.numbers, space.table.levels)[mixing.row]
    mixing.data[is_level] = mixing.data[is_level].round(12)  # Or equal entries would not cancel.
    # A product's cell leans on lower terms, which are no part of what they leave.
    mixing.data *= space.clusters[mixing.row] == space.table.labels[mixing.col]
    return replace(space, mixing=mixing.tocsr() @ recoding)
