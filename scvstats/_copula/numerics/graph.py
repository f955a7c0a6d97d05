"""Sparse precision matrices along a path of penalties."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.standardise import standardise
from scvstats._selection.clustering.partition import members_of

MAX_SWEEPS = 500  # Well-conditioned problems need tens; this bounds the wait on the others.


@dataclass(frozen=True, eq=False)
class Graph:
    """A precision matrix: its ``diagonal``, and ``values`` at the pairs ``sources < targets``."""

    diagonal: Floats
    sources: Ints
    targets: Ints
    values: Floats
    converged: bool

    def dense(self) -> Floats:
        """The whole matrix."""
        precision = np.diag(self.diagonal)
        precision[self.sources, self.targets] = precision[self.targets, self.sources] = self.values
        return precision

    def components(self) -> list[Ints]:
        """The members of each connected component that has an edge."""
        return _components(len(self.diagonal), self.sources, self.targets)

    def loss(self, sample: Floats) -> float:
        """tr(S T) - ln det T, which is minus twice the log-likelihood per row."""
        precision, alone = self.dense(), np.ones(len(sample), dtype=bool)
        log_determinant = 0.0
        for members in self.components():
            log_determinant += np.linalg.slogdet(precision[np.ix_(members, members)])[1]
            alone[members] = False
        return float(
            np.vdot(sample, precision) - log_determinant - np.log(self.diagonal[alone]).sum()
        )


def correlations(x: Floats, rows: Ints | None = None) -> Floats:
    """The correlation matrix, in which a constant column is unrelated to the others."""
    data = standardise(x, x[:, 0], rows)
    vectors = np.zeros((x.shape[1], data.columns.shape[1]))
    vectors[data.positions] = data.columns
    matrix: Floats = vectors @ vectors.T
    np.fill_diagonal(matrix, 1)
    return matrix


def default_lambdas(sample: Floats) -> Floats:
    """Thirty values down from the least that gives no edge, to a tenth of that."""
    return max(float(np.abs(np.triu(sample, 1)).max()), 1e-10) * np.geomspace(1, 0.1, 30)


def solve_path(
    sample: Floats, lambdas: Floats, penalize_diagonal: bool, tol: float
) -> Iterator[Graph]:
    """Minimise tr(S T) - ln det T + λ sum |T_jk| at each decreasing λ, with warm starts."""
    p = len(sample)
    covariance, slopes = np.eye(p), np.zeros((p, p))
    previous = float(max(default_lambdas(sample)[0], lambdas[0]))
    for penalty in map(float, lambdas):
        # Shrinking the last solution's distance from S gives a feasible, positive definite start.
        covariance = sample + penalty / previous * (covariance - sample)
        np.fill_diagonal(covariance, 1 + penalty * penalize_diagonal)
        previous, converged = penalty or previous, True
        # Variables that no |correlation| above λ links have no edges between them.
        solution = np.diag(covariance.diagonal())
        links = np.nonzero(np.triu(np.abs(sample) > penalty * (1 + 1e-12), 1))
        for members in _components(p, *links):
            block = np.ix_(members, members)
            part, coefficients = covariance[block], slopes[block]
            converged &= _descend(sample[block], penalty, part, coefficients, tol)
            solution[block], slopes[block] = part, coefficients
        covariance = solution
        diagonal = 1 / (covariance.diagonal() - np.einsum("jk,jk->j", slopes, covariance))
        sources, targets = np.nonzero(np.triu((slopes != 0) | (slopes.T != 0), 1))
        forth, back = slopes[sources, targets], slopes[targets, sources]
        values = -(forth * diagonal[sources] + back * diagonal[targets]) / 2
        yield Graph(diagonal, sources, targets, values, converged)


def _descend(
    sample: Floats, penalty: float, covariance: Floats, slopes: Floats, tol: float
) -> bool:
    """Sweep until ``covariance`` and ``slopes`` rest, and say whether they did."""
    from scvstats._copula.numerics.kernels import lasso_sweep

    change = 1e-2
    for _ in range(MAX_SWEEPS):
        # While W is still moving, solving each lasso to the last digit is wasted.
        precision = max(min(change, 1e-2) * 1e-3, tol * 0.1)
        change = lasso_sweep(sample, penalty, covariance, slopes, precision)
        if change < tol and precision <= tol:
            return True
    return False


def _components(p: int, sources: Ints, targets: Ints) -> list[Ints]:
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    links = coo_matrix((np.ones(len(sources), dtype=bool), (sources, targets)), (p, p))
    return [
        each for each in members_of(connected_components(links, directed=False)[1]) if len(each) > 1
    ]
