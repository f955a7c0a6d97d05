"""What every family promises, so that a new one has only to be listed here."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._families.binomial import Binomial, Shares
from scvstats._families.cox import Cox
from scvstats._families.gaussian import Gaussian
from scvstats._families.kernel_codes import CURVATURE
from scvstats._families.multinomial import Multinomial
from scvstats._families.newton_kernels import fill_hessian
from scvstats._families.ordinal import Ordinal
from scvstats._families.poisson import Poisson, Rates
from scvstats._families.registry import FAMILIES, SAVED_FAMILIES
from scvstats._numerics.elementary_kernels import exp_in_place

N = 24
RNG = np.random.default_rng(0)
WEIGHTS = RNG.uniform(0.5, 2, N)
SURVIVAL = np.column_stack([RNG.integers(1, 8, N), RNG.random(N) < 0.7]).astype(float)
RESPONSES = {
    Gaussian(): RNG.normal(size=N),
    Binomial(): np.arange(N) % 2.0,
    Shares(): RNG.integers(1, 5, N) / 5,
    Poisson(): 1.0 * RNG.poisson(3, N),
    Rates(): RNG.poisson(3, N) / 2,
    Multinomial(3): np.arange(N) % 3.0,
    Ordinal(): np.arange(N) % 4.0,
    Cox("efron"): SURVIVAL,
    Cox("breslow"): SURVIVAL,
}
every_family = pytest.mark.parametrize("family", RESPONSES, ids=repr)


def problem(family):
    eta = np.random.default_rng(1).normal(size=(family.n_predictors, N))
    steps = 1e-5 * np.eye(eta.size).reshape(-1, *eta.shape)
    return family.likelihood(RESPONSES[family], WEIGHTS), eta, steps


def test_every_family_is_listed_and_has_a_code_of_its_own():
    assert set(map(type, RESPONSES)) == set(SAVED_FAMILIES.values())
    assert len({family.code for family in FAMILIES.values()}) == len(FAMILIES)


@every_family
def test_the_score_is_the_slope_of_the_deviance(family):
    likelihood, eta, steps = problem(family)
    found = family.deviances(RESPONSES[family], WEIGHTS, np.concatenate([eta - steps, eta + steps]))
    below, above = np.split(found, 2)
    assert_allclose(likelihood.at(eta).score.ravel(), (below - above) / 4e-5, atol=1e-7)


@every_family
def test_the_hessian_is_the_slope_of_the_score(family):
    likelihood, eta, steps = problem(family)
    slopes = [(likelihood.at(eta - s).score - likelihood.at(eta + s).score) / 2e-5 for s in steps]
    by_slot = np.reshape(slopes, (*eta.shape, *eta.shape)).transpose(1, 0, 3, 2)
    hessian = np.empty((eta.size, eta.size))
    fill_hessian(likelihood.rows, likelihood.at(eta).state, np.eye(N), np.ones(N), 0, hessian)
    assert_allclose(hessian, by_slot.reshape(hessian.shape), atol=1e-7)


@every_family
def test_a_perfect_fit_has_no_deviance(family):
    likelihood, eta, _ = problem(family)
    if isinstance(family, Cox):  # Whoever fails outweighs all the others at risk.
        likelihood = family.likelihood(SURVIVAL, np.ones(N))
        eta = (20 * SURVIVAL[:, 1] - 40 * SURVIVAL[:, 0])[None]
    elif isinstance(family, Ordinal):
        eta = 60 * (RESPONSES[family][None] - 1.5)
    else:
        for _ in range(60):
            working = family.working(likelihood, eta)
            eta = eta + np.clip(working.resid / working.roots, -1, 1)
    assert likelihood.at(eta).deviance == pytest.approx(0, abs=1e-6)


def test_a_code_without_a_case_is_refused():
    @dataclass(frozen=True)
    class Unwritten(Poisson):
        code = 99

    with pytest.raises(NotImplementedError, match="no case"):
        Unwritten().likelihood(np.ones(N), WEIGHTS).at(np.zeros((1, N)))


def test_a_result_gives_its_family_by_name(table):
    fit = scvstats.scv_gs("I(y > 6) ~ .", table)
    assert repr(fit.family) == repr(fit.model.family) == "'binomial'"


def test_the_kernel_multiplies_as_written_so_that_every_copy_of_it_rounds_alike():
    likelihood, eta, _ = problem(Binomial())
    odds = -np.abs(eta[0])
    exp_in_place(odds)
    expected = odds * (1 / (1 + odds)) * (1 / (1 + odds)) * WEIGHTS
    assert likelihood.at(eta).state[CURVATURE].tolist() == expected.tolist()
