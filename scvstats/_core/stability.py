"""The number of monotone clusters, chosen by how well subsamples agree."""

import itertools
from collections.abc import Sequence
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._core.agreement import adjusted_rand, kendall_tau
from scvstats._core.parallel import Runner
from scvstats._core.resample import Sample
from scvstats._core.smocl import Settings, prepare, search

_SHARE = 0.8
_TOLERANCE = 0.04


def stability(
    sample: Sample,
    settings: Settings,
    start: Floats | None,
    candidates: Sequence[int],
    n_subsamples: int,
    runner: Runner,
) -> dict[str, Floats | Ints]:
    """For each K, the mean agreement of every pair of subsamples on the rows that they share.

    The choice is the largest K that is nearly as stable as any, since merging true clusters is
    stable too.
    """
    task = partial(_label_subsample, sample, settings, start, candidates)
    labels = np.array(runner.repeat(task, n_subsamples, "stability"))
    agreements = np.array(
        [
            [_agreement(a, b) for a, b in itertools.combinations(labels[:, position], 2)]
            for position in range(len(candidates))
        ]
    )
    rand, tau = agreements.mean(axis=1).T
    chosen = np.flatnonzero(rand >= rand.max() - _TOLERANCE)[-1]
    return {
        "n_clusters": np.array(candidates),
        "ari": rand,
        "ari_sd": agreements[:, :, 0].std(axis=1),
        "kendall_tau": tau,
        "chosen": np.arange(len(candidates)) == chosen,
    }


def _label_subsample(
    sample: Sample,
    settings: Settings,
    start: Floats | None,
    candidates: Sequence[int],
    rng: np.random.Generator,
) -> Ints:
    """A row of labels for each K, with -1 outside the subsample or where no fit was found."""
    rows = sample.hold_out(rng, _SHARE)
    labels = np.full((len(candidates), len(sample.x)), -1)
    problem = prepare(
        sample.learnt_on(rows).take(rows).x, settings, None if start is None else start[rows]
    )
    for position, n_clusters in enumerate(candidates):
        if problem and (trials := search(problem, settings, n_clusters, 1).trials):
            labels[position, rows] = trials[0].labels
    return labels


def _agreement(a: Ints, b: Ints) -> tuple[float, float]:
    shared = (a >= 0) & (b >= 0)
    if shared.sum() < 2:
        return 0.0, 0.0
    # Either fit may number its clusters from either end.
    return adjusted_rand(a[shared], b[shared]), abs(kendall_tau(a[shared], b[shared]))
