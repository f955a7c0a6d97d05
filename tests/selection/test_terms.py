"""Factors and splines are terms as a whole, and one table numbers every kind of term."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scvstats
from scvstats._selection.terms import TermTable
from tests.helpers import noise

SCV = [scvstats.scv_gs, scvstats.scv_lv]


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


@pytest.fixture
def terms(table):
    formula = "y ~ g + a + I(a + b / 9) + b + ns(I(a * b), df=2) + I(b**2)"
    fit = scvstats.scv_gs(formula, table, keep="I(b**2)")
    return fit, TermTable(fit._sample, fit._clustering.labels)


def test_each_term_is_found_again_from_how_a_result_names_it(terms):
    _, table = terms
    counts = map(len, [table.columns, table.components, table.levels, table.wholes])
    assert list(counts) == [8, 1, 3, 2]
    every = np.arange(14)
    assert_array_equal(table.terms(table.clusters, table.variables(every)), every)


def test_the_terms_are_made_from_the_columns(terms, table):
    fit, listed = terms
    values = listed.mixing(fit._clustering.loadings) @ fit._sample.x.T
    assert_allclose(values[listed.columns], fit._sample.x.T)
    for term, level in zip(listed.levels, "uvw", strict=True):
        assert np.ptp(values[term] - (table.g == level)) == pytest.approx(0, abs=1e-12)
    (component,), (cluster,) = values[listed.components], listed.shared
    assert_allclose(component - component.mean(), fit.latent.iloc[:, cluster], atol=1e-12)
