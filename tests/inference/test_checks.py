"""Proportional hazards, residuals, and each column by itself."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.multitest import multipletests

import scvstats
from scvstats import ScvstatsError
from tests.clinical import EXPECTED, RIGHT, halves, unpenalised
from tests.helpers import noise, repeated

BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()


@pytest.mark.parametrize("case", EXPECTED["cox"])
def test_proportional_hazards_is_cox_zph_however_the_model_was_shrunk(case):
    expected = EXPECTED["cox"][case]
    fit = scvstats.penalized(
        expected["formula"], halves()[0], lambdas=1e-3, tune="ebic", ties=expected["ties"]
    )
    found = fit.proportional_hazards.loc[["x1", "x2", "x3", "grade", "GLOBAL"]]
    assert found.columns.tolist() == ["chisq", "df", "pvalue"]
    assert_allclose(found, expected["zph"], rtol=1e-6)
    is_said = "Hazards are not proportional" in " ".join(str(fit.summary()).split())
    assert is_said == (found.pvalue["GLOBAL"] < 0.05)


def test_proportional_hazards_of_clusters_of_nothing_and_of_too_much():
    rng, data = np.random.default_rng(0), noise(150, 200)
    data.iloc[:, 1:4] = data[["x0"]].to_numpy() + 0.5 * data.iloc[:, 1:4]
    data["time"] = rng.exponential(np.exp(-data.iloc[:, :4].mean(axis=1)))
    fit = scvstats.scv_lv("Surv(time) ~ .", data)
    assert f"cluster {fit.clusters['x0']}" in fit.proportional_hazards.index
    dense = scvstats.penalized("Surv(time) ~ .", data, lambdas=0.04, tune="ebic")
    assert dense.proportional_hazards.index.tolist() == ["linear predictor", "GLOBAL"]
    empty = scvstats.penalized("Surv(time) ~ .", data, lambdas=9, tune="ebic")
    assert empty.proportional_hazards.df.to_dict() == {"GLOBAL": 0}
    with pytest.raises(ScvstatsError, match="needs a fit of Surv"):
        _ = scvstats.scv_gs("time ~ x0 + x9", data).proportional_hazards


def hazards(right, data):
    options = {"entry": data.start + 0.5, "strata": data.site, "ties": "efron"}
    found = smf.phreg(f"stop ~ {right}", data, status=data.event, **options).fit()
    values = {name: getattr(found, name) for name in ("params", "bse", "pvalues")}
    return pd.DataFrame(values, found.model.exog_names)


def counts(right, data):
    model = smf.glm(f"hits ~ {right}", data, family=POISSON, offset=data["shift"])
    return model.fit(scale="X2")


LOOPS = {
    "w ~": ("auto", lambda right, data: smf.ols(f"w ~ {right}", data).fit()),
    "ill ~": ("auto", lambda right, data: smf.glm(f"ill ~ {right}", data, family=BINOMIAL).fit()),
    "hits ~ offset(shift) +": ("poisson", counts),
    "Surv(start, stop, event) ~ strata(site) +": ("auto", hazards),
    "stage ~": (
        "ordinal",
        lambda right, data: OrderedModel.from_formula(f"stage ~ {right}", data, distr="logit").fit(
            method="newton", disp=False
        ),
    ),
}


@pytest.mark.parametrize("left", LOOPS)
@pytest.mark.parametrize("kept", ["", "x2"])
def test_univariate_is_a_loop_over_statsmodels(left, kept):
    data, (family, fit_one) = halves()[0], LOOPS[left]
    fit = scvstats.scv_gs(f"{left} {RIGHT} + x1:x3", data, family=family, keep=kept or None)
    found = fit.univariate
    assert set(found.index) == {*fit.params.index} - {"Intercept", kept}
    for name in found.index:
        term = name.split("[")[0].replace(":", " * ")
        one = fit_one(f"{term} + {kept}" if kept else term, data)
        expected = one.params[name], one.bse[name], one.pvalues[name]
        assert_allclose(found.loc[name].iloc[:2], expected[:2], rtol=1e-4, err_msg=name)
        assert np.log(found.pvalue[name]) == pytest.approx(np.log(expected[2]), rel=1e-3)
    assert_allclose(found.qvalue, multipletests(found.pvalue, method="fdr_bh")[1])


def test_univariate_does_not_depend_on_the_method_or_its_coding_of_factors():
    scan = scvstats.scv_gs(f"ill ~ {RIGHT}", halves()[0]).univariate
    votes = scvstats.csuv(f"ill ~ {RIGHT}", halves()[0], n_resamples=2).univariate
    assert votes.loc["grade[a]"].isna().all()
    assert_allclose(votes.drop("grade[a]"), scan, rtol=1e-6)


def test_univariate_of_several_classes_is_mnlogits():
    data = halves()[0]
    found = scvstats.scv_gs("C(stage) ~ x1 + x2", data).univariate
    for name in ("x1", "x2"):
        one = smf.mnlogit(f"stage ~ {name}", data).fit(disp=False)
        expected = np.array([one.params.loc[name], one.bse.loc[name]]).T
        assert_allclose(found.xs(name, level="variable")[["estimate", "bse"]], expected, rtol=1e-4)


@pytest.mark.parametrize("left", ["y", "I(y > 0)", "Surv(exp(y))"])
def test_univariate_counts_subjects_and_not_their_rows(left):
    tables = [repeated(seed) for seed in range(12)]
    grouped, plain = (
        pd.concat(
            scvstats.scv_gs(f"{left} ~ .", data, groups=ids if is_told else None).univariate
            for data, ids in tables
        )
        for is_told in (True, False)
    )
    assert 0.05 < (grouped.pvalue < 0.2).mean() < 0.3
    assert (plain.pvalue < 0.2).mean() > 0.5


def test_univariate_with_weights_has_robust_errors():
    data = halves()[0]
    found = scvstats.scv_gs("x2 ~ x1 + x3", data, weights="w").univariate
    one = smf.wls("x2 ~ x1", data, weights=data.w).fit(cov_type="HC2")
    assert_allclose(found.loc["x1", ["estimate", "bse"]], [one.params.x1, one.bse.x1])


def test_a_column_that_separates_or_that_the_kept_terms_span():
    data = halves()[0].assign(
        sure=lambda data: data.ill + data.w / 3, twice=lambda data: 2 * data.x2
    )
    fit = scvstats.scv_gs("ill ~ x1 + x2 + sure + twice", data, keep="x2")
    assert fit.univariate.estimate["sure"] == np.inf
    assert fit.univariate.qvalue["sure"] < 1e-20
    assert fit.univariate.loc["twice"].isna().all()
    assert [text.get_text() for text in fit.plot("volcano").texts] == ["sure", "x1"]


def test_a_level_that_separates_is_tested_by_the_likelihood_ratio():
    data = halves()[0].assign(ill=lambda data: data.ill | (data.grade == "c"))
    found = scvstats.scv_gs("ill ~ x1 + grade", data).univariate
    merged, whole = (
        smf.glm(f"ill ~ {right}", data, family=BINOMIAL).fit()
        for right in ("I(grade == 'b')", "grade")
    )
    drop = merged.deviance - whole.deviance
    assert -2 * np.log(found.pvalue["grade[T.c]"]) == pytest.approx(drop, rel=1e-4)
    assert found.pvalue["grade[T.b]"] == pytest.approx(whole.pvalues["grade[T.b]"], rel=1e-4)


@pytest.mark.parametrize(("left", "family"), [("y", "auto"), ("floor(exp(y / 2))", "poisson")])
def test_one_far_row_does_not_make_a_discovery(left, family):
    data = noise(200, 3).rename(columns={"x2": "y"})
    data.loc[0, ["x0", "y"]] = 60, 9
    found = scvstats.scv_gs(f"{left} ~ .", data, family=family).univariate
    assert found.estimate["x0"] / found.bse["x0"] > 3.3
    x, y = data.x0 - data.x0.mean(), np.floor(np.exp(data.y / 2)) if family != "auto" else data.y
    shuffled = np.random.default_rng(0).permuted(np.tile(y, (100_000, 1)), axis=1)
    by_luck = np.mean(np.abs(shuffled @ x.to_numpy()) >= abs(x @ y))
    assert found.pvalue["x0"] == pytest.approx(by_luck, rel=0.5)


def test_the_volcano_has_effects_per_sd_against_their_pvalues(fit, simulation):
    table, ax = fit.univariate, fit.plot("volcano", fdr=0.1)
    found = table[table.qvalue <= 0.1]
    expected = [found.estimate * simulation[0][found.index].std(), -np.log10(found.pvalue)]
    assert_allclose(ax.collections[1].get_offsets().T, expected)


def test_the_residual_plot_names_the_rows_of_largest_cooks_distance():
    data = halves()[0].rename(index="id{}".format)
    fit, ols = unpenalised(f"w ~ {RIGHT}", data), smf.ols(f"w ~ {RIGHT}", data).fit()
    ax, distances = fit.plot("residuals"), ols.get_influence().cooks_distance[0]
    assert_allclose(ax.collections[0].get_offsets().T, [ols.fittedvalues, ols.resid], atol=1e-8)
    assert {text.get_text() for text in ax.texts} == set(data.index[distances.argsort()[-3:]])


def test_the_residual_plot_of_counts_has_pearsons_residuals():
    data = halves()[0]
    ax = unpenalised(f"hits ~ {RIGHT}", family="poisson").plot("residuals")
    glm = smf.glm(f"hits ~ {RIGHT}", data, family=POISSON).fit()
    expected = [glm.fittedvalues, glm.resid_pearson]
    assert_allclose(ax.collections[0].get_offsets().T, expected, atol=1e-6)


@pytest.mark.parametrize("far", ["x0", "y"])
def test_a_far_value_on_either_side_gets_the_chance_of_a_coincidence(far):
    data, rng = noise(200, 2).rename(columns={"x1": "y"}), np.random.default_rng(0)
    data.loc[0] = 4.5
    data.loc[0, far] = 200
    found = scvstats.scv_gs("y ~ x0", data).univariate.loc["x0"]
    x, shuffled = data.x0 - data.x0.mean(), rng.permuted(np.tile(data.y, (40_000, 1)), axis=1)
    assert found.estimate / found.bse > 4
    by_luck = np.mean(np.abs(shuffled @ x.to_numpy()) >= abs(x @ data.y))
    assert found.pvalue == pytest.approx(by_luck, rel=0.5)


def test_the_checks_are_saved_without_the_rows(tmp_path):
    fit = unpenalised(EXPECTED["cox"]["both"]["formula"])
    fit.save(tmp_path / "fit", remove_data=True)
    again = scvstats.load(tmp_path / "fit")
    assert_allclose(again.univariate, fit.univariate)
    assert_allclose(again.proportional_hazards, fit.proportional_hazards)
    assert set(fit.plot_kinds) - set(again.plot_kinds) >= {"residuals"}
