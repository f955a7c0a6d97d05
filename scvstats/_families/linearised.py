"""A likelihood near one fit, as a least-squares problem with a coordinate for each row.

Near a fit with working weights W, the log-likelihood of a change b in the slopes is -|e - Zb|² / 2,
where Z = √W X and e holds Pearson's residuals. This is one step of iteratively reweighted least
squares. Tests, intervals and averaging all work on Z and e, and so serve every family alike.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks

_RIDGE = 1e-9  # Keeps the leverages of collinear terms finite.


@dataclass(frozen=True, eq=False)
class Linearised:
    """``roots`` is √W and ``resid`` is e, to which the model gives these ``variances``.

    They are None where the model leaves them free. Dot products of variables from ``embed`` are
    the information, and their dot products with ``resid`` are the score.
    """

    roots: Floats
    resid: Floats
    variances: Floats | None

    @property
    def constant(self) -> Floats:
        """The intercept's direction, as a unit vector."""
        return np.asarray(self.roots / np.linalg.norm(self.roots))

    def means(self, values: Floats) -> Floats:
        """The mean of each variable under the working weights."""
        return np.asarray(values @ self.constant**2)

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        """Z as a fresh array, with a row per variable, less what the intercept explains."""
        embedded = np.array(values, order="C")
        if centre:
            embedded -= self.means(values)[..., None]
        embedded *= self.roots
        return embedded

    def variables(self, vectors: Floats) -> Floats:
        """The variables that ``embed`` made these vectors from, up to a constant."""
        return np.asarray(vectors / self.roots)

    def leverages(self, terms: Floats, intercept: bool) -> Floats:
        """The diagonal of the hat matrix of some terms."""
        z = self.embed(terms, intercept)
        whitener = np.linalg.inv(np.linalg.cholesky(z @ z.T + _RIDGE * np.eye(len(z))))
        parts = blocks(z.shape[1], len(z))
        own = np.concatenate([np.sum((whitener @ z[:, rows]) ** 2, axis=0) for rows in parts])
        return np.asarray(own + self.constant**2) if intercept else own

    def contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """Each row's part of the score of some embedded variables."""
        return np.asarray(vectors * resid)

    def left_out_contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """``contributions`` where ``resid`` comes from ``left_out``."""
        return self.contributions(vectors, resid)

    def left_out(
        self,
        basis: Floats,
        resid: Floats,
        subject_totals: Callable[[Floats], Floats],
        inflate: Callable[[Floats], Floats],
    ) -> Floats:
        """A model's residuals as they would be if each subject were left out of it in turn.

        ``subject_totals`` gives each row the sum over its subject. ``inflate`` multiplies each
        subject's values by (I - H)⁻¹, where H is its block of the hat matrix.
        """
        return inflate(resid)

    def optimism(self, k: Ints | int) -> Floats:
        """The factor by which a robust variance is still too small in a model of k terms."""
        return np.ones(np.shape(k))
