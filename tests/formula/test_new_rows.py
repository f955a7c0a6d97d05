from functools import partial

import numpy as np
import pandas as pd
import patsy
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats import ScvstatsError
from scvstats._formula.replay import replay
from tests.helpers import design, noise


@pytest.fixture
def fit(table):
    return scvstats.scv_gs("y ~ center(a) + b + g", table)


def test_one_row_out_for_each_row_in(fit, table):
    new = table.head(4).set_axis(["r", "r", "s", "r"]).assign(a=[1, None, 2, 3], g=[*"wuu", None])
    predicted, frame = fit.predict(new), fit.get_prediction(new).summary_frame()
    assert predicted.index.equals(new.index)
    assert frame.index.equals(new.index)
    assert predicted.isna().tolist() == frame.isna().all(axis=1).tolist() == [0, 1, 0, 1]
    assert fit.predict(table.head(0)).empty


def test_a_gap_in_an_unused_column_costs_no_prediction(table):
    table["noise"] = np.cos(np.arange(60) ** 2)
    fit = scvstats.scv_gs("y ~ .", table)
    assert "noise" not in fit.selected
    frame = fit.get_prediction(table.assign(noise=None)).summary_frame()
    assert_allclose(frame["mean"], fit.fittedvalues)
    assert frame.notna().all(axis=None)


@pytest.mark.parametrize("formula", ["y ~ a + g", "y ~ a + C(g)"])
def test_unseen_levels(table, formula):
    fit = scvstats.scv_gs(formula, table)
    new = table.head(2).assign(g=["u", "z"])
    with pytest.raises(ScvstatsError, match=r"g\)?' holds 'z'"):
        fit.predict(new)
    assert fit.predict(new, unseen="nan").isna().tolist() == [False, True]


def test_rows_are_coerced_to_the_fitted_types(fit, table):
    one = table.iloc[[2]]
    for new in (table.iloc[2], table.iloc[2].to_dict(), one.astype(object), one.astype("category")):
        assert_allclose(fit.predict(new), fit.fittedvalues[2])
    for column in "abg":
        assert fit.predict(one.assign(**{column: None})).isna().all()
    with pytest.raises(ScvstatsError, match=r"'b' was numeric.*'1,5'"):
        fit.predict(one.assign(b="1,5"))
    with pytest.raises(ScvstatsError, match="infinite values in 'b'"):
        fit.predict(one.assign(b=np.inf))


def test_category_codes_are_those_of_the_fit(table):
    built = design("y ~ I(g.cat.codes)", table.astype({"g": "category"}))
    assert replay(built.blueprint, pd.DataFrame({"g": pd.Categorical(["w"])}))[0] == 2


def test_an_absent_column_is_never_taken_from_the_caller(fit, table):
    a = b = table.a  # noqa: F841
    with pytest.raises(ScvstatsError, match="lack 'b', 'a'"):
        fit.predict(table[["g"]])


@pytest.mark.parametrize(
    "term",
    [
        "I(a - a.mean())",
        "patsy.center(a)",
        "I(a / a.max())",
        "I(a > a.median())",
        "a.rank()",
        "a.cumsum()",
    ],
)
def test_terms_that_depend_on_other_rows_fit_but_do_not_predict(table, term):
    fit = scvstats.penalized(f"y ~ {term}", table, eval_env={"patsy": patsy}, lambdas=1e-9)
    assert fit.nobs == 60
    with pytest.raises(ScvstatsError, match=r"center\(x\)"):
        fit.predict(table.head())


def test_importing_patsys_transforms_changes_nothing(table):
    built = design("y ~ center(a)", table, caller={"center": patsy.center})
    assert_allclose(replay(built.blueprint, table.head(2))[0], built.x[:2])


def test_a_spline_states_its_range(table):
    with pytest.raises(ScvstatsError, match=rf"bs\(a, df=4\).*9 lies outside.*{table.a.max():g}"):
        replay(design("y ~ bs(a, df=4)", table).blueprint, table.assign(a=9))


def test_later_changes_to_a_callers_list_do_not_move_predictions(table):
    shift = [1.0]
    built = design("y ~ I(a + shift[0])", table, caller={"shift": shift})
    shift[0] = 5
    assert_allclose(replay(built.blueprint, table)[0], built.x)


@pytest.mark.parametrize(
    "method",
    [
        scvstats.scv_gs,
        partial(scvstats.scv_gs, average=True),
        partial(scvstats.penalized, penalty="ridge", lambdas=0.01),
    ],
)
def test_a_spike_within_every_columns_range_is_warned_of(method):
    spectra = scvstats.datasets.load_tecator()
    fit = method("fat ~ . - water - protein", spectra[:172])
    fit.predict(spectra[:180])
    spiked = spectra[172:175].copy()
    spiked.loc[173, "x_042"] += 0.01
    with pytest.warns(scvstats.ExtrapolationWarning, match=r"1 new rows \('173'\).*leverage"):
        fit.predict(spiked)


@pytest.mark.parametrize("term", ["I(a > a.mean() + 1.6 * a.std())", "I(a == a.max())", "clip(a)"])
def test_a_rare_flag_that_depends_on_its_batch_is_refused(table, term):
    functions = {"clip": lambda values: np.minimum(values, np.quantile(values, 0.99))}
    fit = scvstats.penalized(f"y ~ {term}", table, lambdas=0, eval_env=functions)
    with pytest.raises(ScvstatsError, match="evaluated together"):
        fit.predict(table[:5])


def test_predict_checks_only_what_it_uses(table):
    fit = scvstats.scv_gs("y ~ .", table.assign(lab=np.resize([*"AB"], 60), z=noise(60, 1, 5).x0))
    assert not {"z", "lab[T.B]"} & set(fit.selected)
    assert_allclose(fit.predict(table.assign(lab="new", z=np.inf)), fit.fittedvalues)
    assert_allclose(fit.predict(table), fit.fittedvalues)
