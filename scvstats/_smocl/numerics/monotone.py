"""One monotone clustering: a score that sums monotone curves and lies close to K values."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import blocks
from scvstats._smocl.numerics.splines import Spline, isplines

_ROWS = 50_000  # So many are taken at a time in double precision.
# Rounding error grows as the square of the chance that two rows tie. At this rate the steps of a
# rating item are no tighter than cuts through a gradient, and the cap leaves a yes/no item a part.
_BLUR, _MOST_BLUR = 15, 1.5
_FINE = 0.025  # With forty values or more, a curve of a few splines cannot find the steps.


@dataclass(frozen=True, eq=False)
class Basis:
    """Standardised I-splines of each variable: variable j has rows ``starts[j] : starts[j + 1]``.

    ``values`` is single precision, since it is several times the size of the data. A value that
    many rows share stands for a range, which ``gram`` counts as further variance in its curve.
    """

    splines: list[Spline]
    values: Floats
    gram: Floats
    starts: Ints
    curvatures: Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit. ``rising`` and ``falling`` are the lengths of the two parts of each block.

    ``hidden`` is the variance that ties keep out of the scores. ``within`` includes it.
    """

    alpha: float
    beta: Floats
    scores: Floats
    labels: Ints
    within: float
    hidden: float
    converged: bool
    rising: Floats
    falling: Floats

    @property
    def directions(self) -> Ints:
        """1 or -1 for each selected variable, and 0 for the others."""
        return np.where(self.rising >= self.falling, 1, -1) * (self.rising + self.falling > 0)

    @property
    def is_monotone(self) -> bool:
        """Whether no block mixes signs."""
        return not (self.rising * self.falling).any()


def blur_of(values: Floats) -> float:
    """The variance hidden in a variable's ties, over that which shows."""
    counts, n = np.unique(values, return_counts=True)[1], len(values)
    ties = float(counts @ (counts - 1.0) / n / (n - 1))
    return min(_BLUR * ties**2, _MOST_BLUR) if ties > _FINE else 0.0


def build_basis(
    variables: Iterable[Floats], shape: tuple[int, int], n_basis: int, degree: int, blurs: Floats
) -> Basis:
    """The basis of p variables of n values, ``shape`` being (n, p). All of them must vary."""
    n, p = shape
    values, splines, starts = np.empty((p * n_basis, n), dtype=np.float32), [], [0]
    parts = blocks(n, 1, _ROWS)
    for x in variables:
        raw = isplines(x, n_basis, degree)
        # Measured from one row, a function keeps its digits in single precision.
        origin = raw(x[:1])[0]
        block = values[starts[-1] : starts[-1] + len(origin)]
        for part in parts:
            block[:, part] = (raw(x[part]) - origin).T
        means = block.mean(axis=1, dtype=float)
        block -= means[:, None].astype(np.float32)
        spreads = np.sqrt(np.einsum("ij,ij->i", block, block, dtype=float) / (n - 1))
        spreads[spreads == 0] = 1
        block /= spreads[:, None].astype(np.float32)
        splines.append(replace(raw, coefficients=(raw.coefficients - origin - means) / spreads))
        starts.append(starts[-1] + len(block))
    values = values[: starts[-1]]
    gram = np.zeros((len(values), len(values)))
    for part in parts:
        chunk = values[:, part].astype(float)
        gram += chunk @ chunk.T
    gram /= n - 1
    for (a, b), blur in zip(itertools.pairwise(starts), blurs, strict=True):
        gram[a:b, a:b] *= 1 + blur
    curvatures = [np.linalg.eigvalsh(gram[a:b, a:b])[-1] for a, b in itertools.pairwise(starts)]
    return Basis(splines, values, gram, np.array(starts), np.array(curvatures))


def fit_once(
    basis: Basis,
    start: Floats,
    n_clusters: int,
    alpha: float,
    signs: Ints,
    *,
    only_signed: bool = False,
    tol: float = 1e-6,
    max_rounds: int = 200,
) -> Trial | None:
    """Alternate from ``start``, or return None if the fit is empty or has too few distinct scores.

    ``signs`` forces the direction of each variable for which it is not 0.
    """
    from scvstats._smocl.numerics import kernels

    if np.ptp(start) == 0:
        return None
    penalties = np.where(only_signed & (signs == 0), np.inf, alpha * np.sqrt(np.diff(basis.starts)))
    scores = (start - start.mean()) / start.std(ddof=1)
    arrays = basis.values, basis.gram, basis.starts, basis.curvatures, penalties, signs, scores
    beta, labels, within, status = kernels.alternate(*arrays, n_clusters, tol, max_rounds)
    if status == kernels.EMPTY:
        return None
    rising, falling = np.sqrt(
        np.add.reduceat([beta.clip(0) ** 2, beta.clip(None, 0) ** 2], basis.starts[:-1], axis=1)
    )
    used = np.flatnonzero(beta)
    hidden = max(float(beta[used] @ basis.gram[np.ix_(used, used)] @ beta[used]) - 1, 0)
    within, converged = (within + hidden) / (1 + hidden), status == kernels.CONVERGED
    return Trial(alpha, beta, scores, labels, within, hidden, converged, rising, falling)
