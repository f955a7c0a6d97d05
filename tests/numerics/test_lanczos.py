"""The first component of many vectors, against the full decomposition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._numerics.lanczos import first_weights


def indicators(sizes):
    columns = np.eye(len(sizes))[1:].repeat(sizes, axis=1)
    return unit_vectors(columns - columns.mean(axis=1, keepdims=True))


@pytest.mark.parametrize("shared", [0, 0.3, 30])
def test_the_weights_are_the_first_singular_vector(shared):
    rng = np.random.default_rng(0)
    vectors = unit_vectors(rng.normal(size=(300, 200)) + shared * rng.normal(size=200))
    found, expected = first_weights(vectors), np.linalg.svd(vectors).U[:, 0]
    assert_allclose(found * np.sign(found @ expected), expected, atol=1e-9)


@pytest.mark.parametrize("sizes", [[3] * 150, np.random.default_rng(0).integers(1, 9, 150)])
def test_tied_components_give_one_of_the_longest_and_always_the_same(sizes):
    vectors = indicators(sizes)
    found = first_weights(vectors)
    assert_allclose(np.linalg.norm(found), 1)
    assert_allclose(np.linalg.norm(found @ vectors), np.linalg.norm(vectors, 2))
    assert_array_equal(found, first_weights(vectors))


def test_vectors_of_zeros_have_weights():
    assert_allclose(np.linalg.norm(first_weights(np.zeros((5, 4)))), 1)
