"""The QR factors of matrices that are too long or too wide for the cache, block by block."""

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.blocks import IN_CACHE, SCRATCH, blocks


def basis_in_order(vectors: Floats) -> Floats:
    """An orthonormal basis, whose first k rows span the first k ``vectors``.

    Long vectors are factored in stretches, and then the stretches' triangles together (Demmel,
    Grigori, Hoemmen & Langou 2012).
    """
    k, n = vectors.shape
    parts = blocks(n, k, IN_CACHE, least=8 * k)
    if len(parts) == 1 or vectors.size <= SCRATCH:
        return np.linalg.qr(vectors.T).Q.T
    factors = [np.linalg.qr(vectors[:, part].T) for part in parts]
    edges = np.cumsum([len(each.R) for each in factors])
    joins = np.split(np.linalg.qr(np.vstack([each.R for each in factors])).Q, edges[:-1])
    return np.hstack([join.T @ each.Q.T for each, join in zip(factors, joins, strict=True)])


def triangle_of(matrix: Floats) -> Floats:
    """The R of its QR factors. Of a wide matrix, the first columns alone decide Q."""
    m, p = matrix.shape
    if p <= m or m == 0:
        return np.asarray(np.linalg.qr(matrix, mode="r"))
    triangle = np.empty((m, p), matrix.dtype)
    q, first = np.linalg.qr(matrix[:, :m])
    for part in blocks(p, m):
        triangle[:, part] = q.T @ matrix[:, part]
    triangle[:, :m] = first
    return triangle
