"""Where R, Python or Arrow would read the same text or column differently."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats import ScvstatsError
from tests.helpers import design, matrix, names, noise


@pytest.fixture
def gears(table):
    return table.assign(k=np.arange(60) % 3, cyl=4 + 2 * (np.arange(60) % 3))


@pytest.mark.parametrize(
    ("term", "others"),
    [
        ('relevel(factor(cyl), ref="6")', ["4", "8"]),
        ("relevel(factor(cyl), ref=6)", ["4", "8"]),
        ('relevel(k, "2")', ["0", "1"]),
        ("relevel(factor(k + 1), 2)", ["1", "3"]),
        ('relevel(k > 0, "TRUE")', ["False"]),
    ],
)
def test_relevel_takes_a_level_as_text_or_as_a_number_that_means_one_thing(gears, term, others):
    assert [name.rpartition("[T.")[2][:-1] for name in names(f"y ~ {term}", gears)] == others


@pytest.mark.parametrize(("term", "meant"), [("relevel(k, 2)", "'1'"), ("relevel(g, 3)", "'w'")])
def test_relevel_refuses_a_number_that_is_a_position_in_r(gears, term, meant):
    with pytest.raises(ScvstatsError, match=f"position.*ref={meant}"):
        design(f"y ~ {term}", gears)


# R 4.2.2 on x = c(-1, 0.5, 2, 9), with None for NA.
@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("ifelse(log(x) > 0, 1, 0)", [None, 0, 1, 1]),
        ("np.where(log(x) > 0, 1, 0)", [None, 0, 1, 1]),
        ("I(log(x) > 0)", [None, 0, 1, 1]),
        ("I(!(log(x) > 0))", [None, 1, 0, 0]),
        ("I(2 * (log(x) > 0))", [None, 0, 2, 2]),
        ("I(x > 0 & log(x) > 1)", [0, 0, 0, 1]),
        ("I(x < 0 | log(x) > 1)", [1, 0, 0, 1]),
        ("I(x > 5 | log(x) < 0)", [None, 1, 0, 1]),
        ("ifelse(x > 0, log(x) > 1, FALSE)", [0, 0, 0, 1]),
        ("ifelse(x > 0, sqrt(x)^2, 0)", [0, 0.5, 2, 9]),
        ("ifelse(log(x) > 0, 'up', 'down')", [None, 0, 1, 1]),
        ("I(x %% 2 * 3)", [3, 1.5, 0, 3]),
        ("I(3 * (x %/% 2))", [-3, 0, 3, 12]),
        ("I(2 * x + x^2 %% 2)", [-1, 1.25, 4, 19]),
    ],
)
def test_logic_and_remainders_are_rs(table, term, expected):
    found = matrix(f"y ~ {term}", table.assign(x=[-1, 0.5, 2, 9] * 15)).iloc[:, 0]
    assert_allclose(found.reindex(range(4)), np.array(expected, dtype=float))


@pytest.mark.parametrize("term", ["I(2 * a %% 3)", "I(6 / -a^2 %/% 2)", "I(b * log(a) %% 2)"])
def test_a_remainder_that_r_and_python_bind_differently_needs_brackets(table, term):
    with pytest.raises(ScvstatsError, match="Add brackets"):
        design(f"y ~ {term}", table)


def test_a_remainder_keeps_its_spelling(table):
    assert names("y ~ I(a %% 2) + I(a %/% 2)", table) == ["I(a %% 2)", "I(a %/% 2)"]


@pytest.mark.parametrize("term", ["log(a)", "I(log(a) > 1)", "log(a):g"])
@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_predict_fills_a_gap_but_not_an_undefined_value(table, term):
    table.loc[:9, "b"] = np.nan
    fit = scvstats.penalized(f"y ~ {term} + b", table, missing="impute", lambdas=0)
    new = {"a": [-1.0, np.nan, 2.0], "b": [0.0] * 3, "g": ["v"] * 3}
    assert fit.predict(new).isna().tolist() == [True, False, False]


def test_an_arrow_dictionary_has_no_order_unless_it_says_so(table):
    rows = table[::-1]
    encoded = pa.array(rows.g).dictionary_encode()
    frame = rows.assign(g=pd.arrays.ArrowExtensionArray(encoded))
    whole = pa.table({"y": rows.y, "g": encoded})
    assert names("y ~ g", frame) == names("y ~ g", whole) == ["g[T.v]", "g[T.w]"]


def test_a_header_is_the_same_number_with_or_without_its_zeros(table):
    fit = scvstats.scv_gs("y ~ .", table.rename(columns={"a": 868.0, "b": 868.5}))
    assert_allclose(fit.predict(table.rename(columns={"a": "868", "b": "868.50"})), fit.predict())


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
