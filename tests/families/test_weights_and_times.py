"""What weights mean, what Cox's model must not depend on, and what a summary says of them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats

CSUV = partial(scvstats.csuv, n_resamples=10)
COX = "Surv(time, event) ~ a + b + c"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100, 3)), columns=[*"abc"])
    years = rng.lognormal(5, 1.2, 100)
    return data.assign(
        years=years,
        count=rng.poisson(years * np.exp(0.15 * data.a - 3)),
        trials=(trials := rng.integers(100, 400, 100)),
        share=rng.binomial(trials, 1 / (1 + np.exp(2 - 0.1 * data.a))) / trials,
        time=rng.exponential(np.exp(-data.a - 0.4 * data.b)),
        event=rng.random(100) < 0.7,
        w=rng.uniform(0.5, 2, 100),
    )


def words(fit):
    return " ".join(str(fit.summary()).split())


@pytest.mark.parametrize(
    "method",
    [
        scvstats.scv_gs,
        scvstats.scv_lv,
        partial(scvstats.scv_gs, average=True),
        partial(scvstats.penalized, tune="ebic"),
        CSUV,
    ],
)
def test_trials_and_exposures_count_in_full(method, data):
    shares = method("share ~ a + b + c", data.round(7), family="binomial", weights="trials")
    rates = method("I(count / years) ~ a + b + c", data, family="poisson", weights="years")
    for fit, slope in [(shares, 0.1), (rates, 0.15)]:
        assert fit.params["a"] == pytest.approx(slope, abs=0.05)
        assert fit.pvalues["a"] < 1e-3


def test_a_rate_with_its_exposure_is_a_count_with_its_offset(data):
    fit = partial(scvstats.scv_gs, data=data, family="poisson")
    rates = fit("I(count / years) ~ a + b + c", weights="years")
    counts = fit("count ~ a + b + c + offset(log(years))")
    assert_allclose(rates.effects, counts.effects, rtol=1e-4)
    assert rates.scale == pytest.approx(counts.scale, rel=1e-3)
    assert "read as exposures" in words(rates)


def test_overdispersed_shares_select_and_confirm_no_noise():
    fits = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(60, 8)))
        table["y"] = rng.binomial(300, rng.beta(4, 8, 60)) / 300
        fits.append(scvstats.scv_gs("y ~ .", table, family="binomial", weights=[300] * 60))
    assert sum(bool(fit.selected) for fit in fits) <= 2
    assert sum(fit.pvalues.min() < 0.05 for fit in fits) <= 2


@pytest.mark.parametrize("scale", [1e-6, np.pi])
def test_other_weights_of_shares_stay_relative(data, scale):
    fit, other = (
        scvstats.scv_gs("share ~ a", data, family="binomial", weights=data.w * each)
        for each in (1, scale)
    )
    assert_allclose(fit.bse, other.bse)
    assert "counts as one trial" in words(other)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize("method", [partial(scvstats.penalized, tune="cv_1se", cv=4), CSUV])
def test_cox_ignores_the_scale_of_its_weights(data, method, ties):
    data["time"] = np.ceil(10 * data.time)
    small, large = (method(COX, data, weights=data.w * c, ties=ties) for c in (1e-3, 1e3))
    assert_allclose(small.params, large.params, rtol=1e-6)
    assert small.rsquared == pytest.approx(large.rsquared)
    assert 0 < small.rsquared < 1
    assert f"Tied times: {ties.capitalize()}" in words(small)


def test_cox_ignores_a_constant_in_its_offset(data):
    fit, other = (scvstats.scv_gs(f"{COX} + offset(w + {c})", data) for c in (0, 900))
    assert_allclose(other.predict(data), fit.predict())
    assert_allclose(other.predict_survival(data, [1]), fit.predict_survival(data, [1]))
    assert fit.predict(which="linear").mean() == pytest.approx(0, abs=1e-12)


def test_times_that_differ_by_rounding_are_tied(data):
    days, start = np.ceil(4 * data.time), 18_000 + 37 * np.arange(100)
    years = (start + days) / 365.25 - start / 365.25
    fit, other = (scvstats.scv_gs(COX, data.assign(time=each)) for each in (days, years))
    assert years.nunique() > days.nunique()
    assert_allclose(other.effects, fit.effects, rtol=1e-6)
    assert_allclose(other.predict_survival(data, 1 / 365.25), fit.predict_survival(data, 1))


def test_survival_past_the_end_of_follow_up_is_warned_of(data):
    fit = scvstats.scv_gs(COX, data)
    fit.predict_survival(data, data.time.max())
    with pytest.warns(scvstats.ExtrapolationWarning, match="No one was followed beyond"):
        fit.predict_survival(data, [1, 1.01 * data.time.max()])


def test_the_summary_says_how_the_rows_count(data):
    options = {"weights": "w", "groups": np.arange(100) // 2, "strata": np.arange(100) // 50}
    text = words(scvstats.penalized(COX, data, cv=3, **options))
    worth = data.w.sum() ** 2 / (data.w @ data.w)
    assert f"weights in 'w' count by their ratios, and leave the rows worth {worth:.0f}." in text
    assert "The 50 subjects" in text
    assert "The model is not stratified" in text


def test_a_glm_with_subjects_has_a_latent_fit_without_warnings(data, recwarn):
    assert scvstats.scv_gs("event ~ a", data, keep="a", groups=np.arange(100) // 2).latent_fit
    assert not recwarn.list
