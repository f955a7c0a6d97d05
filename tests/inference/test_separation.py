"""The likelihood ratio that stands in for Wald's test where a term separates the outcomes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import scvstats


def noise(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")


def test_both_limits_are_the_profile_likelihoods():
    x = noise(60, 1)[1].x0
    fit = scvstats.scv_gs("y ~ x", pd.DataFrame({"x": x, "y": x > 0}))
    effect = fit.effects.loc["x"]

    def loss(slope):
        def deviance(level):
            return 2 * np.logaddexp(0, -np.sign(x) * (level + slope * x)).sum()

        return minimize_scalar(deviance).fun + (slope * x.std(ddof=0) / 10) ** 2

    rises = [loss(effect[end]) - loss(effect.estimate) for end in ("lower", "upper")]
    assert_allclose(rises, 1.96**2, rtol=2e-3)
    assert 0 < effect.lower < effect.estimate < effect.upper
    assert effect.pvalue < 1e-15
    for test in (fit.t_test("x = 0"), fit.t_test("-2 * x = 0"), fit.f_test("x = 0")):
        assert np.log(test.pvalue) == pytest.approx(np.log(effect.pvalue), rel=1e-3)
    assert_allclose(fit.t_test("-x = 0").conf_int(), [[-effect.upper, -effect.lower]])
    for end in (effect.lower, effect.upper):
        assert fit.t_test(f"x = {end}").pvalue == pytest.approx(0.05)


@pytest.mark.parametrize("share", [0.5, 0.1])
@pytest.mark.parametrize("p", [10, 300])
def test_a_separating_column_is_confirmed_and_nothing_else(p, share):
    data = noise(100, p)[1]
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.x0 > data.x0.quantile(1 - share)))
    assert fit.pvalues.index[fit.pvalues < 0.05].tolist() == ["x0"]


@pytest.mark.parametrize("p", [10, 300])
def test_near_copies_that_separate_confirm_their_cluster_and_neither_column(p):
    data = noise(100, p)[1]
    fit = scvstats.scv_gs("y ~ .", data.assign(x1=data.x0 + 0.01 * data.x1, y=data.x0 > 0))
    assert fit.cluster_pvalues[fit.clusters["x0"]] < 1e-8
    assert fit.pvalues.min() > 0.05


def without_events(rng, family, data, is_spared):
    if family == "cox":
        times = rng.exponential(np.exp(-data.x0 / 2))
        return "Surv(t, e)", data.assign(t=times, e=~is_spared & (rng.random(len(data)) < 0.9))
    counts = rng.poisson(np.exp(1 + data.x0 / 2)) * ~is_spared
    return "y", data.assign(y=counts if family == "poisson" else counts > 1)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("p", [5, 100])
@pytest.mark.parametrize("level", ["a", "z"])
def test_a_level_without_events_confirms_its_factor_and_is_named(family, p, level):
    rng, data = noise(150, p)
    data["g"] = np.where(np.arange(150) < 25, level, np.resize([*"mn"], 150))
    left, data = without_events(rng, family, data, data.g == level)
    fit = scvstats.scv_gs(f"{left} ~ .", data, family=family, keep="g")
    effect = fit.effects.loc["g[T.z]" if level == "z" else "g[T.n]"]
    assert max(fit.term_pvalues["g"], effect.pvalue) < 1e-5
    assert effect.upper < 0 if level == "z" else effect.lower > 0
    assert f"Separation: 'g[{'T.z' if level == 'z' else 'a'}]'" in fit.summary().extra_txt


def test_a_few_subjects_that_separate_by_chance_prove_little():
    """Three subjects above three others happens one time in ten, whatever their rows."""
    rng, subjects = np.random.default_rng(0), np.arange(6).repeat(30)
    data = pd.DataFrame({"x": subjects + rng.normal(0, 0.1, 180), "y": subjects > 2})
    assert scvstats.scv_gs("y ~ x", data, groups=subjects).pvalues["x"] > 0.02
    assert scvstats.scv_gs("y ~ x", data).pvalues["x"] < 1e-20


def test_a_few_zeros_among_overdispersed_counts_prove_little():
    counts = np.random.default_rng(0).negative_binomial(0.3, 0.03, 200)
    data = pd.DataFrame({"x": 1 * (np.arange(200) < 3), "y": counts * (np.arange(200) >= 3)})
    assert scvstats.scv_gs("y ~ x", data, family="poisson").pvalues["x"] > 0.02


def test_the_stand_in_leaves_an_ordinary_strong_effect_alone():
    rng, data = noise(300, 3)
    effects = scvstats.scv_gs("y ~ .", data.assign(y=rng.logistic(size=300) < 2 * data.x0)).effects
    assert_allclose(effects.upper - effects.estimate, effects.estimate - effects.lower)


def test_a_few_heavy_rows_that_separate_prove_little():
    """Three failures in a row happen one time in eight, whatever they weigh."""
    rows = np.arange(200)
    data = pd.DataFrame({"x": 1 * (rows < 3), "y": (rows >= 3) & (rows % 2 == 0)})
    assert scvstats.scv_gs("y ~ x", data, weights=1 + 7 * data.x).pvalues["x"] > 0.02
