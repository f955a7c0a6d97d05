"""Strata, late entry, ordered levels and trials in each regression, from the fit to the file."""

from functools import partial

import pytest
from numpy.testing import assert_allclose

import scvstats
from tests.clinical import halves
from tests.helpers import noise

METHODS = {
    "scv_gs": scvstats.scv_gs,
    "averaged": partial(scvstats.scv_gs, average=True),
    "scv_lv": scvstats.scv_lv,
    "mcp": partial(scvstats.penalized, penalty="mcp", cv=4),
    "csuv": partial(scvstats.csuv, n_resamples=4),
}
STARTS = {
    "Surv(start, stop, event) ~ strata(site) +": "auto",
    "stage ~": "ordinal",
    "cbind(hits, trials - hits) ~": "auto",
}


@pytest.fixture(scope="module")
def data():
    return halves()[0].join(noise(200, 4).add_prefix("n"))


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("name", METHODS)
def test_the_real_effect_is_found_and_saved(data, start, name, tmp_path):
    formula = f"{start} x1 + x2 + nx0 + nx1 + nx2 + nx3"
    fit = METHODS[name](formula, data, family=STARTS[start], keep="x2")
    assert [each[0] for each in fit.findings["variables"]] == ["x1"]
    assert fit.findings.lower.item() < 0.7 * data.x1.std() < fit.findings.upper.item()
    assert fit.params["x1"] > 0.2

    fit.save(tmp_path / "fit", remove_data=True)
    again = scvstats.load(tmp_path / "fit")
    assert_allclose(again.predict(data), fit.fittedvalues)
    assert str(again.summary()) == str(fit.summary())


@pytest.mark.parametrize("start", STARTS)
def test_statsmodels_agrees_on_the_chosen_terms_and_the_figures_draw(data, start):
    fit = scvstats.scv_gs(f"{start} x1 + x2", data, family=STARTS[start], keep=["x1", "x2"])
    theirs = list(fit.latent_fit.params)[: len(fit.params)]
    assert_allclose(theirs[-2:], fit.params[-2:], rtol=0.01)
    for kind in ("effects", "effect", "residuals", "volcano"):
        assert fit.plot(kind).get_title()
