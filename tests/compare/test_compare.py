from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import scvstats
from scvstats import ScvstatsError, ScvstatsWarning, compare, penalized, scv_gs

OLS = partial(penalized, lambdas=0, tol=1e-12)
FOLDS = [np.arange(fold, 60, 4) for fold in range(4)]


def test_errors_are_those_of_held_out_rows(table):
    result = compare({"ols": OLS, "a": lambda _, d: OLS("y ~ a", d)}, "y ~ a + b", table, cv=FOLDS)
    splits = [(np.delete(np.arange(60), test), test) for test in FOLDS]
    full, small = (
        (table.y - cross_val_predict(LinearRegression(), table[names], table.y, cv=splits)) ** 2
        for names in (["a", "b"], ["a"])
    )
    roots = np.sqrt([full.mean(), small.mean()])
    assert_allclose(result.table["error"], roots)
    assert_allclose(result.table["se"], [full.sem(), small.sem()] / (2 * roots))
    lag = small / (2 * roots[1]) - full / (2 * roots[0])
    assert_allclose(result.table["excess_se"], [0, lag.sem()])
    assert result.table["size"].tolist() == [2, 1]
    assert result.selections.to_dict() == {"ols": {"a": 1, "b": 1}, "a": {"a": 1, "b": 0}}


def test_selection_inside_the_folds_finds_nothing_in_noise():
    def screened(formula, data):
        return OLS(scvstats.dcor_screen(formula, data, n_keep=10).reduced_formula, data)

    data = scvstats.datasets.make_toeplitz(60, 1000, n_true=0)[0]
    result = compare({"screened": screened}, "y ~ .", data)
    assert screened("y ~ .", data).resid.std() < result.baseline < result.table.error.item()


@pytest.mark.parametrize("broken", [lambda f, d: 1 / 0, scvstats.dcor_screen, scvstats.smocl])
def test_a_failure_loses_no_other_method(table, broken):
    with pytest.warns(ScvstatsWarning, match="'bad' failed in fold 1"):
        result = compare({"bad": broken, "good": scv_gs}, "y ~ .", table)
    assert result.table.loc["bad"].isna().all()
    assert result.selections["bad"].isna().all()
    assert result.table.error.good == compare({"": scv_gs}, "y ~ .", table).table.error.item()
    assert result.failures["bad"] in result.summary().extra_txt
    assert "bad (failed)" in [label.get_text() for label in result.plot().get_yticklabels()]
    with pytest.raises(ScvstatsError, match="No method"):
        compare({"bad": broken}, "y ~ .", table)


@pytest.mark.parametrize("labels", [("no", "yes"), (3, 7), (False, True)])
def test_classes_are_scored_by_error_rate(table, labels):
    data = table.assign(y=np.resize(labels, 60), a=np.arange(60) % 2 + table.b / 20)
    methods = {"scv": scv_gs, "nsc": partial(scvstats.shrunken_centroids, gaussianize=False)}
    result = compare(methods, "y ~ a + b", data)
    assert (result.measure, result.baseline) == ("error rate", pytest.approx(0.5))
    assert result.table["error"].tolist() == [0, 0]


@pytest.mark.parametrize("by_name", [True, False])
def test_subjects_stay_together(table, by_name):
    seen = []

    def spy(formula, data, groups):
        seen.append(data.subject.value_counts())
        assert (groups == "subject") if by_name else len(groups) == len(data)
        return scv_gs(formula, data, groups=groups)

    data = table.assign(subject=np.arange(60) // 6)
    compare({"spy": spy}, "y ~ a", data, groups="subject" if by_name else data.subject)
    assert pd.concat(seen).tolist() == [6] * 40
    with pytest.raises(ScvstatsError, match="Pass groups to compare"):
        compare({"scv": partial(scv_gs, groups="subject")}, "y ~ a", data)


def test_a_rare_level_costs_only_its_rows(table):
    table.loc[0, "g"] = "z"
    with pytest.warns(ScvstatsWarning, match="^1 held-out rows have a factor level"):
        assert compare({"ols": OLS}, "y ~ .", table).table.error.item() < 0.4


def test_the_callers_variables_reach_the_folds(table):
    power = 1  # noqa: F841 (the formula reads it)
    result = compare({"ols": OLS}, "y ~ I(a**power) + b", table)
    assert_allclose(result.table.error, compare({"ols": OLS}, "y ~ a + b", table).table.error)


def test_bad_arguments(table):
    for methods, options, message in [
        ([scv_gs], {}, "must be a dict"),
        ({"a": "lasso"}, {}, "must be a dict"),
        ({"a": scv_gs}, {"cv": 1}, "cv"),
        ({"a": scv_gs}, {"cv": [[0, 1], [1, 2]]}, "more than once"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            compare(methods, "y ~ .", table, **options)


def test_a_scikit_learn_estimator_gets_the_same_folds():
    from sklearn.linear_model import LinearRegression

    data = scvstats.datasets.make_lasso_example()[0]
    methods = {"ours": partial(scvstats.penalized, lambdas=0, tol=1e-10), "OLS": LinearRegression()}
    errors = scvstats.compare(methods, "y ~ .", data, weights=np.resize([1, 3], 50)).table["error"]
    assert errors["OLS"] == pytest.approx(errors["ours"])
