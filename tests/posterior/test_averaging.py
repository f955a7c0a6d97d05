import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

import scvstats
from scvstats.datasets import load_tecator, make_toeplitz
from tests.helpers import noise


def test_the_clusters_stay_and_the_true_ones_are_included(fit, simulation):
    data, truth = simulation
    averaged = scvstats.scv_gs("y ~ .", data, average=True)
    assert_series_equal(averaged.clusters, fit.clusters)
    assert averaged.selected == fit.selected
    matters = (truth.effect > 0).groupby(fit.clusters).any()
    assert averaged.cluster_inclusion[matters].min() > 0.95
    assert averaged.cluster_inclusion[~matters].max() < 0.5
    assert (averaged.inclusion <= averaged.cluster_inclusion[fit.clusters].to_numpy()).all()
    assert_allclose(
        averaged.predict(), averaged.params.iloc[0] + data[truth.index] @ averaged.params[1:]
    )
    assert_series_equal(averaged.inclusion, fit.inclusion)


def test_the_seed_decides_the_draws(simulation):
    first, same, other = (
        scvstats.scv_gs("y ~ .", simulation[0], average=True, rng=k) for k in (3, 3, 4)
    )
    assert first.params.equals(same.params)
    assert 0 < (first.predict() - other.predict()).abs().max() < 0.2


def test_many_weak_effects_are_predicted_better():
    data = make_toeplitz(1100, 100, n_true=60, rho=0.3, noise=4)[0]
    plain, averaged = (
        (
            scvstats.scv_gs("y ~ .", data[:100], average=average).predict(data[100:]) - data.y[100:]
        ).std()
        for average in (False, True)
    )
    assert averaged < 0.9 * plain


@pytest.mark.parametrize("left", ["y", "I(y > 0)", "floor(exp(y / 3))", "Surv(exp(-y), y > -2)"])
def test_families_with_weights_kept_terms_and_subjects(left):
    data, truth = make_toeplitz(200, 30, n_true=2, rho=0, rng=1)
    options = {"weights": np.resize([1, 2], 200), "groups": np.arange(200) // 2, "keep": "x1"}
    family = "poisson" if "floor" in left else "auto"
    fit = scvstats.scv_gs(f"{left} ~ .", data, family=family, average=True, **options)
    assert set(fit.inclusion.index[fit.inclusion > 0.9]) == {"x1", *truth.index[truth.coef != 0]}


def test_a_far_row_is_named_by_its_column(table):
    fit = scvstats.scv_gs("y ~ .", table)
    fit.predict(table.assign(a=6))
    with pytest.warns(scvstats.ExtrapolationWarning, match="range of 'a',"):
        fit.predict(table.assign(a=1000))


def test_a_spectrum():
    fit = scvstats.scv_gs("fat ~ . - water - protein", load_tecator())
    text = " ".join(str(fit.summary()).split())
    assert "x_036–x_044" in text
    assert "huge and cancel" in text
    ax = fit.plot("spectrum", x=pd.Series(np.linspace(850, 1048, 100), name="nm"))
    assert (ax.get_xlim(), ax.get_xlabel()) == ((849, 1049), "nm")
    assert fit.plot("correlation", order="column").get_title()


def test_copies_of_two_rows_do_not_pass_for_an_absence_of_noise():
    data = scvstats.datasets.make_scv_simulation(n=400)[0]
    once, twice = (
        scvstats.scv_gs("y ~ .", data.iloc[[*range(60), *copies]], average=True)
        for copies in ([], [0, 1])
    )
    errors = [(fit.predict(data[60:]) - data.y[60:]).std() for fit in (once, twice)]
    assert errors[1] == pytest.approx(errors[0], rel=0.05)
    noises = [fit.get_prediction(data[60:]).var_resid for fit in (once, twice)]
    assert noises[1] == pytest.approx(noises[0], rel=0.2)


def test_a_few_wild_responses_steer_the_average_less_than_least_squares():
    errors = []
    for seed in range(6):
        data = noise(100, 4, seed)
        data["y"] = 5 * (data.x1 + data.x2 + data.x3) + data.pop("x0")
        data.loc[:3, "y"] += [30, -30, 30, -30]
        fits = (
            scvstats.scv_gs("y ~ .", data, average=True),
            scvstats.penalized("y ~ .", data, lambdas=0),
        )
        errors.append([np.sum((fit.params.iloc[1:] - 5) ** 2) for fit in fits])
    averaged, plain = np.mean(errors, axis=0)
    assert averaged < 0.6 * plain
