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


def test_cross_validation_reduces_the_table_once(monkeypatch):
    calls, reduce = [], standardise._reduce
    monkeypatch.setattr(standardise, "_reduce", lambda *given: calls.append(0) or reduce(*given))
    scvstats.penalized("y ~ .", scvstats.datasets.make_toeplitz(200, 30)[0])
    assert len(calls) == 1
