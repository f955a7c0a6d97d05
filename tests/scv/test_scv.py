from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats import ScvstatsError, scv_gs, scv_lv
from scvstats.datasets import make_scv_simulation

paper = partial(scv_gs, rule="paper")
METHODS = [scv_gs, partial(scv_gs, latent="pca"), paper, scv_lv]


@pytest.mark.parametrize(("method", "least"), [(paper, 0.90), (scv_lv, 0.98)])
def test_the_papers_simulation(method, least):
    exact, effects = [], []
    for seed in range(200):
        data, truth = make_scv_simulation(rng=seed)
        fit = method("y ~ .", data)
        exact.append(adjusted_rand_score(truth.group, fit.clusters) == 1)
        effects.append((fit.params * np.sign(truth.coef)).groupby(truth.group).sum().iloc[:3])
    assert np.mean(exact) >= least
    assert_allclose(np.mean(effects, axis=0), [6, 1.5, 2], rtol=0.1)


@pytest.mark.parametrize(
    "case",
    [
        {"n": 25},
        {"n": 500},
        {"n": 5000},
        {"n_groups": 50},
        {"n_noise": 920},
        {"n": 100, "x_noise": 1},
    ],
    ids=str,
)
def test_the_default_rule_recovers_the_groups(case):
    draws = (make_scv_simulation(**case, rng=seed) for seed in range(15))
    scores = [adjusted_rand_score(t.group, scv_gs("y ~ .", d).clusters) for d, t in draws]
    assert np.mean(scores) >= 0.95


@pytest.mark.parametrize("method", METHODS)
def test_coefficients_map_back_to_the_fit_on_latent_terms(method):
    data = make_scv_simulation()[0] * np.arange(1, 82) + 50
    fit = method("y ~ .", data)
    assert_allclose(
        sm.add_constant(data.drop(columns="y")).to_numpy() @ fit.params, fit.fittedvalues
    )
    ols = sm.OLS(data.y, sm.add_constant(fit.latent.join(data)[fit.term_table.index])).fit()
    assert_allclose(ols.fittedvalues, fit.fittedvalues)
    assert_allclose(fit.term_table[["coef", "std_err"]].T, [ols.params[1:], ols.bse[1:]])
    assert_allclose([fit.rsquared, fit.rsquared_adj], [ols.rsquared, ols.rsquared_adj])
    assert_allclose(fit.scale, fit.latent_fit.scale)
    assert fit.selected == list(fit.params.index[fit.params != 0][1:])
    assert_allclose(fit.latent.std(), 1)
    assert_allclose(fit.transform(data.head(3)), fit.latent.head(3))


@pytest.mark.parametrize("method", METHODS)
def test_units_signs_and_order_do_not_matter(method):
    data, rng = make_scv_simulation()[0], np.random.default_rng(1)
    units = rng.choice([-1, 1], 81) * 10.0 ** rng.integers(-9, 9, 81)
    changed = ((data + 100) * units).iloc[rng.permutation(50), rng.permutation(81)]
    fit, again = method("y ~ .", data), method("y ~ .", changed)
    assert_series_equal(again.clusters[fit.clusters.index], fit.clusters)
    assert_allclose(again.fittedvalues.sort_index() / units[-1] - 100, fit.fittedvalues, atol=1e-8)


def test_single_variables_compete_with_their_clusters():
    data = make_scv_simulation(n=200)[0]
    data["y"] = 3 * data.x1 - 3 * data.x3 + 2 * data.x26 + np.random.default_rng(1).normal(size=200)
    fit = scv_gs("y ~ .", data)
    assert fit.selected == ["x1", "x3", "x26"]
    assert_allclose(fit.latent_fit.params[fit.selected], fit.params[fit.selected])
    assert [row[0] for row in fit.summary().tables[2].data[1:]] == list(fit.term_table.index)
    assert scv_gs("y ~ .", data, latent_only=True).term_table["variable"].isna().all()


def test_a_cluster_that_matters_without_correlating_keeps_its_effect():
    rng = np.random.default_rng(0)
    signal, nuisance = rng.normal(size=(2, 200, 1))
    x = np.hstack([signal + nuisance, nuisance]).repeat(10, axis=1) + rng.normal(0, 0.3, (200, 20))
    signal = (
        signal[:, 0] - sm.OLS(signal, sm.add_constant(x[:, 10:].mean(axis=1))).fit().fittedvalues
    )
    fit = scv_gs("y ~ .", pd.DataFrame(x).assign(y=signal))
    assert fit.rsquared > 0.95
    assert "which fit better than PLS ones: 2." in fit.summary(detail=True).extra_txt


def test_irrelevant_clusters_are_described_by_their_own_structure():
    data = make_scv_simulation(n=200, n_groups=30)[0]
    fit = scv_gs("y ~ .", data)
    assert fit.cluster_table["explained"].min() > 0.8
    assert fit.cluster_table["correlation"][5:].mean() < 0.1


def test_tidy_gives_own_and_next_cluster(simulation):
    fit = scv_gs("y ~ .", simulation[0], latent="pca")
    squares = np.corrcoef(simulation[0].iloc[:, :80].T, fit.latent.T)[:80, 80:] ** 2
    tidy = fit.tidy()
    assert_allclose(tidy[["r2_next", "r2_own"]], np.sort(squares)[:, -2:])
    assert_allclose(tidy["next_cluster"].astype(int), squares.argsort()[:, -2] + 1)
    assert_allclose(tidy["coef"], fit.params[1:])


def test_copies_stay_with_their_cluster():
    data, truth = make_scv_simulation()
    fit = scv_gs("y ~ .", data.assign(copy=data.x1, mirror=5 - 2 * data.x30))
    assert adjusted_rand_score([*truth.group, 1, 2], fit.clusters) == 1
    assert fit.params["copy"] == pytest.approx(fit.params["x1"])


def test_factors_and_transforms(table):
    fit = scv_gs("y ~ log(a) + I(a^2) + b + g", table)
    assert fit.params["g[T.w]"] - fit.params["g[T.v]"] == pytest.approx(3, abs=0.3)
    assert fit.tidy().loc["g[T.w]", "term"] == "g"
    assert_allclose(fit.predict(table), fit.fittedvalues)


def test_fixing_the_threshold(fit, simulation):
    path = fit.path
    assert path.loc[path.chosen, "bic"].item() == path.bic.min()
    for row in path.itertuples():
        assert (
            scv_gs("y ~ .", simulation[0], threshold=row.threshold).clusters.max() == row.n_clusters
        )


@pytest.mark.filterwarnings("ignore:The paper's rule put")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "p"), [(5, 1), (5, 30), (9, 2), (12, 40), (40, 1)])
@pytest.mark.parametrize("exact", [False, True])
def test_tiny_empty_and_exact_fits_are_whole_results(method, n, p, exact):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(n, p + 1))).rename(columns={p: "y"})
    fit = method("y ~ .", data.assign(y=3 * data[0]) if exact else data)
    assert fit.pvalues[1:].between(0, 1).all()
    assert (fit.conf_int()[0] <= fit.conf_int()[1]).all()
    assert np.isfinite(fit.conf_int()).all(axis=None) or n == 5
    assert fit.resid.mean() == pytest.approx(0, abs=1e-9)
    assert len(fit.tidy()) == p
    assert ("so the model is the mean" in fit.summary().extra_txt) == (not fit.selected)


def test_the_papers_rule_warns_when_it_finds_no_structure():
    with pytest.warns(scvstats.ScvstatsWarning, match="cluster of its own"):
        paper("y ~ .", make_scv_simulation(n=2000)[0])


def test_scv_lv_refuses_a_huge_tree():
    with pytest.raises(ScvstatsError, match=r"2,080 variables.*2,000.*scv_gs.*max_variables"):
        scv_lv("y ~ .", make_scv_simulation(n_noise=2000)[0])


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"rule": "best"},
            {"latent": None},
            {"threshold": 0},
            {"threshold": "0.5"},
            {"alpha": 0.1},
        ),
        *({"alpha": 1, "rule": "paper"}, {"threshold": 0.5, "rule": "paper"}, {"missing": "none"}),
        *({"n_clusters": 0}, {"average": "yes"}, {"rng": -1}, {"n_jobs": 0}, {"progress": "yes"}),
        *({"groups": "g"}, {"groups": "nobody"}, {"eval_env": 999}, {"max_columns": None}),
    ],
    ids=str,
)
def test_a_bad_argument_is_named(table, options):
    with pytest.raises(ScvstatsError, match=next(iter(options))):
        scv_gs("y ~ .", table, **options)


def test_unusable_problems(table):
    for formula, data, message in [
        ("~ .", table, "needs a response"),
        ("y ~ . - 1", table, "always fits an intercept"),
        ("y ~ .", table.head(4), "at least 5"),
        ("y ~ .", table.assign(y=1.5), "constant"),
        ("y ~ .", table.assign(a=table.a * 1e200), "'a' are too large"),
        ("y ~ .", table.to_numpy(), "DataFrame"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            scv_gs(formula, data)


def test_no_term_is_spent_on_one_outlier(table):
    row = np.arange(60)
    data = table.assign(
        alone=1.0 * (row == 3), twenty=1.0 * (row >= 40), one_more=1.0 * (row >= 39)
    )
    data.loc[[3, 39], "y"] += 9
    selected = set(scvstats.scv_gs("y ~ . - g", data, threshold=1).selected)
    assert selected == {"a", "b"}


@pytest.mark.parametrize("left", ["y", "I(y > 0)"])
@pytest.mark.parametrize("method", [scvstats.scv_gs, scvstats.scv_lv, scvstats.penalized])
def test_columns_are_clustered_on_what_a_kept_batch_leaves(method, left):
    rng, batch = np.random.default_rng(0), np.arange(150) % 3
    modules = rng.normal(size=(150, 3))
    clean = modules.repeat(8, axis=1) + 0.5 * rng.normal(size=(150, 24))
    y = 2 * modules[:, 0] + rng.normal(size=150)
    fit, unshifted = (
        method(
            f"{left} ~ . - batch + C(batch)",
            pd.DataFrame(x).assign(batch=batch, y=y),
            keep="C(batch)",
        )
        for x in (clean + 3 * rng.normal(size=(3, 24))[batch], clean)
    )
    assert (fit.clusters.to_numpy() == fit.clusters.to_numpy()[::8].repeat(8)).all()
    assert fit.cluster_pvalues[fit.clusters["0"]] < 1e-4
    assert_allclose(fit.cluster_pvalues, unshifted.cluster_pvalues, rtol=0.2)
    if method is not scvstats.penalized:
        assert_allclose(fit.latent.std(), 1)
