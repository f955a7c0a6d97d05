"""Which latent variables, or single variables, enter the regression."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.forward import EXACT_FIT, run_scan

_PATIENCE = 10  # Steps without a new best: collinear columns may pay only in combination.


@dataclass(frozen=True, eq=False)
class Scan:
    """The terms tried, in order of entry; ``kept`` lists the steps that the model keeps.

    A term is a cluster's latent variable (``variables`` is -1) or one variable of that
    cluster. ``scores[m]`` is the criterion of the first m terms, 0 for the empty model.
    """

    clusters: Ints
    variables: Ints
    scores: Floats
    kept: Ints


def scan_by_ebic(axes: Floats, response: Floats, n: int) -> Scan:
    """The papers' scan (Wang 2009): latent variables only, cut by the extended BIC."""
    cost = np.log(n) + 2 * np.log(len(axes))
    steps = min(2 * int(n / np.log(n)), n - 2)
    entered, scores = run_scan(
        axes, response, n, lambda terms: np.full(len(axes), (len(terms) + 1) * cost), steps, steps
    )
    kept = np.arange(scores.argmin())
    return Scan(np.array(entered, dtype=int), np.full(len(entered), -1), scores, kept)


def scan_adaptively(
    columns: Floats, response: Floats, n: int, labels: Ints, axes: Floats, latent_only: bool
) -> Scan:
    """Our scan, in which single variables compete with the latent variables of clusters.

    The k-th term of a kind with N candidates costs ln n + 2 ln(N / k): much for the luckiest of
    many, and less as the model shows that effects are common.
    """
    sizes = np.bincount(labels)
    shared = np.flatnonzero(sizes > 1)
    candidates = np.vstack([axes[shared], columns])
    is_single = np.arange(len(candidates)) >= len(shared)

    def cost(terms: list[int], more_latent: int = 0, more_single: int = 0) -> float:
        n_single = int(is_single[terms].sum())
        used = len(terms) - n_single + more_latent, n_single + more_single
        total = sum(
            k * math.log(n) + 2 * (k * math.log(max(count, 1)) - math.lgamma(k + 1))
            for k, count in zip(used, (len(shared), len(columns)), strict=True)
        )
        return total * n / (n - sum(used) - 2)  # The small-sample correction of AICc.

    def run(allowed: Mask, start: list[int]) -> tuple[list[int], Floats]:
        def penalty(terms: list[int]) -> Floats:
            return np.where(allowed, np.where(is_single, cost(terms, 0, 1), cost(terms, 1)), np.inf)

        steps = min(int(n / np.log(n)), n - 4)
        return run_scan(candidates, response, n, penalty, steps, _PATIENCE, start)

    entered, scores = run(np.concatenate([sizes[shared] > 1, sizes[labels] == 1]), [])
    if len(shared) and not latent_only:
        # A greedy scan can be trapped by either kind of first step, so try both.
        anything = np.ones(len(candidates), dtype=bool)
        runs = run(anything, entered[: scores.argmin()]), run(anything, [])
        entered, scores = min(runs, key=lambda each: round(each[1].min(), 6))
    survivors = _prune(candidates, response, n, cost, entered[: scores.argmin()])
    return Scan(
        clusters=np.concatenate([shared, labels])[entered],
        variables=np.where(is_single[entered], np.array(entered, dtype=int) - len(shared), -1),
        scores=scores,
        kept=np.flatnonzero(np.isin(entered, survivors)),
    )


def _prune(
    candidates: Floats,
    response: Floats,
    n: int,
    cost: Callable[[list[int]], float],
    terms: list[int],
) -> list[int]:
    """Drop terms that later ones made needless, one at a time, while the criterion falls."""
    while len(terms) > 1:
        q, r = np.linalg.qr(candidates[terms].T)
        inverse, explained = np.linalg.inv(r), response @ q
        rss = max(np.sum((response - q @ explained) ** 2), EXACT_FIT)
        rises = (inverse @ explained) ** 2 / np.sum(inverse**2, axis=1)
        others = [terms[:k] + terms[k + 1 :] for k in range(len(terms))]
        changes = n * np.log1p(rises / rss) + [cost(each) - cost(terms) for each in others]
        if changes.min() >= 0:
            break
        terms = others[changes.argmin()]
    return terms
