"""scikit-learn's estimators and splitters score here as they do in scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

import scvstats
from scvstats import ScvstatsError, compare


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(5, [1, 3, 9], (100, 3)), columns=[*"abc"])
    return data.assign(y=data.a + rng.normal(size=100))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(Normalizer(), Ridge(0.01)),
        GridSearchCV(make_pipeline(Normalizer(), Ridge()), {"ridge__alpha": [0.01, 1]}, cv=2),
        make_pipeline(make_column_transformer((StandardScaler(), ["a", "c"])), Ridge()),
    ],
)
def test_a_pipeline_gets_the_columns_as_they_are(data, model):
    predicted = cross_val_predict(model, data[[*"abc"]], data.y, cv=KFold(4))
    error = compare({"": model}, "y ~ .", data, cv=KFold(4)).table.error.item()
    assert error == pytest.approx(np.sqrt(np.mean((predicted - data.y) ** 2)))


def test_weights_and_selections_reach_through_pipelines_and_searches(data):
    piped = make_pipeline(StandardScaler(), Lasso(0.4))
    methods = {
        "bare": Lasso(0.4),
        "piped": piped,
        "searched": GridSearchCV(piped, {"lasso__alpha": [0.4]}, cv=2),
        "screened": make_pipeline(SelectKBest(f_regression, k=1), LinearRegression()),
    }
    result = compare(methods, "y ~ .", data, weights=np.exp(data.b / 6))
    assert_allclose(result.table.error[:3], result.table.error["bare"])
    assert (result.selections.to_numpy() == [[1], [0], [0]]).all()


def test_classes_keep_their_codes_weights_and_ranking(data):
    data["y"] = 1 + (data.y > 5)
    methods = {
        "svc": make_pipeline(LinearSVC()),
        "weighted": make_pipeline(LogisticRegression(class_weight={1: 9, 2: 1})),
        "line": LinearRegression(),
    }
    table = compare(methods, "y ~ .", data, family="binomial", cv=KFold(4)).table
    for name, model in methods.items():
        predicted = cross_val_predict(model, data[[*"abc"]], data.y, cv=KFold(4))
        assert table.error[name] == pytest.approx(np.mean(predicted.clip(1, 2).round() != data.y))
    aucs = cross_val_score(methods["svc"], data[[*"abc"]], data.y, cv=KFold(4), scoring="roc_auc")
    pairs = data.y.groupby(np.arange(100) // 25).agg(lambda y: (y == 1).sum() * (y == 2).sum())
    assert table.auc["svc"] == pytest.approx(np.average(aucs, weights=pairs))


@pytest.mark.parametrize("as_pairs", [False, True])
def test_a_forward_splitter_trains_only_on_the_past(data, as_pairs):
    pairs = list(TimeSeriesSplit(4).split(data))
    cv = pairs if as_pairs else TimeSeriesSplit(4)
    x, y, ols = data[[*"abc"]].to_numpy(), data.y.to_numpy(), LinearRegression()
    squares = [(ols.fit(x[a], y[a]).predict(x[b]) - y[b]) ** 2 for a, b in pairs]
    unpenalised = partial(scvstats.penalized, lambdas=0, tol=1e-12)
    assert unpenalised("y ~ .", data, cv=cv).tuning.item() == pytest.approx(np.mean(squares))
    errors = compare({"ours": unpenalised, "theirs": ols}, "y ~ .", data, cv=cv).table.error
    assert_allclose(errors**2, np.mean(squares))
    assert scvstats.csuv("y ~ .", data, splits=cv).frequencies["a"] == 1
    assert scvstats.shrunken_centroids("I(y > 5) ~ .", data, cv=cv).confusion.to_numpy().sum() == 80


def test_a_splitter_must_keep_subjects_whole(data):
    fit = partial(scvstats.penalized, "y ~ .", data, groups=np.arange(100) % 10)
    assert "5-fold" in str(fit(cv=GroupKFold(5)).summary())
    with pytest.raises(ScvstatsError, match="separates rows of one subject"):
        fit(cv=list(KFold(5).split(data)))
    with pytest.raises(ScvstatsError, match="trains on rows that it holds out"):
        fit(cv=[(range(60), range(50, 100))] * 2)
