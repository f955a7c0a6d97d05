"""The unpenalised fit of some chosen columns."""

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.term_model import TermModel
from scvstats._paths.solve import Path
from scvstats._sample.sample import Sample


def _least_squares(
    data: Standardised, columns: Ints, supports: Mask, priority: Ints | None = None
) -> Floats:
    """Slopes in original units, for each row of ``supports`` over the design ``columns``.

    Of columns that are linearly dependent, the last in ``priority`` gets 0.
    """
    from scvstats._numerics.cholesky_kernels import solve_supports

    if priority is None:
        # With the columns that leave soonest last, a departure disturbs little of the factor.
        priority = supports[::-1].argmax(axis=0).argsort(kind="stable")
    local = data.positions.searchsorted(columns)
    vectors = data.columns[local]
    coefficients = solve_supports(
        vectors @ vectors.T, vectors @ data.response, np.ascontiguousarray(supports), priority
    )
    slopes: Floats = coefficients * (data.response_length / data.lengths[local])
    return slopes


def refit_supports(
    sample: Sample, data: Standardised, columns: Ints, supports: Mask, priority: Ints | None = None
) -> Path:
    """The unpenalised fit of each row of ``supports`` over the design ``columns``."""
    local, count = data.positions.searchsorted(columns), len(supports)
    if sample.family.is_least_squares:
        slopes = _least_squares(data, columns, supports, priority)
        levels = np.full(count, data.response_mean)
    else:
        terms = sample.per_sd(data.columns[local])
        beta = np.zeros((count, len(columns) + 1, len(sample.likelihood.rows.targets)))
        for number, support in enumerate(supports):
            rows = np.append(0, 1 + np.flatnonzero(support))
            start = beta[number - 1, rows] if number else None
            beta[number, rows] = sample.fit(
                terms[support], start=start, tol=1e-3 if count > 1 else 1e-10
            ).coefficients
        beta[:, 1:] *= np.sqrt(data.n) / data.lengths[local, None]
        beta = beta[:, :, 0] if beta.shape[2] == 1 else beta
        levels, slopes = beta[:, 0], beta[:, 1:]
    return Path(np.zeros(count), columns, data.means[local], levels, slopes, np.ones(count, bool))


def refit(
    sample: Sample, data: Standardised, columns: Ints, terms: Ints
) -> tuple[TermModel, float]:
    """The model, and its ridge penalty on the scale of RSS / n (0 if it needs none)."""
    columns = columns[np.isin(columns, data.positions)]
    local = data.positions.searchsorted(columns)
    if sample.family.is_least_squares and len(columns) + sample.intercept >= len(sample.y):
        beta, ridge = _ridge_by_gcv(
            data.columns[local], data.response, len(sample.y) - sample.intercept
        )
        slopes = beta * data.response_length / data.lengths[local]
        return TermModel.on_columns(columns, data.means[local], slopes, data.response_mean), ridge
    # When all levels of a factor are selected, the first becomes the reference.
    priority = np.lexsort((-columns, terms[columns], ~np.isin(columns, sample.kept)))
    support = np.zeros((1, len(columns)), dtype=bool)
    support[0, priority[independent(data.columns[local[priority]])]] = True
    return refit_supports(sample, data, columns, support, priority).model(0), 0.0


def _ridge_by_gcv(vectors: Floats, response: Floats, df: int) -> tuple[Floats, float]:
    """The paper does not say how it tunes ridge; generalised cross-validation is our choice."""
    left, singular, right = np.linalg.svd(vectors, full_matrices=False)
    explained = right @ response
    penalties = singular[0] ** 2 * np.logspace(2, -6, 81)
    kept = singular**2 / (singular**2 + penalties[:, None])
    rss = np.sum((response - (kept * explained) @ right) ** 2, axis=1)
    penalty = penalties[np.argmin(rss / (df - kept.sum(axis=1)) ** 2)]
    return left @ (singular / (singular**2 + penalty) * explained), float(penalty)
