"""How well a model fits its own rows, and what a reader should be warned of.

A row is influential if its Cook's (1977) distance, e² h / ((1 - h)² k φ), passes 1. Here e is its
Pearson residual and h its leverage under the working weights, in a model of k terms.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Working
from scvstats._families.concordance import pair_weights
from scvstats._families.dispersion import pearson_dispersion
from scvstats._numerics.blocks import in_blocks
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import EXACT_FIT, FULL_LEVERAGE, TINY
from scvstats._sample.sample import Sample

_COOK = 1  # Cook's distance at which one row moves the fit to the edge of its 50% region.
_DOMINANT = 0.9  # The share of a column's variance at which one cell hides the others.
_LEAST_ROWS = 20  # With fewer, any row may do either.
_EXACT = 1e-12  # Of the null deviance. The residuals of such a fit are only rounding.
_MOST_TERMS = 200  # Beyond this, influence is measured on the fitted values alone.


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Deviances are on the scale of the weights, whose mean is ``mean_weight``.

    They would be ``saturated`` at a perfect fit, which is 0 but for Cox's tied or weighted events.
    ``counts`` are by class, or of censored rows and events. ``spread`` is the SD of the linear
    predictor. ``far_cells`` has the row and column of cells that dominate their columns.
    ``separating`` are columns that alone tell the outcomes apart, and -1 the model as a whole.
    ``separating_levels`` names the levels that do so without a column of their own.
    """

    deviance: float
    null_deviance: float
    mean_weight: float
    dispersion: float
    concordance: float
    counts: Ints
    spread: float
    looks_like_counts: bool
    influential: Ints
    far_cells: Ints
    separating: Ints
    saturated: float
    separating_levels: list[str]

    def without_rows(self) -> "Diagnostics":
        """Rows are numbered afresh, so that they can still be counted but not found."""
        cells = self.far_cells.copy()
        cells[:, 0] = np.unique(cells[:, 0], return_inverse=True)[1]
        return replace(self, influential=np.arange(len(self.influential)), far_cells=cells)


def diagnose(sample: Sample, model: TermModel, df_model: int) -> Diagnostics:
    """The diagnostics of a model of these rows."""
    family, y, n = sample.family, sample.y, len(sample.y)
    own = model.predict(sample.x)
    eta = own + sample.shift
    working = family.working(sample.likelihood, eta)
    chi_square, spent = float(np.sum(working.resid**2)), (df_model + 1) / n
    dispersion = pearson_dispersion(chi_square, sample.row_weights.sum(), spent, 1 / n)
    deviance, null_deviance = _deviances(sample, eta)
    saturated = family.reported_constant(y, sample.given_weights)

    influential, far_cells = np.empty(0, dtype=int), np.empty((0, 2), dtype=int)
    if n >= _LEAST_ROWS:
        far_cells = _far_cells(sample.x)
    if n >= _LEAST_ROWS and deviance > _EXACT * null_deviance:
        distances = cooks_distances(sample, model, working, dispersion)
        found = np.flatnonzero(distances > _COOK)
        influential = found[np.argsort(-distances[found])]
    kinds = family.kinds(y)
    return Diagnostics(
        deviance=deviance + saturated,
        null_deviance=null_deviance + saturated,
        mean_weight=float(sample.given_weights.mean()),
        dispersion=dispersion,
        concordance=_concordance(sample, eta),
        counts=np.empty(0, dtype=int) if kinds is None else np.bincount(kinds, minlength=2),
        spread=float(own.std(axis=1).max()),
        looks_like_counts=family.looks_like_counts(y),
        influential=influential,
        far_cells=far_cells,
        separating=_separating(sample, model, eta),
        saturated=saturated,
        separating_levels=_separating_levels(sample, model),
    )


def _deviances(sample: Sample, eta: Floats) -> tuple[float, float]:
    """The deviance at η and that of no terms, with the rows weighed as they were in the fit."""
    if sample.correlation > 0:
        linear = sample.linearised(eta[0])
        null_resid = linear.embed(sample.y - sample.shift, sample.intercept)
        given, worth = sample.given_weights.mean(), sample.row_weights.mean()
        found = [given * (resid @ resid) / worth for resid in (linear.resid, null_resid)]
    else:
        null = sample.shift + sample.null_level()[:, None] * sample.intercept
        found = list(sample.family.deviances(sample.y, sample.given_weights, np.array([eta, null])))
    deviance, null_deviance = map(float, found)
    return deviance, null_deviance


def _concordance(sample: Sample, eta: Floats) -> float:
    """The AUC or Harrell's C; NaN for a family that has neither."""
    if (survival := sample.family.as_survival(sample.y)) is None:
        return np.nan
    right, pairs = pair_weights(survival, eta[0], sample.row_weights).sum(axis=1)
    return float(right / pairs) if pairs > 0 else np.nan


def cooks_distances(
    sample: Sample, model: TermModel, working: Working, dispersion: float
) -> Floats:
    """Each row's distance. One that has a term to itself has no residual to show, and gets 0."""
    is_small = len(model.effects) < min(_MOST_TERMS, len(sample.y) / 2)
    terms = model.values(sample.x) if is_small else model.predict(sample.x).T
    z = np.column_stack([working.roots, sample.within_strata(terms.T).T * working.roots[:, None]])
    z /= np.linalg.norm(z, axis=0) + TINY
    leverages = np.einsum("ij,ij->i", z @ np.linalg.pinv(z.T @ z, EXACT_FIT, hermitian=True), z)
    squares, k = np.sum(working.resid**2, axis=0), z.shape[1] * len(working.resid)
    scale = sample.family.scale(dispersion, dispersion) + TINY
    distances = squares * leverages / (1 - leverages).clip(FULL_LEVERAGE) ** 2 / (k * scale)
    return np.where(leverages < 1 - FULL_LEVERAGE, distances, 0)


def _far_cells(x: Floats) -> Ints:
    """The row and column of each cell that holds nearly all of its column's variance."""
    cells = []
    for columns in in_blocks(np.arange(x.shape[1]), len(x)):
        squares = np.square(x.T[columns] - x.T[columns].mean(axis=1, keepdims=True))
        for j in np.flatnonzero(squares.max(axis=1) > _DOMINANT * squares.sum(axis=1)):
            # A rare indicator also has one dominant cell, but little else that varies.
            if len(np.unique(x[:, columns[j]])) > len(x) / 4:
                cells.append((squares[j].argmax(), columns[j]))
    return np.array(cells, dtype=int).reshape(-1, 2)


def _separating(sample: Sample, model: TermModel, eta: Floats) -> Ints:
    """The model's columns that separate the outcomes, or else -1 if it does so as a whole."""
    family, y, found = sample.family, sample.y, []
    if len(model.columns) < len(y):
        for columns in in_blocks(model.columns, len(y)):
            found += columns[family.separated_by(y, sample.x.T[columns])].tolist()
    if not found and family.is_perfect(y, eta, sample.shift):
        found = [-1]
    return np.array(found, dtype=int)


def _separating_levels(sample: Sample, model: TermModel) -> list[str]:
    """The names of reference levels that separate the outcomes, and have no column to show it."""
    names = []
    for unit in sample.units:
        if unit.is_factor and np.isin(unit.columns, model.columns).any():
            unnamed = np.flatnonzero(np.count_nonzero(unit.levels, axis=0) > 1)
            indicators = 1.0 * (unit.level_of_rows(sample.x) == unnamed[:, None])
            names += [
                unit.names[k] for k in unnamed[sample.family.separated_by(sample.y, indicators)]
            ]
    return names
