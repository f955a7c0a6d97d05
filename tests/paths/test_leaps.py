"""Where sweeps crawl, the lasso goes on by Newton steps, with a factor that it keeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import lars_path

import scvstats
from scvstats._numerics.cholesky_kernels import empty_factor, solve_members
from scvstats._paths.descent_kernels import CONVEX, Course, Quadratic, _leap, _update
from scvstats._paths.path import Solver
from scvstats._paths.solvers import LeastSquaresPath


@pytest.fixture(scope="module")
def square():
    rng = np.random.default_rng(0)
    data = scvstats.datasets.make_toeplitz(80, 75)[0].drop(columns="y")
    data = (data - data.mean()) / data.std(ddof=0)
    return data.assign(y=rng.poisson(np.exp(1 + data.iloc[:, :4].sum(axis=1) / 4)))


def test_a_path_near_saturation_is_that_of_least_angle_regression(square):
    x, y = square.drop(columns="y").to_numpy(), square["y"].to_numpy()
    path = scvstats.penalized("y ~ .", square, family="gaussian", tune="ebic").path.iloc[-20:, 1:]
    knots, _, slopes = lars_path(x, y - y.mean(), method="lasso")
    expected = [np.interp(path.index, knots[::-1], each[::-1]) for each in slopes]
    assert_allclose(path.T, expected, atol=Solver.tol)  # Sweeps alone stop far short of it.


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_path_near_saturation_needs_few_sweeps(square, family):
    fit = scvstats.penalized("y ~ .", square, family=family, tune="ebic", max_sweeps=70)
    assert fit.path_table["size"].max() > 65
    assert fit.path_table["converged"].all()


def test_a_factor_is_kept_until_the_curvature_changes():
    vectors = np.random.default_rng(0).normal(size=(5, 9))
    gram, factor = vectors @ vectors.T, empty_factor(5)
    for ridge, members in [(0, [2, 3, 4]), (0, [2, 4, 0]), (0, [2, 4, 0, 1]), (1, [0, 1, 2, 4])]:
        matrix, found = gram + ridge * np.eye(5), np.zeros(5)
        _update(factor, gram, matrix.diagonal() * np.isin(range(5), members))
        solve_members(factor, np.ones(5), found)
        assert factor.members[: factor.size[0]].tolist() == members
        assert_allclose((matrix @ found)[members], 1)


def test_a_leap_slides_along_copies_that_single_precision_has_made_indefinite():
    gram, beta = np.array([[1, 1 + 1e-6], [1 + 1e-6, 1]], np.float32), np.ones(2)
    gradient, ones = np.array([0.1, 0.11]), np.ones(2)  # The second copy fits a little better.
    quadratic = Quadratic(gram, np.arange(3), beta, gradient, ones, ones, empty_factor(2))
    _leap(quadratic, 2, Course(ones, CONVEX, 1.0, 1e-4, 100, False, 2, leaps_early=True), 0.1)
    assert_allclose(beta, [0, 2.01], atol=1e-4)


def test_only_a_tuned_lasso_leaps_early_and_not_one_that_votes(square, monkeypatch):
    courses, run = [], LeastSquaresPath.run

    def recorded(problem, course):
        courses.append(course)
        return run(problem, course)

    def early_in(method, **options):
        courses.clear()
        method("y ~ .", square, family="gaussian", **options)
        return {course.leaps_early for course in courses}

    monkeypatch.setattr(LeastSquaresPath, "run", recorded)
    assert early_in(scvstats.penalized, tune="ebic") == {True}
    assert early_in(scvstats.penalized, tune="ebic", penalty="enet") == {False}
    assert early_in(scvstats.csuv, n_resamples=2) == {False}
