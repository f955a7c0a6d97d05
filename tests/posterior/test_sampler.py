"""The sampler against the posterior that listing every model gives."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln, softmax

from scvstats._posterior import sampler
from scvstats._posterior.chains import Prior, RotatedModel
from scvstats._posterior.sampler import Effort, draw_models


def small_model(variance, n_terms=7, effect=0.6):
    rng = np.random.default_rng(3)
    terms = rng.normal(size=(n_terms, 30))
    terms[1] = terms[0] + 0.15 * terms[1]
    response = effect * terms[0] - 0.4 * terms[2] + rng.normal(size=30)
    eigenvalues = np.geomspace(0.1, 100, 30)
    model = RotatedModel(terms.astype(np.float32), response, eigenvalues, 9.0, 41, variance)
    grids = np.array([20.0, 80, 1e6]), np.array([0.1, 0.5, 3])
    components = np.where(np.isin(np.arange(n_terms), [0, 2, 3]), 0, -1)
    return model, Prior(*grids, (3.0, n_terms + 1.0), components, 0.4, np.ones(n_terms, dtype=bool))


def enumerated(model, prior):
    """Each term's inclusion and mean effect, and the chance of no background."""
    n_terms, logs, facts = len(model.terms), [], []
    subsets = [list(s) for k in range(n_terms + 1) for s in combinations(range(n_terms), k)]
    for members, penalty, slab in product(subsets, prior.penalties, prior.slabs):
        d = model.terms[members].astype(float)
        covariance = np.diag(1 + model.eigenvalues / penalty) + slab * d.T @ d
        solved = np.linalg.solve(covariance, model.response)
        misfit = model.outside + model.response @ solved
        fit = misfit / model.variance if model.variance else (model.n - 1) * np.log(misfit)
        is_in = np.isin(np.arange(n_terms), members)
        is_last = penalty == prior.penalties[-1]
        log_prior = sum(
            betaln(count + 1, against - count)
            for count, against in zip((is_in[0], is_in[1:].sum()), prior.against, strict=True)
        )
        log_prior += is_in[0] * is_in[2:4].sum() * np.log(prior.overlap)
        log_prior -= np.log(slab) / 2
        logs.append(log_prior + is_last * np.log(2) - (np.linalg.slogdet(covariance)[1] + fit) / 2)
        facts.append([*is_in, *(is_in * slab * (model.terms @ solved)), is_last])
    return np.split(softmax(logs) @ np.array(facts), [n_terms, -1])


@pytest.mark.parametrize("variance", [None, 1.3])
def test_the_draws_follow_the_exact_posterior(variance):
    model, prior = small_model(variance)
    inclusion, means, no_background = enumerated(model, prior)
    draws = draw_models(model, prior, Effort(50, 5000, 8, 1e8), np.random.default_rng(0))
    gamma = draws.gamma.toarray()
    assert 0.2 < inclusion[0] < 0.8  # The near-copies take turns.
    assert_allclose((gamma != 0).mean(axis=0), inclusion, atol=0.015)
    assert_allclose(gamma.mean(axis=0), means, atol=0.01)
    assert_allclose(draws.means.toarray().mean(axis=0), means, atol=0.01)
    assert np.mean(draws.penalties == 1e6) == pytest.approx(no_background[0], abs=0.02)


def test_screening_keeps_the_terms_that_have_a_chance(monkeypatch):
    model, prior = small_model(0.5, n_terms=300, effect=1.5)
    effort, shares = Effort(50, 2000, 4, 2e7), []
    for most in (300, 40):
        monkeypatch.setattr(sampler, "_MOST_TERMS", most)
        draws = draw_models(model, prior, effort, np.random.default_rng(0))
        shares.append((draws.gamma.toarray() != 0).mean(axis=0))
    assert np.count_nonzero(shares[1]) <= 40 < np.count_nonzero(shares[0])
    assert shares[1][:2].sum() == pytest.approx(shares[0][:2].sum(), abs=0.1)
    assert shares[1][:2].sum() > 0.5
