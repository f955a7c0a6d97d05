"""A factor that gains and loses columns, against solving each system afresh."""

import numpy as np
from numpy.testing import assert_allclose

from scvstats._numerics.cholesky_kernels import append, empty_factor, remove, solve_members


def test_any_order_of_arrivals_and_departures_solves_the_same_equations():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(12, 30)) + 3 * rng.normal(size=30)
    gram, relevance, factor, members = (
        vectors @ vectors.T,
        vectors[:, 0].copy(),
        empty_factor(12),
        [],
    )
    for j in rng.integers(12, size=300).tolist():
        if j in members:
            remove(factor, members.index(j))
            members.remove(j)
        else:
            append(factor, j, gram[j], gram[j, j])
            members.append(j)
        found, expected = np.zeros((2, 12))
        solve_members(factor, relevance, found)
        expected[members] = np.linalg.solve(gram[np.ix_(members, members)], relevance[members])
        assert_allclose(found, expected, atol=1e-11)
        assert np.flatnonzero(factor.squares).tolist() == sorted(members)


def test_a_column_that_the_members_span_stays_out():
    vectors = np.array([[1.0, 0], [1, 1], [3, 1]])
    gram, factor = vectors @ vectors.T, empty_factor(3)
    for j in range(3):
        append(factor, j, gram[j], gram[j, j])
    assert factor.members[: factor.size[0]].tolist() == [0, 1]
