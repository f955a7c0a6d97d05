"""What every method promises."""

import csv
import io
import pickle
import subprocess
import sys
from dataclasses import is_dataclass
from functools import cache, partial
from inspect import signature

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from statsmodels.iolib.summary import Summary

import scvstats

CONTESTANTS = {"scv": scvstats.scv_gs, "lasso": scvstats.penalized}
METHODS = {
    "scv_gs": (scvstats.scv_gs, "y ~ ."),
    "scv_lv": (scvstats.scv_lv, "y ~ ."),
    "averaged": (partial(scvstats.scv_gs, average=True), "y ~ ."),
    "logistic": (scvstats.scv_gs, "I(y > 0) ~ ."),
    "multinomial": (
        partial(scvstats.penalized, family="multinomial"),
        "I(1 * (y > 0) + (y > 4)) ~ .",
    ),
    "poisson": (partial(scvstats.scv_lv, family="poisson"), "floor(exp(y / 5)) ~ ."),
    "cox": (partial(scvstats.csuv, n_resamples=10), "Surv(exp(-y), y > -4) ~ ."),
    "cluster_variables": (scvstats.cluster_variables, "~ ."),
    "penalized": (scvstats.penalized, "y ~ ."),
    "best_penalized": (partial(scvstats.best_penalized, cv=3), "y ~ ."),
    "csuv": (partial(scvstats.csuv, n_resamples=10), "y ~ ."),
    "smocl": (partial(scvstats.smocl, n_clusters=[2, 3], n_subsamples=3), "~ ."),
    "mocl": (partial(scvstats.mocl, n_clusters=3), "~ ."),
    "gaussianize": (scvstats.gaussianize, "~ ."),
    "copula_graph": (partial(scvstats.copula_graph, lambdas=[0.9, 0.2, 0.01]), "~ ."),
    "shrunken_centroids": (partial(scvstats.shrunken_centroids, threshold=0.1), "I(y > 0) ~ ."),
    "dcor_screen": (scvstats.dcor_screen, "y ~ ."),
    "compare": (partial(scvstats.compare, CONTESTANTS), "y ~ ."),
}
ODD = "=1+<b>$\\x_%&#{é}`"

pytestmark = [
    pytest.mark.parametrize("name", METHODS),
    pytest.mark.filterwarnings("ignore:The smallest lambda won"),
]


def table():
    rng = np.random.default_rng(0)
    level = np.arange(90) % 3
    data = pd.DataFrame({"a": 4 * level, "b": 0, "c": -3 * level, "d": 0}) + rng.normal(
        size=(90, 4)
    )
    data["g"] = pd.Categorical.from_codes(rng.integers(3, size=90), [*"uvw"], ordered=True)
    data["y"] = data.a - 4 + 2 * data.b + 4 * (data.g == "w") + rng.normal(size=90)
    return data


def fit_of(name, data, **options):
    method, formula = METHODS[name]
    return method(formula, data, **options)


@cache
def usual(name):
    return fit_of(name, table())


def outputs(fit):
    """All that can be compared between fits: ``tidy``, and whatever takes new rows."""
    takers = [each for each in ("predict", "predict_proba", "transform") if hasattr(fit, each)]
    return [fit.tidy(), *(pd.DataFrame(getattr(fit, each)(table())) for each in takers)]


def assert_same(fit, expected):
    for found, wanted in zip(outputs(fit), outputs(expected), strict=True):
        assert_frame_equal(found, wanted, check_exact=True)


def test_incomplete_rows_are_dropped_and_counted(name):
    data = table()
    holed = pd.concat([data[:2].assign(b=np.nan), data, data[:1].assign(g=data.g.shift())])
    with pytest.warns(scvstats.MissingDataWarning, match="3 of 93 rows") as caught:
        fit = fit_of(name, holed)
    assert caught[0].filename == __file__
    assert fit.nobs == 90
    assert "3 of 93 rows" in fit.summary().extra_txt
    assert_same(fit, usual(name))
    with pytest.raises(scvstats.ScvstatsError, match="'b'"):
        fit_of(name, holed, missing="raise")


def test_a_factor_is_used_and_its_unused_levels_are_not(name):
    data = table()
    fit = fit_of(name, data.assign(g=data.g.cat.add_categories("never")))
    assert any(column == "g" or column.startswith("g[") for column in fit.model.exog_names)
    assert_same(fit, usual(name))


def test_odd_labels_change_nothing_and_stay_text(name):
    labels = {"a": ODD, "b": 0, "c": "C", "d": "__import__('os').abort()"}
    data = table().rename(columns=labels).set_axis(["same"] * 90)
    fit = fit_of(name, data)
    numbers = [each.tidy().select_dtypes("number").to_numpy(float) for each in (fit, usual(name))]
    np.testing.assert_array_equal(*numbers)
    summary = fit.summary(**{"detail": True} if hasattr(type(fit), "findings") else {})
    assert ODD in summary.as_text()
    assert "&lt;b&gt;" in summary.as_html()
    assert "<b>" not in summary.as_html()
    assert "$\\x" not in summary.as_latex()
    assert r"\%" in summary.as_latex()
    cells = [cell for row in csv.reader(io.StringIO(summary.as_csv())) for cell in row]
    assert any(cell.startswith(f"'{ODD}") for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    for kind in fit.plot_kinds:
        fit.plot(kind).figure.canvas.draw()  # As mathematics, the label would not parse.


def test_polars(name):
    data = pl.from_pandas(table()).cast({"g": pl.Enum([*"uvw"])})
    assert_same(fit_of(name, data), usual(name))


def test_n_jobs_changes_nothing_and_nor_is_the_input_changed(name):
    data = table()
    options = {"n_jobs": 2} if "n_jobs" in signature(METHODS[name][0]).parameters else {}
    fit = fit_of(name, data, **options)
    assert_frame_equal(data, table())
    data.loc[:, "a"] = 0.0  # The result must not be a view of it either.
    assert_same(fit, usual(name))


def test_the_common_attributes(name):
    fit, formula = usual(name), METHODS[name][1]
    assert (fit.nobs, fit.model.formula) == (90, formula)
    assert fit.model.endog_names == (formula.partition("~")[0].strip() or None)
    assert isinstance(fit.summary(), Summary)
    rows = fit.tidy()["source"] if name == "copula_graph" else fit.tidy().index
    assert "a" in list(rows)
    assert len(repr(fit)) < 100


def test_every_plot_draws_on_the_axes_given(name):
    for kind in usual(name).plot_kinds:
        figure, (left, right) = plt.subplots(1, 2)
        assert usual(name).plot(kind, ax=right) is right
        assert any(panel.has_data() for panel in (right, *right.child_axes))
        assert right.get_title()
        assert not left.has_data()
        assert plt.get_fignums() == [figure.number]
        plt.close(figure)
    with pytest.raises(scvstats.ScvstatsError, match="kind"):
        usual(name).plot("pie")


def test_pickle(name):
    assert_same(pickle.loads(pickle.dumps(usual(name))), usual(name))


@pytest.fixture(scope="module")
def reopened(tmp_path_factory):
    """Every result, saved here and loaded by one new process, which pickles what it found."""
    folder = tmp_path_factory.mktemp("archives")
    for name in METHODS:
        fit_of(name, table()).save(folder / f"{name}-False.zip")
        usual(name).save(folder / f"{name}-True.zip", remove_data=True)
    script = """if True:
        import pathlib, pickle, sys, scvstats
        fits = {path.stem: scvstats.load(path) for path in pathlib.Path(sys.argv[1]).iterdir()}
        found = {key: (fit.summary().as_csv(), fit) for key, fit in fits.items()}
        pickle.dump(found, sys.stdout.buffer)
    """
    return pickle.loads(subprocess.check_output([sys.executable, "-c", script, folder]))


@pytest.mark.parametrize("remove_data", [False, True])
def test_save_then_load_in_a_new_process(name, remove_data, reopened):
    summary, fit = reopened[f"{name}-{remove_data}"]
    if remove_data and name in ("gaussianize", "shrunken_centroids"):  # Scores come from a grid.
        found, wanted = outputs(fit)[-1], outputs(usual(name))[-1]
        assert 0 < (found - wanted).abs().mean(axis=None) < 0.06
        return
    assert_same(fit, usual(name))
    if name != "compare" or remove_data:  # Another comparison has other times.
        assert summary == usual(name).summary().as_csv()


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_gaps_are_filled_when_dropping_would_lose_most_rows(name, tmp_path):
    data, rng = table(), np.random.default_rng(1)
    for column in "abcdg":
        data[column] = data[column].mask(rng.random(90) < 0.2)
    with pytest.warns(scvstats.MissingDataWarning, match="cells"):
        fit = fit_of(name, data)
    assert fit.nobs == 90
    assert "cells" in fit.summary().extra_txt
    fit.save(tmp_path / "fit")
    assert_same(scvstats.load(tmp_path / "fit"), fit)
    if hasattr(fit, "predict"):
        whole = pd.DataFrame(fit.predict(data))
        assert whole.notna().all(axis=None)
        assert_frame_equal(whole, pd.DataFrame(fit.predict()))
        assert_frame_equal(whole[5:7], pd.DataFrame(fit.predict(data[5:7])))


def test_no_internal_record_is_a_public_attribute(name):
    fit = usual(name)
    public = {key: value for key, value in vars(fit).items() if not key.startswith("_")}
    assert [key for key, value in public.items() if is_dataclass(value)] == ["model"]
