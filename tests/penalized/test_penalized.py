import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import comb

import scvstats
from scvstats import ScvstatsError, best_penalized, penalized
from scvstats.datasets import (
    load_tecator,
    make_lasso_example,
    make_toeplitz,
)
from tests.helpers import noise

R_FITS = {
    "ncvreg_lasso": {},
    "glmnet_lasso": {},
    "ncvreg_mcp": {"penalty": "mcp"},
    "ncvreg_scad": {"penalty": "scad"},
    "glmnet_enet": {"penalty": "enet"},
    "glmnet_relaxed_0.5": {"penalty": "relaxed", "relax": 0.5},
    "glmnet_relaxed_0": {"penalty": "relaxed", "relax": 1e-5},
    "ncvreg_lasso_weighted": {"penalty_weights": {"x2": 2}, "keep": "x1"},
}


@pytest.mark.parametrize(("shape", "ratio"), [("tall", 0.001), ("wide", 0.05)])
@pytest.mark.parametrize("name", R_FITS)
def test_paths_match_ncvreg_and_glmnet(reference, shape, ratio, name):
    paths = pd.read_csv(reference / f"csuv/{shape}_paths.csv", index_col=["fit", "index"])
    top = paths.loc[("glmnet_enet" if "enet" in name else "ncvreg_lasso", 0), "lambda"]
    data, expected = pd.read_csv(reference / f"csuv/{shape}.csv"), paths.loc[name]
    lambdas = top * ratio ** np.linspace(0, 1, 100)
    fit = penalized("y ~ .", data, lambdas=lambdas, tol=1e-12, tune="ebic", **R_FITS[name])
    assert_allclose(fit.path.iloc[expected.index].reset_index(), expected, atol=1e-7, rtol=0)


def penalty_slope(name, size, strength, sd):
    return {
        "lasso": strength + 0 * size,
        "enet": strength * (0.5 + 0.5 * size / sd),
        "mcp": np.maximum(strength - size / 3, 0),
        "scad": np.minimum(strength, np.maximum(3.7 * strength - size, 0) / 2.7),
    }[name]


def worst_violation(fit, data, weights=1.0, intercept=True):
    x, y = data.drop(columns="y").to_numpy(), data.y.to_numpy()
    z, sd = x - intercept * x.mean(axis=0), np.sqrt(np.mean((y - intercept * y.mean()) ** 2))
    scales = np.sqrt(np.mean(z**2, axis=0))
    slopes = fit.path.to_numpy()[:, intercept:]
    resid = y - slopes @ x.T - intercept * fit.path.to_numpy()[:, :1]
    gradient = resid @ x / scales / len(y)
    strength = fit.path.index.to_numpy()[:, None] * weights
    bound = penalty_slope(fit.penalty, np.abs(slopes * scales), strength, sd)
    excess = np.where(
        slopes == 0, np.abs(gradient) - bound, np.abs(gradient - np.sign(slopes) * bound)
    )
    return excess.max(axis=1) / sd


@settings(max_examples=150)
@given(
    st.integers(0, 999),
    st.sampled_from(["lasso", "enet", "mcp", "scad"]),
    st.sampled_from([(12, 1), (20, 150), (30, 30), (120, 20)]),
    st.sampled_from([0, 0.7, 0.999]),
    st.booleans(),
)
def test_optimality_conditions(seed, penalty, shape, rho, intercept):
    rng = np.random.default_rng(seed)
    data = make_toeplitz(*shape, n_true=min(3, shape[1]), rho=rho, rng=rng)[0]
    data = (data + 1) * 10.0 ** rng.integers(-7, 4, shape[1] + 1)
    weights = rng.choice([0, 0.5, 1, 3], shape[1], p=[0.02, 0.18, 0.6, 0.2])
    formula = "y ~ ." if intercept else "y ~ . - 1"
    fit = penalized(formula, data, penalty=penalty, penalty_weights=weights, tol=1e-10, tune="ebic")
    assert worst_violation(fit, data, weights, intercept).max() < 1e-7
    assert not fit.path.to_numpy()[0, intercept:][weights > 0].any()


@pytest.mark.parametrize("penalty", ["lasso", "mcp"])
def test_spectra_converge_at_the_default_tolerance(penalty):
    data = (
        scvstats.datasets.load_tecator()
        .drop(columns=["water", "protein"])
        .rename(columns={"fat": "y"})
    )
    fit = penalized("y ~ .", data, penalty=penalty)
    assert (worst_violation(fit, data) * data.y.std() / fit.path.index).max() < 0.1


def test_the_default_grid(reference):
    paths = pd.read_csv(reference / "csuv/wide_paths.csv", index_col="fit").loc["ncvreg_mcp"]
    data = pd.read_csv(reference / "csuv/wide.csv")
    assert_allclose(penalized("y ~ .", data, penalty="mcp").path.index[::3], paths["lambda"])
    tall = make_lasso_example()[0]
    assert 5 <= len(penalized("y ~ .", tall).path) < 100
    assert len(penalized("y ~ .", tall, lambdas=np.geomspace(9, 1e-9, 150)).path) == 150


def test_one_lambda_is_the_same_point_of_the_path():
    data = make_toeplitz(60, 80, rho=0.5)[0]
    path = penalized("y ~ .", data, penalty="mcp", tol=1e-10).path
    alone = penalized("y ~ .", data, penalty="mcp", tol=1e-10, lambdas=path.index[80])
    assert_allclose(alone.params, path.iloc[80], atol=1e-7)


@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + g + a + b"])
def test_no_penalty_is_least_squares(table, formula):
    fit, ols = penalized(formula, table, lambdas=0, tol=1e-12), sm.formula.ols(formula, table).fit()
    assert list(fit.params.index) == list(ols.params.index)
    assert_allclose(fit.params, ols.params)


def test_cross_validation_by_hand():
    data = make_lasso_example(n=48)[0]
    folds = np.arange(48).reshape(4, 12)
    fit = penalized("y ~ .", data, cv=folds, tol=1e-10)
    errors = []
    for fold in folds:
        path = penalized("y ~ .", data.drop(fold), lambdas=fit.path.index, tol=1e-10).path
        predicted = sm.add_constant(data.iloc[fold, :-1]).to_numpy() @ path.to_numpy().T
        errors.append(np.mean((data.y[fold].to_numpy()[:, None] - predicted) ** 2, axis=0))
    mean, se = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / 2
    assert_allclose(fit.path_table[["score", "se"]].T, [mean, se])
    assert fit.chosen_lambda == fit.tuning.idxmin()
    assert_allclose(fit.params, fit.path.loc[fit.chosen_lambda])
    within = fit.path.index[mean <= mean.min() + se[mean.argmin()]]
    assert penalized("y ~ .", data, cv=folds, tune="cv_1se").chosen_lambda == within.max()


def test_ebic_by_hand():
    data = make_lasso_example()[0]
    fit = penalized("y ~ .", data, tune="ebic")
    resid = (
        data.y.to_numpy() - fit.path.to_numpy() @ sm.add_constant(data.iloc[:, :-1]).to_numpy().T
    )
    size = fit.path_table["size"]
    assert_allclose(
        fit.tuning,
        50 * np.log(np.mean(resid**2, axis=1)) + size * np.log(50) + np.log(comb(8, size)),
    )


@pytest.mark.parametrize("penalty", ["lasso", "mcp"])
@pytest.mark.parametrize("p", [99, 100, 1000])
def test_ebic_is_not_fooled_by_saturated_fits(penalty, p):
    data = make_toeplitz(100, p, rho=0.3, rng=1)[0]
    assert 3 <= len(penalized("y ~ .", data, penalty=penalty, tune="ebic").selected) <= 12


def test_forced_terms(table):
    fit = penalized("y ~ g + I(a**2) + b", table, keep=["g", "I(a**2)"])
    ols = sm.formula.ols("y ~ g + I(a**2)", table).fit()
    assert_allclose(fit.path.iloc[0], [*ols.params, 0])
    assert fit.tidy()["entry_lambda"].idxmin() == "b"


def test_failures_to_converge_are_reported():
    with pytest.warns(scvstats.ConvergenceWarning, match="did not converge at.*first.*folds"):
        fit = penalized("y ~ .", make_toeplitz()[0], max_sweeps=3)
    assert fit.path_table["converged"].iloc[0]
    assert not fit.path_table["converged"].all()
    assert fit.path_table["failed_folds"].max() == 10
    assert "did not converge" in fit.summary().extra_txt


def test_folds_do_not_depend_on_the_workers():
    data = make_toeplitz()[0]
    assert_frame_equal(
        penalized("y ~ .", data).path_table,
        penalized("y ~ .", data, n_jobs=2).path_table,
        check_exact=True,
    )


def test_repeated_rows_do_not_leak_between_folds():
    data = make_toeplitz(30, 60, n_true=0)[0].iloc[np.arange(150) // 5]
    assert penalized("y ~ .", data, groups=data.index.to_numpy()).tuning.min() > 0.5
    assert penalized("y ~ .", data).tuning.min() < 0.1


def test_comparators():
    data, truth = make_toeplitz(rho=0.3)
    tuned = {name: penalized("y ~ .", data, penalty=name) for name in ("lasso", "mcp", "scad")}
    by_ebic = best_penalized("y ~ .", data)
    for name, fit in tuned.items():
        k = len(fit.selected)
        expected = 100 * np.log(np.mean(fit.resid**2)) + k * np.log(100) + np.log(comb(100, k))
        assert by_ebic.candidates[name] == pytest.approx(expected)
    by_halves = best_penalized("y ~ .", data, by="half_cv", n_resamples=5)
    assert by_halves.candidates.between(1, data.y.var()).all()
    for fit in (by_ebic, by_halves):
        assert_allclose(fit.params, tuned[fit.candidates.idxmin()].params)
        assert "The penalty was chosen by" in fit.summary().extra_txt
    assert scvstats.f_measure(by_ebic.selected, truth.index[truth.coef != 0]) > 0.7


@pytest.mark.parametrize(
    "options",
    [
        *({"penalty": "bridge"}, {"tune": "aic"}, {"lambdas": [1, -1]}, {"lambdas": []}, {"cv": 1}),
        *({"cv": [[0], [60]]}, {"cv": [[0, 1]]}, {"keep": "z"}, {"penalty_weights": [1, 2]}),
        *({"penalty_weights": {"a": -1}}, {"concavity": 3}, {"concavity": 2, "penalty": "scad"}),
        *({"l1_ratio": 0, "penalty": "enet"}, {"relax": 0.5}, {"tol": 0}, {"ebic_gamma": 2}),
        {"strata": "g", "groups": np.arange(60) // 2},
    ],
    ids=lambda options: str(options)[:40],
)
def test_a_bad_argument_is_named(table, options):
    with pytest.raises(ScvstatsError, match=next(iter(options))):
        penalized("y ~ .", table, **options)


def test_intervals_allow_for_shrinkage(table):
    fit = penalized("y ~ a + b + g", table, lambdas=0.3)
    truth = pd.Series({"a": 2, "b": -1, "g[T.w]": 3})
    limits = fit.conf_int().loc[truth.index]
    assert (abs(fit.params - truth) / fit.bse).max() > 3
    assert truth.between(limits[0], limits[1]).all()


def test_the_summary_tells_of_the_run(table):
    assert "5-fold" in str(scvstats.penalized("y ~ .", table, groups=np.arange(60) % 5).summary())
    with pytest.warns(scvstats.ConvergenceWarning, match="The chosen lambda is"):
        scvstats.penalized("y ~ .", table, max_sweeps=1)
    assert (
        "form one cluster" in scvstats.scv_lv("x0 ~ .", noise(50, 12), gamma=1).summary().extra_txt
    )


def test_the_grid_goes_on_while_the_error_falls():
    fit = scvstats.penalized("fat ~ . - water - protein", load_tecator()[:80])
    assert fit.tuning.min() < 0.7 * fit.tuning.iloc[:100].min()
