import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from scvstats import ScvstatsError, shrunken_centroids
from scvstats.datasets import make_two_classes


@pytest.mark.parametrize("key", ["raw", "gaussianized"])
def test_matches_pamr(reference, key):
    folder = reference / "gaussianization"
    train, test = pd.read_csv(folder / "nsc_train.csv"), pd.read_csv(folder / "nsc_test.csv")
    expected = json.loads((folder / "nsc.json").read_text())[key]
    formula, options = f"{train.columns[-2]} ~ . - fold", {"gaussianize": key != "raw"}
    for case in expected["at"]:
        fit = shrunken_centroids(formula, train, threshold=case["threshold"], **options)
        assert_allclose(fit.centroids, case["centroids"], atol=1e-10, rtol=0)
        assert_allclose(fit.predict_proba(test), case["posterior"], atol=1e-10, rtol=0)
        assert fit.predict(test).tolist() == case["class"]
    fit = shrunken_centroids(
        formula, train, cv=list(train.groupby("fold").indices.values()), **options
    )
    assert_allclose(fit.tuning.index, expected["thresholds"], atol=1e-10)
    assert fit.tuning["n_selected"].tolist() == expected["n_features"]
    if key == "raw":
        assert_allclose(fit.tuning["error"] * len(train), expected["cv_errors"])
        assert fit.threshold == pytest.approx(expected["thresholds"][4])
        assert fit.confusion.sum().sum() - np.trace(fit.confusion) == expected["cv_errors"][4]


def test_cauchy_noise():
    data = make_two_classes(1200, 300)[0]
    fits = [shrunken_centroids("y ~ .", data[:200], gaussianize=flag) for flag in (True, False)]
    scored, raw = (np.mean(fit.predict(data[200:]) != data.y[200:]) for fit in fits)
    assert scored < 0.17
    assert raw > 0.4


@pytest.mark.parametrize(
    "labels", [[7, 30, 200], [0.5, 1.5, 2.5], ["1", "2", "3"], pd.Categorical([*"cab"], [*"cabz"])]
)
def test_classes_of_any_type(table, labels):
    data = table.assign(
        g=pd.Series(labels).iloc[np.arange(60) % 3].array, a=np.arange(60) % 3 + table.b / 9
    )
    # Unshrunk and untransformed, these classes are far enough apart to make no mistake.
    fit = shrunken_centroids("g ~ a + b", data, threshold=0, gaussianize=False)
    assert list(fit.classes) == list(labels)
    assert fit.predict(data).tolist() == data.g.tolist()
    assert fit.predict(data.assign(a=None)).isna().all()


def test_with_nothing_selected_the_priors_decide(table):
    fit = shrunken_centroids("g ~ .", table, threshold=99, priors={"w": 2, "u": 1, "v": 1})
    assert_allclose(fit.predict_proba(table.head(1)), [[0.25, 0.25, 0.5]])
    assert "highest prior" in fit.summary().extra_txt


def test_a_perfect_marker_is_used(table):
    fit = shrunken_centroids("g ~ flag", table.assign(flag=1 * (table.g == "u")))
    assert fit.selected == ["flag"]
    assert ((fit.predict() == "u") == (table.g == "u")).all()


def test_refusals(table):
    for formula, options, message in [
        ("y ~ a", {}, "one row each"),
        ("g ~ a", {"priors": [1, 1]}, "priors"),
        ("g ~ a", {"threshold": -1}, "threshold"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            shrunken_centroids(formula, table, **options)
