import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import scvstats
from scvstats import ScvstatsError, csuv
from scvstats.datasets import make_lasso_example, make_toeplitz


@pytest.fixture(scope="module")
def r_case(reference):
    expected = json.loads((reference / "csuv/csuv_expected.json").read_text())["fixed_splits"]
    data = pd.read_csv(reference / "csuv/csuv_input.csv")

    def run(**options):
        return csuv("y ~ .", data, splits=expected["test_rows"], **options)

    return run, expected


@pytest.mark.parametrize("rule", ["adaptive", "paper"])
def test_matches_r_on_its_splits(r_case, rule):
    run, expected = r_case
    fit = run(rule=rule)
    assert_allclose(fit.frequencies, expected["tau"], atol=0.03)
    assert (set(fit.selected_m), set(fit.selected_s)) == (set(expected["m"]), set(expected["s"]))
    assert fit.solution_path[:10] == expected["order"][:10]
    assert_allclose(fit.params, expected["params_m"], atol=1e-9)
    assert_allclose(run(rule=rule, select="s").params, expected["params_s"], atol=1e-9)
    assert_allclose(run(rule=rule, q=5).frequencies, expected["tau_q5"], atol=0.03)


def test_the_plot_has_rs_whiskers_and_cuts(r_case):
    run, expected = r_case
    fit = run()
    ax = fit.plot(all_fits=False, standardized=False)
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert names == [name for name in fit.solution_path if fit.frequencies[name] >= 0.1]
    upright = [line for line in ax.lines if len(set(line.get_xdata())) == 1]
    whiskers = [line.get_ydata()[1] for line in upright if line.get_xdata()[0] == 0]
    assert_allclose(whiskers, np.array(expected["whiskers_conditional"])[:, 0], atol=0.01)
    assert [line.get_xdata()[0] for line in upright[-2:]] == [5.5, 6.5]


def test_every_layer_of_the_plot(table):
    table = table.rename(columns={"a": r"$\nosuch$"})
    fit, lasso = csuv("y ~ .", table), scvstats.penalized("y ~ .", table)
    ax = fit.plot(comparator=lasso, selectors=[lasso, fit], violins=True, standardized=True)
    ax.figure.canvas.draw()
    assert len(ax.get_legend().texts) == 7
    assert {"τ (%)", "selectors (%)", "100"} <= {text.get_text() for text in ax.texts}
    assert "first 2 of" in fit.plot(max_variables=2).get_title()
    with pytest.raises(ScvstatsError, match="same formula"):
        fit.plot(comparator=scvstats.penalized("y ~ exp(b)", table))


def test_an_empty_selection_is_the_mean_and_is_explained():
    data = make_toeplitz(n_true=0)[0] + 7
    fit = csuv("y ~ .", data)
    assert fit.selected == []
    assert fit.params["Intercept"] == pytest.approx(data.y.mean())
    assert "Nothing was selected" in fit.summary().extra_txt
    assert "No variable is frequent" in fit.plot().texts[0].get_text()


def test_near_duplicates_that_split_the_vote_are_found():
    found = {"adaptive": [], "paper": []}
    for seed in range(8):
        rng = np.random.default_rng(seed)
        factors = rng.normal(size=(100, 10))
        x = (factors.repeat(10, axis=1) + rng.normal(0, 0.1, (100, 100))) * rng.choice([-1, 9], 100)
        data = pd.DataFrame(x).assign(y=factors[:, :3].sum(axis=1) + rng.normal(size=100))
        for rule, counts in found.items():
            fit = csuv("y ~ .", data, rule=rule, n_resamples=50)
            counts.append(len({int(name) // 10 for name in fit.selected} & {0, 1, 2}) / 3)
    assert np.mean(found["adaptive"]) >= 0.95
    assert np.mean(found["paper"]) < 0.7
    fit = csuv("y ~ .", data)
    assert fit.clusters.value_counts().tolist() == [10] * 10
    assert fit.stand_ins
    assert fit.frequencies[fit.stand_ins].max() < 0.5
    assert fit.cluster_pvalues[fit.clusters[fit.stand_ins]].max() < 0.05
    assert "# stands for near-copies" in fit.summary().as_csv()


@pytest.mark.parametrize("effects", [[1.5, 0, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0]])
def test_the_reference_level_does_not_matter(effects):
    data = make_toeplitz(180, 20, n_true=2, rho=0)[0].assign(g=np.resize([*"abcdef"], 180))
    data["y"] += np.resize(effects, 180)
    fit = csuv("y ~ .", data)
    assert fit.term_frequencies["g"] > 0.9
    assert any(name.startswith("g[") for name in fit.selected)
    again = csuv("y ~ . - g + C(g, Treatment('d'))", data)
    assert_allclose(again.fittedvalues, fit.fittedvalues)
    assert_allclose(fit.predict(data), fit.fittedvalues)


def test_forced_terms_and_given_sizes(table):
    fit = csuv("y ~ .", table, keep="g", select=1)
    assert_allclose(
        fit.params[["Intercept", "g[v]", "g[w]", "a"]],
        sm.formula.ols("y ~ g + a", table).fit().params,
    )
    assert (fit.params[["g[u]", "b"]] == 0).all()
    assert fit.term_frequencies["g"] == 1


def test_too_many_columns_for_least_squares_get_ridge():
    data = make_toeplitz(30, 60)[0]
    fit = csuv("y ~ .", data, select=40, n_resamples=20)
    x = data[fit.selected]
    ridge = Ridge(alpha=30 * fit.ridge).fit(x / x.std(ddof=0), data.y)
    assert len(fit.selected) == 40
    assert_allclose(fit.params[fit.selected] * x.std(ddof=0), ridge.coef_)


def test_no_intercept():
    data = make_lasso_example(n=100, noise=1)[0].assign(one=1.0)
    data["y"] += 5
    fit = csuv("y ~ . - 1", data)
    assert "one" in fit.selected
    assert_allclose(fit.params[fit.selected], sm.OLS(data.y, data[fit.selected]).fit().params)
    assert fit.pvalues["one"] < 1e-6
    assert list(fit.conf_int().index) == fit.model.exog_names == list(data.drop(columns="y"))


def test_units_names_and_workers_do_not_matter():
    data = make_toeplitz(60, 30)[0]
    fit = csuv("y ~ .", data)
    again = csuv(
        "y ~ .", (data * 10.0 ** np.resize([-9, 0, 6], 31)).rename(columns={"x2": "Y"}), n_jobs=2
    )
    assert_array_equal(
        again.tidy()[["frequency", "rank", "cluster"]], fit.tidy()[["frequency", "rank", "cluster"]]
    )
    assert_allclose(again.pvalues, fit.pvalues)
    assert_allclose(fit.frequency_errors**2, fit.frequencies * (1 - fit.frequencies) / 100)
    assert 100 <= fit.method_wins.sum() <= 300


def test_the_first_of_two_copies_takes_the_votes():
    data = make_lasso_example()[0]
    with pytest.warns(scvstats.DesignWarning, match="twin of x1"):
        fit = csuv("y ~ .", data.assign(twin=-2 * data.x1))
    assert fit.frequencies[["x1", "twin"]].tolist() == [1, 0]
    assert fit.clusters["twin"] == fit.clusters["x1"]


def test_strata_keep_a_rare_dummy_in_every_half():
    data = make_lasso_example(noise=1)[0].assign(rare=[1.0] * 2 + [0] * 48)
    data["y"] += 20 * data.rare
    plain = csuv("y ~ .", data)
    assert plain.tidy().loc["rare", "varied"] == pytest.approx(0.75, abs=0.1)
    assert "strata=" in plain.summary().extra_txt
    assert csuv("y ~ .", data, strata="rare").frequencies["rare"] == 1


def test_given_splits_count_rows_of_the_whole_table():
    data = make_lasso_example()[0]
    splits = [np.arange(1, 50, 2), np.arange(20, 45)]
    holed = pd.concat([data.head(1) * np.nan, data])
    with pytest.warns(scvstats.MissingDataWarning):
        fit = csuv("y ~ .", holed, splits=[[0, *rows + 1] for rows in splits])
    assert_array_equal(fit.kept_fits, csuv("y ~ .", data, splits=splits).kept_fits)


def by_correlation(x, y):
    return np.argsort(-np.abs(y @ x)).argsort() <= np.arange(x.shape[1])[:, None]


@pytest.mark.parametrize(
    "method",
    [
        by_correlation,
        lambda x, y: np.argsort(-np.abs(y @ x))[:4],
        lambda x, y: Lasso(0.3).fit(x, y).coef_,
        Lasso(0.3),
        make_pipeline(StandardScaler(), Lasso(0.3)),
        SelectKBest(f_regression, k=4),
        "enet",
    ],
)
def test_other_selectors(method, tmp_path):
    data = make_lasso_example(n=200, noise=1)[0]
    fit = csuv("y ~ .", data, methods={"theirs": method}, n_resamples=10)
    assert fit.frequencies[["x1", "x2", "x5"]].min() >= 0.9
    assert not hasattr(method, "n_features_in_")
    fit.save(tmp_path / "fit")
    loaded = scvstats.load(tmp_path / "fit")
    assert loaded.summary(intervals=True).as_text() == fit.summary(intervals=True).as_text()


@pytest.mark.parametrize(
    "options",
    [
        *({"methods": []}, {"methods": ["ridge"]}, {"methods": DecisionTreeRegressor()}),
        *({"methods": lambda x, y: [0.5]}, {"q": 101}, {"threshold": 0}, {"select": "l"}),
        *({"select": -1}, {"train_size": 0.02}, {"n_resamples": 0}, {"splits": [0, 1]}),
        *({"splits": [range(59)]}, {"splits": [[0]], "groups": np.arange(60) // 2}, {"rule": "r"}),
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_argument_is_named(table, options):
    with pytest.raises(ScvstatsError, match=next(iter(options))):
        csuv("y ~ .", table, **options)


@pytest.mark.parametrize("method", [csuv, scvstats.penalized])
@pytest.mark.parametrize(("n", "p"), [(6, 1), (6, 20), (11, 3)])
def test_tiny_tables_give_whole_results(method, n, p):
    fit = method("y ~ .", make_toeplitz(n, p, n_true=1, noise=0.1)[0])
    assert fit.pvalues[1:].between(0, 1).all()
    assert np.isfinite(fit.conf_int()).all(axis=None)
    assert len(fit.summary().tables) >= 2
    assert all(fit.plot(kind).get_title() for kind in fit.plot_kinds)


def test_a_selection_that_loses_the_signal_is_extended():
    data, formula = scvstats.datasets.load_tecator(), "fat ~ . - water - protein"
    fit = csuv(formula, data[:170], n_resamples=30)
    assert np.std(fit.predict(data[170:]) - data.fat[170:]) < 4
    assert fit.tidy()["added"].any()
    assert "^ was added" in fit.summary().as_csv()


def test_a_lucky_null_variable_can_win_the_vote_but_not_the_selection():
    data = make_toeplitz(100, 100, n_true=0, rho=0)[0]
    always_x1 = {"methods": lambda x, y: [0], "threshold": 0.2}
    data["x1"] += (0.27 - data.x1.corr(data.y)) * data.y
    assert csuv("y ~ .", data, rule="paper", **always_x1).selected == ["x1"]
    fit = csuv("y ~ .", data, **always_x1)
    assert fit.selected == []
    assert "luckiest" in fit.summary().extra_txt
