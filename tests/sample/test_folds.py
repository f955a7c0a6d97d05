import numpy as np

from scvstats._sample.folds import cross_validation, hold_out
from scvstats._sample.sample import Sample


def test_subjects_are_never_separated():
    groups = np.repeat(np.arange(10), np.arange(1, 11))
    sample, rng = Sample(np.zeros((55, 1)), np.zeros(55), groups), np.random.default_rng(0)
    train, test = hold_out(sample, rng)
    assert sorted([*train, *test]) == list(range(55))
    assert not set(groups[train]) & set(groups[test])


def test_splits_and_folds_keep_the_shares_of_strata():
    strata = np.repeat([0, 1, 2], [40, 16, 4])
    sample, rng = Sample(np.zeros((60, 1)), np.zeros(60), strata=strata), np.random.default_rng(0)
    folds = [fold.test for fold in cross_validation(sample, rng, 4)]
    assert sorted(np.concatenate(folds)) == list(range(60))
    for rows in [hold_out(sample, rng, 0.25).test, *folds]:
        assert np.bincount(strata[rows]).tolist() == [10, 4, 1]
