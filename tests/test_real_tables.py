"""Tables as they come: outliers, factors, ties, subjects, rounding, totals and gaps."""

import io
import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_info, threadpool_limits

import scvstats
from scvstats import ScvstatsError
from scvstats.datasets import load_tecator, make_scv_simulation, make_smocl_simulation
from tests.helpers import matrix

SCV = [scvstats.scv_gs, scvstats.scv_lv]
CSUV = partial(scvstats.csuv, n_resamples=20)


def noise(n, p, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")


def test_skewed_sizes_keep_their_relation_and_the_giant_is_named():
    body = np.exp(2.5 * noise(60, 2).x0).sort_values().to_numpy(copy=True)
    body[-1] *= 20
    data = pd.DataFrame({"body": body, "brain": body**0.75 * np.exp(0.2 * noise(60, 2).x1)})
    fit = scvstats.scv_gs("brain ~ body", data.rename(index={59: "whale"}))
    assert fit.selected == ["body"]
    assert "whale" in fit.summary().extra_txt


def test_one_outlier_in_the_response_earns_no_term():
    data = noise(60, 5).rename(columns={"x0": "y"})
    data.loc[0, ["y", "x1"]] = 30, 12
    assert scvstats.scv_gs("y ~ .", data).selected == []


@pytest.mark.parametrize("method", SCV)
@pytest.mark.parametrize("spread", ["one level", "all levels"])
def test_a_factor_is_one_unit_whatever_its_reference(method, spread):
    level, data = np.arange(500) % 50, noise(500, 12)
    effects = (
        2.5 * (level == 0) if spread == "one level" else 0.6 * noise(50, 1, 1).x0[level].to_numpy()
    )
    data = data.assign(g=[f"L{k:02}" for k in level], y=data.pop("x0") + data.x1 + effects)
    fit, other = (method(f"y ~ . - g + relevel(g, {ref!r})", data) for ref in ("L00", "L31"))
    assert fit.clusters.filter(like="[").nunique() == 1
    assert np.corrcoef(fit.fittedvalues - data.x1, effects)[0, 1] > 0.7
    assert_allclose(fit.fittedvalues, other.fittedvalues)
    assert fit.term_pvalues.iloc[-1] == pytest.approx(other.term_pvalues.iloc[-1])


def test_a_spline_is_one_unit_and_its_curve_is_drawn():
    data = noise(200, 6)
    fit = scvstats.scv_gs(
        "y ~ . - x1 + ns(x1, df=5)", data.assign(y=np.sin(2 * data.x1) + data.pop("x0") / 3)
    )
    assert fit.clusters.filter(like="ns(").nunique() == 1
    x, y = fit.plot("effect", term="ns(x1, df=5)").lines[0].get_data()
    assert np.corrcoef(np.sin(2 * x[abs(x) < 1.5]), y[abs(x) < 1.5])[0, 1] > 0.95


@pytest.mark.parametrize("method", [scvstats.mocl, scvstats.smocl])
@pytest.mark.parametrize("levels", [3, 5, 7])
def test_rating_items_are_clustered_by_what_they_share(method, levels):
    data = noise(800, 6)
    items = data.iloc[:, 1:].add(data.x0 * 0.8, axis=0).apply(pd.cut, bins=levels, labels=False)
    labels = method("~ .", items, n_clusters=3).labels
    assert labels.corr(items.sum(axis=1), method="spearman") > 0.8


def test_copies_change_no_clustering():
    data = make_smocl_simulation()[0]
    last = data.iloc[:, -1]
    copied = scvstats.smocl("~ .", data.assign(a=last, b=1 - 2 * last), n_clusters=4)
    assert_array_equal(copied.labels, scvstats.smocl("~ .", data, n_clusters=4).labels)


def test_near_copies_are_one_witness_to_an_order():
    scores = []
    for seed in range(8):
        data = noise(150, 10, seed)
        trait, rival = data.pop("x8"), data.pop("x9")
        data.iloc[:, :4] = data.iloc[:, :4].add(1.2 * trait, axis=0)
        data.iloc[:, 4:6] = data.iloc[:, 4:6].add(4 * rival, axis=0)
        scores.append(abs(scvstats.smocl("~ .", data, n_clusters=4).labels.corr(trait)))
    assert np.median(scores) > 0.75


def repeated(seed):
    rows = noise(30, 13, seed).loc[np.arange(300) // 10].reset_index(drop=True)
    return (rows + 0.1 * noise(300, 13, seed + 99)).rename(columns={"x0": "y"}), np.arange(
        300
    ) // 10


@pytest.mark.parametrize(
    "method", [scvstats.scv_gs, CSUV, partial(scvstats.penalized, tune="ebic")]
)
def test_subjects_hide_noise_and_not_effects_within_them(method):
    chance, found = 0, 0
    for seed in range(10):
        data, groups = repeated(seed)
        chance += bool(method("y ~ .", data, groups=groups).selected)
        dose = noise(300, 1, seed + 200).x0
        found += (
            "dose"
            in method("y ~ .", data.assign(dose=dose, y=data.y + dose / 2), groups=groups).selected
        )
    assert chance <= 2
    assert found >= 9


def test_subjects_reach_the_tests_of_an_order():
    fits = [
        scvstats.smocl("~ . - y", data, groups=groups, n_clusters=3)
        for data, groups in map(repeated, range(10))
    ]
    assert sum(fit.order_pvalue < 0.05 for fit in fits) <= 2
    assert sum(fit.profile(repeated(seed)[0].y).pvalue < 0.05 for seed, fit in enumerate(fits)) <= 2


@pytest.mark.filterwarnings("ignore:Left out because they do not vary")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "term", ["total", "log(total)", "I(total - 1)", "scale(total)", "I(p + q + r)"]
)
def test_rounding_error_does_not_vary(table, dtype, term):
    p, q, r = np.random.default_rng(0).dirichlet([1, 1, 1], 60).T.astype(dtype)
    data = table.assign(p=p, q=q, r=r, total=p + q + r)
    assert data.total.nunique() > 1
    assert list(matrix(f"y ~ a + {term}", data)) == ["a"]


@pytest.mark.parametrize("place", [0, 30, 60])
@pytest.mark.parametrize("flaw", ["blank", "mean", "none"])
def test_a_row_of_totals_is_refused_wherever_it_stands(place, flaw):
    data = noise(60, 5).abs().rename(columns={"x0": "y"})
    data.loc[5, "x1"] = np.nan if flaw == "blank" else 1
    totals = (
        data.sum().to_frame("last").T.assign(**{"x2": data.x2.mean()} if flaw == "mean" else {})
    )
    with pytest.raises(ScvstatsError, match=r"Row last.*totals"):
        scvstats.scv_gs("y ~ .", pd.concat([data[:place], totals, data[place:]]))


def test_levels_are_the_same_in_every_dtype(table):
    padded = table.g.where(table.index % 7 > 0, table.g + " ")
    for dtype in ("category", "string", pd.ArrowDtype(pa.string())):
        assert matrix("y ~ g", table.assign(g=padded.astype(dtype))).equals(matrix("y ~ g", table))
    ordered = table.assign(g=pd.Categorical(table.g, [*"wuv"], ordered=True))
    arrow = pd.read_parquet(io.BytesIO(ordered.to_parquet()), dtype_backend="pyarrow")
    assert matrix("y ~ g", arrow).equals(matrix("y ~ g", ordered))


def test_expressions_mean_what_they_do_in_r(table):
    flag = table.b > 0
    meanings = {
        "I(-flag)": -1.0 * flag,
        "I(a > 2 & b < 0 | flag)": (table.a > 2) & (table.b < 0) | flag,
        "ifelse(flag, a, -1)": table.a.where(flag, -1),
    }
    for term, expected in meanings.items():
        assert_allclose(matrix(f"y ~ {term}", table.assign(flag=flag)).iloc[:, 0], 1.0 * expected)
    # R 4.2.2: ns(1:10, df = 3)[4, ] and poly(1:10, 2)[4, ]
    counted = pd.DataFrame({"x": np.arange(1.0, 11), "y": noise(10, 1).x0})
    assert_allclose(
        matrix("y ~ ns(x, df=3)", counted).iloc[3], [-0.01426895, 0.5428068, -0.3618712], atol=1e-7
    )
    assert_allclose(matrix("y ~ poly(x, 2)", counted).iloc[3], [-0.1651446, -0.2611165], atol=1e-7)


@pytest.mark.parametrize("term", ["I(a > a.mean() + 1.6 * a.std())", "I(a == a.max())", "clip(a)"])
def test_a_rare_flag_that_depends_on_its_batch_is_refused(table, term):
    functions = {"clip": lambda values: np.minimum(values, np.quantile(values, 0.99))}
    fit = scvstats.penalized(f"y ~ {term}", table, lambdas=0, eval_env=functions)
    with pytest.raises(ScvstatsError, match="evaluated together"):
        fit.predict(table[:5])


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_filling_costs_little_and_never_looks_at_the_response():
    data, truth = make_scv_simulation(n=600)
    gaps = np.random.default_rng(0).random((100, 80)) < 0.1
    holed = data[truth.index][:100].mask(gaps).assign(y=data.y)
    whole, filled = (scvstats.scv_gs("y ~ .", each) for each in (data[:100], holed))
    errors = [(fit.predict(data[100:]) - data.y[100:]).std() for fit in (whole, filled)]
    assert errors[1] < 1.08 * errors[0]
    assert adjusted_rand_score(truth.group, filled.clusters) == 1
    assert matrix("y ~ .", holed).equals(matrix("y ~ .", holed.assign(y=data.x1)))


def test_one_error_names_every_unusable_column_and_its_formula_works():
    data = make_smocl_simulation()[0].assign(**{"full name": [f"n{k}" for k in range(200)]})
    data = data.assign(colour=np.resize([*"rgb"], 200), day=pd.date_range("2020", periods=200))
    with pytest.raises(ScvstatsError, match=r"(?s)'full name'.*'colour'.*'day'") as caught:
        scvstats.smocl("~ .", data)
    formula = str(caught.value)[str(caught.value).rindex("~") :].strip("\"'.")
    assert scvstats.smocl(formula, data, n_clusters=4).nobs == 200


def test_predict_checks_only_what_it_uses(table):
    fit = scvstats.scv_gs("y ~ .", table.assign(lab=np.resize([*"AB"], 60), z=noise(60, 1, 5).x0))
    assert not {"z", "lab[T.B]"} & set(fit.selected)
    assert_allclose(fit.predict(table.assign(lab="new", z=np.inf)), fit.fittedvalues)
    assert_allclose(fit.predict(table), fit.fittedvalues)


def test_arguments_are_used_as_meant_or_refused(table):
    masks = [1 * (np.arange(60) % 3 == k) for k in range(3)]
    for call in (partial(scvstats.penalized, cv=masks), partial(scvstats.csuv, splits=masks)):
        with pytest.raises(ScvstatsError, match="flatnonzero"):
            call("y ~ .", table)
    with pytest.warns(scvstats.DesignWarning, match="flat"):
        assert "a" in scvstats.scv_gs("y ~ .", table.assign(flat=1), keep="flat").selected
    forest = SelectFromModel(ExtraTreesRegressor(2, max_features=1))
    first, second = (CSUV("y ~ .", table, methods=[forest], rng=2).frequencies for _ in range(2))
    assert first.equals(second)


def test_the_summary_tells_of_the_run(table):
    assert "5-fold" in str(scvstats.penalized("y ~ .", table, groups=np.arange(60) % 5).summary())
    with pytest.warns(scvstats.ConvergenceWarning, match="The chosen lambda is"):
        scvstats.penalized("y ~ .", table, max_sweeps=1)
    assert (
        "form one cluster" in scvstats.scv_lv("x0 ~ .", noise(50, 12), gamma=1).summary().extra_txt
    )


def test_the_grid_goes_on_while_the_error_falls():
    fit = scvstats.penalized("fat ~ . - water - protein", load_tecator()[:80])
    assert fit.tuning.min() < 0.7 * fit.tuning.iloc[:100].min()


@pytest.mark.skipif(os.name != "posix", reason="Permissions differ.")
def test_saving_over_a_file_keeps_its_permissions(fit, tmp_path):
    (tmp_path / "fit").touch(mode=0o600)
    fit.save(tmp_path / "fit")
    assert (tmp_path / "fit").stat().st_mode & 0o777 == 0o600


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


def test_other_libraries_settings(table, monkeypatch):
    expected = scvstats.penalized("y ~ .", table).params
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        assert scvstats.penalized("y ~ .", table).params.equals(expected)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = threadpool_info()
        list(pool.map(lambda seed: scvstats.penalized("y ~ .", table, rng=seed), range(8)))
        assert threadpool_info() == before
    monkeypatch.setattr(sys, "stderr", None)
    assert scvstats.penalized("y ~ .", table, progress=True).params.equals(expected)
