"""Error rates in small simulations. benchmarks/scv_inference.py runs the full ones."""

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from scvstats import ScvstatsError, scv_gs
from scvstats.datasets import make_scv_simulation


def test_noise_is_not_significant_though_it_is_selected():
    ours, naive = [], []
    for seed in range(40):
        data = make_scv_simulation(n_noise=220, rng=seed)[0]
        data["y"] = np.random.default_rng([seed, 1]).normal(size=50)
        fit = scv_gs("y ~ .", data, rule="paper", alpha=1e-6)
        ours.append(min(fit.pvalues.min(), fit.cluster_pvalues.min(), fit.model_pvalue))
        naive.append(fit.latent_fit.pvalues[1:].min())
    assert np.mean(np.array(ours) < 0.05) <= 0.05
    assert np.mean(np.array(naive) < 0.05) > 0.5


def test_power_and_coverage():
    found, covered, predicted = [], [], []
    for seed in range(15):
        data, truth = make_scv_simulation(n=250, rng=seed)
        fit, new = scv_gs("y ~ .", data[:50], n_boot=30), data[50:]
        true, limits = truth[truth.effect > 0], fit.conf_int()
        found.append(fit.pvalues[true.index] < 0.05)
        covered.append(true.coef.between(limits[0][true.index], limits[1][true.index]))
        frame = fit.get_prediction(new).summary_frame()
        predicted.append(new.y.between(frame.obs_ci_lower, frame.obs_ci_upper))
        assert fit.model_pvalue < 1e-6
    assert np.mean(found) >= 0.85
    assert np.mean(covered) >= 0.9
    assert np.mean(predicted) >= 0.9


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


def test_answers_depend_on_the_seed_alone(fit, simulation):
    again = scv_gs("y ~ .", simulation[0], n_boot=30, n_jobs=2)
    assert_array_equal(again.bse, fit.bse)
    assert_array_equal(again.pvalues, fit.pvalues)
    assert scv_gs("y ~ .", simulation[0], rng=1).model_pvalue != fit.model_pvalue


def test_bootstrap_summaries_agree(fit, simulation):
    covariance, new = fit.cov_params(), simulation[0].head(4)
    rows = np.column_stack([np.ones(4), new.drop(columns="y")])
    assert_allclose(np.diag(covariance), fit.bse**2)
    assert_allclose(fit.get_prediction(new).se_mean ** 2, np.diag(rows @ covariance @ rows.T))
    assert fit.cov_params(["x2", "x1"]).iloc[0, 1] == pytest.approx(covariance.loc["x2", "x1"])
    assert (fit.conf_int(0.5)[1] - fit.params).sum() < (fit.conf_int()[1] - fit.params).sum()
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
