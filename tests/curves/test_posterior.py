"""How curves enter the average, the findings and the prediction intervals."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import scvstats
from scvstats._posterior.approximation import Approximation
from scvstats._posterior.averaging import Start, approximation_for_prediction
from scvstats._posterior.findings.claims import plainly
from scvstats._posterior.findings.evidence import weigh_evidence
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.terms import TermTable
from tests.curved import RIGHT, table
from tests.helpers import noise


def space_of(fit):
    terms = TermTable(fit._sample, fit._clustering.labels)
    start = Start(fit._scan.chosen(terms), fit._terms.curves)
    return start.space(SelectionProblem.of(fit._sample), terms)


def test_nearly_certain_rows_get_a_least_weight_and_keep_their_score():
    space, start = space_of(scvstats.scv_gs(f"yes ~ {RIGHT}", table(), curves=True))
    eta, values = 3 * space.fit_of(start).eta, space.values(start)
    plain, damped = (
        each(space, eta, 0) for each in (Approximation.at, approximation_for_prediction)
    )
    weights = plain.linear.roots**2
    assert weights.min() < 0.001 * weights.mean()
    assert_allclose(weights * damped.scales**2, weights.clip(0.05 * weights.mean()))
    assert_allclose(
        damped.embed(space, values) @ damped.resid, plain.embed(space, values) @ plain.resid
    )


def test_a_bend_is_not_counted_among_the_members_of_its_cluster():
    data = noise(300, 3).eval("x1 = x0 + x1 / 2")
    data["y"] = (data.x0 + data.x1).abs() + data.pop("x2") / 4
    space, _ = space_of(scvstats.scv_gs("y ~ .", data, curves=True, n_clusters=1))
    gamma = 1.0 * (space.is_component | space.is_curve)[None]
    assert_allclose(plainly(space, sparse.csr_matrix(gamma)).toarray(), gamma)


@pytest.mark.parametrize(
    ("truth", "column", "bends"), [("abs(x1)", 1, True), ("x0", 0, True), ("x1", 1, False)]
)
def test_a_finding_bends_if_the_model_or_the_draws_say_so(truth, column, bends):
    """The model bends x0, of which x1 is a stand-in, whatever the response is."""
    data = noise(400, 3).eval("x1 = x0 + x1 / 2")
    errors = data.pop("x2") / 4
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.x0**2 + errors), curves=True, threshold=1)
    sample = replace(fit._sample, y=(data.eval(truth) + errors).to_numpy())
    rng = np.random.default_rng(0)
    (evidence,), _ = weigh_evidence(sample, np.arange(2), {}, np.ones(2), fit._terms, rng)
    assert {(*each.columns, each.bends) for each in evidence.findings(0.05)} == {(column, bends)}


def test_a_predictions_error_includes_its_distance_from_the_average():
    data = table()
    fit = scvstats.scv_gs(f"y ~ {RIGHT}", data, curves=True)
    average, errors = fit._prediction_error.at(fit._sample.x, fit._column_moments[0])
    squares = errors**2 + (fit.predict() - average) ** 2
    assert_allclose(fit.get_prediction().se_mean ** 2, squares)
