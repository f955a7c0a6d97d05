"""The number of monotone clusters, chosen by how well subsamples agree."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.parallel import Runner
from scvstats._sample.folds import hold_out
from scvstats._sample.sample import Sample
from scvstats._smocl.numerics.agreement import adjusted_rand, kendall_tau, unit_ranks
from scvstats._smocl.numerics.monotone import Trial
from scvstats._smocl.numerics.ordering import exact_cuts
from scvstats._smocl.numerics.search import SearchSettings, pose, search

_SHARE = 0.8  # Two subsamples then share most rows, yet can disagree.
_TOLERANCE, _TOLERANCE_WITH_GAPS = 0.02, 0.06  # Of the Rand index; gaps earn more leeway.
_MOST_COLUMNS = 24  # Subsamples repeat the search fifty times, and orderings use a few columns.
_CONTENDERS_STARTS = 2  # Among those columns, the best two orderings are the leading components.
GAP = 3.7  # Halving a normal cluster gives a separation of 2.6, and a flat one 3.5.


def stability(
    sample: Sample,
    settings: SearchSettings,
    start: Floats | None,
    candidates: Sequence[int],
    n_subsamples: int,
    runner: Runner,
) -> dict[str, Floats | Ints]:
    """For each K, the mean agreement of every pair of subsamples on the rows that they share.

    The choice is the largest K that is nearly as stable as any, since merging true clusters is
    stable too. So, often, is halving one, which is why a K whose cuts all lie in gaps comes first.
    """
    few = _contenders(sample, settings, start, candidates[len(candidates) // 2])
    n_starts = None if few is sample else _CONTENDERS_STARTS
    task = partial(_label_subsample, few, settings, start, n_starts, candidates)
    fits = runner.repeat(task, n_subsamples, "stability")
    labels, separations = map(np.array, zip(*fits, strict=True))
    agreements = np.array(
        [
            [_agreement(a, b) for a, b in itertools.combinations(labels[:, position], 2)]
            for position in range(len(candidates))
        ]
    )
    rand, tau = agreements.mean(axis=1).T
    separation = np.median(separations, axis=0)
    eligible = (rand >= rand.max() - _TOLERANCE_WITH_GAPS) & (separation > GAP)
    chosen = np.flatnonzero(eligible if eligible.any() else rand >= rand.max() - _TOLERANCE)[-1]
    return {
        "n_clusters": np.array(candidates),
        "ari": rand,
        "ari_sd": agreements[:, :, 0].std(axis=1),
        "kendall_tau": tau,
        "separation": separation,
        "chosen": np.arange(len(candidates)) == chosen,
    }


def _contenders(sample: Sample, settings: SearchSettings, start: Floats | None, k: int) -> Sample:
    """Of many columns, those that make or follow one of the best orderings of all the rows."""
    if sample.x.shape[1] <= 2 * _MOST_COLUMNS or settings.rule != "adaptive":
        return sample
    if not (
        (problem := pose(sample, settings, start))
        and (trials := search(problem, settings, k).trials)
    ):
        return sample
    closeness = np.array(
        [
            np.abs(problem.ranks @ unit_ranks(t.scores[None])[0]) + (t.directions != 0)
            for t in trials
        ]
    )
    # The second ordering gets half as many places as the best, and so on.
    places = (-closeness).argsort(axis=1).argsort(axis=1) * np.arange(1, len(trials) + 1)[:, None]
    columns = np.sort(problem.columns[places.min(axis=0).argsort(kind="stable")[:_MOST_COLUMNS]])
    return replace(
        sample, x=sample.x[:, columns], scored=np.flatnonzero(np.isin(columns, sample.scored))
    )


def _label_subsample(
    sample: Sample,
    settings: SearchSettings,
    start: Floats | None,
    n_starts: int | None,
    candidates: Sequence[int],
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """For each K, labels (-1 outside the subsample, or if there is no fit) and their separation."""
    rows = hold_out(sample, rng, _SHARE).test
    labels, separations = np.full((len(candidates), len(sample.x)), -1), np.zeros(len(candidates))
    problem = pose(
        sample.learnt_on(rows).take(rows), settings, None if start is None else start[rows]
    )
    problem = problem and replace(problem, starts=problem.starts[:n_starts])
    for position, n_clusters in enumerate(candidates):
        if problem and (trials := search(problem, settings, n_clusters, 1).trials):
            labels[position, rows] = trials[0].labels
            separations[position] = _separation(trials[0], problem.values, n_clusters)
    return labels, separations


def _separation(trial: Trial, values: Floats, n_clusters: int) -> float:
    """The least distance between the means of neighbouring clusters, in their own SDs.

    Curves bend so as to bunch the scores, and so make a gap in any skewed gradient. Each pair of
    clusters is therefore cut afresh, along the straight line in ``values`` that its scores follow.
    """
    if np.bincount(trial.labels, minlength=n_clusters).min() < 2:
        return 0.0
    selected, distances = values[trial.directions != 0], []
    for label in range(n_clusters - 1):
        rows = np.isin(trial.labels, (label, label + 1))
        x, scores = selected[:, rows].T, trial.scores[rows]
        x = x - x.mean(axis=0)
        straight = x @ np.linalg.lstsq(x, scores - scores.mean(), rcond=None)[0]
        if (cut := exact_cuts(straight, 2)) is None:
            return 0.0
        lower, upper = straight[straight <= cut], straight[straight > cut]
        variance = (lower.var() + upper.var()) / 2 + trial.hidden + 1e-6
        distances.append((upper.mean() - lower.mean()) / np.sqrt(variance))
    return float(min(distances))


def _agreement(a: Ints, b: Ints) -> tuple[float, float]:
    shared = (a >= 0) & (b >= 0)
    if shared.sum() < 2:
        return 0.0, 0.0
    # Either fit may number its clusters from either end.
    return adjusted_rand(a[shared], b[shared]), abs(kendall_tau(a[shared], b[shared]))
