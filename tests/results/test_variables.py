"""A variable's effect and test through all the terms that hold it."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats
from tests.helpers import noise, trial

FORMULA = "y ~ arm * (age + sex) + site"


def mean_change(fit, data, before, after, weights=None):
    changes = fit.predict(data.assign(**after)) - fit.predict(data.assign(**before))
    return np.average(changes, weights=weights)


def test_it_is_the_coefficient_once_the_others_are_centred():
    data = trial()
    centred = data.assign(
        age=data.age - data.age.mean(), sex=(data.sex == "m") - np.mean(data.sex == "m")
    )
    peer = smf.ols(FORMULA, centred).fit(cov_type="HC2")
    (found,) = scvstats.scv_gs(FORMULA, data, keep="arm").effect_of("arm").itertuples()
    assert found.Index == "new vs old"
    assert found.estimate == pytest.approx(peer.params["arm[T.new]"])
    assert found.bse == pytest.approx(peer.bse["arm[T.new]"], rel=1e-6)
    assert_allclose([found.lower, found.upper], peer.conf_int().loc["arm[T.new]"], atol=0.005)


@pytest.mark.parametrize(
    "formula", [FORMULA, "y ~ C(arm, Sum) * age * sex", "y ~ arm + arm:age", "y ~ sex / arm"]
)
def test_it_is_the_mean_change_in_the_predictions(formula):
    data = trial().assign(w=np.resize([1, 4], 400))
    fit, arms = (
        scvstats.penalized(formula, data, lambdas=0, weights="w"),
        ({"arm": "old"}, {"arm": "new"}),
    )
    assert fit.effect_of("arm").estimate.item() == pytest.approx(
        mean_change(fit, data, *arms, data.w), rel=1e-4
    )
    if "sex" in formula:
        by_sex = [mean_change(fit, rows, *arms, rows.w) for _, rows in data.groupby("sex")]
        found = fit.effect_of("arm", by="sex")
        assert list(found.index) == [("new vs old", "f"), ("new vs old", "m")]
        assert_allclose(found.estimate, by_sex, rtol=1e-4)


@pytest.mark.parametrize(
    "right", ["age + I(age**2)", "log(age) * arm", "cr(age, df=4) + x0", "age"]
)
def test_a_number_has_its_mean_slope(right):
    data = trial()
    fit, step = scvstats.penalized(f"y ~ {right}", data, lambdas=0, tol=1e-12), 1e-3
    slope = mean_change(fit, data, {"age": data.age - step}, {"age": data.age + step}) / (2 * step)
    assert fit.effect_of("age").estimate["per unit"] == pytest.approx(slope, rel=1e-3)


def test_several_classes_and_two_valued_numbers():
    data = trial().assign(dose=np.resize([0, 10], 400))
    fit = scvstats.scv_gs("site ~ dose + x0", data)
    found = fit.effect_of("dose")
    assert list(found.index) == [("b", "10 vs 0"), ("c", "10 vs 0")]
    assert_allclose(found.estimate, 10 * fit.effects.estimate[:, "dose"])


def test_headers_may_have_spaces_around_them():
    padded = trial().rename(columns={"arm": "arm ", "sex": " sex"})
    found, expected = (
        scvstats.scv_gs(FORMULA, data).effect_of("arm", by="sex") for data in (padded, trial())
    )
    assert_allclose(found, expected)


def test_it_is_saved_without_the_rows(tmp_path):
    fit = scvstats.scv_gs(FORMULA, trial(), keep="arm")
    fit.save(tmp_path / "fit", remove_data=True)
    saved = scvstats.load(tmp_path / "fit")
    for arguments in [("arm",), ("arm", "sex"), ("age", "arm"), ("site",)]:
        assert_frame_equal(saved.effect_of(*arguments), fit.effect_of(*arguments))
    assert str(saved.summary()) == str(fit.summary())
    assert saved.plot("effect", term="arm").get_title() == "Effect of arm by sex, averaged over age"
    with pytest.raises(scvstats.ScvstatsError, match="training rows"):
        saved.effect_of("arm", by="site")


def test_a_level_of_a_few_rows_leaves_no_mean_in_the_file(tmp_path):
    data = trial()
    data.loc[:2, "sex"] = "x"
    scvstats.penalized("y ~ arm * (age + sex)", data).save(tmp_path / "fit", remove_data=True)
    with pytest.raises(scvstats.ScvstatsError, match="training rows"):
        scvstats.load(tmp_path / "fit").effect_of("arm", by="sex")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("weight",), "not a variable"), (("arm", "x0"), "400 values"), (("age",), "several ways")],
)
def test_errors(arguments, message):
    fit = scvstats.scv_gs("y ~ arm * x0 + age + I(age > 60)", trial())
    with pytest.raises(scvstats.ScvstatsError, match=message):
        fit.effect_of(*arguments)


def test_a_variables_test_is_of_all_its_terms():
    data = trial()
    fit = scvstats.scv_gs(FORMULA, data, keep="arm")
    found = fit.variable_pvalues
    assert set(found.index) == {"arm", "age", "sex", "site"}
    assert found["site"] == fit.term_pvalues["site"]
    joint = fit.wald_test("arm[T.new] = 0, arm[T.new]:age = 0, arm[T.new]:sex[T.m] = 0")
    assert found["arm"] == pytest.approx(joint.pvalue, rel=1e-6, abs=0)
    moved = scvstats.scv_gs(FORMULA, data.assign(age=data.age - 60), keep="arm").variable_pvalues
    assert_allclose(np.log(moved), np.log(found), rtol=0.2)


@pytest.mark.parametrize("shape", [(200, 5), (80, 100)])
def test_error_rates_with_products(shape):
    false, covered, least = [], [], []
    for seed in range(60):
        data = noise(*shape, seed).assign(arm=np.resize([0, 1], shape[0]))
        data = data.assign(y=data.pop("x0") + data.x1, x2=data.x2 + 5)
        fit = scvstats.scv_gs("y ~ . + arm:x2 + x3:x4", data, keep="arm")
        false.append(fit.variable_pvalues.drop(["x1", "arm"]).min() < 0.05)
        least.append(fit.variable_pvalues["arm"])
        covered.append(fit.effect_of("arm").pvalue.item() > 0.2)
    assert np.mean(false) <= 0.12
    assert 0.08 <= np.mean(np.array(least) < 0.2) <= 0.33
    assert 0.67 <= np.mean(covered) <= 0.92
