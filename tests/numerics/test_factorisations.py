"""Bases and factors that are made in blocks, against LAPACK's on the whole."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from scvstats._numerics.gram_schmidt import (
    independent,
    inverse_triangle,
    orthonormal,
    slopes_on,
    unit_vectors,
)
from scvstats._numerics.qr import basis_in_order, triangle_of
from scvstats._numerics.stacked import Stacked


def vectors_of(count, length):
    return unit_vectors(np.random.default_rng(0).normal(size=(count, length)))


def test_long_vectors_keep_their_order():
    vectors = vectors_of(12, 100_003)
    expected = np.linalg.qr(vectors.T).Q.T
    assert_allclose(np.abs(basis_in_order(vectors) @ expected.T), np.eye(12), atol=1e-12)


@pytest.mark.parametrize("shape", [(30, 50_000), (30, 10), (0, 4)])
def test_the_triangle(shape):
    matrix = vectors_of(*shape)
    assert_allclose(triangle_of(matrix), np.linalg.qr(matrix, mode="r"), atol=1e-12)


@pytest.mark.parametrize("spanned", [[], [3, 70, 71, 249]])
def test_many_vectors(spanned):
    vectors, response = vectors_of(250, 400), np.arange(400.0)
    for j in spanned:
        vectors[j] = unit_vectors(vectors[[1]] + vectors[[j - 1]])
    assert independent(vectors) == [j for j in range(250) if j not in spanned]
    basis = orthonormal(vectors)
    assert_allclose(basis @ basis.T, np.eye(250 - len(spanned)), atol=1e-12)
    assert_allclose(vectors @ basis.T @ basis, vectors, atol=1e-12)
    expected = np.linalg.lstsq(vectors.T, response, rcond=None)[0]
    assert_allclose(slopes_on(vectors, response), expected, atol=1e-8)


@pytest.mark.parametrize("apart", [1, 1e-4])
def test_the_inverse_triangle_makes_many_vectors_orthonormal(apart):
    vectors = vectors_of(250, 400)
    vectors[70] = vectors[3] + apart * vectors[70]
    vectors *= np.geomspace(1e-3, 1e3, 250)[:, None]
    inverse = inverse_triangle(vectors)
    basis = inverse.T @ vectors
    assert_allclose(basis @ basis.T, np.eye(250), atol=1e-10)
    assert not np.tril(inverse, -1).any()


def test_a_basis_of_vectors_that_share_a_strong_factor_stays_orthogonal():
    basis = orthonormal(unit_vectors(vectors_of(1, 400) + 0.05 * vectors_of(251, 400)[1:]))
    assert_allclose(basis @ basis.T, np.eye(250), atol=1e-13)


def test_a_basis_of_near_copies_stays_orthogonal():
    vectors = vectors_of(250, 400)
    for j in range(66, 80):
        vectors[j] = unit_vectors(vectors[[j - 1]] + 3e-5 * vectors[[j]])
    basis = orthonormal(vectors)
    assert_allclose(basis @ basis.T, np.eye(250), atol=1e-13)


def test_stacked_arrays_serve_as_one():
    vectors = vectors_of(9, 5)
    stacked = Stacked(vectors[:0], vectors[:2], vectors[2:7], vectors[7:])
    assert_allclose(stacked.products(vectors[:3]), vectors[:3] @ vectors.T)
    for rows in ([0], [2, 6], [7, 8]):
        assert_allclose(stacked.rows(np.array(rows)), vectors[rows])
