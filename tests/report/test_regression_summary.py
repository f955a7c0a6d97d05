"""What a reader of a regression's summary sees."""

import re

import numpy as np
import pandas as pd
import pytest

import scvstats
from scvstats._report.numbers import effect_and_interval, short_pvalue, significant
from scvstats.datasets import load_breast_cancer, load_tecator
from tests.helpers import noise, trial


def cells(summary, title):
    (table,) = (each for each in summary.tables if each.title == title)
    headings, *rows = table.data
    return pd.DataFrame(rows, columns=headings).set_index(title)


def prose(summary):
    return " ".join(str(summary).split())


def test_a_real_table_fits_one_screen():
    fit = scvstats.scv_gs("diagnosis ~ .", load_breast_cancer())
    summary = fit.summary()
    lines = str(summary).splitlines()
    assert len(lines) <= 42
    assert max(map(len, lines)) == 80
    assert [row[1] for row in summary.tables[0].data[:2]] == [
        "diagnosis, malignant vs benign",
        "569 (212 malignant)",
    ]
    shown = cells(summary, "What matters")
    for (label, row), (_, found) in zip(shown.iterrows(), fit.findings.iterrows(), strict=True):
        assert label.split(": ")[-1].startswith(found.variables[0])
        assert float(row["odds ratio"]) == pytest.approx(np.exp(found.effect), rel=0.05)
    assert "Intercept" not in prose(summary)
    assert "the findings are what to report" in prose(summary)


def test_a_cluster_reads_alike_in_both_tables(fit):
    summary = fit.summary()
    found, terms = cells(summary, "What matters"), cells(summary, "The model that predict uses")
    effects = {label.split(": ")[1]: float(cell) for label, cell in found["effect"].items()}
    slopes = {label.split(": ")[1]: float(cell) for label, cell in terms["coefficient"].items()}
    assert slopes == pytest.approx(effects, abs=0.15)
    assert re.fullmatch(r"Cluster 1: x\d+ and the rest of x1–x20 \(10 against it\)", terms.index[0])
    assert "what to report" not in prose(summary)


def test_members_that_run_against_the_first_are_marked():
    data = noise(200, 4)
    data = data.assign(high=data.x0 + 0.4 * data.pop("x1"), low=0.4 * data.pop("x2") - data.x0)
    data = data.assign(third=data.x0 + 0.4 * noise(200, 1, 1).x0, y=3 * data.x0 + data.pop("x3"))
    summary = scvstats.scv_gs("y ~ high + low + third", data).summary()
    label, row = next(cells(summary, "What matters").iterrows())
    names = label.removeprefix("Together: ").split(", ")
    marked = {name.removesuffix(" (–)") for name in names if name.endswith("(–)")}
    assert marked == ({"high", "third"} if names[0] == "low" else {"low"})
    assert (float(row["effect"]) < 0) == (names[0] == "low")


def test_options(fit):
    names = [name.upper() for name in fit.model.exog_names]
    summary = fit.summary(xname=names, alpha=0.5, intervals=True, max_rows=2, detail=True)
    assert not re.search(r"x\d", summary.as_text())
    found = cells(summary, "What matters")
    assert found.index[-1] == "... and 1 more (see max_rows)"
    lower, upper = map(float, found["50% interval"].iloc[0].split(" to "))
    assert upper - lower == pytest.approx(1.35 * float(found["std err"].iloc[0]), rel=0.2)
    with pytest.raises(scvstats.ScvstatsError, match="xname"):
        fit.summary(xname=["one"])


def test_detail_has_every_cluster_and_column(fit, simulation):
    summary = fit.summary(detail=True)
    assert len(cells(summary, "Every cluster")) == 5
    columns = cells(summary, "Every column")
    assert len(columns) == 80
    per_sd = fit.effects.estimate["x1"] * simulation[0].x1.std()
    assert columns.loc["x1", "effect"] == significant(per_sd)
    assert columns.loc["x1", "adjusted p"] == short_pvalue(fit.pvalues["x1"])


def test_kept_terms_come_first_in_the_formulas_order_and_at_the_average_row():
    fit = scvstats.scv_gs("y ~ age + arm * (age + sex) + x0", trial(), keep=["arm", "age"])
    summary = fit.summary()
    assert summary.tables[1].title == "Kept in every model"
    kept = cells(summary, "Kept in every model")
    assert list(kept.index) == [
        "age, averaged over arm",
        "arm (new vs old), averaged over sex, age",
    ]
    assert kept["effect"].iloc[1] == significant(fit.effect_of("arm").estimate.item())
    assert abs(fit.effects.estimate["arm[T.new]"] - float(kept["effect"].iloc[1])) > 2


def test_a_selected_variable_in_a_product_is_at_the_average_row_too():
    data = trial()
    fit = scvstats.penalized("y ~ arm * age", data, lambdas=1e-4)
    terms = cells(fit.summary(), "The model that predict uses")
    new, old = (fit.predict(data.assign(arm=arm)).mean() for arm in ("new", "old"))
    expected = [significant(new - old), short_pvalue(fit.variable_pvalues["arm"])]
    assert terms.loc["arm (new vs old), averaged over age"].tolist() == expected


@pytest.mark.parametrize("options", [{"lambdas": 0}, {"keep": ["x0", "site", "sex"]}])
def test_a_fit_without_selection_is_the_classical_table(options):
    fit = scvstats.penalized("I(y > 0) ~ x0 + site + sex", trial(), **options)
    summary = fit.summary()
    header, _ = summary.tables
    table = cells(summary, "Effects, with all else fixed")
    assert header.title == "Logistic regression"
    assert list(table.index) == [
        "Intercept, as log odds",
        "x0",
        "site, as a whole",
        "site (b vs a)",
        "site (c vs a)",
        "sex (m vs f)",
    ]
    assert table["odds ratio"].iloc[0] == significant(fit.effects.estimate["Intercept"])
    assert table.loc["sex (m vs f)", "p"] == short_pvalue(fit.effects.pvalue["sex[T.m]"])
    assert table.loc["site, as a whole", "p"]
    assert "Firth" in prose(summary)
    assert not re.search("lasso|luster|ambda|djusted", prose(summary))


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
@pytest.mark.parametrize("gaps", [0, 30])
def test_a_column_of_two_values_is_never_per_sd_or_turned_round(gaps):
    data = noise(400, 4).assign(dose=np.resize([0.0, 10], 400))
    data["y"] = data.pop("x0") - 0.2 * data.dose
    data.loc[: gaps - 1, "dose"] = np.nan
    fit = scvstats.scv_gs("y ~ .", data, missing="impute")
    summary = fit.summary(detail=True)
    for title in ("What matters", "The model that predict uses", "Every column"):
        assert float(cells(summary, title).loc["dose (10 vs 0)"].iloc[0]) == pytest.approx(
            -2, abs=0.25
        )
    assert ("Rows filled in: 30" in prose(summary)) == bool(gaps)


def test_with_no_finding_it_says_whether_anything_matters():
    data = noise(100, 300).rename(columns={"x0": "y"})
    assert "no sign that any predictor matters" in prose(scvstats.scv_gs("y ~ .", data).summary())
    shared = data.x1
    wide = noise(100, 300, 2).mul(3).add(shared, axis=0).assign(y=0.8 * shared + data.y)
    text = prose(scvstats.scv_gs("y ~ .", wide, threshold=1).summary())
    assert "No finding" in text
    assert "Something does matter" in text


def test_effects_that_cancel_have_signs_and_no_sizes():
    summary = scvstats.scv_gs("fat ~ . - water - protein", load_tecator()).summary()
    found = cells(summary, "What matters")
    assert set(found["direction"]) == {"+", "–"}
    assert found["direction"].filter(like="–x_050").item() == "–"
    assert "No sizes are given" in prose(summary)
    assert not re.search(r"\d,\d{3}", prose(summary))


def test_a_finding_without_a_direction_has_no_interval(fit, monkeypatch):
    found = fit._findings(0.05, 0.05).assign(lower=[-9, 1, 1], upper=9)
    monkeypatch.setattr(type(fit), "_findings", lambda *_: found)
    assert cells(fit.summary(), "What matters").iloc[0].tolist() == ["unclear", "", ">99%"]


def test_the_header_says_how_the_rows_count():
    data = trial().assign(w=np.resize([1, 3], 400), id=np.arange(400) // 2)
    data.loc[:1, "x0"] = np.nan
    with pytest.warns(scvstats.MissingDataWarning):
        header = scvstats.scv_gs("y ~ x0 + age", data, weights="w", groups="id").summary().tables[0]
    facts = {row[0]: row[1] for row in header.data}
    assert facts | {"Rows dropped:": "2", "Weights:": "worth 318 rows", "Subjects:": "199"} == facts


def test_long_names_wrap_and_a_factor_of_many_levels_has_one_row():
    name, data = "a_name_" * 12, noise(600, 2).assign(site=np.resize(list("abcdefghij"), 600))
    data = data.assign(y=data.x0 + data.pop("x1") + np.resize(np.arange(10), 600))
    summary = scvstats.penalized("y ~ .", data.rename(columns={"x0": name})).summary()
    assert max(map(len, str(summary).splitlines())) == 80
    assert set(cells(summary, "The model that predict uses").index) == {
        name,
        "site, 9 coefficients",
    }
    assert r"\begin{tabular}{p{" in summary.as_latex()


@pytest.mark.parametrize(
    ("numbers", "as_ratio", "expected"),
    [
        ((16503.2, -0.004321, 2.618), False, ("16,500", "-0.0043 to 2.62")),
        (np.log([10.2, 3.56, 35.4]), True, ("10", "3.6 to 35")),
        (np.log([0.99964, 0.9994, 0.99987]), True, ("0.99964", "0.99940 to 0.99987")),
        ((1.0, -np.inf, np.inf), True, ("2.7", "no limits")),
    ],
)
def test_digits(numbers, as_ratio, expected):
    assert effect_and_interval(*numbers, as_ratio) == expected
