"""The quicker ways to a likelihood's mode give what plain Newton steps do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._families import newton
from scvstats._families.binomial import Binomial
from scvstats._families.cox import Cox
from scvstats._families.multinomial import Multinomial
from scvstats._families.ordinal import Ordinal
from scvstats._families.poisson import Poisson
from scvstats._sample.sample import Sample


def sample_of(name, n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, n))
    x[5] = x[4] + 0.01 * x[5]
    eta, weights = x[0] - x[4], rng.uniform(0.5, 2, n)
    times, events = np.ceil(50 * rng.exponential(np.exp(-eta))), rng.random(n) < 0.7
    entries, strata = np.floor(times * rng.uniform(0, 0.5, n)), rng.integers(3, size=n)
    family, y = {
        "binomial": (Binomial(), 1.0 * (rng.logistic(size=n) < eta)),
        "poisson": (Poisson(), 1.0 * rng.poisson(np.exp(eta / 2))),
        "cox": (Cox(), np.column_stack([times, events, entries, strata])),
        "ordinal": (Ordinal(), 1.0 * np.digitize(eta + rng.logistic(size=n), [-1, 1])),
        "classes": (Multinomial(3), 1.0 * np.digitize(eta + rng.logistic(size=n), [-1, 1])),
    }[name]
    offset = None if name == "classes" else rng.normal(0, 0.3, n)
    return Sample(x.T, y, family=family, weights=weights, offset=offset), x


@pytest.mark.parametrize("name", ["binomial", "poisson", "cox", "ordinal", "classes"])
def test_a_kept_curvature_leads_to_the_same_fits(name):
    sample, x = sample_of(name, 6_000)
    fit, members, n_kept = sample.fit(x[:0]), [], 0
    for stay, new in [([], [0]), ([0], [4]), ([0, 1], [1]), ([0, 1, 2], [5]), ([0, 1, 3], [2])]:
        members, before = [members[k] for k in stay] + new, fit.curvature
        start, curvature = (
            np.vstack([fit.level, fit.slopes[stay]]),
            fit.curvature_of(np.array(stay, int)),
        )
        fit, expected = (
            sample.fit(x[members], start=start, tol=1e-4, curvature=curvature),
            sample.fit(x[members]),
        )
        # The last step is under 0.01 standard errors, and the prior's share of its gain is unknown.
        assert fit.deviance == pytest.approx(expected.deviance, abs=1e-3)
        assert_allclose(fit.eta, expected.eta, atol=1e-4)
        n_kept += np.array_equal(fit.curvature.state[:1], before.state[:1])
    assert 0 < n_kept < 4  # A strong term needs a new Hessian, and a weak one does not.


@pytest.mark.parametrize("strength", [0.5, 20])
def test_many_classes_need_no_hessian(strength, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, 400))
    x[4] = x[3] + 0.05 * x[4]
    y = np.argmax(x[:3].T @ rng.normal(0, strength, (3, 9)) + rng.gumbel(size=(400, 9)), axis=1)
    y[:9] = range(9)
    sample = Sample(x.T, 1.0 * y, family=Multinomial(9), weights=rng.uniform(0.5, 2, 400))
    starts = [None, rng.normal(0, 3, (6, 9))]
    fits = [sample.fit(x, start=start) for start in starts]
    monkeypatch.setattr(newton, "MANY_CLASSES", 100)
    expected = sample.fit(x)
    for fit in fits:
        assert fit.curvature is None
        assert_allclose(fit.coefficients, expected.coefficients, atol=1e-6)
        assert fit.deviance == pytest.approx(expected.deviance, abs=1e-3)


def test_too_many_classes_are_refused():
    data = pd.DataFrame({"x": np.arange(1_005.0) % 7, "kind": [f"k{j}" for j in range(201)] * 5})
    for method in (scvstats.scv_gs, scvstats.penalized):
        with pytest.raises(scvstats.ScvstatsError, match=r"'kind' has 201 classes.*limit is 200"):
            method("kind ~ x", data)
