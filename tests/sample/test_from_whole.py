"""A fold of a tall table is the whole less its other rows, unless that would be wrong."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._numerics import standardise
from scvstats._sample.sample import Sample
from tests.definitions import loose_groups

ROWS = np.arange(20, 200)


def changed(column, rows, values):
    def change(sample):
        sample.x[rows, column] = values
        return sample, ROWS

    return change


CHANGES = {
    "plain": lambda sample: (sample, ROWS),
    "no intercept": lambda sample: (replace(sample, intercept=False), ROWS),
    "offset": lambda sample: (replace(sample, offset=np.arange(200.0)), ROWS),
    "weights": lambda sample: (replace(sample, weights=np.arange(1.0, 201)), ROWS),
    "repeated rows": lambda sample: (sample, np.append(ROWS, ROWS[:30])),
    "constant response": lambda sample: (replace(sample, y=np.ones(200)), ROWS),
    "constant": changed(2, slice(None), 0.1),
    "constant in the fold": changed(2, ROWS, 0.1),
    "outlier left out": changed(2, 0, 1e9),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_the_fold_standardised_by_itself(change):
    x, y = loose_groups(0, 200, 9)
    sample, rows = CHANGES[change](Sample(np.asfortranarray(x + 1_000 * np.eye(9)[5]), y))
    found, expected = sample.standardised_from_whole(rows, True), sample.standardised(rows)
    vectors = [np.vstack([each.columns, each.response]) for each in (found, expected)]
    assert_allclose(*(each @ each.T for each in vectors), atol=1e-12)
    for name in ("n", "positions", "means", "lengths", "response_mean", "response_length"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-11, atol=1e-13)


def reductions_of(monkeypatch, data, **options):
    """The number of rows in each reduction that a tuned lasso makes."""
    counts, reduce = [], standardise._reduce

    def counted(x, y, rows, n, *others):
        counts.append(n)
        return reduce(x, y, rows, n, *others)

    monkeypatch.setattr(standardise, "_reduce", counted)
    scvstats.penalized("y ~ .", data, **options)
    return counts


def test_normal_scores_that_each_fold_learns_are_reduced_once_for_it(monkeypatch):
    data = scvstats.datasets.make_toeplitz(200, 30)[0]
    assert (
        reductions_of(monkeypatch, data, gaussianize=True, lambdas=[0.2, 0.1]) == [200] + [180] * 10
    )


def test_cross_validation_reduces_the_table_once(monkeypatch):
    assert reductions_of(monkeypatch, scvstats.datasets.make_toeplitz(200, 30)[0]) == [200]
