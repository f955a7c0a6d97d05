"""Nothing in a file without data, and no difference of what it holds, gives a row back."""

import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats import ScvstatsError
from tests.helpers import noise


@pytest.fixture
def stripped(tmp_path):
    def through_a_file(fit):
        fit.save(tmp_path / "fit", remove_data=True)
        return scvstats.load(tmp_path / "fit")

    return through_a_file


@pytest.fixture
def patients():
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, 63)
    return pd.DataFrame({"age": age, "time": rng.exponential(np.exp((60 - age) / 8)), "event": 1})


@pytest.mark.parametrize("groups", [None, np.arange(63) // 3])
def test_a_baseline_is_exact_only_after_each_five_subjects(patients, stripped, groups):
    patients = patients.sort_values("time")
    fit = scvstats.scv_gs("Surv(time, event) ~ age", patients, groups=groups, keep="age")
    exact, coarse, again = (
        -np.log(each.predict_survival({"age": 60}, patients.time).to_numpy()[0])
        for each in (fit, stripped(fit), stripped(stripped(fit)))
    )
    ends = np.flatnonzero(np.isclose(coarse, exact, rtol=1e-10, atol=0))
    subjects = np.split(np.arange(63) if groups is None else groups, ends[:-1] + 1)
    assert ends[-1] == 62
    assert len(ends) >= 4
    assert min(len(set(each)) for each in subjects) >= 5
    assert len(np.unique(np.diff(coarse, prepend=0).round(9))) == len(ends)
    assert_allclose(again, coarse)


def test_a_baseline_of_a_few_events_is_left_out(patients, stripped):
    fit = scvstats.scv_gs("Surv(time, event) ~ age", patients.assign(event=patients.index < 4))
    assert_allclose(stripped(fit).predict(patients), fit.predict())
    with pytest.raises(ScvstatsError, match=r"fewer than 5 subjects.*with its data"):
        stripped(fit).predict_survival(patients, [1])


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_every_stored_mean_and_variance_is_over_the_same_rows(stripped):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(80, 4)) + rng.normal(size=(80, 1)), columns=[*"yabc"])
    data.loc[7, "a"] = data.loc[9, "b"] = np.nan
    fit = scvstats.scv_gs("y ~ .", data, missing="impute")
    loaded, x = stripped(fit), fit._training.sample.x
    filling = loaded.model.blueprint.filling
    assert (filling.members[:, 2] >= 0).all()
    assert_allclose(filling.means[:, :3], x.mean(axis=0)[filling.members[:, :3]], atol=1e-12)
    assert_allclose(filling.covariances[:, 0, 0], x.var(axis=0), atol=1e-12)
    assert_allclose(loaded.predict(data), fit.fittedvalues)


def test_a_covariance_keeps_no_row_for_each_subject(stripped):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 9))).add_prefix("x")
    data["x0"] += data.x1
    fit = scvstats.scv_gs("x0 ~ .", data, groups=np.arange(120) % 6)
    loaded = stripped(fit)
    for record in (loaded._estimates, loaded._prediction_error):
        assert not np.tril(record.root, -1).any()
    assert_allclose(loaded.get_prediction(data).se_mean, fit.get_prediction(data).se_mean)


def test_an_influential_row_is_counted_but_not_placed(table, stripped):
    table.loc[41, ["a", "y"]] = 300, -50
    loaded = stripped(scvstats.scv_gs("y ~ .", table, keep="a"))
    assert "1 row moves the fit" in loaded.summary().extra_txt
    assert 41 not in [*loaded._diagnostics.influential, *loaded._diagnostics.far_cells.flat]


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_a_transform_learns_nothing_from_a_row_that_another_drops(table):
    fit = scvstats.scv_gs(
        "y ~ center(b) + log(a)", table.assign(a=table.a.mask(table.index == 3, -1))
    )
    assert fit.nobs == 59
    assert fit._training.sample.x[:, 0].mean() == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize(
    ("method", "formula"),
    [
        (scvstats.gaussianize, "~ ."),
        (scvstats.copula_graph, "~ ."),
        (scvstats.dcor_screen, "x0 ~ ."),
        (scvstats.shrunken_centroids, "I(x0 > 0) ~ ."),
        (partial(scvstats.scv_gs, gaussianize=True), "I(x0 + x1) ~ x1 + x2"),
        (scvstats.penalized, "I(x0 + x1) ~ gauss(x1) + x2"),
    ],
)
def test_remove_data_leaves_no_value_behind(method, formula, tmp_path):
    data = noise(100, 4)
    data["x1"] += data.x0
    method(formula, data).save(tmp_path / "fit", remove_data=True)
    with zipfile.ZipFile(tmp_path / "fit") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    values = data.to_numpy().ravel()
    assert not [v for v in values if v.tobytes() in content or repr(float(v)).encode() in content]
