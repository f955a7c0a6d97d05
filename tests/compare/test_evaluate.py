"""Scores and plots of held-out rows, against scikit-learn, statsmodels, survival and pROC."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import somersd
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from statsmodels.stats.proportion import proportion_confint

import scvstats
from scvstats import MissingDataWarning, ScvstatsError, compare, evaluate
from tests.clinical import EXPECTED, RIGHT, halves, unpenalised

TRAIN, NEW = halves()
RESPONSES = {
    "w": {},
    "ill": {},
    "site": {},
    "stage": {"family": "ordinal"},
    "hits": {"family": "poisson"},
    "cbind(hits, trials - hits)": {},
    "Surv(start, stop, event)": {},
}


def scored(formula, **options):
    fit = unpenalised(formula, **options)
    result = evaluate(fit, NEW)
    return fit.predict(NEW), result, result.table.loc["fit"]


def test_numbers():
    predicted, result, row = scored("x1 ~ stage + hits")
    assert row.error == pytest.approx(metrics.root_mean_squared_error(NEW.x1, predicted))
    assert row.bias == pytest.approx((predicted - NEW.x1).mean())
    assert row.slope == pytest.approx(np.polyfit(predicted, NEW.x1, 1)[0])
    assert result.baseline == pytest.approx(NEW.x1.std(ddof=0))
    assert_frame_equal(result.predictions, pd.DataFrame({"observed": NEW.x1, "fit": predicted}))
    assert_allclose(result.plot().collections[0].get_offsets(), result.predictions)


def test_two_classes():
    chances, result, row = scored(f"ill ~ {RIGHT}")
    assert row.error == pytest.approx(metrics.zero_one_loss(NEW.ill, chances > 0.5))
    assert row.brier == pytest.approx(metrics.brier_score_loss(NEW.ill, chances))
    assert row.deviance == pytest.approx(2 * metrics.log_loss(NEW.ill, chances))
    assert_allclose([row.auc, row.auc_se], [EXPECTED["auc"], EXPECTED["auc_se"]])
    again = sm.Logit(NEW.ill, sm.add_constant(np.log(chances / (1 - chances)))).fit(disp=False)
    assert_allclose([row.bias, row.slope], [(chances - NEW.ill).mean(), again.params[0]], 1e-6)

    roc = metrics.roc_curve(NEW.ill, chances, drop_intermediate=False)[:2]
    assert_allclose(result.plot("roc").lines[0].get_data(), roc)
    rows = NEW[:90]
    chances = chances[rows.index]
    observed, predicted = calibration_curve(rows.ill, chances, n_bins=6, strategy="quantile")
    line = evaluate(unpenalised(f"ill ~ {RIGHT}"), rows).plot("calibration").lines[0]
    assert_allclose(line.get_data(), [predicted, observed])


def test_counts_with_an_offset():
    means, _, row = scored(f"hits ~ {RIGHT} + offset(log(trials))", family="poisson")
    assert row.error == pytest.approx(metrics.mean_poisson_deviance(NEW.hits, means))
    rates = sm.add_constant(np.log(means / NEW.trials))
    again = sm.GLM(NEW.hits, rates, sm.families.Poisson(), exposure=NEW.trials).fit()
    assert row.slope == pytest.approx(again.params[0])


def test_ordered_levels():
    chances, result, row = scored(f"stage ~ {RIGHT}", family="ordinal")
    assert row.deviance == pytest.approx(2 * metrics.log_loss(NEW.stage, chances))
    assert row.brier == pytest.approx(
        ((chances - pd.get_dummies(NEW.stage)) ** 2).sum(axis=1).mean()
    )
    levels = chances @ chances.columns
    assert row.bias == pytest.approx((levels - NEW.stage).mean())
    assert row.concordance == pytest.approx((1 + somersd(NEW.stage, levels).statistic) / 2)
    eta = unpenalised(f"stage ~ {RIGHT}", family="ordinal").predict(NEW, "linear")
    again = unpenalised("stage ~ eta", NEW.assign(eta=eta), family="ordinal")
    assert row.slope == pytest.approx(again.params.item())
    confusion = metrics.confusion_matrix(NEW.stage, chances.idxmax(axis=1))
    assert [int(text.get_text()) for text in result.plot("predicted").texts] == [*confusion.T.flat]


@pytest.mark.parametrize("case", EXPECTED["cox"])
def test_survival(case):
    expected = EXPECTED["cox"][case]
    *_, row = scored(expected["formula"], ties=expected["ties"])
    assert_allclose([row.concordance, 1 - row.error], expected["held_out"])
    assert row.se == pytest.approx(expected["held_out_se"] * np.sqrt(100 / 99))
    assert row.bias == pytest.approx(expected["expected"] - NEW.event.mean(), abs=1e-6)
    if expected["ties"] == "efron":
        assert row.slope == pytest.approx(expected["slope"])


def test_survival_curves_are_kaplan_and_meiers_by_risk_group():
    fit = unpenalised(f"Surv(stop, event) ~ {RIGHT}")
    result, risks = evaluate(fit, NEW), fit.predict(NEW)
    high = NEW[risks > risks.median()]
    curve = sm.SurvfuncRight(high.stop, high.event)
    times, chances = result.plot("survival", n_groups=2).lines[2].get_data()
    assert_allclose(chances[np.isin(times, curve.surv_times)], curve.surv_prob)

    top = NEW[risks.rank() > 80]
    curve = sm.SurvfuncRight(top.stop, top.event)
    expected = fit.predict_survival(top, 15)[15].mean(), curve.surv_prob[curve.surv_times <= 15][-1]
    assert_allclose(1 - result.plot("calibration", time=15).lines[0].get_xydata()[-1], expected)
    with pytest.raises(ScvstatsError, match="end of the held-out rows' follow-up"):
        result.plot("calibration", time=1e4)


def test_the_limits_of_a_risk_are_wilsons_at_greenwoods_variance():
    fit = unpenalised(f"Surv(stop, event) ~ {RIGHT}")
    top = NEW[fit.predict(NEW).rank() > 80]
    curve = sm.SurvfuncRight(top.stop, top.event)
    last = np.flatnonzero(curve.surv_times <= 15)[-1]
    risk = 1 - curve.surv_prob[last]
    count = risk * (1 - risk) / curve.surv_prob_se[last] ** 2
    (_, lower), (_, upper) = (
        evaluate(fit, NEW).plot("calibration", time=15).collections[0].get_segments()[-1]
    )
    assert_allclose([lower, upper], proportion_confint(risk * count, count, method="wilson"))


def test_each_fold_of_survival_has_its_own_baseline():
    formula, folds = f"Surv(stop, event) ~ {RIGHT}", [range(70), range(70, 200)]
    result = compare(
        {"cox": partial(scvstats.penalized, lambdas=0, tune="ebic")}, formula, TRAIN, cv=folds
    )
    excess = 0
    for rows in map(list, folds):
        fit = scvstats.penalized(formula, TRAIN.drop(rows), lambdas=0, tune="ebic")
        excess += len(rows) * evaluate(fit, TRAIN.loc[rows]).table.bias.item()
    assert result.table.bias.item() == pytest.approx(excess / 200)
    held_out = result.predictions.assign(eta=lambda frame: np.log(frame.cox))
    again = unpenalised("Surv(time, observed) ~ eta + strata(fold)", held_out)
    assert result.table.slope.item() == pytest.approx(again.params.item())


def test_a_baseline_that_a_file_withholds_is_not_taken_for_no_hazard(tmp_path):
    train = TRAIN.copy()
    train.loc[train.index[train.event == 1][:3], "site"] = "small"
    unpenalised(f"Surv(stop, event) ~ {RIGHT} + strata(site)", train).save(tmp_path / "fit", True)
    fit = scvstats.load(tmp_path / "fit")
    assert np.isfinite(evaluate(fit, NEW).table.bias.item())
    assert np.isnan(evaluate(fit, NEW.assign(site="small")).table.bias.item())


def test_new_strata_are_ranked_but_have_no_baseline():
    fit = unpenalised(EXPECTED["cox"]["strata"]["formula"])
    result = evaluate(fit, NEW.assign(site=NEW.site + " annex"))
    assert result.table.error.item() == evaluate(fit, NEW).table.error.item()
    assert np.isnan(result.table.bias.item())
    assert "no baseline" in result.plot("calibration").texts[0].get_text()


@pytest.mark.parametrize("left", RESPONSES)
def test_one_fold_of_compare_is_evaluate_and_both_draw_and_save(left, tmp_path):
    formula, options = f"{left} ~ {RIGHT}", RESPONSES[left]
    methods = {"_scan": scvstats.scv_gs, r"$\lasso$": partial(scvstats.penalized, tune="ebic")}
    result = evaluate({k: each(formula, TRAIN, **options) for k, each in methods.items()}, NEW)
    folded = compare(methods, formula, pd.concat([TRAIN, NEW]), cv=[range(200, 300)], **options)
    assert_frame_equal(result.table.drop(columns="seconds"), folded.table.drop(columns="seconds"))
    assert_frame_equal(result.predictions, folded.predictions.drop(columns="fold"))
    assert max(map(len, str(result.summary()).splitlines())) <= 80

    result.save(tmp_path / "whole")
    again = scvstats.load(tmp_path / "whole")
    assert_frame_equal(again.predictions, result.predictions)
    for kind in set(again.plot_kinds) - {"errors", "selections"}:
        again.plot(kind).figure.canvas.draw()
    result.save(tmp_path / "bare", remove_data=True)
    bare = scvstats.load(tmp_path / "bare")
    assert_frame_equal(bare.table, result.table)
    with pytest.raises(ScvstatsError, match="saved without them"):
        _ = bare.predictions


def test_a_classifier_without_probabilities_is_not_scored_on_them():
    methods = {"svm": SVC(), "line": Ridge(), "logit": LogisticRegression()}
    result = compare(methods, f"ill ~ {RIGHT}", TRAIN)
    of_chances = ["deviance", "brier", "bias", "slope"]
    assert result.table.loc[["svm", "line"], of_chances].isna().all(axis=None)
    assert result.table.drop(columns=of_chances).notna().all(axis=None)
    assert result.table.loc["logit"].notna().all()
    assert not result.plot("calibration", method="svm").lines
    assert len(result.plot("roc").get_legend().texts) == 3


def test_weights_are_repeated_rows_and_subjects_widen_the_errors():
    fit, repeated = unpenalised(f"ill ~ {RIGHT}"), NEW.loc[NEW.index.repeat(NEW.ward)]
    weighted, long = evaluate(fit, NEW, weights="ward").table, evaluate(fit, repeated).table
    names = ["error", "deviance", "brier", "auc", "bias", "slope"]
    assert_allclose(weighted[names], long[names], rtol=1e-6)
    grouped = evaluate(fit, repeated, groups=repeated.index.to_numpy()).table
    assert_allclose(grouped.se, weighted.se)
    assert_allclose(grouped.auc_se, weighted.auc_se, rtol=0.02)


def test_a_transformed_response_is_read_as_in_the_fit_also_from_a_file(tmp_path):
    unpenalised("standardize(x1) ~ stage").save(tmp_path / "fit", remove_data=True)
    observed = evaluate(scvstats.load(tmp_path / "fit"), NEW).predictions.observed
    assert_allclose(observed, (NEW.x1 - TRAIN.x1.mean()) / TRAIN.x1.std(ddof=0))


def test_centroids_stand_beside_a_regression():
    fits = {
        "nsc": scvstats.shrunken_centroids("ill ~ x1 + x2", TRAIN),
        "glm": unpenalised("ill ~ x1"),
    }
    auc = metrics.roc_auc_score(NEW.ill, fits["nsc"].predict_proba(NEW)[1])
    assert evaluate(fits, NEW).table.auc["nsc"] == pytest.approx(auc)


def test_rows_that_cannot_be_scored_are_counted():
    fit, new = unpenalised(f"ill ~ {RIGHT}"), NEW.astype({"ill": float})
    new.loc[200, "ill"], new.loc[201, "x1"], new.loc[202, "grade"] = np.nan, np.nan, "z"
    with pytest.raises(ScvstatsError, match="unseen='nan'"):
        evaluate(fit, new)
    with pytest.warns(MissingDataWarning, match="3 of 100 new rows"):
        result = evaluate(fit, new, unseen="nan")
    assert_frame_equal(result.table, evaluate(fit, NEW[3:]).table)


def test_bad_input_is_explained():
    fit = unpenalised("ill ~ x1")
    for given, new, message in [
        (fit, NEW.drop(columns="ill"), "lack 'ill', which the response is read from"),
        (fit, NEW.assign(ill=NEW.ill + 1), "none of the fitted classes"),
        (fit, NEW.assign(x1=np.nan), "0 of the new rows"),
        ({"a": fit, "b": unpenalised("x3 ~ x1")}, NEW, "differ in their response"),
        ({"a": scvstats.scv_gs}, NEW, "use compare"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            evaluate(given, new)
