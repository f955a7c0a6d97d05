"""Every family against R. generate.R, beside the numbers, made them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats

FOLDER = Path(__file__).parents[1] / "reference" / "families"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
LEFT = {
    "gaussian": "y",
    "binomial": "binary",
    "poisson": "count",
    "cox": "Surv(time, event)",
    "multinomial": "label",
}


def fit_of(case, table="tall", left=None, method=scvstats.penalized, **options):
    data, (family, *traits) = pd.read_csv(FOLDER / f"{table}.csv"), case.split("_")
    right = " + ".join(data.filter(regex=r"^x\d").columns)
    right += " + offset(log(exposure))" * ("offset" in traits)
    options["penalty"] = min({"enet", "mcp", "scad"} & set(traits), default="lasso")
    options |= {"weights": "w"} if "weighted" in traits else {}
    return method(f"{left or LEFT[family]} ~ {right}", data, family=family, **options)


@pytest.mark.parametrize(
    ("table", "case"), [(table, case) for table in ("tall", "wide") for case in EXPECTED[table]]
)
def test_paths_match_glmnet_and_ncvreg(table, case):
    expected = EXPECTED[table][case]
    fit = fit_of(case, table, lambdas=expected["lambdas"], tol=1e-11, tune="ebic")
    found, wanted = fit.path.iloc[EXPECTED["stored"]], expected["params"]
    if isinstance(wanted, dict):
        wanted = np.hstack([wanted[label] for label in fit.model.classes])
    assert_allclose(found, wanted, atol=1e-6)


@pytest.mark.parametrize("case", ["binomial", "poisson_offset", "cox", "multinomial_grouped"])
def test_the_default_grid_starts_where_glmnets_does(case):
    top = fit_of(case, tune="ebic").path.index[0]
    assert top == pytest.approx(EXPECTED["tall"][case]["lambdas"][0], rel=1e-6)


@pytest.mark.parametrize("case", ["gaussian_weighted", "binomial", "poisson_offset"])
def test_no_penalty_is_glm(case):
    fit, expected = fit_of(case, lambdas=0, tol=1e-11, tune="ebic"), EXPECTED["unpenalised"][case]
    assert_allclose(fit.params, expected["params"], atol=1e-7)
    assert fit.deviance == pytest.approx(expected["deviance"])
    # Ours are HC2 errors, never below the model's own, and logistic ones have Firth's correction.
    assert_allclose(fit.bse, np.maximum(expected["bse"], expected["bse_hc3"]), rtol=0.2)


@pytest.mark.parametrize("case", ["cox_efron", "cox_efron_weighted_robust"])
def test_no_penalty_is_coxph(case):
    fit = fit_of(case, left="Surv(tied_time, event)", lambdas=0, tol=1e-11, tune="ebic")
    expected = EXPECTED["unpenalised"][case]
    assert_allclose(fit.params, expected["params"], atol=1e-7)
    assert_allclose([fit.null_deviance, fit.deviance], -2 * np.array(expected["loglik"]))
    assert f"{expected['concordance']:.3f}" in fit.summary().tables[0].as_csv()
    assert_allclose(fit.effects.estimate, expected["params"], atol=1e-3)
    # Ours are the larger of the robust and the model's errors, widened for ten terms in 100 events.
    ratios = fit.bse / expected["bse"] * (1 - 10 / pd.read_csv(FOLDER / "tall.csv").event.sum())
    assert ratios.min() == pytest.approx(1, abs=0.05)
    if "times" in expected:
        curves = fit.predict_survival(pd.read_csv(FOLDER / "tall.csv")[:3], expected["times"])
        assert_allclose(curves, expected["survival_rows_0_to_2"], atol=1e-7)
