"""Clusters of columns so alike that they split CSUV's votes. This is our addition."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.blocks import in_blocks
from scvstats._numerics.standardise import Standardised

LEAST_CORRELATION = 0.8  # Columns this alike can take each other's place on half the rows.
_MOST_CLUSTERED = 2_000  # Linkage needs memory for every pair.


def cluster_voted(data: Standardised, voted: Ints, p: int) -> tuple[Ints, Floats]:
    """Complete linkage on the columns with votes, most frequent first; the others get -1.

    Also returns the sign of each column's correlation with its cluster's first member.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    labels, signs, voted = np.full(p, -1), np.ones(p), voted[:_MOST_CLUSTERED]
    labels[voted] = 0
    if len(voted) > 1:
        vectors = data.columns[data.positions.searchsorted(voted)]
        correlations = vectors @ vectors.T
        tree = linkage(squareform((1 - np.abs(correlations)).clip(0), checks=False), "complete")
        flat = fcluster(tree, 1 - LEAST_CORRELATION, "distance")
        _, firsts, labels[voted] = np.unique(flat, return_index=True, return_inverse=True)
        signs[voted] = np.sign(correlations[np.arange(len(voted)), firsts[labels[voted]]])
    return labels, signs


def attach_unvoted(data: Standardised, labels: Ints, order: Ints) -> Ints:
    """Label every column, numbering the clusters by their first appearance in ``order``.

    A column without a label joins the cluster of its closest labelled column if it correlates
    well with all the labelled members, and otherwise stands alone.
    """
    local = labels[data.positions]
    labelled, rest = np.flatnonzero(local >= 0), np.flatnonzero(local < 0)
    labels = np.where(labels < 0, len(labels) + np.arange(len(labels)), labels)
    vectors = data.coarse[labelled]
    for part in in_blocks(rest, len(labelled)) if len(labelled) else ():
        strengths = np.abs(data.coarse[part] @ vectors.T)
        close = strengths.max(axis=1) >= LEAST_CORRELATION
        strengths = strengths[close]
        nearest = local[labelled[strengths.argmax(axis=1)]]
        elsewhere = local[labelled] != nearest[:, None]
        fits = ((strengths >= LEAST_CORRELATION) | elsewhere).all(axis=1)
        labels[data.positions[part[close][fits]]] = nearest[fits]
    _, firsts, inverse = np.unique(labels[order], return_index=True, return_inverse=True)
    labels[order] = firsts.argsort().argsort()[inverse]
    return labels
