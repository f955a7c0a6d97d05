"""How well a model fits its own rows, and what a reader should be warned of."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.term_model import TermModel
from scvstats._numerics.tolerances import TINY
from scvstats._paths.held_out import deviances
from scvstats._sample.sample import Sample

_COOK = 1  # Cook's distance at which one row moves the fit to the edge of its 50% region.
_DOMINANT = 0.9  # The share of a column's variance at which one cell hides the others.
_LEAST_ROWS = 20  # With fewer, any row may do either.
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
    """Of a model of these rows."""
    family, weights, y = sample.family, sample.row_weights, sample.y
    own = np.atleast_2d(model.predict(sample.x).T)
    eta, none = own + sample.shift, np.empty(0, dtype=int)
    if family.is_least_squares:
        null: Floats = (
            sample.shift[None] + np.average(y - sample.shift, weights=weights) * sample.intercept
        )
    else:
        null = sample.fit(np.empty((0, len(y))), tol=1e-14).eta
    resid, roots = family.working(sample.likelihood, eta)
    concordance, survival = np.nan, family.as_survival(y)
    if survival is not None:
        from scvstats._families.concordance_kernels import pair_weights

        right, pairs = pair_weights(*survival, eta[0], weights).sum(axis=1)
        concordance = right / pairs if pairs > 0 else np.nan
    strata = family.kinds(y)
    dispersion = float(
        np.sum(resid**2) / weights.sum() / max(1 - (df_model + 1) / len(y), 1 / len(y))
    )
    mean_weight = 1.0 if sample.weights is None else float(sample.weights.mean())
    deviance, null_deviance = deviances(sample, np.array([eta, null])).tolist()
    if sample.correlation > 0:  # Rows count as they did in the fit.
        linear = sample.linearised(eta[0])
        errors = linear.resid, linear.embed(y - sample.shift, sample.intercept)
        deviance, null_deviance = (mean_weight * (e @ e) / weights.mean() for e in errors)
    saturated = 0.0
    if not family.has_intercept:  # A partial likelihood is reported whole, as R's coxph does.
        saturated = family.likelihood(
            y, weights if sample.weights is None else sample.weights
        ).saturated
    is_whole = family.is_least_squares and y.min() >= 0 and y.max() > 1 and not (y % 1).any()
    terms = model.scores(sample.x) if len(model.effects) < min(_MOST_TERMS, len(y) / 2) else own.T
    variance = dispersion if family.is_least_squares or family.has_dispersion else 1
    return Diagnostics(
        deviance=deviance + saturated,
        null_deviance=null_deviance + saturated,
        mean_weight=mean_weight,
        dispersion=dispersion,
        concordance=float(concordance),
        counts=none if strata is None else np.bincount(strata, minlength=2),
        spread=float(own.std(axis=1).max()),
        looks_like_counts=bool(
            is_whole and (y.min() == 0 or np.mean((y - y.mean()) ** 3) > y.std() ** 3)
        ),
        influential=_influential(terms, resid, roots, variance)
        if len(y) >= _LEAST_ROWS and deviance > 1e-12 * null_deviance
        else none,
        far_cells=_far_cells(sample.x) if len(y) >= _LEAST_ROWS else none.reshape(0, 2),
        separating=none if family.is_least_squares else _separating(sample, model, eta),
        saturated=saturated,
        separating_levels=[] if family.is_least_squares else _separating_levels(sample, model),
    )


def _influential(terms: Floats, resid: Floats, roots: Floats, variance: float) -> Ints:
    z = np.column_stack([roots, terms * roots[:, None]])
    z /= np.linalg.norm(z, axis=0) + TINY
    leverages = np.einsum("ij,ij->i", z @ np.linalg.pinv(z.T @ z, 1e-13, hermitian=True), z)
    distances = (
        np.sum(resid**2, axis=0)
        * leverages
        / (1 - leverages).clip(1e-6) ** 2
        / (z.shape[1] * len(resid) * variance)
    )
    found = np.flatnonzero((distances > _COOK) & (leverages < 1 - 1e-6))
    return np.asarray(found[np.argsort(-distances[found])])


def _far_cells(x: Floats) -> Ints:
    """A rare indicator also has one dominant cell, but nothing else that varies."""
    cells = []
    for part in np.array_split(np.arange(x.shape[1]), x.size // 1_000_000 + 1):
        squares = np.square(x.T[part] - x.T[part].mean(axis=1, keepdims=True))
        for j in np.flatnonzero(squares.max(axis=1, initial=0) > _DOMINANT * squares.sum(axis=1)):
            cells += [(squares[j].argmax(), part[j])] * (len(np.unique(x[:, part[j]])) > len(x) / 4)
    return np.array(cells, dtype=int).reshape(-1, 2)


def _separating(sample: Sample, model: TermModel, eta: Floats) -> Ints:
    """A value that occurs with one outcome alone counts too, if the column is an indicator."""
    family, y = sample.family, sample.y
    columns = model.columns if len(model.columns) < len(y) else model.columns[:0]
    found = columns[family.separated_by(y, sample.x.T[columns])]
    is_perfect = family.is_perfect(y, eta, sample.shift)
    return np.asarray(found if len(found) or not is_perfect else [-1], dtype=int)


def _separating_levels(sample: Sample, model: TermModel) -> list[str]:
    names = []
    for unit in sample.units:
        if unit.is_factor and np.isin(unit.columns, model.columns).any():
            unnamed = np.flatnonzero(np.count_nonzero(unit.levels, axis=0) > 1)
            indicators = 1.0 * (unit.level_of_rows(sample.x) == unnamed[:, None])
            names += [
                unit.names[k] for k in unnamed[sample.family.separated_by(sample.y, indicators)]
            ]
    return names
