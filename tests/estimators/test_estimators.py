import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.validation import has_fit_parameter

import scvstats
from scvstats.estimators import (
    CSUVRegressor,
    DcorSelector,
    Gaussianizer,
    MonotoneClustering,
    SCVClassifier,
    SCVRegressor,
    ShrunkenCentroids,
    VariableClusterer,
)

ESTIMATORS = [
    SCVRegressor(),
    SCVRegressor(method="lv"),
    CSUVRegressor(n_resamples=10),
    MonotoneClustering(3),
    SCVClassifier(),
    VariableClusterer(),
    Gaussianizer(),
    ShrunkenCentroids(),
    DcorSelector(2),
]
NOT_FREQUENCIES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights count by their ratios, so a row of weight 2 is less evidence than two rows."
    )
}


# The checks' tiny random tables deserve our warnings.
@pytest.mark.filterwarnings("ignore::scvstats.ScvstatsWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_checks(estimator):
    weighs = has_fit_parameter(estimator, "sample_weight")
    outcomes = estimator_checks.check_estimator(
        estimator, expected_failed_checks=NOT_FREQUENCIES, on_fail=None, on_skip=None
    )
    assert {o["check_name"] for o in outcomes if o["status"] == "xfail"} == (
        set(NOT_FREQUENCIES) if weighs else set()
    )
    assert len(outcomes) > 30
    assert {o["check_name"]: o["exception"] for o in outcomes if o["status"] == "failed"} == {}
    estimator_checks.check_dataframe_column_names_consistency("ours", estimator)


@pytest.mark.parametrize(
    ("estimator", "function"),
    [(SCVRegressor, scvstats.scv_gs), (CSUVRegressor, scvstats.csuv)],
)
def test_a_regressor_is_its_function(estimator, function):
    data = scvstats.datasets.make_lasso_example()[0]
    x = data.drop(columns="y").rename(columns={"x1": "y", "x2": "Unnamed: 0", "x5": "a`b"})
    fitted, expected = estimator().fit(x.assign(flat=1.0), data.y), function("y ~ .", data)
    assert_allclose([fitted.intercept_, *fitted.coef_], [*expected.params, 0])
    assert_array_equal(fitted.support_, fitted.coef_ != 0)
    assert_allclose(fitted.predict(x.assign(flat=2.0)), expected.fittedvalues)


def test_a_searched_pipeline_keeps_feature_names():
    data = scvstats.datasets.make_screening(p=100, noise="normal")[0]
    pipeline = make_pipeline(DcorSelector(), Gaussianizer(), SCVRegressor())
    search = GridSearchCV(pipeline.set_output(transform="pandas"), {"dcorselector__n_keep": [1, 8]})
    search.fit(data.drop(columns="y"), data.y)
    assert search.best_params_ == {"dcorselector__n_keep": 8}
    assert search.best_estimator_[-1].result_.selected == ["x1", "x2", "x12", "x22"]


def test_clusters_are_numbered_from_zero():
    data = scvstats.datasets.make_smocl_simulation()[0]
    expected = scvstats.smocl("~ .", data, n_clusters=4, increasing="ord3").labels
    assert_array_equal(MonotoneClustering(4, increasing="ord3").fit_predict(data), expected - 1)


def test_classes_and_groups_go_by_position():
    data = scvstats.datasets.make_two_classes(60, 20)[0].set_axis(range(100, 160))
    x, groups = data.drop(columns="y"), pd.Series(np.arange(60) // 2, data.index)
    expected = scvstats.shrunken_centroids("y ~ .", data, groups=groups)
    fitted = ShrunkenCentroids().fit(x, data.y, groups=groups)
    assert_allclose(fitted.predict_proba(x), expected.predict_proba())
    numbered = np.arange(60) % 3
    assert_allclose(
        DcorSelector(classes=True).fit(x, numbered).scores_,
        scvstats.dcor_screen("C(y) ~ .", data.assign(y=numbered)).dcor,
    )


def test_labels_that_look_like_numbers_are_classes_and_a_generator_is_a_seed():
    data = scvstats.datasets.make_two_classes(60, 20)[0]
    x, codes = data.drop(columns="y"), np.arange(60) % 3
    expected = DcorSelector(classes=True).fit(x, codes).scores_
    assert_allclose(DcorSelector().fit(x, codes.astype(str)).scores_, expected)
    fitted = SCVClassifier(average=True, random_state=np.random.default_rng(4)).fit(x, data.y)
    chances = scvstats.scv_gs("y ~ .", data, average=True, rng=np.random.default_rng(4)).predict()
    assert_allclose(fitted.predict_proba(x)[:, 1], chances)


def test_weights_and_groups_must_be_named(table):
    with pytest.raises(TypeError, match="positional"):
        SCVRegressor().fit(table[["a", "b"]], table.y, table.a)


def test_repeated_rows_and_weights_reach_the_function_as_they_are():
    data = scvstats.datasets.make_scv_simulation(n=30)[0].iloc[[*range(30), 0, 1, 2]]
    weights = np.resize([1.0, 2.0], 33)
    fitted = SCVRegressor().fit(data.drop(columns="y"), data.y, sample_weight=weights)
    expected = scvstats.scv_gs("y ~ .", data, weights=weights)
    assert fitted.result_.nobs == 33
    assert_allclose([fitted.intercept_, *fitted.coef_], expected.params)
