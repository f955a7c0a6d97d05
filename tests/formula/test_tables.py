import io
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats
from scvstats import ScvstatsError
from tests.helpers import design, matrix, names, notes


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_identifiers_are_refused(table, dtype):
    data = table.assign(name=pd.array([f"id{k % 55}" for k in range(60)], dtype=dtype))
    with pytest.raises(ScvstatsError, match=r"'- name'.*C\(name\)"):
        design("y ~ .", data)
    assert len(names("y ~ C(name)", data)) == 54


def test_a_saved_index_and_empty_columns_are_left_out(table):
    saved = pd.read_csv(io.StringIO(table.assign(blank=None).to_csv())).assign(spaces=" ")
    assert_frame_equal(matrix("y ~ .", saved), matrix("y ~ .", table))
    assert all(name in notes("y ~ .", saved) for name in ("Unnamed: 0", "blank", "spaces"))
    assert "Unnamed: 0" in names("y ~ . + `Unnamed: 0`", saved)
    with pytest.raises(ScvstatsError, match=r"'blank' \(60\)"):
        design("y ~ a + blank", saved)


@pytest.mark.parametrize("name", ["rownames", "n"])
def test_a_row_counter_is_kept_with_a_warning(table, name):
    data = table.assign(**{name: range(1, 61)})
    assert name in names("y ~ .", data)
    assert f"'{name}' seems to number the rows" in notes("y ~ .", data)
    assert not notes(f"y ~ a + {name}", data)


DAYS = pd.Series(np.resize(pd.date_range("2020-01-01", periods=3), 60))


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        DAYS - DAYS[0],
        DAYS.dt.date,
        DAYS.dt.to_period("D"),
        DAYS.dt.strftime("%Y-%m-%d"),
        DAYS.dt.strftime("%d/%m/%Y"),
        DAYS.dt.strftime("%d %b %Y"),
        np.resize([1j, 2], 60),
    ],
)
def test_dates_durations_and_complex_numbers_need_converting(table, values):
    with pytest.raises(ScvstatsError, match=r"'when' holds.*Convert it"):
        design("y ~ .", table.assign(when=values))


def test_an_explicit_conversion_of_a_date(table):
    assert matrix("y ~ I(when.dt.day)", table.assign(when=DAYS)).iloc[:3, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("formula", ["y ~ .", "x ~ a", "y ~ log(x)", "y ~ I(x * 2)"])
@pytest.mark.parametrize(
    "cells", [["1,5", "2,5"], ["1.5", "2"], [1.0, 2.0, "n.d."], ["1,500", "7"]]
)
def test_numbers_as_text(table, formula, cells):
    data = table.assign(x=np.resize(np.array(cells, dtype=object), 60))
    with pytest.raises(ScvstatsError, match=r'numbers as text, such as.*decimal=",".*to_numeric'):
        design(formula, data)


@pytest.mark.parametrize("convert", [float, Decimal])
def test_objects_that_are_numbers(table, convert):
    data = table.assign(a=pd.Series(map(convert, table.a), dtype=object))
    assert_frame_equal(matrix("y ~ .", data), matrix("y ~ .", table))


@pytest.mark.parametrize(
    ("cells", "dtypes"),
    [
        ([1, 5, 2, 7], ["Int64", "Float64", "int64[pyarrow]", object]),
        ([True, False, False, True], ["boolean", "bool[pyarrow]", object]),
        (["p", "q", "q", "r"], ["string", "string[pyarrow]", "category", object]),
    ],
)
def test_nullable_types(table, cells, dtypes):
    expected = matrix("y ~ x + C(x):a", table.assign(x=cells * 15).iloc[1:])
    for dtype in dtypes:
        data = table.assign(x=pd.array([pd.NA, *(cells * 15)[1:]], dtype=dtype))
        assert_frame_equal(matrix("y ~ x + C(x):a", data), expected)


def test_integer_levels_stay_integers(table):
    assert names("y ~ C(k)", table.assign(k=[None, *np.resize([10, 2], 59)])) == ["C(k)[T.10]"]


def test_levels_are_taken_after_rows_are_dropped(table):
    table["g"] = pd.Categorical(table.g, ["unused", "w", "v", "u"])
    table.loc[table.g == "w", "a"] = np.nan
    assert names("y ~ a + g", table) == ["g[T.u]", "a"]


def test_levels_as_people_type_them(table):
    padded = table.assign(g=table.g.where(table.a < 3, table.g + "\xa0 "))
    assert_frame_equal(matrix("y ~ .", padded), matrix("y ~ .", table))
    with pytest.raises(ScvstatsError, match="both 'male' and 'Male'"):
        design("y ~ g", table.assign(g=["male", "Male", "female"] * 20))
    assert len(names("y ~ g", table.assign(g=["AA", "Aa", "aa"] * 20))) == 2


def test_a_row_of_totals_is_refused(table):
    table.loc[60] = {"g": "Total", **table.sum(numeric_only=True).round(4)}
    with pytest.raises(ScvstatsError, match="row of totals"):
        design("y ~ .", table)


def test_constants_are_left_out_and_reported(table):
    data = table.assign(site="north", dose=np.resize([0.3, 0.1 + 0.2], 60))
    with pytest.warns(scvstats.DesignWarning, match="'site', 'dose'") as caught:
        fit = scvstats.scv_gs("y ~ .", data)
    assert caught[0].filename == __file__
    assert_allclose(fit.params, scvstats.scv_gs("y ~ .", table).params)
    assert "'site', 'dose'" in fit.summary().as_text()
    assert_allclose(fit.predict(table), fit.fittedvalues)


def test_a_two_level_response_is_one_column(table):
    for labels, event in [(table.b > 0, "True"), (np.where(table.b > 0, "yes", "no"), "'yes'")]:
        built = design("y ~ a", table.assign(y=labels))
        assert_allclose(built.response.values, table.b > 0)
        assert (built.response.family.name, repr(built.response.classes[1])) == ("binomial", event)
        linear = scvstats.scv_gs("y ~ b", table.assign(y=labels), family="gaussian")
        assert f"1 for {event}" in linear.model.notes[0]
    with pytest.raises(ScvstatsError, match="needs numbers"):
        scvstats.scv_gs("g ~ a", table, family="gaussian")


@pytest.mark.parametrize(
    ("formula", "column"), [("y ~ .", "y"), ("y ~ .", "a"), ("y ~ center(a)", "a")]
)
def test_infinity_is_an_error(table, formula, column):
    table.loc[3, column] = np.inf
    with pytest.raises(ScvstatsError, match=rf"infinite values in '(center\()?{column}"):
        design(formula, table)


def test_nan_from_a_transform_is_reported_apart(table):
    table.loc[table.b.idxmax(), "a"] = np.nan
    missing, undefined = map(str, design("y ~ a + log(b)", table).warnings)
    assert missing.startswith("1 of 60 rows have missing values, in 'a' (1)")
    assert "made by a transform" in undefined
    assert f"'log(b)' ({(table.b < 0).sum()})" in undefined


def test_missing_rows(table):
    table.loc[:9, "b"] = np.nan
    table.loc[20] = None
    with pytest.warns(scvstats.MissingDataWarning, match=r"11 of 60 rows.*'b' \(11\)"):
        fit = scvstats.scv_gs("y ~ .", table)
    assert (fit.nobs, fit.model.n_dropped) == (49, 11)
    assert fit.resid.index.equals(table.dropna().index)
    with pytest.raises(ScvstatsError, match=r"'b' \(11\).*missing='drop'"):
        design("y ~ .", table, missing="raise")
    table.loc[10:, "a"] = np.nan
    with pytest.raises(ScvstatsError, match=r"60 of 60.*'a' \(50\), 'b' \(11\)"):
        design("y ~ .", table, missing="drop")


@pytest.mark.parametrize("term", ["center(a)", "standardize(a)", "bs(a, df=4)", "I(a > 2)"])
def test_transforms_learn_from_observed_values(table, term):
    table.loc[[0, 7], "a"] = np.nan
    assert_frame_equal(matrix(f"y ~ {term}", table), matrix(f"y ~ {term}", table.dropna()))


@pytest.mark.parametrize("term", ["center(log(b))", "bs(log(b), df=4)", "cr(log(b), df=3)"])
def test_transforms_pass_over_undefined_values(table, term):
    assert_frame_equal(matrix(f"y ~ {term}", table), matrix(f"y ~ {term}", table[table.b > 0]))


def test_polars(table, monkeypatch):
    frame = pl.from_pandas(table)
    assert_frame_equal(matrix("y ~ .", frame), matrix("y ~ .", table))
    monkeypatch.setattr(pl.DataFrame, "to_pandas", lambda self: __import__("pyarrow"))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ScvstatsError, match="needs pyarrow"):
        design("y ~ .", frame)


def test_the_design_shares_no_memory_with_the_table():
    values = np.asfortranarray(np.random.default_rng(0).normal(size=(9, 3)))
    built = design("y ~ .", pd.DataFrame(values, columns=["y", "a", "b"], copy=False))
    assert not np.shares_memory(built.x, values)
    assert not np.shares_memory(built.response.values, values)


def test_groups(table):
    table["subject"] = [None, *(f"s{k // 2}" for k in range(1, 60))]
    built = design("y ~ .", table, groups="subject")
    assert built.blueprint.names == ["g[T.v]", "g[T.w]", "a", "b"]
    assert built.groups[:4].tolist() == [0, 1, 1, 2]
    with pytest.raises(ScvstatsError, match="index differs"):
        design("y ~ a", table, groups=table.subject[::-1])
    with pytest.raises(ScvstatsError, match="each of 60 rows"):
        design("y ~ a", table, groups=[1, 2])


def test_a_file_read_with_the_wrong_separator(table):
    with pytest.raises(ScvstatsError, match="sep="):
        design("y ~ .", pd.read_csv(io.StringIO(table.to_csv(sep=";", index=False))))


@pytest.mark.parametrize("typed", ["u.", "ｕ"])
def test_a_level_typed_another_way_is_not_a_new_level(table, typed):
    table.loc[0, "g"] = typed
    with pytest.raises(ScvstatsError, match="'g' holds both"):
        design("y ~ .", table)
