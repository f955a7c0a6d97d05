"""Ordered responses and cbind(), against R and against the definitions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

import scvstats
from scvstats import ScvstatsError
from scvstats._families.newton_kernels import fill_hessian
from scvstats._families.ordinal import Ordinal
from tests.clinical import COLUMNS, EXPECTED, RIGHT, halves, unpenalised
from tests.helpers import noise

NAMES = ["none", "mild", "moderate", "severe", "fatal"]
TRIALS = f"cbind(hits, trials - hits) ~ {RIGHT}"


def staged(data, categories=NAMES, ordered=True):
    stages = pd.Categorical(np.array(NAMES)[data.stage - 1], categories, ordered)
    return data.assign(stage=stages)


@pytest.mark.parametrize(
    ("case", "more", "weights"),
    [("ordinal", "", None), ("ordinal_weighted", " + offset(shift)", "w")],
)
def test_no_penalty_is_clm(case, more, weights):
    (train, new), expected = halves(), EXPECTED[case]
    fit = unpenalised(f"stage ~ {RIGHT}{more}", staged(train), weights=weights)
    assert (fit.family, sorted(fit.params.index)) == ("ordinal", sorted(COLUMNS))
    assert_allclose(fit.params[COLUMNS], expected["coef"], atol=1e-7)
    assert_allclose(fit.thresholds, expected["thresholds"], atol=1e-6)
    assert fit.thresholds.index[0] == "none|mild"
    assert fit.deviance == pytest.approx(-2 * expected["loglik"])
    chances = fit.predict(new[:8])
    assert chances.columns.tolist() == NAMES
    below = expit(fit.thresholds.to_numpy() - fit.predict(new[:8], "linear").to_numpy()[:, None])
    assert_allclose(chances.cumsum(axis=1).iloc[:, :-1], below)
    if weights is None:  # clm predicts without the offset.
        assert_allclose(chances, expected["chances"], atol=1e-7)
        assert_allclose(fit.bse[COLUMNS], expected["se"], rtol=0.15)


def test_two_levels_are_logistic_regression():
    ordinal, logistic = (unpenalised(f"ill ~ {RIGHT}", family=each) for each in ("ordinal", "auto"))
    assert_allclose(ordinal.params, logistic.params[1:], atol=1e-8)
    assert ordinal.thresholds.item() == pytest.approx(-logistic.params["Intercept"])
    assert_allclose(ordinal.predict()[1], logistic.predict())
    assert_allclose(ordinal.effects.estimate, logistic.effects.estimate[1:], atol=1e-4)


def test_the_effects_are_not_inflated_as_the_likelihoods_own_are():
    found = []
    for seed in range(60):
        data, rng = noise(90, 15, seed), np.random.default_rng([seed, 1])
        data["y"] = np.digitize(
            data.iloc[:, :5].sum(axis=1) + rng.logistic(size=90), [-1.5, 0, 1.5]
        )
        fit = unpenalised("y ~ .", data, family="ordinal")
        found.append([fit.params[:5].mean(), fit.effects.estimate[:5].mean()])
    plain, corrected = np.mean(found, axis=0)
    assert plain > 1.2
    assert corrected == pytest.approx(1, abs=0.08)


def test_a_group_wholly_at_one_end_has_a_finite_effect():
    data = halves()[0].assign(x3=lambda data: (data.stage == 5) & (data.w > 1.4))
    fit = scvstats.scv_gs(f"stage ~ {RIGHT}", data, family="ordinal")
    effect = fit.effects.loc["x3[T.True]"]
    assert 1 < effect.lower < effect.estimate < 6


def test_reversing_the_levels_reverses_every_effect():
    up, down = (
        scvstats.scv_gs(f"stage ~ {RIGHT}", staged(halves()[0], order))
        for order in (NAMES, NAMES[::-1])
    )
    assert_allclose(up.params, -down.params, atol=1e-7)
    assert_allclose(up.pvalues, down.pvalues, rtol=1e-5)
    assert_allclose(up.resid, -down.resid, atol=1e-7)
    assert "5, none to fatal" in str(up.summary())


@pytest.mark.parametrize(("n_levels", "spread"), [(3, 1), (40, 1), (5, 25)])
def test_the_thresholds_are_at_their_best(n_levels, spread):
    rng = np.random.default_rng(0)
    eta = spread * rng.normal(size=120)
    ranks = (eta + spread * rng.logistic(size=120)).argsort().argsort()
    y = np.unique(ranks**2 * n_levels // 120**2, return_inverse=True)[1]

    def loss(cuts):
        ends = np.r_[-np.inf, cuts[0] + np.append(0, np.exp(cuts[1:]).cumsum()), np.inf]
        lower, upper = ends[y] - eta, ends[y + 1] - eta
        chances = np.where(lower > 0, expit(-lower) - expit(-upper), expit(upper) - expit(lower))
        return -2 * np.log(chances).sum()

    found = Ordinal().likelihood(1.0 * y, np.ones(120)).at(eta[None]).deviance
    assert found == pytest.approx(
        minimize(loss, np.full(y.max(), np.log(spread) - 1)).fun, rel=1e-8
    )


def test_the_linear_problem_has_the_information_and_each_rows_score():
    rng = np.random.default_rng(1)
    x, weights = rng.normal(size=(2, 50)), rng.uniform(0.5, 2, 50)
    y, eta = 1.0 * np.digitize(2 * x[0] + rng.logistic(size=50), [-2, 0, 1]), 1.5 * x[:1]
    likelihood, linear = Ordinal().likelihood(y, weights), Ordinal().linearised(y, weights, eta)
    z, information = linear.embed(x), np.empty((2, 2))
    fill_hessian(likelihood.rows, likelihood.at(eta).state, x, np.ones(50), 0, information)
    assert_allclose(z @ z.T, information, rtol=1e-8)
    assert_allclose(z @ linear.resid, x @ likelihood.at(eta).score[0], rtol=1e-7)

    def score(weights):
        return x @ Ordinal().likelihood(y, weights).at(eta).score[0]

    steps = 1e-4 * np.diag(weights)
    pulls = [(score(weights + step) - score(weights - step)) / 2e-4 for step in steps]
    assert_allclose(linear.contributions(z, linear.resid).T, pulls, atol=1e-5)


def test_a_column_that_orders_the_levels_is_found_and_named():
    data = halves()[0].assign(x3=lambda data: data.stage + data.w / 3)
    fit = scvstats.scv_gs(f"stage ~ {RIGHT}", data, family="ordinal")
    assert fit.pvalues["x3"] < 1e-6
    assert "Separation: 'x3'" in str(fit.summary())
    assert (fit.predict().idxmax(axis=1) == data.stage).mean() > 0.97


def test_the_order_must_be_given_and_every_level_present():
    train = halves()[0]
    with pytest.raises(ScvstatsError, match=r"no rows at 'worse'.*remove_unused_categories"):
        scvstats.scv_gs("stage ~ x1", staged(train, [*NAMES, "worse"]))
    plain = staged(train, ordered=False)
    with pytest.raises(ScvstatsError, match=r"text in no order.*ordered=True"):
        scvstats.scv_gs("stage ~ x1", plain, family="ordinal")
    fit = scvstats.scv_gs(f"factor(stage, levels={NAMES}) ~ x1", plain, family="ordinal")
    assert_allclose(fit.params, scvstats.scv_gs("stage ~ x1", train, family="ordinal").params)
    assert scvstats.scv_gs("C(stage) ~ x1", staged(train)).family == "multinomial"
    with pytest.raises(ScvstatsError, match="several classes"):
        fit.get_prediction()
    with pytest.raises(ScvstatsError, match="needs an ordered response"):
        _ = scvstats.scv_gs("ill ~ x1", train).thresholds


def test_cbind_is_glm_and_a_share_with_its_trials():
    (train, new), expected = halves(), EXPECTED["trials"]
    fit = unpenalised(TRIALS)
    assert_allclose(fit.params[["Intercept", *COLUMNS]], expected["coef"], atol=1e-7)
    assert fit.deviance == pytest.approx(expected["deviance"])
    assert_allclose(fit.predict(new[:8]), expected["chances"], atol=1e-8)
    shares = unpenalised(f"I(hits / trials) ~ {RIGHT}", family="binomial", weights="trials")
    assert_allclose(fit.effects, shares.effects)

    idle = unpenalised(TRIALS, pd.concat([train, new[:4].assign(hits=0, trials=0)]))
    assert_allclose(idle.params, fit.params)
    assert "no trials: 4 rows" in " ".join(idle.model.notes)


def test_trials_count_in_full_also_where_all_or_none_succeed():
    data = halves()[0].assign(hits=lambda data: data.trials * data.ill)
    repeated = data.loc[data.index.repeat(data.trials)]
    assert_allclose(
        unpenalised(TRIALS, data).params, unpenalised(f"ill ~ {RIGHT}", repeated).params
    )
    single = unpenalised(f"cbind(ill, 1 - ill) ~ {RIGHT}")
    assert_allclose(single.effects, unpenalised(f"ill ~ {RIGHT}").effects)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cbind(hits, 5 - hits) ~ x1", {}, "more successes than trials.*counts failures"),
        ("cbind(x2, w) ~ x1", {}, "in a loop"),
        ("cbind(hits, trials, ill) ~ x1", {}, "in a loop"),
        ("x2 ~ cbind(x1, x3)", {}, "belongs on the left"),
        (TRIALS, {"weights": "w"}, "weights already"),
        (TRIALS, {"family": "gaussian"}, "needs family='binomial'"),
    ],
)
def test_bad_trials_are_explained(formula, options, message):
    with pytest.raises(ScvstatsError, match=message):
        scvstats.scv_gs(formula, halves()[0], **options)


def test_a_level_of_one_row_does_not_stop_a_method_that_splits():
    data = halves()[0]
    data.loc[data.x1.idxmax(), "stage"] = 6
    for method in (scvstats.penalized, partial(scvstats.csuv, n_resamples=4)):
        fit = method(f"stage ~ {RIGHT}", data, family="ordinal")
        assert "x1" in fit.selected
        assert len(fit.thresholds) == 5
