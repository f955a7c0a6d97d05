"""A finished monotone clustering: its curves and cuts, and what they say about some rows."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._smocl.numerics.agreement import unit_ranks
from scvstats._smocl.numerics.monotone import Basis, Trial
from scvstats._smocl.numerics.splines import Spline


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
    from scvstats._smocl.numerics.kernels import best_cuts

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
