"""The first principal component of many long vectors, without their matrix of dot products.

With G that matrix, the vectors s, Gs, G²s, ... turn toward its top eigenvector, and the best
combination of them gets there far sooner than the last alone (Lanczos 1950). Where the top
eigenvalue is tied, as it is for a factor with equal levels, the answer is the part of s that lies
in its space, and so is the same on every run. That is not true of ARPACK, which restarts at random.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.gram_schmidt import beyond

_MOST_STEPS = 100  # More are needed only where many components explain all but the same.
_SETTLED = 1e-12  # The length of Gw - λw, over λ.


def first_weights(vectors: Floats) -> Floats:
    """The weights, of length 1, whose sum of the vectors is the longest."""
    basis, images = np.empty((2, _MOST_STEPS, len(vectors)))
    direction: Floats = np.random.default_rng(0).normal(size=len(vectors))
    for k in range(1, _MOST_STEPS + 1):
        basis[k - 1] = direction / np.linalg.norm(direction)
        images[k - 1] = vectors @ (basis[k - 1] @ vectors)
        eigenvalues, mixes = np.linalg.eigh(basis[:k] @ images[:k].T)
        weights = mixes[:, -1] @ basis[:k]
        misfit = mixes[:, -1] @ images[:k] - eigenvalues[-1] * weights
        if np.linalg.norm(misfit) <= _SETTLED * eigenvalues[-1]:
            break
        direction = beyond(basis[:k], misfit)
    return np.asarray(weights)
