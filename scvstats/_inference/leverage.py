"""How far a new row lies from the training rows, in the terms that a model uses.

A row can be within range in every column and still break their pattern, as a spectrum with one
spike does. Its Mahalanobis distance, which is its leverage, shows that. Where the terms are many,
the leading principal components are measured one by one and all the others together, as
chemometricians do with their T² and Q.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.blocks import in_blocks
from scvstats._numerics.term_model import TermModel
from scvstats._sample.sample import Sample

_MOST_COMPONENTS = 50  # Beyond these, even a spectrum has only noise.
_ROWS_PER_COMPONENT = 4  # With fewer, new rows would lie much further out than those fitted.
_MOST_ROWS = 1_000  # Enough to find so many components.
_LEAST_SPREAD = 1e-5  # Of an SD. It keeps rounding from counting as a departure.
_FAR = 2.5  # Times the farthest training row. Ordinary new rows stay below twice that.


@dataclass(frozen=True, eq=False)
class Leverage:
    """The terms' ``scales``, and principal ``axes`` of the scaled terms with their ``spreads``.

    The last spread is that of what the axes leave. Beyond ``limit`` a row is far out.
    """

    scales: Floats
    axes: Floats
    spreads: Floats
    limit: float

    @classmethod
    def of(cls, sample: Sample, model: TermModel) -> "Leverage":
        """The pattern of the training rows."""
        rows = np.arange(len(sample.y))
        some = rows[:: len(rows) // _MOST_ROWS + 1]
        weights = sample.row_weights[some] / sample.row_weights[some].sum()
        terms = model.values(sample.x, some) * np.sqrt(weights)[:, None]
        scales = np.linalg.norm(terms, axis=0)
        terms /= np.where(scales > 0, scales, 1)
        count = min(terms.shape[1], _MOST_COMPONENTS, len(some) // _ROWS_PER_COMPONENT)
        axes = _leading_axes(terms, count)
        along = terms @ axes.T
        spreads = np.append(np.linalg.norm(along, axis=0), np.linalg.norm(terms - along @ axes))
        found = cls(np.where(scales > 0, scales, 1), axes, spreads.clip(_LEAST_SPREAD), np.inf)
        parts = in_blocks(rows, len(model.columns))
        farthest = max(found.distances(model.values(sample.x, part)).max() for part in parts)
        return replace(found, limit=float(np.ceil(_FAR * farthest)))

    def distances(self, terms: Floats) -> Floats:
        """The Mahalanobis distances of rows with these values of the terms."""
        scaled = terms / self.scales
        along = scaled @ self.axes.T
        across = np.linalg.norm(scaled - along @ self.axes, axis=1)
        return np.asarray(np.linalg.norm(np.column_stack([along, across]) / self.spreads, axis=1))


def _leading_axes(terms: Floats, count: int) -> Floats:
    if terms.shape[1] <= len(terms):
        return np.asarray(np.linalg.eigh(terms.T @ terms)[1].T[::-1][:count])
    directions = np.linalg.eigh(terms @ terms.T)[1].T[::-1][:count] @ terms
    return np.asarray(np.linalg.qr(directions.T)[0].T)
