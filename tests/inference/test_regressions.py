"""Tests and intervals. benchmarks/inference.py runs the full simulations."""

from functools import partial

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from statsmodels.stats.multitest import multipletests

from scvstats import ScvstatsError, csuv, penalized, scv_gs, scv_lv
from scvstats.datasets import make_scv_simulation, make_toeplitz

METHODS = [scv_gs, scv_lv, penalized, partial(csuv, n_resamples=5)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_tall_table_gets_least_squares_with_hc2(method, weighted):
    data = make_toeplitz(200, 8, n_true=3, rho=0.7)[0]
    weights = np.exp(data.x1 * weighted / 2)
    fit = method("y ~ .", data, weights=weights if weighted else None)
    ols = smf.wls("y ~ " + " + ".join(data.columns[:-1]), data, weights=weights).fit(cov_type="HC2")
    assert_allclose(fit.effects.estimate, ols.params)
    assert_allclose(fit.cov_params(), ols.cov_params(), atol=1e-12)
    assert_allclose(fit.tvalues, ols.tvalues)
    assert (
        fit.pvalues[1:] >= multipletests(fit.effects.pvalue[1:], method="holm")[1] - 1e-15
    ).all()
    ours, theirs = fit.t_test("x1 = 2 * x2"), ols.t_test("x1 = 2 * x2")
    assert_allclose([ours.effect.item(), ours.sd.item()], [theirs.effect.item(), theirs.sd.item()])
    assert fit.f_test("x1 = 0, x3 = 0").fvalue == pytest.approx(
        ols.f_test("x1 = 0, x3 = 0").fvalue, rel=0.05
    )
    assert fit.t_test("x4 = 0").pvalue == pytest.approx(fit.effects.pvalue["x4"], rel=1e-3)


def test_error_rates_and_coverage_in_a_wide_table():
    false, true, zero, found = [], [], [], []
    for seed in range(60):
        data, truth = make_toeplitz(80, 120, rho=0.5, rng=seed)
        effects, matters = scv_gs("y ~ .", data).effects[1:], truth.coef != 0
        covers = truth.coef.between(effects.lower, effects.upper)
        false.append(effects.adjusted_pvalue[~matters].min() < 0.05)
        found.extend(effects.adjusted_pvalue[matters] < 0.05)
        true.extend(covers[matters])
        zero.extend(covers[~matters])
    assert np.mean(false) <= 0.1
    assert np.mean(found) > 0.7
    assert 0.92 < np.mean(true) < 0.98
    assert 0.94 < np.mean(zero) < 0.96


def test_noise_is_not_significant_though_it_is_selected():
    ours, naive = [], []
    for seed in range(40):
        data = make_scv_simulation(n_noise=220, rng=seed)[0]
        data["y"] = np.random.default_rng([seed, 1]).normal(size=50)
        fit = scv_gs("y ~ .", data, rule="paper", alpha=1e-6)
        ours.append(fit.cluster_pvalues.min())
        naive.append(fit.latent_fit.pvalues[1:].min())
    assert np.mean(np.array(ours) < 0.05) <= 0.1
    assert np.mean(np.array(naive) < 0.05) > 0.5


@pytest.mark.parametrize("method", [scv_gs, partial(penalized, tune="cv_1se")])
def test_prediction_intervals_cover(method):
    means, values = [], []
    for seed in range(20):
        data, truth = make_scv_simulation(n=250, rng=seed)
        new = data[50:]
        frame = method("y ~ .", data[:50]).get_prediction(new).summary_frame()
        means.extend(
            (new[truth.index] @ truth.coef).between(frame.mean_ci_lower, frame.mean_ci_upper)
        )
        values.extend(new.y.between(frame.obs_ci_lower, frame.obs_ci_upper))
    assert 0.9 < np.mean(means) < 0.99
    assert 0.92 < np.mean(values) < 0.98


def test_a_kept_treatment_is_tested_without_adjustment():
    data = make_toeplitz(100, 300, rho=0.5)[0].assign(treated=[0, 1] * 50)
    fit = penalized("y ~ .", data.assign(y=data.y + data.treated), keep="treated")
    assert fit.pvalues["treated"] == fit.effects.pvalue["treated"] < 0.001
    assert (fit.conf_int()[1] > fit.conf_int()[0]).all()
    kept = fit.summary().tables[1]
    assert (kept.title, kept.data[1][0]) == ("Kept in every model", "treated (1 vs 0)")


def test_a_clusters_effect_is_that_of_its_component(fit, simulation):
    data, truth = simulation
    for number, row in fit.cluster_effects.iterrows():
        members = data[fit.clusters.index[fit.clusters == number]]
        component = np.linalg.svd((members - members.mean()) / members.std())[0][:, 0]
        component *= np.sign(members[row.centre] @ component) * row.direction * 99**0.5
        effect = truth.coef[members.columns] @ (members.T @ component) / 99
        assert abs(row.estimate - effect) < 3 * row.bse < 1
        assert (row.adjusted_pvalue < 0.05) == (truth.effect[row.centre] > 0)


def test_repeated_measurements_are_not_independent_evidence():
    grouped, ignored = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(30, 16)).repeat(10, axis=0) + rng.normal(0, 0.2, (300, 16))
        data = pd.DataFrame(values).rename(columns={15: "y"})
        grouped.append(scv_gs("y ~ .", data, groups=np.arange(300) // 10).pvalues.min())
        ignored.append(scv_gs("y ~ .", data).pvalues.min())
    assert np.mean(np.array(grouped) < 0.05) <= 0.05
    assert np.mean(np.array(ignored) < 0.05) > 0.5


def test_an_effect_within_subjects_is_still_found(table):
    fit = scv_gs("y ~ .", table, groups=np.arange(60) // 2)
    assert fit.pvalues["a"] < 0.001
    assert fit.latent_fit.cov_type == "cluster"


@pytest.mark.parametrize("method", METHODS)
def test_no_pvalue_depends_on_the_seed_or_the_order_of_rows(method):
    data = make_toeplitz(60, 90, rho=0.8)[0]
    fit, again = method("y ~ .", data), method("y ~ .", data[::-1], rng=1, n_jobs=2)
    assert_frame_equal(fit.effects, again.effects, rtol=1e-6)
    assert_frame_equal(fit.cluster_effects, again.cluster_effects, rtol=1e-6)


def test_errors_limits_and_covariances_agree(fit):
    covariance, effects = fit.cov_params(), fit.effects
    assert_allclose(np.diag(covariance), fit.bse**2)
    assert fit.cov_params(["x2", "x1"]).iloc[0, 1] == pytest.approx(covariance.loc["x2", "x1"])
    assert ((effects.lower * effects.upper > 0) == (effects.pvalue < 0.05))[1:].all()
    assert (fit.conf_int(0.5)[1] < fit.conf_int()[1]).all()
    with pytest.raises(ScvstatsError, match="alpha"):
        fit.conf_int(95)


def test_constraints_on_latent_terms(fit, table):
    assert fit.latent_fit.t_test("LV1 = 0").tvalue.item() == pytest.approx(fit.term_table.t["LV1"])
    assert fit.latent_fit.f_test("LV1 = LV2, LV2 = LV3").pvalue < 1e-6
    for name, spelling in [("收入 a.b", "收入 a.b"), ("2", "`2`"), ("LV1", "`LV1`")]:
        ols = scv_gs("y ~ .", table.rename(columns={"a": name})).latent_fit
        assert ols.t_test(f"{spelling} = 2").effect.item() == pytest.approx(2, abs=0.1)
        if spelling != name:
            with pytest.raises(patsy.PatsyError):
                ols.t_test(f"{name} = 0")
