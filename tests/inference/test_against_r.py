"""Estimates and errors beside those of brglm2, clubSandwich, lme4 and survival."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats

RIGHT = " ~ a + b + c"
unpenalised = partial(scvstats.penalized, lambdas=0, tol=1e-12)


@pytest.fixture(scope="module")
def data(reference):
    return pd.read_csv(reference / "inference/input.csv")


@pytest.fixture(scope="module")
def r(reference):
    return json.loads((reference / "inference/expected.json").read_text())


def test_a_logistic_effect_is_firths_with_the_larger_of_two_errors(data, r):
    effects, firth = scvstats.scv_gs("yes" + RIGHT, data[:50]).effects, r["firth"]
    assert_allclose(effects.estimate, firth["coef"], rtol=1e-4)
    assert_allclose(effects.bse[1:], np.maximum(firth["model"], firth["robust"])[1:], rtol=1e-3)


def test_firths_estimate_stays_under_separation(data, r):
    effects = scvstats.scv_gs("I(c > 0)" + RIGHT, data[:50]).effects
    assert_allclose(effects.estimate, r["firth_separated"]["coef"], rtol=2e-3, atol=1e-3)


def test_overdispersed_counts_have_hc2_errors(data, r):
    effects = scvstats.scv_gs("count" + RIGHT, data, family="poisson").effects
    assert_allclose(effects.estimate, r["poisson"]["coef"], rtol=1e-6)
    assert_allclose(effects.bse, r["poisson"]["robust"], rtol=1e-4)


def test_subjects_have_clubsandwichs_cr3_errors(data, r):
    counts = scvstats.scv_gs("count" + RIGHT, data, family="poisson", groups="id")
    assert_allclose(counts.bse, r["poisson"]["subjects"], rtol=1e-4)
    # R's fit lacks Firth's correction, which moves these errors by a few per cent.
    logistic = scvstats.scv_gs("yes" + RIGHT, data, groups="id")
    assert_allclose(logistic.bse[1:3], r["logistic"]["subjects"][1:3], rtol=0.05)


@pytest.mark.parametrize(("name", "weights"), [("mixed", None), ("mixed_weighted", "w")])
@pytest.mark.parametrize(
    "method", [unpenalised, scvstats.scv_gs, scvstats.scv_lv, partial(scvstats.csuv, n_resamples=4)]
)
def test_subjects_are_weighed_as_in_lme4(data, r, method, name, weights):
    fit = method("y" + RIGHT, data, groups="id", weights=weights, keep=[*"abc"])
    assert_allclose(fit.params, r[name]["coef"], rtol=1e-5)
    assert_allclose(fit.effects.estimate, r[name]["coef"], rtol=1e-5)
    ratio = r[name]["ratio"]
    assert (
        f"random intercept, with a correlation of {ratio / (1 + ratio):.2f}" in fit.model.notes[-1]
    )


def test_a_random_intercept_keeps_cluster_robust_errors(data, r):
    fit = scvstats.scv_gs("y" + RIGHT, data, groups="id", keep=[*"abc"])
    assert_allclose(fit.bse, r["mixed"]["subjects"], rtol=1e-5)
    assert_allclose(fit.latent_fit.params[1:], r["mixed"]["coef"][1:], rtol=1e-5)


def test_cox_errors_are_coxphs_widened_for_the_terms_fitted(data, r):
    effects, cox = scvstats.scv_gs("Surv(time, event)" + RIGHT, data).effects, r["cox"]
    assert_allclose(effects.estimate, cox["coef"], rtol=1e-6)
    wanted = np.maximum(cox["model"], cox["robust"]) / (1 - 3 / data.event.sum())
    assert_allclose(effects.bse, wanted, rtol=1e-4)


@pytest.mark.parametrize(("name", "time"), [("cox", "time"), ("cox_tied", "week")])
def test_cox_with_subjects_lies_between_coxphs_cluster_and_its_jackknife(data, r, name, time):
    """Ours is one Newton step of that jackknife. The third column keeps the model's own error."""
    errors = scvstats.scv_gs(f"Surv({time}, event)" + RIGHT, data, groups="id").bse
    cluster, jackknife = (np.array(r[name][key]) for key in ("cluster", "jackknife"))
    assert ((1.02 * cluster < errors) & (errors < np.minimum(1.08 * cluster, jackknife)))[:2].all()
    assert errors["c"] == pytest.approx(r[name]["model"][2], rel=1e-3)


def test_residuals_follow_efrons_rule(data, r):
    fit, cox = unpenalised("Surv(week, event)" + RIGHT, data, weights="w"), r["cox_weighted"]
    assert_allclose(fit.params, cox["coef"], rtol=1e-6)
    assert_allclose(fit.resid, cox["martingale"], atol=1e-6)
    assert fit.deviance == pytest.approx(cox["deviance"])
    sample = fit._training.sample
    linear = sample.linearised(fit.predict(which="linear").to_numpy())
    shares = linear.contributions(linear.embed(sample.x.T[:1]), linear.resid)[0]
    assert_allclose(shares / sample.row_weights, cox["score"], atol=1e-6)


def test_shares_with_their_trials_are_glms(data, r):
    options = {"family": "binomial", "weights": "trials"}
    fit = unpenalised("I(successes / trials)" + RIGHT, data, **options)
    assert_allclose(fit.params, r["shares"]["coef"], rtol=1e-6)
    assert fit.deviance == pytest.approx(r["shares"]["deviance"])
    assert_allclose(fit.bse, r["shares"]["robust"], rtol=2e-3)
    assert f"read as trials: {data.trials.sum():,} in all" in fit.summary().extra_txt
    assert "times as much as the binomial's" in " ".join(str(fit.summary()).split())
