import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats import ScvstatsError
from scvstats._formula.replay import replay
from tests.helpers import design, matrix, names, notes

DUMMIES = ["g[T.v]", "g[T.w]"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ .", [*DUMMIES, "a", "b"]),
        ("log(y + 9) ~ .", [*DUMMIES, "a", "b"]),
        ("I(y - a) ~ .", [*DUMMIES, "b"]),
        ("~ .", [*DUMMIES, "a", "b", "y"]),
        ("y ~ . + log(a) - g", ["a", "b", "log(a)"]),
        ("y ~ (. - g)^2", ["a", "b", "a:b"]),
        ("y ~ (a + b)^2", ["a", "b", "a:b"]),
        ("y ~ g*. - b - g:b", [*DUMMIES, "a", "g[T.v]:a", "g[T.w]:a"]),
        ("y ~ a:b", ["a:b"]),
        ("y ~ -1 + g", ["g[u]", "g[v]", "g[w]"]),
        ("y ~ exp(b) + sqrt(a) + np.abs(b)", ["exp(b)", "sqrt(a)", "np.abs(b)"]),
        ("y ~ factor(g)", ["factor(g)[T.v]", "factor(g)[T.w]"]),
        ("y ~ a +\n b", ["a", "b"]),
    ],
)
def test_columns_of_a_formula(table, formula, expected):
    assert names(formula, table) == expected


def test_dot_is_fixed_at_fit(table):
    built = design("y ~ .", table)
    assert_allclose(replay(built.blueprint, table.assign(extra=1).iloc[:, ::-1])[0], built.x)


def test_a_removed_column_is_never_read(table):
    built = design("y ~ . - id", table.assign(id=[None, [1], *range(58)]))
    assert len(built.x) == 60
    assert_allclose(replay(built.blueprint, table)[0], built.x)


@pytest.mark.parametrize("formula", ["y ~ . - heigth", "y ~ log(heigth)", "Height ~ ."])
def test_a_typo_gets_the_closest_name(table, formula):
    with pytest.raises(ScvstatsError, match="Did you mean height"):
        design(formula, table.assign(height=table.a))


def test_thousands_of_written_terms():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 1500))).add_prefix("x")
    total = " + ".join(data.columns[2:])
    assert len(names(f"x0 ~ {total}", data)) == 1498
    assert len(names(f"x0 ~ x1:({total})", data)) == 1498


def test_too_many_interactions_are_refused_before_they_are_built():
    data = pd.DataFrame(np.zeros((5, 20_001))).add_prefix("x")
    with pytest.raises(ScvstatsError, match=r"199,990,000 columns.*50,000.*max_columns"):
        design("x0 ~ .^2", data)


def test_the_limit_counts_factor_columns_and_can_be_raised(table):
    with pytest.raises(ScvstatsError, match="limit is 3"):
        design("y ~ g * a", table, max_columns=3)
    assert len(names("y ~ g * a", table, max_columns=4)) == 5


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "Int8", "float32"])
@pytest.mark.parametrize("formula", ["y ~ I(k^2)", "y ~ I(k**2)", "y ~ np.square(k)"])
def test_powers_are_float64(table, formula, dtype):
    data = table.assign(k=pd.array(np.resize([20, 67, 3], 60), dtype=dtype))
    assert matrix(formula, data).iloc[:2, 0].tolist() == [400, 4489]


def test_caret_has_the_precedence_of_a_power(table):
    assert_allclose(matrix("y ~ I(2 * a^2 + 1)", table).iloc[:, 0], 2 * table.a**2 + 1)


def test_booleans_add_as_numbers(table):
    assert matrix("y ~ I((a > 0) + (b > 0))", table).iloc[:, 0].max() == 2


@pytest.mark.parametrize("formula", ["y ~ a^2", "y ~ a**2"])
def test_a_bare_power_warns(table, formula):
    assert names(formula, table) == ["a"]
    assert "I(a^2)" in notes(formula, table)


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        ("cbind(y, a) ~ b", "one response at a time"),
        ("y ~ as.factor(a)", r"C\(x\)"),
        ("y ~ a %in% g", "a/b"),
        ("y + a ~ b", "one response"),
        ("y ~ a / 2", r"I\(\)"),
        ("y ~ a b", "backticks"),
        ("y ~ log(a", "never closed"),
        ("y ~ 1", "no predictor"),
        ("y", "exactly one '~'"),
        ("y ~ nosuch(a)", "no function 'nosuch'"),
        ("y ~ I(a.mean())", "one value for each"),
        ("y ~ C(g, Treatment('z'))", "contrasts of"),
    ],
)
def test_errors_give_the_spelling_that_works(table, formula, remedy):
    with pytest.raises(ScvstatsError, match=remedy):
        design(formula, table)


ODD = [
    "Solar.R",
    "class",
    "two words",
    "2020",
    "收入（元）",
    "µg",
    "a`b",
    "b.T",
    'say "hi"',
    "a\\b",
]


@pytest.mark.parametrize("name", ODD)
def test_odd_names(table, name):
    data = table[["y", "b"]].assign(**{name: table.a})
    assert names("y ~ .", data) == ["b", name]
    for spelling in [f"Q({name!r})", *([] if "`" in name else [f"`{name}`"])]:
        assert names(f"y ~ . - {spelling}", data) == ["b"]
        assert_allclose(matrix(f"y ~ log({spelling})", data)[f"log({name})"], np.log(table.a))


@pytest.mark.parametrize("name", ["Solar.R", "b.T", "class", "µg"])
def test_a_bare_name_that_matches_a_column_is_that_column(table, name):
    data = table.assign(**{name: table.a})
    assert_allclose(matrix(f"y ~ {name} + I({name} * 2)", data), np.outer(table.a, [1, 2]))


@pytest.mark.parametrize("name", ["C", "I", "Q", "np", "log"])
def test_called_names_are_functions_and_bare_names_are_columns(table, name):
    formula = f"y ~ C(g) + I({name} * 2) + np.log(Q('a')) + log({name})"
    built = matrix(formula, table.assign(**{name: table.a}), caller={name: 3})
    assert_allclose(built[f"I({name} * 2)"], 2 * table.a)
    assert_allclose(built["np.log(a)"], built[f"log({name})"])


@pytest.mark.parametrize("name", ["Intercept", "g[T.v]"])
def test_a_column_cannot_take_a_coefficients_name(table, name):
    with pytest.raises(ScvstatsError, match="Rename"):
        design("y ~ .", table.assign(**{name: table.a}))


def test_integer_labels(table):
    data = table[["y", "a", "b"]].set_axis(["y", 0, 1], axis=1)
    assert names("y ~ .", data) == names("y ~ `0` + `1`", data) == ["0", "1"]
    assert not design("y ~ . - 1.0", data).blueprint.intercept
    with pytest.raises(ScvstatsError, match="backticks"):
        design("y ~ 0 + 1", data)


@pytest.mark.parametrize("labels", [["x", "x"], [1, "1"]])
def test_duplicate_labels_matter_only_when_used(table, labels):
    data = table[["y", "g", "a", "b"]].set_axis(["y", "g", *labels], axis=1)
    with pytest.raises(ScvstatsError, match=f"More than one column is called '{labels[0]}'"):
        design("y ~ .", data)
    assert names("y ~ g", data) == DUMMIES


def test_spaces_around_headers(table):
    assert_allclose(matrix("y ~ . - b", table.add_prefix(" ")), matrix("y ~ . - b", table))


def test_headers_are_never_evaluated(table, tmp_path):
    code = f"np.save({str(tmp_path / 'ran')!r}, 1)"
    data = table.assign(**{code: table.a**2, f'a") + {code} + Q("b': table.b**2})
    built = design(f"y ~ .^2 + log(`{code}`)", data)
    replay(built.blueprint, data)
    assert code in built.blueprint.names
    assert not list(tmp_path.iterdir())


def test_the_response_is_dropped_from_the_right(table):
    assert names("y ~ a + y", table) == ["a"]
    assert "also stood on the right" in notes("y ~ a + y", table)


def test_callers_variables(table):
    def wrapper(formula):
        return scvstats.scv_gs(formula, table, eval_env=1)

    k, unused = 2, "secret"  # noqa: F841
    for fit in (
        scvstats.scv_gs("y ~ I(a**k)", table),
        wrapper("y ~ I(a**k)"),
        scvstats.scv_gs("y ~ I(a**k)", table, eval_env={"k": 2}),
    ):
        assert fit.model.blueprint.constants == {"k": 2}
        assert fit.params.iloc[1] == pytest.approx(np.polyfit(table.a**2, table.y, 1)[0])


def test_a_callers_vector_is_not_a_column(table):
    with pytest.raises(ScvstatsError, match="Add it to the data"):
        design("y ~ I(a * w)", table, caller={"w": np.ones(60)})
