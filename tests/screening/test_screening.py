import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import scvstats
from scvstats import dcor_screen
from scvstats.datasets import make_screening

R_CASES = {
    "raw_y": ("y ~ . - g", {"gaussianize": False}),
    "gaussianized_y": ("y ~ . - g", {}),
    "paper_rule_y": ("y ~ . - g", {"ties": "max", "min_distinct": 11}),
    "raw_g": ("g ~ . - y", {"gaussianize": False}),
    "gaussianized_g": ("g ~ . - y", {}),
}


@pytest.mark.parametrize("key", R_CASES)
def test_matches_energy(reference, key):
    expected = json.loads((reference / "gaussianization/dcor.json").read_text())[key]
    formula, options = R_CASES[key]
    with pytest.warns(scvstats.DesignWarning, match="x10"):
        tidy = dcor_screen(
            formula, pd.read_csv(reference / "gaussianization/dcor.csv"), **options
        ).tidy()
    theirs = np.array([expected[name][:9] for name in ("dcor", "bcdcor", "chi2_p")], dtype=float).T
    assert_allclose(tidy[["dcor", "dcor2_unbiased", "raw_pvalue"]][:9], theirs, atol=1e-10, rtol=0)
    assert tidy.loc["x10", ["dcor", "adjusted_pvalue"]].tolist() == [0, 1]
    assert_allclose(tidy["adjusted_pvalue"], multipletests(tidy["raw_pvalue"], method="holm")[1])


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(-3, 3)), min_size=5, max_size=40),
    st.booleans(),
)
def test_the_fast_sums_equal_the_definition(pairs, as_classes):
    x, y = np.array(pairs, dtype=float).T
    assume(np.ptp(x) and np.ptp(y))
    a, b = np.abs(x - x[:, None]), 1.0 * (y != y[:, None]) if as_classes else np.abs(y - y[:, None])
    a, b = (m - m.mean(axis=0) - m.mean(axis=1)[:, None] + m.mean() for m in (a, b))
    fit = dcor_screen(
        "C(y) ~ x" if as_classes else "y ~ x", {"x": x + 1e6, "y": y}, gaussianize=False
    )
    assert fit.dcor["x"] ** 2 == pytest.approx(
        np.vdot(a, b) / np.sqrt(np.vdot(a, a) * np.vdot(b, b)), abs=1e-12
    )


@pytest.mark.parametrize("test", ["chi2", "permutation"])
def test_the_tests_keep_their_level_and_see_curves(test):
    data = pd.DataFrame(np.random.default_rng(0).standard_cauchy((60, 2001))).rename(
        columns={2000: "y"}
    )
    fit = dcor_screen("y ~ .", data.assign(curve=data.y.abs()), test=test, n_permutations=99)
    assert (fit.tidy()["raw_pvalue"][:2000] <= 0.05).mean() == pytest.approx(0.05, abs=0.02)
    assert fit.pvalues.index[fit.pvalues <= 0.05].tolist() == ["curve"]


def test_default_size_and_workers():
    data = make_screening(p=400)[0]
    fit = dcor_screen("y ~ .", data, test="permutation", n_permutations=9)
    assert len(fit.selected) == 74
    assert fit.tidy().equals(
        dcor_screen("y ~ .", data, test="permutation", n_permutations=9, n_jobs=2).tidy()
    )


def test_the_reduced_formula_works_whatever_the_names(table):
    data = table.rename(columns={"y": "my y", "a": 'a`") + b', "b": 0, "g": "class"})
    formula = "log(`my y` + 9) ~ . + I(`0`**2)"
    fit = dcor_screen(formula, data, n_keep=99)
    assert set(scvstats.penalized(fit.reduced_formula, data).params.index) == set(
        scvstats.penalized(formula, data).params.index
    )
    best = scvstats.scv_gs(dcor_screen(formula, data, n_keep=1).reduced_formula, data)
    assert best.model.exog_names[1:] == fit.selected[:1]
