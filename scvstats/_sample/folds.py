"""Random sets of rows that never separate the rows of one subject.

The subjects stand in a random queue, one stratum after another. Taking evenly spaced places in it
then takes each stratum in proportion.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Ints
from scvstats._sample.sample import Sample

_MATCHED = 20  # Strata of fewer rows are matched sets, if there are at least so many.


class Fold(NamedTuple):
    """The rows that a fit sees, and those that score it. Some rows may be in neither."""

    train: Ints
    test: Ints


def hold_out(sample: Sample, rng: np.random.Generator, share: float = 0.5) -> Fold:
    """The fold that holds out a random share of the subjects."""
    sample = _with_whole_sets(sample)
    total = sample.n_subjects
    count = min(max(round(share * total), 1), total - 1)
    places = ((np.arange(count) + rng.random()) * total / count).astype(int)
    return _without(sample, _queue(sample, rng)[places.clip(max=total - 1)])


def cross_validation(sample: Sample, rng: np.random.Generator, count: int) -> list[Fold]:
    """Folds that hold out each subject once. There are no more folds than subjects."""
    sample = _with_whole_sets(sample)
    queue, count = _queue(sample, rng), min(count, sample.n_subjects)
    return [_without(sample, queue[fold::count]) for fold in range(count)]


def _with_whole_sets(sample: Sample) -> Sample:
    """Matched sets count as subjects, since a case without its controls tells nothing."""
    sets = sample.model_strata
    if sets is None or sets.max() + 1 < max(_MATCHED, len(sets) / _MATCHED):
        return sample
    if (
        sample.groups is not None
        and len(np.unique([sample.groups, sets], axis=1).T) > sample.n_subjects
    ):
        return sample  # A subject in several sets could not stay whole.
    return replace(sample, groups=sets)


def _queue(sample: Sample, rng: np.random.Generator) -> Ints:
    """The subjects in random order, stratum by stratum."""
    queue, subjects = rng.permutation(sample.n_subjects), sample.subjects
    if (labels := _strata(sample)) is None:
        return queue
    if subjects.repeat:  # A subject whose rows differ counts under the rarest of their labels.
        rarity = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
        labels = np.maximum.reduceat(rarity[labels][subjects.order], subjects.bounds[:-1])
    else:
        labels = labels[subjects.order]
    return queue[rng.permutation(labels.max() + 1)[labels[queue]].argsort(kind="stable")]


def _strata(sample: Sample) -> Ints | None:
    """A label for each combination of the kind of outcome with the user's stratum."""
    kinds, strata = sample.family.kinds(sample.y), sample.strata
    if kinds is None or strata is None:
        return strata if kinds is None else kinds
    return np.asarray(kinds * (strata.max() + 1) + strata)


def _without(sample: Sample, subjects: Ints) -> Fold:
    is_held = np.zeros(sample.n_subjects, dtype=bool)
    is_held[subjects] = True
    rows = is_held if sample.groups is None else is_held[sample.groups]
    return Fold(train=np.flatnonzero(~rows), test=np.flatnonzero(rows))
