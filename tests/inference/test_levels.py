"""No test rests on how levels or classes are spelt, or on a level of a few rows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import scvstats
from tests.helpers import noise


def table(n, p, seed=0):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x")


@pytest.mark.parametrize("left", ["y", "I(y > 0.5)"])
@pytest.mark.parametrize("size", [0.7, 2.5])
@pytest.mark.parametrize("p", [5, 80])
def test_no_pvalue_depends_on_the_coding_of_a_factor(left, size, p):
    rng, data = table(90, p)
    data["g"] = ["e", "e", *rng.choice([*"abcd"], 88)]
    data["x1"] += 2 * (data.g == "a")
    data["y"] = data.x0 + size * (data.g == "a") + rng.normal(size=90)
    first, *others = (
        scvstats.scv_gs(f"{left} ~ . - g + {term}", data)
        for term in ("C(g)", "relevel(g, 'e')", "C(g, Sum)")
    )
    for other in others:
        assert_allclose(other.term_pvalues, first.term_pvalues, rtol=1e-3)
        assert_allclose(other.effects.pvalue[-p:], first.effects.pvalue[-p:], rtol=1e-3)
        assert other.model_pvalue == pytest.approx(first.model_pvalue, rel=1e-3)


@pytest.mark.parametrize("rare", ["a", "z"])
def test_a_level_of_a_few_rows_borrows_the_pooled_variance(rare):
    rng, data = table(200, 1)
    data["g"] = [rare, rare, *"yyyyyy", *np.resize([*"bcd"], 192)]
    data["y"] = data.x0 + (data.g == "b") + rng.normal(size=200)
    fit, ols = scvstats.scv_gs("y ~ .", data, keep="g"), smf.ols("y ~ g + x0", data).fit()
    squares = ols.resid**2 / (1 - ols.get_influence().hat_matrix_diag)
    borrowed = data.g.map({rare: 1, "y": 0.5}).fillna(0)
    duals = np.linalg.pinv(ols.model.exog)[1:5]
    variances = ((1 - borrowed) * squares + borrowed * squares.mean()).to_numpy()
    assert_allclose(fit.cov_params().iloc[1:5, 1:5], duals * variances @ duals.T, atol=1e-12)
    assert (fit.effects.df > 20).all()
    assert fit.term_pvalues["g"] < 1e-4
    assert ("relevel(g, 'b')" in fit.summary().extra_txt) == (rare == "a")


def test_a_null_factor_with_a_rare_level_is_rejected_one_time_in_twenty():
    pvalues = []
    for seed in range(200):
        data = table(60, 1, seed)[1].assign(g=["z", "z", *"bc" * 29])
        pvalues.append(scvstats.scv_gs("x0 ~ g", data).term_pvalues["g"])
    assert 0.02 <= np.mean(np.array(pvalues) < 0.05) <= 0.08


def test_one_surprising_outcome_in_a_level_of_its_own_counts_for_no_more_than_its_chance():
    for seed in range(10):
        rng, data = table(150, 60, seed)
        data = data.assign(y=rng.logistic(size=150) < 2.5 * data.x0, g=np.resize([*"ab"], 150))
        data.loc[0, ["x0", "y", "g"]] = -1.6, True, "z"
        assert scvstats.scv_gs("y ~ .", data).term_pvalues["g"] > np.exp(2.5 * -1.6)


def test_more_levels_than_subjects_are_still_tested_together():
    rng, subjects, levels = np.random.default_rng(0), np.arange(240) // 20, np.arange(240) % 20
    data = pd.DataFrame({"g": levels, "y": rng.normal(size=20)[levels] + rng.normal(size=240)})
    one, other = (
        scvstats.scv_gs(f"y ~ {term}", data, groups=subjects).term_pvalues.item()
        for term in ("C(g)", "relevel(g, '7')")
    )
    assert one == pytest.approx(other)
    assert one < 0.01


def test_a_factor_of_many_small_levels_has_a_test_of_its_own():
    rng, data = table(120, 40)
    data["g"] = np.arange(120) % 40
    data["y"] = rng.normal(size=40)[data.g] + rng.normal(size=120)
    assert scvstats.scv_gs("y ~ . - g + C(g)", data).term_pvalues["C(g)"] < 0.01


@pytest.mark.parametrize("p", [4, 100])
def test_no_pvalue_depends_on_which_class_sorts_first(p):
    rng, data = table(200, p)
    kinds = np.array([*"BCD"])[np.argsort(np.argsort(data.x0 + rng.normal(size=200))) // 67]
    first, last = (
        scvstats.scv_gs("y ~ .", data.assign(y=[rare, rare, *kinds[2:]])) for rare in "AZ"
    )
    assert_allclose(first.pvalues, last.pvalues, rtol=1e-4)
    assert first.model_pvalue == pytest.approx(last.model_pvalue, rel=1e-4)
    assert first.pvalues["x0"] < 1e-4
    assert "reference level of 'y', 'A', has only 2" in " ".join(first.model.notes)


def test_a_factor_that_is_constant_within_two_classes():
    data = table(48, 10)[1]
    data["y"] = np.resize([*"abcd"], 48)
    data["region"] = data.y.map({"a": "south", "b": "south", "c": "north", "d": "west"})
    assert scvstats.scv_gs("y ~ .", data).term_pvalues.idxmin() == "region"


def test_a_reference_level_in_a_hypothesis_is_passed_over():
    data = noise(240, 8).assign(g=np.resize([*"abcd"], 240))
    fit = scvstats.csuv("y ~ .", data.assign(y=data.pop("x0") + (data.g == "b")), n_resamples=4)
    assert np.isnan(fit.bse["g[a]"])
    both, alone = (fit.wald_test(each).pvalue for each in ("g[a] = 0, g[b] = 0", "g[b] = 0"))
    assert both == pytest.approx(alone)
    assert fit.t_test("g[a] = 0").pvalue == 1
