"""What a curved fit predicts and says, in every family and with every option."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats
from scvstats.estimators import SCVClassifier, SCVRegressor
from tests.curved import FAMILIES, RIGHT, table, truth
from tests.helpers import noise

pytestmark = pytest.mark.filterwarnings("ignore::scvstats.ExtrapolationWarning")
DATA, NEW = table(), table(1000, 1)


def fit_of(left="y", data=DATA, right=RIGHT, **options):
    return scvstats.scv_gs(f"{left} ~ {right}", data, **{"curves": True} | options)


def follows_truth(fit):
    return np.corrcoef(fit.predict(NEW, "linear"), truth(NEW))[0, 1]


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_finds_the_curves_and_saves_them(family, average, tmp_path):
    left, options = FAMILIES[family]
    fit = fit_of(left, average=average, **options)
    assert {*map(frozenset, fit.curves.variables[:2])} == {
        frozenset(["x0"]),
        frozenset(["x1", "x2"]),
    }
    assert follows_truth(fit) > 0.9 > 0.75 > follows_truth(fit_of(left, curves=False, **options))
    assert_allclose(fit.predict(DATA), fit.predict())
    fit.save(tmp_path / "fit", remove_data=average)
    again = scvstats.load(tmp_path / "fit")
    assert_allclose(again.predict(NEW), fit.predict(NEW))
    assert str(again.summary()) == str(fit.summary())
    assert_frame_equal(again.term_table, fit.term_table)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_fit_is_that_of_statsmodels_on_the_same_terms(family):
    left, options = FAMILIES[family]
    fit = fit_of(left, **options)
    twin, names = fit.latent_fit, fit.term_table.index
    exog = pd.DataFrame(twin.model.exog, columns=twin.model.exog_names[: twin.model.exog.shape[1]])
    expected = exog[names] @ pd.Series(twin.params, twin.model.exog_names)[names]
    # A likelihood is fitted under a weak prior, and statsmodels' is not.
    allowed = 1e-9 if family == "gaussian" else 0.03
    assert np.std(fit.predict(which="linear") - expected) < allowed * np.std(expected)


@pytest.mark.parametrize(
    "options",
    [
        {"keep": ["x0", "site"]},
        {"keep": RIGHT.split(" + ")},
        {"weights": np.linspace(1, 5, len(DATA))},
        {
            "groups": np.arange(len(DATA)) // 5,
            "data": DATA.assign(y=DATA.y + DATA.x5.groupby(DATA.index // 5).transform("first") / 2),
        },
        {"data": DATA.assign(x3=DATA.x3.mask(DATA.index % 9 == 0)), "missing": "impute"},
        {"gaussianize": True},
        {"right": f"{RIGHT} + ns(x4, df=4) + x5:site + offset(x3 / 2)"},
        {
            "left": "Surv(entry, time, event)",
            "data": DATA.assign(entry=(DATA.time > 0.1) * (DATA.index % 2) / 10),
            "right": RIGHT.replace("site", "strata(site)"),
        },
    ],
    ids=["keep", "keep all", "weights", "groups", "gaps", "scores", "terms", "strata"],
)
@pytest.mark.filterwarnings("ignore::scvstats.ScvstatsWarning")
def test_curves_go_with_every_option(options):
    fit = fit_of(average=True, **options)
    assert follows_truth(fit) > 0.9
    assert re.search("x0: falls, .*then rises from", str(fit.summary()))
    assert np.isfinite(fit.get_prediction(NEW[:5]).conf_int()).all()


@pytest.mark.parametrize("site", ["site", "C(site, Sum)"])
def test_the_products_with_a_factors_levels_are_one_curve(site):
    slopes = DATA.site.map({"a": 2, "b": 0, "c": -1})
    data = DATA.assign(y=DATA.y - truth(DATA) + slopes * (1 + DATA.x3))
    fit = fit_of(data=data, right=f"x3 + x4 + {site}")
    # A bend of the index can mimic these slopes, and must not keep them out.
    assert list(fit.curves.index[fit.curves.kind == "product"]) == ["x3 × site"]
    ax = fit.plot("curves", term="x3 × site")
    assert [text.get_text() for text in ax.get_legend().texts] == [*"abc"]
    drawn = [np.polyfit(*line.get_xydata()[1:-1].T, 1)[0] for line in ax.lines[:3]]
    assert_allclose(drawn, [2, 0, -1], atol=0.15)


def test_a_row_lacks_a_prediction_if_it_lacks_what_only_a_curve_reads():
    fit = fit_of()
    assert fit.params["x2"] == 0
    assert "x2" in fit.selected
    assert fit.predict(NEW[:3].assign(x2=[0, np.nan, 1], x5=np.nan)).isna().tolist() == [0, 1, 0]
    with pytest.raises(scvstats.ScvstatsError, match="lack 'x2'"):
        fit.predict(NEW.drop(columns="x2"))


def test_an_average_smooths_what_a_few_hinges_cannot():
    def error(average, seed):
        data, new = noise(300, 3, seed), noise(500, 3, 99)
        wave = "sin(2 * x0) + x1 * cos(x2)"
        fit = scvstats.scv_gs(
            "y ~ .",
            data.assign(y=data.eval(wave) + noise(300, 1, 50 + seed).x0 / 2),
            curves=True,
            average=average,
        )
        return np.mean((fit.predict(new) - new.eval(wave)) ** 2)

    assert sum(error(True, seed) for seed in range(3)) < 0.85 * sum(
        error(False, seed) for seed in range(3)
    )


def test_a_logistic_average_does_not_overshoot_where_outcomes_are_nearly_certain():
    def excess(seed):
        rng, data = np.random.default_rng(seed), np.exp(noise(600, 5, seed))
        eta = 12 * (data.x0 > 2) * (data.x1 > 1) + 6 * np.log(data.x2).clip(lower=0.5) - 8
        data["y"] = rng.logistic(size=600) < eta
        plain, averaged = (fit_of(data=data, right=".", average=each) for each in (False, True))
        return averaged.deviance / plain.deviance

    assert max(map(excess, range(4))) < 1.2


def test_a_u_shape_is_a_finding_without_an_effect():
    found = fit_of().findings.explode("variables").set_index("variables")
    assert set(found.index) == {"x0", "x1", "x3"}
    assert found.loc["x0", ["effect", "lower", "upper"]].isna().all()
    assert found.lower["x3"] < 0.5 < found.upper["x3"]
    assert found.upper["x3"] - found.lower["x3"] < 0.11  # The product is not left in the noise.
    assert ["x0"] not in fit_of(curves=False).findings.variables.tolist()


def test_a_bend_leaves_the_doubt_between_near_copies():
    data = noise(300, 8)
    data["x1"] = data.x0 + data.x1 / 100
    data["y"] = data.x0.abs() + data.pop("x7") / 2
    (variables,) = scvstats.scv_gs("y ~ .", data, curves=True, threshold=1).findings.variables
    assert set(variables) == {"x0", "x1"}


def test_the_tests_stay_those_of_straight_lines():
    fit = fit_of()
    assert_frame_equal(fit.effects, fit_of(curves=False).effects)
    assert fit.term_table.adjusted_pvalue.isna().tolist() == [
        " " in name for name in fit.term_table.index
    ]
    assert "every test here is of straight lines" in " ".join(str(fit.summary()).split())


@pytest.mark.parametrize("average", [False, True])
def test_prediction_intervals_lie_around_the_curves_and_cover(average):
    prediction = fit_of(average=average).get_prediction(NEW)
    lower, upper = prediction.conf_int(obs=True).T
    assert_allclose((lower + upper) / 2, prediction.predicted_mean)
    assert 0.92 < NEW.y.between(lower, upper).mean() < 0.98
    assert 0.85 < truth(NEW).between(*prediction.conf_int().T).mean() < 0.995


def test_a_bend_is_tested_for_proportional_hazards_with_its_variable():
    tests = fit_of("Surv(time, event)").proportional_hazards
    assert {"x0", "x1 × x2", "x3", "GLOBAL"} <= set(tests.index)


def test_the_straight_fit_says_when_curves_would_help():
    hint = "curves=True would fit better"
    assert hint in fit_of(curves=False).summary().extra_txt
    assert (
        hint
        not in fit_of(curves=False, data=DATA.assign(y=DATA.y - truth(DATA) + DATA.x3))
        .summary()
        .extra_txt
    )
    assert hint not in scvstats.scv_lv(f"y ~ {RIGHT}", DATA).summary().extra_txt


def test_the_estimators_take_curves():
    x = DATA.iloc[:, :6]
    right = " + ".join(x)
    assert_allclose(
        SCVRegressor(curves=True).fit(x, DATA.y).predict(x), fit_of(right=right).predict()
    )
    chances = SCVClassifier(curves=True).fit(x, DATA.yes).predict_proba(x)
    assert_allclose(chances[:, 1], fit_of("yes", right=right).predict())


def test_compare_takes_curves():
    methods = {"straight": scvstats.scv_gs, "curved": partial(scvstats.scv_gs, curves=True)}
    errors = scvstats.compare(methods, f"y ~ {RIGHT}", DATA, cv=3).table.error
    assert errors["curved"] < 0.7 * errors["straight"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"left": "site", "right": "x0 + x1"}, "curves=True has no multinomial"),
        ({"rule": "paper"}, "curves=True belongs to rule='adaptive'"),
        ({"curves": "yes"}, "curves must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(scvstats.ScvstatsError, match=message):
        fit_of(**options)


@pytest.mark.parametrize("doses", [[0, 1], [-5, *[0, 1] * 249, 6]], ids=["two", "nearly two"])
def test_a_balanced_column_of_two_values_has_a_constant_square(doses):
    data = DATA.assign(x5=np.resize(doses, len(DATA)).astype(float))
    fit = fit_of(data=data.assign(y=data.y + data.x5), average=True)
    assert "x5" not in fit.curves.index
    assert fit.scale == pytest.approx(0.25, rel=0.2)
    assert fit.get_prediction(data[1:-1]).se_mean.max() < 1
