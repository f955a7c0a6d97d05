"""The published SCV-GS rule (Liu, Wang & Wang 2019): a Gram-Schmidt scan with a Fisher Z test.

The variable whose residual explains most of y becomes a centre, and is projected out of the others.
A variable joins its cluster once it no longer correlates with its own residual at the level α, by
Fisher's z = artanh(r) sqrt(n - 3). That repeats until every variable has a cluster.
"""

from statistics import NormalDist

import numpy as np

from scvstats._arrays import Ints
from scvstats._numerics.gram_schmidt import GramSchmidt
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import EXHAUSTED
from scvstats._selection.clustering.latent import pls_latents
from scvstats._selection.clustering.partition import Partition

_ALPHAS = tuple(float(f"1e-{power}") for power in range(1, 11))


def cluster_by_redundancy(data: Standardised, alpha: float | None = None) -> Partition:
    """Cluster at the given level, or at the one that maximises the integrated PLS criterion."""
    alphas = _ALPHAS if alpha is None else (alpha,)
    scans = [_scan(data, each) for each in alphas]
    scores = np.array([_integrated_pls_criterion(data, labels) for labels, _ in scans])
    # The same clusters found in another order can differ by rounding, and count as a tie.
    best = int(np.argmax(scores >= scores.max() * (1 - 1e-12)))
    labels, centres = scans[best]
    return Partition(
        labels=labels,
        centres=centres,
        path={
            "alpha": np.array(alphas),
            "n_clusters": np.array([len(found) for _, found in scans]),
            "criterion": scores,
            "chosen": np.arange(len(scores)) == best,
        },
    )


def _scan(data: Standardised, alpha: float) -> tuple[Ints, Ints]:
    """Labels and centres for one significance level."""
    # A variable correlates sqrt(left) with its own residual, so the test is a cut-off on left.
    critical = np.tanh(-NormalDist().inv_cdf(alpha / 2) / np.sqrt(max(data.n - 3, 1)))
    redundant_below = max(critical**2, EXHAUSTED)
    state = GramSchmidt(data.columns, data.response)
    labels = np.full(len(data.columns), -1)
    centres: list[int] = []
    while (free := labels < 0).any():
        centre = int(np.where(free, state.gains(), -1).argmax())
        state.absorb(data.columns[centre])
        labels[free & (state.left <= redundant_below)] = len(centres)
        centres.append(centre)
    return labels, np.array(centres)


def _integrated_pls_criterion(data: Standardised, labels: Ints) -> float:
    """Our reconstruction of the paper's criterion: the mean of Var(t) |Cor(t, y)| over clusters."""
    latents = pls_latents(data.columns, data.response, labels)
    return float(np.mean(latents.lengths**2 * latents.correlations(data.response)))
