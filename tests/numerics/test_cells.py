"""The search in cells, against all pairs."""

import numpy as np
import pytest

from scvstats._numerics import cells
from scvstats._numerics.copies import find_originals
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.neighbour_kernels import merge_cell
from scvstats._numerics.neighbours import nearest, nearest_outside
from scvstats._numerics.parallel import QUIET, Runner


@pytest.fixture(autouse=True)
def in_cells(monkeypatch):
    """A variable of 3,000 is then in 11 cells, as one of 80,000 is by default."""
    monkeypatch.setattr(cells, "MOST_EXACT", 0)
    monkeypatch.setattr(cells, "_CENTRES", 29)


def pairs(correlation, common=0.0, p=3_000, n=200):
    """Variable j's mate is j + p / 2, and every other mate falls as it rises."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(p // 2, n))
    x = correlation**0.5 * np.tile(shared, (2, 1)) + (1 - correlation) ** 0.5 * rng.normal(
        size=(p, n)
    )
    x += np.tile(rng.uniform(0, common, (p // 2, 1)), (2, 1)) * rng.normal(size=n)
    x[p // 2 :: 2] *= -1
    return unit_vectors(x), np.roll(np.arange(p), p // 2)


def share_found(names, mates):
    return (names == mates[:, None]).any(axis=1).mean()


@pytest.mark.parametrize(("correlation", "least", "most"), [(0.8, 0.99, 1), (0.4, 0.4, 0.9)])
def test_close_pairs_are_found_whatever_their_sign(correlation, least, most):
    vectors, mates = pairs(correlation)
    assert least <= share_found(nearest(vectors, 5, 0.1)[0], mates) <= most


def test_a_common_factor_does_not_hide_the_pairs():
    vectors, mates = pairs(0.7, common=2)
    assert share_found(nearest(vectors, 20, 0.1)[0], mates) > 0.97


def test_adjacent_variables_are_always_compared():
    vectors, mates = pairs(0.5)
    side_by_side = np.roll(np.column_stack([mates, np.arange(3_000)])[:1_500].ravel(), 1)
    found = nearest(vectors[side_by_side], 5, 0.1)[0]
    assert share_found(found[1:-1:2], np.arange(2, 3_000, 2)) == 1


def test_the_most_relevant_miss_no_neighbour_and_are_missed_by_none():
    vectors, mates = pairs(0.5)
    names = nearest(vectors, 5, 0.1, relevance=-1.0 * (np.arange(3_000) < 200))[0]
    assert share_found(names[:200], mates[:200]) == 1
    assert share_found(names[1_500:1_700], mates[1_500:1_700]) == 1
    assert share_found(names[300:1_500], mates[300:1_500]) < 0.95


def test_lists_hold_true_correlations_and_nobody_twice():
    vectors = pairs(0.8)[0]
    names, strengths = nearest(vectors, 8, 0.15, relevance=vectors[:, 0])
    rows, places = np.nonzero(names >= 0)
    exact = np.abs(vectors @ vectors.T)[rows, names[rows, places]]
    np.testing.assert_allclose(strengths[rows, places], exact, atol=1e-5)
    assert exact.min() > 0.149
    assert len({*zip(rows, names[rows, places], strict=True)}) == len(rows)
    assert (rows != names[rows, places]).all()


def test_no_cell_is_vast_where_all_variables_are_alike():
    vectors = unit_vectors(np.ones((3_000, 20)))
    vectors[:100] = 0
    found = cells.find_cells([vectors], QUIET)
    assert max(map(len, found)) < 170
    assert np.bincount(np.concatenate(found))[100:].min() > 2


def test_workers_change_no_list():
    vectors = unit_vectors(np.sign(pairs(0.5, n=24)[0]))  # Most strengths are tied.
    alone, shared = (nearest(vectors, 6, 0.2, Runner(0, k, False)) for k in (1, 3))
    np.testing.assert_array_equal(alone, shared)


def test_the_order_of_the_cells_changes_no_list():
    offers = [(5, 0.5), (3, 0.5), (4, 0.5), (7, 0.6), (7, 0.61), (9, 0.2)]
    for seed in range(20):
        names, strengths = np.full((1, 3), -1, np.int32), np.zeros((1, 3), np.float32)
        for name, strength in np.random.default_rng(seed).permutation(offers):
            found = np.array([[name]], np.int32), np.array([[strength]], np.float32)
            merge_cell(np.array([0]), np.arange(10), *found, names, strengths)
        assert names.tolist() == [[7, 3, 4]]
        assert strengths[0, 0] == np.float32(0.61)


def test_the_nearest_outside_a_cluster():
    vectors, labels = pairs(0.8)[0], np.arange(3_000) % 1_500
    names = nearest_outside(vectors[:600], labels[:600], vectors, labels, 3, QUIET)[0]
    strengths = np.abs(vectors[:600] @ vectors.T) * (labels[:600, None] != labels)
    np.testing.assert_array_equal(np.sort(names), np.sort(np.argsort(-strengths)[:, :3]))


def test_copies_are_found_among_very_many_columns():
    rng = np.random.default_rng(0)
    vectors, expected = unit_vectors(rng.normal(size=(100_000, 12))), np.arange(100_000)
    expected[50_000:51_000] = rng.integers(300, size=1_000)
    vectors = vectors[expected] * rng.choice([-1, 1], (100_000, 1))
    vectors = unit_vectors(vectors + rng.normal(0, 1e-6, vectors.shape))
    vectors[-1] = unit_vectors(vectors[:1] + rng.normal(0, 2e-5, 12))  # Close, and yet no copy.
    np.testing.assert_array_equal(find_originals(vectors), expected)
