"""The posterior over the models of a space, and what its draws imply for columns and rows."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.blocks import IN_CACHE, blocks
from scvstats._numerics.sparse_rows import indicators
from scvstats._numerics.tolerances import EXACT_FIT, FULL_LEVERAGE
from scvstats._posterior.approximation import LEAST_VARIANCE, Approximation
from scvstats._posterior.chains import RotatedModel
from scvstats._posterior.model_space import ModelSpace
from scvstats._posterior.sampler import Draws

_TALL = 3  # Rows per term, from which rotating costs less than the chains save by it.
_MOST_ROTATED = 1_000  # Terms. Rotating costs their square, and the chains visit few of so many.
_LEAST_SHARE = 1e-12  # Of y's sum of squares is left to noise, or an exact fit would have none.


class Posterior:
    """``y`` is the working response beyond the ``fixed`` basis, and ``axes`` are X's components.

    Without a background, those serve only to shorten the rows of a tall table with few terms.
    Any other has None.
    """

    def __init__(self, space: ModelSpace, normal: Approximation, has_background: bool) -> None:
        self.space, self.normal, self.fixed = space, normal, normal.fixed_basis(space)
        self.y = self._beyond_fixed(normal.response(space))
        is_tall = len(self.y) > _TALL * len(space)
        is_rotated = has_background or (is_tall and len(space) <= _MOST_ROTATED)
        z = np.empty((len(space), len(self.y)), float if is_rotated else np.float32)
        for terms in space.in_blocks():
            z[terms] = self._beyond_fixed(normal.embed(space, space.values(terms)))

        self.axes: Floats | None = None
        eigenvalues: Floats = np.zeros(len(self.y))
        response, total = self.y, float(self.y @ self.y)
        if is_rotated:
            eigenvalues, self.axes = _principal_components(z[space.is_component.sum() :])
            z, response = _rotated(z, self.axes), self.axes @ self.y
        self.model = RotatedModel(
            terms=z,
            response=response,
            eigenvalues=eigenvalues,
            outside=max(total - float(response @ response), _LEAST_SHARE * total, LEAST_VARIANCE),
            n=max(space.n - len(space.kept), 3),
            variance=normal.variance,
        )

    def rotated(self, values: Floats) -> Floats:
        """A value for each row, in the coordinates of the model."""
        return values if self.axes is None else self.axes @ values

    def by_row(self, vectors: Floats) -> Floats:
        """The inverse of ``rotated``."""
        return vectors if self.axes is None else vectors @ self.axes

    def row_squares(self) -> Floats:
        """Each row's sum of squares over all the terms."""
        terms = self.model.terms
        parts = (self.by_row(terms[part]) for part in blocks(len(terms), len(self.y)))
        return np.asarray(sum(np.einsum("ji,ji->i", part, part, dtype=float) for part in parts))

    def mean_slopes(self, draws: Draws) -> Floats:
        """The posterior mean of each column's slope, in its own units."""
        penalties, places, counts = np.unique(
            draws.penalties, return_inverse=True, return_counts=True
        )
        totals = indicators(places, len(penalties)).T @ draws.means
        used = np.unique(draws.means.indices)
        fitted = totals[:, used] @ self.model.terms[used].astype(float)
        resids = np.outer(counts, self.model.response) - fitted
        shrunk = np.sum(resids / (penalties[:, None] + self.model.eigenvalues), axis=0)
        of_terms = np.ravel(totals.sum(axis=0)) + self._background(shrunk)
        return np.asarray(self.space.mixing.T @ of_terms / len(draws))

    def drawn_slopes(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """A row of the columns' slopes for each draw, with a background b drawn to go with it.

        That is a draw from b's prior, corrected by the ridge fit of what it then leaves unexplained
        (Bhattacharya, Chakraborty & Mallick 2016).
        """
        model, spreads = self.model, np.sqrt(draws.variances)[:, None]
        penalties = draws.penalties[:, None]
        of_terms = rng.standard_normal(draws.gamma.shape) * ~self.space.is_component
        of_terms *= spreads / np.sqrt(penalties)
        drawn = draws.gamma.tocoo()
        of_terms[drawn.row, drawn.col] += drawn.data
        noise = rng.standard_normal((len(draws), len(model.response))) * spreads
        misfits = model.response - self._fitted(of_terms) - noise
        of_terms += self._background(misfits / (penalties + model.eigenvalues))
        return np.asarray(of_terms @ self.space.mixing)

    def left_out_residuals(self, draws: Draws) -> Floats:
        """Each row's error when the others predict it, with a row for each draw's terms, λ and τ.

        Given those the fit is linear in y, so this is e / (1 - h).
        """
        model, all_weights = self.model, self.model.weights(draws.penalties)
        resids, spares = np.ones((2, len(draws), len(self.y)))
        spares -= np.sum(self.fixed**2, axis=0)
        if self.axes is not None:
            spares -= np.einsum("dm,mi,mi->di", 1 - all_weights, self.axes, self.axes)
        for draw, weights in enumerate(all_weights):
            terms = model.terms[draws.members(draw)].astype(float)
            precision = terms * weights @ terms.T + np.eye(len(terms)) / draws.slabs[draw]
            eigenvalues, vectors = np.linalg.eigh(precision)
            roots = np.sqrt(eigenvalues.clip(1 / draws.slabs[draw]))
            whitened = (vectors / roots).T @ (terms * weights)
            fitted = (1 - weights) * model.response + whitened @ model.response @ whitened
            spares[draw] -= np.sum(self.by_row(whitened) ** 2, axis=0)
            resids[draw] = self.y - self.by_row(fitted)
        return np.asarray(resids / spares.clip(FULL_LEVERAGE))

    def _beyond_fixed(self, vectors: Floats) -> Floats:
        vectors -= vectors @ self.fixed.T @ self.fixed
        return vectors

    def _background(self, shrunk: Floats) -> Floats:
        """b by term, from the residuals over λ plus the eigenvalues."""
        terms, b = self.model.terms, np.empty((*shrunk.shape[:-1], len(self.space)))
        for part in blocks(len(terms), terms.shape[1]):
            b[..., part] = shrunk @ terms[part].T
        b *= ~self.space.is_component
        return b

    def _fitted(self, of_terms: Floats) -> Floats:
        """D times each row of effects. In blocks, the terms are never all in double precision."""
        terms = self.model.terms
        parts = blocks(len(terms), terms.shape[1])
        return np.asarray(sum(of_terms[:, part] @ terms[part] for part in parts))


def _principal_components(x: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues above rounding, and a row for each unit axis. x has a row per variable."""
    is_tall = len(x) < x.shape[1]
    parts = (x[part] for part in blocks(len(x), x.shape[1], least=x.shape[1]))
    gram = x @ x.T if is_tall else sum(part.T @ part for part in parts)
    eigenvalues, vectors = np.linalg.eigh(gram)
    is_real = eigenvalues > EXACT_FIT * eigenvalues[-1]
    eigenvalues, axes = eigenvalues[is_real], vectors.T[is_real]
    return eigenvalues, axes / np.sqrt(eigenvalues)[:, None] @ x if is_tall else axes


def _rotated(z: Floats, axes: Floats) -> Floats:
    rotated = np.empty((len(z), len(axes)), np.float32)
    for part in blocks(len(z), len(axes), IN_CACHE):
        rotated[part] = z[part] @ axes.T
    return rotated
