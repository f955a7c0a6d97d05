import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

import scvstats
from scvstats.datasets import make_toeplitz
from tests.helpers import matrix


def slope_of(penalty, size, level):
    if penalty == "lasso":
        return level
    return (
        max(level - size / 3, 0)
        if penalty == "mcp"
        else min(level, max(3.7 * level - size, 0) / 2.7)
    )


@pytest.mark.parametrize(
    ("left", "penalty"), [("y", "lasso"), ("y", "mcp"), ("y", "scad"), ("I(y > 7)", "lasso")]
)
@pytest.mark.parametrize("level", [0.02, 0.1])
def test_terms_meet_the_optimality_conditions(table, left, penalty, level):
    data, right = table.assign(h=np.resize([*"pqrst"], 60)), " ~ a + ns(b, df=3) + g + h"
    fit = scvstats.penalized(
        left + right, data, penalty=penalty, by="term", lambdas=level, tol=1e-10
    )
    x, resid = matrix("y" + right, data), fit.resid.to_numpy()
    for _, columns in fit.tidy().groupby("term").groups.items():
        centred = (x[columns] - x[columns].mean()).to_numpy()
        basis = np.linalg.qr(centred)[0]
        pull, effect = np.array([resid, centred @ fit.params[columns]]) @ basis / 60**0.5
        bar, size = level * len(columns) ** 0.5, np.linalg.norm(effect)
        assert (fit.params[columns] != 0).nunique() == 1
        if size:
            assert_allclose(pull, slope_of(penalty, size, bar) * effect / size, atol=1e-7)
        else:
            assert np.linalg.norm(pull) <= bar


def test_by_term_does_not_depend_on_the_coding(table):
    first, second = (
        scvstats.penalized(f"y ~ a + {g}", table, by="term", tol=1e-9) for g in ("g", "C(g, Sum)")
    )
    assert_allclose(first.fittedvalues, second.fittedvalues, atol=1e-6)


@pytest.mark.parametrize("p", [10, 150])
def test_ridge_is_scikit_learns_on_glmnets_scale(p):
    data = make_toeplitz(60, p)[0]
    x = data.drop(columns="y")
    fit = scvstats.penalized("y ~ .", data, penalty="ridge", lambdas=0.7, tol=1e-10)
    peer = Ridge(60 * 0.7 / data.y.std(ddof=0)).fit(x / x.std(ddof=0), data.y)
    assert_allclose(fit.params[1:], pd.Series(peer.coef_, x.columns) / x.std(ddof=0), atol=1e-7)
    assert len(scvstats.penalized("y ~ .", data, penalty="ridge").selected) == p


def test_ridge_by_term_penalises_the_variance_of_a_terms_contribution(table):
    fit, other = (
        scvstats.penalized(
            f"y ~ a + {term}", table, penalty="ridge", by="term", lambdas=0.5, tol=1e-12
        )
        for term in ("g", "relevel(g, 'w')")
    )
    assert_allclose(fit.predict(), other.predict())
    x = np.c_[table.g == "v", table.g == "w", table.a].astype(float)
    covariance = np.cov(x.T, ddof=0)
    penalty = covariance * [[2**0.5, 2**0.5, 0], [2**0.5, 2**0.5, 0], [0, 0, 1]]
    pull = (x - x.mean(axis=0)).T @ table.y / 60
    slopes = np.linalg.solve(covariance + 0.5 / table.y.std(ddof=0) * penalty, pull)
    assert_allclose(fit.params[1:], slopes, rtol=1e-6)


@pytest.mark.parametrize(("n_classes", "keep"), [(26, None), (11, [*"012345"])])
def test_a_path_of_many_classes_goes_on_until_its_error_turns(n_classes, keep):
    rng, y = np.random.default_rng(0), np.arange(12 * n_classes) % n_classes
    x = rng.normal(size=(len(y), 10 if keep else 4))
    x[:, -4:] += 3 * rng.normal(size=(n_classes, 4))[y]
    fit = scvstats.penalized(
        "y ~ .", pd.DataFrame(x).assign(y=y), family="multinomial", keep=keep, cv=3
    )
    assert (fit.predict().idxmax(axis=1) == y).mean() > 0.8
