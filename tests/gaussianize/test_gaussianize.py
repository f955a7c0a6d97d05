import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats
from scvstats import ScvstatsError, gaussianize
from scvstats._formula.replay import replay
from scvstats._sample.sample import Sample
from tests.helpers import design


@pytest.fixture(scope="module")
def r_case(reference):
    folder = reference / "gaussianization"
    tables = (pd.read_csv(folder / f"transform_{name}.csv") for name in ("train", "new"))
    return *tables, json.loads((folder / "transform.json").read_text())


@pytest.mark.parametrize("ties", ["average", "max"])
@pytest.mark.parametrize(("kind", "key"), [("normal", "score"), ("winsorized", "winsor")])
def test_matches_r(r_case, ties, kind, key):
    train, new, expected = r_case
    fit = gaussianize("~ .", train, kind=kind, ties=ties)
    assert_allclose(fit.scores, expected[ties][f"{key}_train"], atol=1e-10, rtol=0)
    assert_allclose(fit.transform(new), expected[ties][f"{key}_new"], atol=1e-10, rtol=0)
    assert_frame_equal(fit.transform(train), fit.scores)
    in_formula = design(f"~ gauss(x4, {kind!r}, {ties!r})", train).blueprint
    assert_allclose(replay(in_formula, new)[0][:, 0], fit.transform(new)["x4"])


def test_matches_huge(r_case):
    train, _, expected = r_case
    delta = 1 / (4 * len(train) ** 0.25 * np.sqrt(np.pi * np.log(len(train))))
    for key, options in {
        "shrinkage": {},
        "truncation": {"kind": "winsorized", "delta": delta},
    }.items():
        scores = gaussianize("~ .", train, **options).scores
        assert_allclose(scores / scores["x1"].std(), expected[f"huge_{key}"], atol=1e-10, rtol=0)


def test_the_inverse(r_case):
    train = r_case[0]
    fit = gaussianize("~ .", train)
    assert_allclose(fit.inverse_transform(fit.scores.iloc[:, ::-1]), train)
    assert_allclose(fit.inverse_transform(np.full((1, 5), 99.0)).iloc[0], train.max())


def test_infinite_constant_missing_and_factor_columns(table):
    table = table.assign(flat=3, b=[np.inf, -np.inf, *table.b[2:]])
    with pytest.warns(scvstats.DesignWarning, match="flat"):
        fit = gaussianize("~ .", table)
    assert (fit.scores["flat"] == 0).all()
    assert (fit.scores["b"].idxmax(), fit.scores["b"].idxmin()) == (0, 1)
    assert set(fit.scores["g[T.v]"]) == {0, 1}
    assert fit.transform(table.assign(a=None)).isna().sum().to_dict()["a"] == 60
    assert "flat" in fit.summary().as_text()
    with pytest.raises(ScvstatsError, match=r"gauss\(a\):g"):
        gaussianize("~ a:g", table)


METHODS = {
    "y ~ .": [
        partial(scvstats.scv_gs),
        partial(scvstats.penalized),
        partial(scvstats.csuv, n_resamples=10),
        scvstats.dcor_screen,
    ],
    "I(y > 0) ~ .": [scvstats.shrunken_centroids],
    "~ . - y": [scvstats.copula_graph, partial(scvstats.smocl, n_clusters=3)],
}


@pytest.mark.filterwarnings("ignore::scvstats.ScvstatsWarning")
@pytest.mark.parametrize(("formula", "method"), [(f, m) for f in METHODS for m in METHODS[f]])
@settings(max_examples=5)
@given(st.integers(0, 999))
def test_an_increasing_map_of_any_column_changes_nothing(formula, method, seed):
    data = scvstats.datasets.make_lasso_example(rng=seed)[0].round(1)
    bent = data.assign(x1=np.exp(9 * data.x1), x2=data.x2**3, x5=np.arctan(data.x5) - 1e6)
    fit, again = (method(formula, each, gaussianize=True) for each in (data, bent))
    assert_frame_equal(again.tidy(), fit.tidy())
    assert "Gaussianized" in fit.summary().extra_txt
    if hasattr(fit, "predict"):
        assert again.predict(bent).equals(fit.predict(data))


def test_a_split_learns_its_scores_from_its_own_rows(table):
    raw, train = table[["a", "b"]].round(1), np.array([0, 0, *range(5, 30)])
    whole = gaussianize("~ .", raw).scores.to_numpy()
    relearnt = Sample(whole, table.y.to_numpy(), scored=np.array([0, 1])).learnt_on(train)
    assert_allclose(relearnt.x, gaussianize("~ .", raw.iloc[train]).transform(raw))


def test_folds_use_the_training_rows_scores(table):
    folds = np.arange(60).reshape(2, 30)
    options = {"cv": folds, "lambdas": 0.1, "tol": 1e-10}
    errors = []
    for test, train in (folds, folds[::-1]):
        half = scvstats.penalized(
            "y ~ a + b", table.iloc[train], gaussianize=True, lambdas=0.1, tol=1e-10
        )
        errors.append(np.mean((half.predict(table.iloc[test]) - table.y[test]) ** 2))
    for fit in (
        scvstats.penalized("y ~ a + b", table, gaussianize=True, **options),
        scvstats.penalized("y ~ gauss(a) + gauss(b)", table, **options),
    ):
        assert fit.tuning.item() == pytest.approx(np.mean(errors))
