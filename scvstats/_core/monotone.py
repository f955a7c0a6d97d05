"""One monotone clustering: a score that sums monotone curves and lies close to K values."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._core.agreement import unit_ranks
from scvstats._core.splines import Spline, isplines

_CHUNK = 50_000


@dataclass(frozen=True, eq=False)
class Basis:
    """Standardised I-splines of each variable: variable j has rows ``starts[j] : starts[j + 1]``.

    ``values`` is single precision, since it is several times the size of the data.
    """

    splines: list[Spline]
    values: Floats
    gram: Floats
    starts: Ints
    curvatures: Floats


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit. ``rising`` and ``falling`` are the lengths of the two parts of each block."""

    alpha: float
    beta: Floats
    scores: Floats
    labels: Ints
    within: float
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


@dataclass(frozen=True, eq=False)
class Ordering:
    """The score is the sum of ``curves`` at ``columns``, and ``cuts`` divide it into clusters."""

    columns: Ints
    directions: Ints
    curves: list[Spline]
    cuts: Floats
    converged: bool

    def scores(self, x: Floats) -> Floats:
        """NaN where a selected variable is missing."""
        total = np.zeros(len(x))
        for column, curve in zip(self.columns, self.curves, strict=True):
            total += curve(x[:, column])
        return total

    def labels(self, scores: Floats) -> Ints:
        """0 to K - 1."""
        return self.cuts.searchsorted(scores)

    def reversed(self) -> "Ordering":
        """The same clusters, numbered from the other end."""
        curves = [replace(curve, coefficients=-curve.coefficients) for curve in self.curves]
        return replace(self, directions=-self.directions, curves=curves, cuts=-self.cuts[::-1])


@dataclass(frozen=True, eq=False)
class Description:
    """``ranges`` is (cluster, selected variable, end). ``spearman`` covers every variable."""

    sizes: Ints
    means: Floats
    within: float
    shares: Floats
    ranges: Floats
    standard_means: Floats
    spearman: Floats


def build_basis(
    variables: Iterable[Floats], shape: tuple[int, int], n_basis: int, degree: int
) -> Basis:
    """The basis of p variables of n values, ``shape`` being (n, p). All of them must vary."""
    n, p = shape
    values, splines, starts = np.empty((p * n_basis, n), dtype=np.float32), [], [0]
    parts = [slice(start, start + _CHUNK) for start in range(0, n, _CHUNK)]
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
    from scvstats._kernels import monotone

    if np.ptp(start) == 0:
        return None
    penalties = np.where(only_signed & (signs == 0), np.inf, alpha * np.sqrt(np.diff(basis.starts)))
    scores = (start - start.mean()) / start.std(ddof=1)
    beta, labels, within, status = monotone.alternate(
        basis.values,
        basis.gram,
        basis.starts,
        basis.curvatures,
        penalties,
        signs,
        scores,
        n_clusters,
        tol,
        max_rounds,
    )
    if status == monotone.EMPTY:
        return None
    rising, falling = np.sqrt(
        np.add.reduceat([beta.clip(0) ** 2, beta.clip(None, 0) ** 2], basis.starts[:-1], axis=1)
    )
    return Trial(alpha, beta, scores, labels, within, status == monotone.CONVERGED, rising, falling)


def as_ordering(
    basis: Basis, trial: Trial, columns: Ints, x: Floats, n_clusters: int
) -> Ordering | None:
    """The trial's curves, with exact cuts on the rows of x. ``columns`` places the basis in x."""
    selected = np.flatnonzero(trial.directions)
    curves = [
        replace(
            basis.splines[j],
            coefficients=basis.splines[j].coefficients
            @ trial.beta[basis.starts[j] : basis.starts[j + 1]],
        )
        for j in selected
    ]
    ordering = Ordering(
        columns[selected], trial.directions[selected], curves, np.empty(0), trial.converged
    )
    scores = ordering.scores(x)
    shift, spread = scores.mean() / len(curves), scores.std(ddof=1)
    if (cuts := exact_cuts((scores - scores.mean()) / spread, n_clusters)) is None:
        return None
    curves = [
        replace(curve, coefficients=(curve.coefficients - shift) / spread) for curve in curves
    ]
    return replace(ordering, curves=curves, cuts=cuts)


def exact_cuts(scores: Floats, n_clusters: int) -> Floats | None:
    """The midpoints between the means of the best clusters; None with too few distinct scores."""
    from scvstats._kernels.monotone import best_cuts

    values, weights = np.unique(scores.round(12), return_counts=True)
    if len(values) < n_clusters:
        return None
    counts, sums = np.append(0.0, weights).cumsum(), np.append(0.0, weights * values).cumsum()
    cuts = best_cuts(counts, sums, n_clusters)
    means = np.diff(sums[cuts]) / np.diff(counts[cuts])
    midpoints: Floats = (means[:-1] + means[1:]) / 2
    return midpoints


def describe(ordering: Ordering, x: Floats) -> Description:
    """What the summary says about an ordering of these rows."""
    scores = ordering.scores(x)
    labels, k = ordering.labels(scores), len(ordering.cuts) + 1
    sizes = np.bincount(labels, minlength=k)
    means = np.bincount(labels, scores, k) / sizes
    deviations = scores - scores.mean()
    total = deviations @ deviations
    values, order, starts = (
        x.T[ordering.columns],
        labels.argsort(kind="stable"),
        sizes.cumsum() - sizes,
    )
    grouped, label_ranks = values.take(order, axis=1), unit_ranks(labels[None])[0]
    cluster_means = np.add.reduceat(grouped, starts, axis=1).T / sizes[:, None]
    return Description(
        sizes=sizes,
        means=means,
        within=float(np.sum((scores - means[labels]) ** 2) / total),
        shares=np.array(
            [f(v) @ deviations / total for f, v in zip(ordering.curves, values, strict=True)]
        ),
        ranges=np.stack(
            [end.reduceat(grouped, starts, axis=1).T for end in (np.minimum, np.maximum)], axis=2
        ),
        standard_means=(cluster_means - values.mean(axis=1)) / values.std(axis=1, ddof=1),
        spearman=np.array([unit_ranks(column[None])[0] @ label_ranks for column in x.T]),
    )
