"""Strata and late entry, against R and against the definitions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats import DesignWarning, ExtrapolationWarning, ScvstatsError
from scvstats._families.concordance import pair_weights
from scvstats._families.cox import Cox
from scvstats._families.newton_kernels import fill_hessian
from scvstats._families.survival import LifeTable, Survival
from scvstats._sample.folds import cross_validation, hold_out
from tests.clinical import COLUMNS, EXPECTED, FOLDER, RIGHT, halves, unpenalised
from tests.helpers import noise

BOTH = f"Surv(start, stop, event) ~ {RIGHT} + strata(site)"


def staggered(n, n_strata, seed=0, stay=1.0):
    rng = np.random.default_rng(seed)
    entries = rng.uniform(0, 5, n)
    times = entries + stay * rng.uniform(0.5, 1.5, n)
    return np.column_stack([times, rng.random(n) < 0.7, entries, rng.integers(n_strata, size=n)])


def at_risk(y):
    """Whether the row across is at risk at the time of the row down."""
    times, _, entries, strata = y.T
    return (entries < times[:, None]) & (times >= times[:, None]) & (strata == strata[:, None])


def matched(n_sets=150, p=8, seed=0):
    """One case and two controls in each set, which share most of each column."""
    rng, sets = np.random.default_rng(seed), np.arange(3 * n_sets) // 3
    data = noise(3 * n_sets, p, seed)
    risks = (1.2 * data.x0 + rng.gumbel(size=len(sets))).groupby(sets)
    data["x0"] += 8 * rng.normal(size=n_sets)[sets]
    return data.assign(case=1 * (risks.rank() == 3), set=sets, time=1.0)


@pytest.mark.parametrize("case", EXPECTED["cox"])
def test_no_penalty_is_coxph(case):
    expected = EXPECTED["cox"][case]
    fit = unpenalised(expected["formula"], ties=expected["ties"])
    assert_allclose(fit.params[COLUMNS], expected["coef"], atol=1e-7)
    assert_allclose([fit.null_deviance, fit.deviance], -2 * np.array(expected["loglik"]))
    assert_allclose(fit.resid, expected["martingale"], atol=1e-6)
    curves = fit.predict_survival(halves()[1][:8], EXPECTED["times"])
    assert_allclose(curves, expected["survival"], atol=1e-7)
    assert fit._diagnostics.concordance == pytest.approx(expected["concordance"])
    # Ours are robust, never below the model's own, and allow for the terms' number.
    assert_allclose(fit.effects.estimate[COLUMNS], expected["coef"], atol=1e-4)
    larger = np.maximum(expected["se"], expected["robust"]) / (1 - 5 / halves()[0].event.sum())
    assert_allclose(fit.bse[COLUMNS], larger, rtol=0.06)


def test_weights_and_an_offset_are_coxphs():
    fit = unpenalised(f"{BOTH} + offset(shift)", weights="w")
    assert_allclose(fit.params[COLUMNS], EXPECTED["weighted"], atol=1e-7)


@pytest.mark.parametrize(
    ("case", "formula"),
    [
        ("strata", "Surv(stop, event) ~ . - start + strata(site)"),
        ("late", "Surv(start, stop, event) ~ . - site"),
        ("both", "Surv(time=start, time2=stop, event=event) ~ . + strata(site)"),
    ],
)
def test_the_lasso_is_glmnets(case, formula):
    data = pd.read_csv(FOLDER / "wide.csv")
    fit = scvstats.penalized(formula, data, lambdas=EXPECTED["lambdas"], tol=1e-11, tune="ebic")
    assert_allclose(fit.path, EXPECTED["lasso"][case], atol=1e-6)


def test_cutting_the_follow_up_into_episodes_changes_nothing():
    data = halves()[0].assign(id=range(200), start=0)
    early = data.assign(stop=data.stop.clip(upper=12), event=data.event * (data.stop <= 12))
    episodes = pd.concat([early, data[data.stop > 12].assign(start=12)], ignore_index=True)
    whole = unpenalised(f"Surv(stop, event) ~ {RIGHT}", data)
    cut = unpenalised(f"Surv(start, stop, event) ~ {RIGHT}", episodes, groups="id")
    assert_allclose(cut.params, whole.params, atol=1e-8)
    assert_allclose(cut.predict_survival(data, [5, 20]), whole.predict_survival(data, [5, 20]))
    assert_allclose(cut.bse, whole.bse, rtol=0.06)
    assert_allclose(cut.proportional_hazards, whole.proportional_hazards, rtol=1e-6)


@pytest.mark.parametrize("outlier", [0, 60])
def test_the_derivatives_are_those_of_the_definition_even_beside_a_vast_risk(outlier):
    y, rng = staggered(60, 2), np.random.default_rng(1)
    eta, weights, events = rng.normal(size=60), rng.uniform(0.5, 2, 60), y[:, 1]
    eta[np.argsort(y[:, 2])[30]] += outlier
    risks = at_risk(y) * weights * np.exp(eta)
    shares = risks / risks.sum(axis=1, keepdims=True)
    likelihood = Cox().likelihood(y, weights)
    at, hessian = likelihood.at(eta[None]), np.empty((60, 60))
    loss = 2 * (weights * events) @ (np.log(risks.sum(axis=1)) - eta)
    assert at.deviance + likelihood.saturated == pytest.approx(loss, rel=1e-12)
    expected = (weights * events) @ shares
    assert_allclose(at.score[0], weights * events - expected, atol=1e-10)
    fill_hessian(likelihood.rows, at.state, np.eye(60), np.ones(60), 0, hessian)
    assert_allclose(hessian, np.diag(expected) - shares.T * weights * events @ shares, atol=1e-10)


@pytest.mark.parametrize(
    ("n", "n_strata", "stay", "tolerance"),
    [(80, 1, 1, 1e-9), (400, 50, 9, 1e-9), (3000, 1, 0.2, 0.01), (3000, 3, 9, 0.01)],
)
def test_the_linear_problem_has_the_score_and_the_information(n, n_strata, stay, tolerance):
    y, rng = staggered(n, n_strata, stay=stay), np.random.default_rng(2)
    x = np.vstack([rng.normal(size=(2, n)), y[:, 2]])  # The age at entry drifts the most.
    eta, weights, information = x[:1] - 0.5 * x[2:], rng.uniform(0.5, 2, n), np.empty((3, 3))
    likelihood, linear = Cox().likelihood(y, weights), Cox().linearised(y, weights, eta)
    at, z = likelihood.at(eta), linear.embed(x)
    fill_hessian(likelihood.rows, at.state, x, np.ones(n), 0, information)
    assert_allclose(z @ linear.resid, x @ at.score[0], rtol=1e-7)
    assert_allclose(linear.contributions(z, linear.resid).sum(axis=1), x @ at.score[0], rtol=1e-7)
    assert_allclose(np.linalg.eigvals(np.linalg.solve(information, z @ z.T)), 1, atol=tolerance)


def test_times_that_differ_by_rounding_are_one():
    data = halves()[0].astype({"start": float, "stop": float})
    data.loc[5, "start"] = data.stop[5] - 0.5
    rough = data.assign(start=data.start * (1 - 1e-13))
    rough.loc[5, "start"] = data.stop[5] - 1e-11
    assert_allclose(unpenalised(BOTH, rough).params, unpenalised(BOTH, data).params)


def test_pairs_and_separation_go_by_who_is_at_risk():
    y, rng = staggered(70, 2).round(1), np.random.default_rng(3)
    risks, weights, (times, events, *_) = rng.integers(5, size=70) / 1, rng.random(70), y.T
    pairs = at_risk(y) * events[:, None] * ~((times == times[:, None]) & (events > 0))
    pairs = pairs * weights * weights[:, None]
    right = pairs * (np.sign(risks[:, None] - risks) + 1) / 2
    expected = [each.sum(axis=0) + each.sum(axis=1) for each in (right, pairs)]
    assert_allclose(pair_weights(Survival(*y.T), risks, weights), expected, atol=1e-12)

    sooner = 100 * y[:, 3] - times  # It orders the rows within a stratum, but not across.
    assert Cox().separated_by(y, np.array([sooner, risks])).tolist() == [True, False]
    assert not Cox().separated_by(y[:, :2], sooner[None])[0]


def test_the_scan_sees_a_column_that_differs_mostly_between_matched_sets():
    data = matched(p=600)
    for method in (scvstats.scv_gs, scvstats.scv_lv):
        fit = method("Surv(time, case) ~ . + strata(set)", data)
        assert "x0" in fit.selected
    assert [each[0] for each in fit.findings["variables"]] == ["x0"]


def test_folds_keep_matched_sets_whole_but_not_sites():
    data, rng = matched(), np.random.default_rng(0)
    sets = scvstats.scv_gs("Surv(time, case) ~ . + strata(set)", data)._sample
    for train, test in [*cross_validation(sets, rng, 5), hold_out(sets, rng)]:
        assert not set(data.set[train]) & set(data.set[test])
    for train, test in cross_validation(unpenalised(BOTH)._sample, rng, 5):
        assert halves()[0].site[test].nunique() == halves()[0].site[train].nunique() == 3


def test_a_subject_in_several_matched_sets_still_stays_whole():
    data, subjects = matched(), np.arange(450) % 225
    fit = scvstats.scv_gs("Surv(time, case) ~ . + strata(set)", data, groups=subjects)
    for train, test in cross_validation(fit._sample, np.random.default_rng(0), 5):
        assert not set(subjects[train]) & set(subjects[test])


def test_a_curve_ends_at_exactly_zero_when_the_last_row_fails():
    survival = Survival(np.arange(50.0), np.ones(50))
    for weights in np.random.default_rng(0).uniform(0.5, 2, (20, 50)):
        assert LifeTable.of(survival, weights).kaplan_meier()[-1] == 0


def test_a_selector_of_ones_own_is_asked_under_strata():
    formula = "Surv(stop, event) ~ x2 + x1 + strata(site)"
    fit = scvstats.csuv(formula, halves()[0], methods=[lambda x, y: [1]], n_resamples=4)
    assert fit.selected == ["x1"]


def test_strata_may_be_more_than_a_factors_levels():
    fit = scvstats.scv_gs("Surv(time, case) ~ x0 + x1 + strata(set)", matched(2_500, 2))
    assert fit.params["x0"] == pytest.approx(1.2, abs=0.1)
    assert "2,500" in str(fit.summary())


def test_what_is_the_same_within_each_stratum_is_left_out():
    data = halves()[0].assign(beds=lambda data: data.site.str.len())
    with pytest.warns(DesignWarning, match="as in one stratum: 'beds'"):
        fit = unpenalised(f"{BOTH} + beds", data)
    assert_allclose(fit.params, unpenalised(BOTH).params)


def test_columns_that_differ_only_between_strata_have_no_effects_of_their_own():
    data = halves()[0].assign(born=lambda data: data.site.str.len() - data.x2)
    fit = scvstats.scv_gs("Surv(stop, event) ~ x1 + x2 + born + strata(site)", data)
    assert np.isinf(fit.bse[["x2", "born"]]).all()
    assert fit.effects.estimate["x1"] == pytest.approx(0.7, abs=0.05)


def test_a_stratum_without_events_is_left_out_with_a_note():
    train, new = halves()
    idle = new[:7].assign(site="east", event=0)
    fit = unpenalised(BOTH, pd.concat([train, idle]))
    assert fit.nobs == 200
    assert "no events: 'east' (7 rows)" in " ".join(fit.model.notes)
    assert_allclose(fit.params, unpenalised(BOTH).params)
    assert fit.predict_survival(idle, 5).isna().all(axis=None)


def test_a_stratum_spelled_in_two_ways_is_refused():
    data = halves()[0]
    data.loc[data.index[data.site == "west"][:9], "site"] = "West"
    with pytest.raises(ScvstatsError, match=r"both 'West' and 'west'.*strata\(C\(site"):
        unpenalised(BOTH, data)
    assert unpenalised(BOTH.replace("site", "C(site)"), data).model.row_facts["Strata"] == "4"


def test_a_new_rows_stratum_must_be_known_for_its_curve():
    fit, new = unpenalised(BOTH), halves()[1][:3]
    strange = new.assign(site=["east", "west", None])
    for predict in (fit.predict, lambda rows, **more: fit.predict_survival(rows, 5, **more)[5]):
        with pytest.raises(ScvstatsError, match=r"'strata\(site\)' holds 'east'.*unseen='nan'"):
            predict(strange)
        assert predict(strange, unseen="nan").isna().tolist() == [True, False, True]
    assert_allclose(fit.predict(new.drop(columns="site")), fit.predict(new))
    with pytest.raises(ScvstatsError, match="lack 'site'"):
        fit.predict_survival(new.drop(columns="site"), 5)
    with pytest.warns(ExtrapolationWarning, match="in the stratum 'north'"):
        fit.predict_survival(new.assign(site="north"), 500)


def test_a_file_without_rows_keeps_only_the_baselines_that_identify_no_one(tmp_path):
    train, new = halves()
    train.loc[train.index[train.event == 1][:3], "site"] = "small"
    fit = unpenalised(f"Surv(stop, event) ~ {RIGHT} + strata(site)", train)
    fit.save(tmp_path / "fit", remove_data=True)
    again = scvstats.load(tmp_path / "fit")
    assert_allclose(again.predict_survival(new, 15), fit.predict_survival(new, 15), atol=0.08)
    with pytest.raises(ScvstatsError, match="fewer than 5 subjects in the stratum 'small'"):
        again.predict_survival(new.assign(site="small"), 1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(stop, start, event) ~ x1", r"must come after its start.*Surv\(start, stop, event"),
        ("Surv(start, start, event) ~ x1", "must come after its start"),
        ("Surv(stop, event) ~ x1 * strata(site)", r"x:C\(site\) \+ strata"),
        ("x2 ~ x1 + strata(site)", "needs Surv"),
        ("Surv(stop, event) ~ x1 + strata(x2, w)", "no other row is at risk"),
    ],
)
def test_bad_input_is_explained(formula, message):
    with pytest.raises(ScvstatsError, match=message):
        scvstats.scv_gs(formula, halves()[0])
