import csv
import io
import re
import xml.etree.ElementTree as ET

import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.iolib.summary import Summary
from statsmodels.iolib.summary2 import summary_col
from wcwidth import wcswidth

import scvstats

HOSTILE = r"=<b>&\input{x}_^~$%#|[*,\"" + "\n\x1b"
VISIBLE = HOSTILE[:-2] + r"\n\x1b"


@pytest.fixture(params=["summary", "summary_col"])
def hostile(request, table):
    fit = scvstats.scv_gs("y ~ .", table.rename(columns={"a": HOSTILE, "b": "收入金额"}))
    summary = (
        fit.summary(HOSTILE, title=HOSTILE)
        if request.param == "summary"
        else scvstats.summary_col([fit])
    )
    summary.add_extra_txt([HOSTILE])
    return summary


def test_an_exported_table_keeps_its_legend(fit):
    table = fit.summary().tables[1]
    assert isinstance(fit.summary(), Summary)
    for text in (table.as_text(), table.as_html(), table.as_latex_tabular(), table.as_csv()):
        assert "with the other findings held fixed" in " ".join(text.split())
        assert text.count("What matters") == 1


def test_text_lines_up(hostile):
    assert "\x1b" not in hostile.as_text()
    rows = hostile.tables[min(2, len(hostile.tables) - 1)].as_text().splitlines()
    named = [row for row in rows if row.startswith(("收入金额", VISIBLE, "====="))]
    assert len(named) == 4
    assert len({wcswidth(row) for row in named if row[0] != "=" or row[1] == "<"}) == 1


def test_html(hostile):
    page = ET.fromstring(f"<div>{hostile._repr_html_()}</div>")
    assert {each.tag for each in page.iter()} <= {"div", "table", "caption", "tr", "th", "td", "p"}
    assert {each.tag for each in page.iter() if each.text == VISIBLE} >= {"td", "p"}


def test_latex(hostile):
    latex = hostile._repr_latex_()
    escaped = (
        r"=\textless{}b\textgreater{}\&\textbackslash{}input\{x\}\_\textasciicircum{}"
        r"\textasciitilde{}\$\%\#\textbar{}{[}{*},"
    )
    assert latex.count(escaped) >= 2
    assert not re.search(r"\\input|(?<!\\)[_^~$%#<>|]", latex)


def test_csv(hostile):
    cells = [cell for row in csv.reader(io.StringIO(hostile.as_csv())) for cell in row]
    assert f"'{VISIBLE}" in cells
    risky = [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert risky
    assert all(float(cell) < 0 for cell in risky)


def test_side_by_side(fit):
    assert f"({fit.bse['x1']:.4f})" in summary_col([fit, fit.latent_fit], stars=True).as_text()
    stubs = {row[0] for row in scvstats.summary_col([fit, fit.latent_fit]).tables[0].data}
    assert stubs & {*fit.params.index, "LV1"} == {"Intercept", "LV1", *fit.selected}


def test_side_by_side_levels_share_rows_and_unused_cells_are_blank(table):
    arrays = sm.OLS(table.y.to_numpy(), table[["a"]].to_numpy()).fit()
    fits = [scvstats.scv_gs("y ~ a + g", table), scvstats.csuv("y ~ .", table), arrays]
    summary = scvstats.summary_col(fits, stars=True)
    rows = {row[0]: row[1:] for row in summary.tables[0].data}
    assert [name for name in rows if name.endswith("w]")] == ["g[T.w]"]
    assert list(map(bool, rows["g[T.w]"])) == [True, True, False]
    assert list(map(bool, rows["b"])) == [False, True, False]
    assert rows["N"] == ["60"] * 3
    assert "adjusted over all columns" in " ".join(summary.as_text().split())


def test_side_by_side_keeps_other_references_apart(table):
    turned = table.assign(g=pd.Categorical(table.g, [*"vuw"]))
    fits = [smf.ols("y ~ g", table).fit(), scvstats.penalized("y ~ g", turned, lambdas=0)]
    rows = {row[0]: row[1:] for row in scvstats.summary_col(fits).tables[0].data}
    assert rows["g[T.w] vs u"] == [f"{fits[0].params['g[T.w]']:.4f}", ""]
    assert rows["g[T.w] vs v"] == ["", f"{fits[1].params['g[T.w]']:.4f}"]


@pytest.mark.filterwarnings("ignore:The MLE may be on the boundary")
def test_side_by_side_takes_statsmodels_own_models_and_options(table):
    fits = [smf.mixedlm("y ~ a", table, groups="g").fit(), smf.ols("y ~ a", table).fit()]
    summary = scvstats.summary_col(fits, info_dict={"OLS": {"AIC": lambda fit: fit.aic}})
    rows = {row[0]: row[1:] for row in summary.tables[0].data}
    assert rows["g Var"] == [f"{fits[0].params['g Var']:.4f}", ""]
    assert rows["AIC"] == ["", f"{fits[1].aic:.4f}"]


def test_a_column_called_pvalue_is_never_adjusted(fit, simulation):
    screen = scvstats.dcor_screen("y ~ .", simulation[0])
    for frame in (fit.tidy(), fit.term_table, screen.tidy()):
        assert "adjusted_pvalue" in frame
        assert "pvalue" not in frame
    assert fit.tidy().adjusted_pvalue.equals(fit.pvalues[1:])
