"""How far the effects that a wide table's scan missed may have diluted an odds or hazard ratio.

Leaving out a column that matters pulls every other log odds ratio toward 0, even if the two are
unrelated, and likewise a log hazard ratio: they are not collapsible. No control mends that,
since nothing is confounded, and tests of no effect stay valid. But an interval for the effect given
all the columns then falls short. For normal columns, Stein's lemma makes the logistic slope

    (1 - h) times the true one,

where h is the share of the working residual's variance that the omitted columns explain. We
estimate h as geneticists do a heritability: along a principal component of the columns with
eigenvalue λ, the residual's variance is 1 - h + hλ. Applying this is ours.
"""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.targets import Targets
from scvstats._numerics.gram_schmidt import beyond, orthonormal
from scvstats._numerics.tolerances import TINY

_SHARES = np.linspace(0, 0.7, 36)  # The prior is flat on these. A scan would not miss more.
_LEAST_EIGENVALUE = 1e-8  # Below it lie the directions that the basis has taken, up to rounding.


def dilution(targets: Targets, chosen: Ints) -> float:
    """1 / (1 - h) at the posterior mean of h, for the model of the ``chosen`` terms."""
    basis = orthonormal(np.vstack([targets.constant, targets.vectors[chosen]]))
    resid = beyond(basis, targets.sandwich.response)
    eigenvalues, squares = _along_components(targets, basis, resid)
    eigenvalues *= (len(resid) - len(basis)) / max(eigenvalues.sum(), TINY)  # Now they average 1.
    # The other components lie in rows with little weight, whose residuals are far from normal.
    squares, eigenvalues = squares[eigenvalues > 1], eigenvalues[eigenvalues > 1]
    variances = 1 + _SHARES[:, None] * (eigenvalues - 1)
    scale = np.mean(np.asarray(targets.sandwich.linear.variances))
    deviances = np.sum(np.log(variances) + squares / scale / variances, axis=1)
    share = np.average(_SHARES, weights=np.exp((deviances.min() - deviances) / 2))
    return float(1 / (1 - share))


def _along_components(targets: Targets, basis: Floats, resid: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of what the basis leaves of the free columns, and the residual's squares."""
    columns, n = targets.table.free, len(resid)
    parts = (targets.vectors[part] for part in targets.in_blocks(columns))
    rests = (part - part @ basis.T @ basis for part in parts)
    if len(columns) >= n:
        eigenvalues, axes = np.linalg.eigh(sum(rest.T @ rest for rest in rests))
        squares = (resid @ axes) ** 2
    else:
        rest = np.vstack([np.empty((0, n)), *rests])
        eigenvalues, axes = np.linalg.eigh(rest @ rest.T)
        squares = (rest @ resid @ axes) ** 2 / eigenvalues.clip(_LEAST_EIGENVALUE)
    is_real = eigenvalues > _LEAST_EIGENVALUE
    return eigenvalues[is_real], squares[is_real]
