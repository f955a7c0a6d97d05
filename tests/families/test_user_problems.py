"""What users of other tools ran into with yes/no, class, count and survival outcomes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats
from scvstats import ScvstatsError

CSUV = partial(scvstats.csuv, n_resamples=15)
every_method = pytest.mark.parametrize(
    "method", [scvstats.scv_gs, scvstats.scv_lv, scvstats.penalized, CSUV]
)
RESPONSES = {"gaussian": "y", "binomial": "sick", "poisson": "count", "cox": "Surv(time, event)"}
every_family = pytest.mark.parametrize("family", RESPONSES)
RIGHT = " ~ a + b + c + d"


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 4)), columns=[*"abcd"])
    eta, years = data.a - 0.7 * data.b, rng.uniform(0.2, 5, 200)
    return data.assign(
        y=eta + rng.normal(size=200),
        sick=rng.logistic(size=200) < 1.5 * eta,
        kind=np.array([*"uvw"])[np.argmax(rng.gumbel(size=(200, 3)) + np.outer(eta, [0, 1, 2]), 1)],
        years=years,
        count=rng.poisson(years * np.exp(eta / 2)),
        time=rng.exponential(np.exp(-eta)),
        event=1 * (rng.random(200) < 0.7),
        w=rng.integers(1, 4, 200),
    )


@every_method
@every_family
def test_each_method_finds_the_signal_in_each_family(method, family, data):
    fit = method(RESPONSES[family] + RIGHT, data, family=family, keep="d")
    assert fit.model.family == family
    assert {"a", "b", "d"} <= set(fit.selected)
    assert list(fit.pvalues.index[fit.pvalues < 0.01]) == ["a", "b"]
    assert fit.deviance < fit.null_deviance
    assert "d" not in fit.clusters
    if family != "gaussian":
        assert {"binomial": "odds", "poisson": "rate", "cox": "hazard"}[family] + " ratio" in str(
            fit.summary()
        )
        assert_allclose(fit.tidy(exponentiate=True).coef, np.exp(fit.tidy().coef))
    limits = fit.get_prediction(data[:9]).summary_frame()
    assert limits["mean"].between(limits.mean_ci_lower, limits.mean_ci_upper).all()


@every_method
def test_a_separating_predictor_is_kept_finite_and_significant(method, data):
    fit = method("I(c > 0)" + RIGHT, data)
    assert "c" in fit.selected
    assert np.isfinite(fit.effects[["estimate", "lower", "upper"]]).all(axis=None)
    assert fit.predict().between(0, 1).all()
    assert fit.pvalues["c"] < 1e-6
    assert "Separation: 'c'" in fit.summary().extra_txt


def test_a_rare_class_is_in_every_fold_or_refused_with_counts(data):
    data.loc[:3, "kind"] = "rare"
    fit = scvstats.penalized("kind" + RIGHT, data)
    assert list(fit.predict(data)) == ["rare", *"uvw"]
    assert_allclose(fit.predict(data).sum(axis=1), 1)
    assert np.isfinite(fit.tuning.iloc[0])
    assert scvstats.compare({"scv": scvstats.scv_gs}, "kind" + RIGHT, data).failures == {}
    for method in (scvstats.penalized, CSUV):
        with pytest.raises(ScvstatsError, match=r"198.*2"):
            method("sick" + RIGHT, data.assign(sick=data.index < 2))


@pytest.mark.parametrize("method", [scvstats.scv_lv, CSUV])
def test_several_classes_are_sent_to_the_methods_that_take_them(method, data):
    with pytest.raises(ScvstatsError, match="scv_gs, penalized or compare"):
        method("kind" + RIGHT, data)


def test_the_event_is_true_one_or_the_second_level(data):
    expected = scvstats.scv_gs("sick" + RIGHT, data).params
    labels = pd.Categorical(np.where(data.sick, "case", "control"), ["control", "case"])
    for values, event in [(data.sick, "True"), (1 * data.sick, "1"), (labels, "case")]:
        fit = scvstats.scv_gs("sick" + RIGHT, data.assign(sick=values))
        assert_allclose(fit.params, expected)
        response, rows = (row[1] for row in fit.summary().tables[0].data[:2])
        assert response.startswith(f"sick, {event} vs ")
        assert rows.startswith(f"200 ({data.sick.sum()} ")


@every_method
def test_offsets_add_up_and_reach_every_prediction(method, data):
    fit = method("count" + RIGHT + " + offset(log(years))", data, family="poisson")
    halves = " + offset(log(years) / 4) + offset(0.75 * log(years) + 2)"
    other = method("count" + RIGHT + halves, data, family="poisson")
    assert_allclose(other.params + 2 * np.eye(5)[0], fit.params, atol=1e-3)
    assert fit.params["a"] == pytest.approx(0.5, abs=0.1)
    assert_allclose(fit.predict(data.assign(years=2 * data.years)), 2 * fit.fittedvalues)
    with pytest.raises(ScvstatsError, match="years"):
        fit.predict(data.drop(columns="years"))


@pytest.mark.parametrize(
    "method", [scvstats.scv_gs, partial(scvstats.penalized, tune="ebic"), CSUV]
)
def test_overdispersed_noise_is_not_selected(method):
    fits = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(150, 15))).assign(
            y=rng.negative_binomial(1, 0.05, 150)
        )
        fits.append(method("y ~ .", table, family="poisson"))
    assert sum(bool(fit.selected) for fit in fits) <= 2
    assert sum(fit.pvalues.min() < 0.05 for fit in fits) <= 1
    assert "times as much as Poisson's" in fits[0].summary().extra_txt


@every_method
@every_family
def test_weights_count_by_their_ratios_and_zero_is_absence(method, family, data):
    fit = partial(method, RESPONSES[family] + RIGHT, family=family)
    expected = fit(data, weights="w")
    padded = pd.concat([data[:7].assign(w=0, a=50.0), data])
    found = fit(padded, weights=1000.0 * padded.w.to_numpy())
    assert_allclose(found.params, expected.params, atol=1e-6)
    assert_frame_equal(found.effects, expected.effects, rtol=1e-5)
    assert_allclose(expected.model.weights, data.w)


@pytest.mark.parametrize("left", [*RESPONSES.values(), "kind"])
def test_whole_weights_are_repeated_rows(left, data):
    options = {"lambdas": 0.03, "tol": 1e-10, "ties": "breslow", "tune": "ebic"}
    options |= {"family": "poisson"} if left == "count" else {}
    fit = partial(scvstats.penalized, left + RIGHT, **options)
    assert_allclose(
        fit(data, weights="w").params, fit(data.loc[data.index.repeat(data.w)]).params, atol=1e-7
    )


def test_a_missing_weight_is_a_missing_row(data):
    with pytest.warns(scvstats.MissingDataWarning, match="'w'"):
        assert scvstats.scv_gs("y ~ a", data.assign(w=data.w.shift()), weights="w").nobs == 199


def test_status_codes_and_tied_times(data):
    data["time"] = data.time.round()
    assert (data.time == 0).any()
    fit = scvstats.scv_gs("Surv(time, event)" + RIGHT, data)
    assert fit.summary().tables[0].data[1][1] == f"200 ({data.event.sum()} events)"
    for event in (data.event + 1, data.event == 1):
        again = scvstats.scv_gs("Surv(time, event)" + RIGHT, data.assign(event=event)[::-1])
        assert_frame_equal(again.tidy(), fit.tidy(), rtol=1e-6)
    breslow = scvstats.scv_gs("Surv(time, event)" + RIGHT, data, ties="breslow")
    assert 0 < breslow.params["a"] < 0.95 * fit.params["a"]
    curves = fit.predict_survival(data[:5], [0, 1, 3])
    assert (curves.diff(axis=1).iloc[:, 1:] < 0).all(axis=None)


def test_columns_with_another_part_stay_out_of_the_dot(data):
    table = data[["a", "time", "event", "years", "w"]]
    fit = scvstats.penalized("Surv(time, event) ~ . + offset(log(years))", table, weights="w")
    assert list(fit.params.index) == ["a"]


@pytest.mark.parametrize(
    ("formula", "changes", "options", "words"),
    [
        ("count ~ a", {"count": np.arange(200) - 1}, {"family": "poisson"}, "'count'.*negative"),
        ("y ~ a", {}, {"family": "binomial"}, "'y'"),
        ("y ~ a", {}, {"family": "cox"}, r"Surv\("),
        ("y ~ a", {}, {"family": "gamma"}, "family"),
        ("y ~ a", {"w": np.arange(200) - 1}, {"weights": "w"}, "at least 0.*-1"),
        ("y ~ a", {"w": np.inf}, {"weights": "w"}, "finite.*inf"),
        ("Surv(time, event) ~ a", {"event": np.arange(200) % 3}, {}, r"Surv\(time, .* == 2\)"),
        ("Surv(time, event) ~ a", {"event": 0}, {}, "no events"),
        ("Surv(y, event) ~ a", {}, {}, "negative"),
        ("sick ~ a", {}, {"rule": "paper"}, "rule='adaptive'"),
    ],
)
def test_bad_input_is_named(data, formula, changes, options, words):
    with pytest.raises(ScvstatsError, match=words):
        scvstats.scv_gs(formula, data.assign(**changes), **options)


@pytest.mark.parametrize(
    ("left", "family", "measure", "extra"),
    [
        ("sick", "auto", "error rate", ["deviance", "auc"]),
        ("kind", "auto", "error rate", ["deviance"]),
        ("count", "poisson", "mean deviance", []),
        ("Surv(time, event)", "auto", "1 - concordance", []),
    ],
)
def test_compare_scores_each_family_in_its_own_terms(data, left, family, measure, extra):
    methods = {"scv": scvstats.scv_gs, "lasso": scvstats.penalized}
    result = scvstats.compare(methods, left + RIGHT, data, family=family, weights="w")
    assert result.measure == measure
    assert (result.tidy().index == [*"abcd"]).all()
    assert (result.table["error"] < result.baseline).all()
    assert result.table[extra].notna().all(axis=None)
