"""Rows that are not independent: subjects, and series in time."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import scvstats
from scvstats._sample.subjects import Subjects


def dropout():
    """Everyone rises by 0.2 a year, and leaves after a high value."""
    rng = np.random.default_rng(1)
    y = rng.normal(size=(200, 1)) + 0.2 * np.arange(8) + 0.3 * rng.normal(size=(200, 8))
    who, year = np.nonzero(np.c_[np.zeros(200), y[:, :-1] > 1].cumsum(axis=1) == 0)
    others = pd.DataFrame(rng.normal(size=(len(who), 400))).add_prefix("x")
    return others.assign(id=who, year=year, y=y[who, year])


@pytest.mark.parametrize("right", ["year + x0", "."])
@pytest.mark.parametrize(
    "method",
    [
        scvstats.scv_gs,
        partial(scvstats.scv_gs, average=True),
        partial(scvstats.penalized, cv=4),
        partial(scvstats.csuv, n_resamples=4),
    ],
)
def test_a_trend_within_subjects_survives_dropout(method, right):
    fit = method(f"y ~ {right}", dropout(), groups="id")
    assert fit.params["year"] == pytest.approx(0.2, abs=0.025)
    assert fit.rsquared > 0.4


def test_repeated_scans_of_one_sample_still_predict_its_value():
    rng, samples = np.random.default_rng(0), np.arange(40).repeat(3)
    value = rng.normal(size=40)[samples]
    data = pd.DataFrame({"x": value + rng.normal(0, 0.1, 120), "y": value})
    assert scvstats.scv_gs("y ~ x", data, groups=samples).params["x"] == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("left", ["Surv(t, e)", "y"])
def test_an_outcome_of_whole_subjects_confirms_no_noise(left):
    least = []
    for seed in range(30):
        rng, subjects = np.random.default_rng(seed), np.arange(24).repeat(8)
        x = rng.normal(size=(24, 60))[subjects] + rng.normal(0, 0.1, (192, 60))
        outcomes = {
            "t": rng.exponential(size=24),
            "e": rng.random(24) < 0.6,
            "y": np.arange(24) % 2,
        }
        data = pd.DataFrame(x).assign(**{k: v[subjects] for k, v in outcomes.items() if k in left})
        least.append(scvstats.scv_gs(f"{left} ~ .", data, groups=subjects).pvalues.min())
    assert np.sum(np.array(least) < 0.05) <= 1


def series(seed, n=200, p=8, memory=0.8):
    steps = np.random.default_rng(seed).normal(size=(n + 50, p + 1))
    values = lfilter([1], [1, -memory], steps, axis=0)[50:]
    frame = pd.DataFrame(values, pd.date_range("1990", periods=n, freq="D")).add_prefix("x")
    return frame.rename(columns={"x0": "y"})


@pytest.mark.parametrize(("left", "memory"), [("y", 0.8), ("I(y > 0)", 0.8), ("y", 1)])
def test_unrelated_series_are_seldom_selected_or_confirmed(left, memory):
    tables = [series(seed, memory=memory) for seed in range(30)]
    dated = [scvstats.scv_gs(f"{left} ~ .", each) for each in tables]
    undated = [scvstats.scv_gs(f"{left} ~ .", each.reset_index(drop=True)) for each in tables]
    assert sum(fit.cluster_pvalues.min() < 0.05 for fit in dated) <= 2
    assert sum(bool(fit.selected) for fit in dated) <= 10
    assert sum(fit.cluster_pvalues.min() < 0.05 for fit in undated) >= 12
    assert_allclose(dated[0].effects.estimate, undated[0].effects.estimate)
    assert "blocks of adjacent times" in " ".join(dated[0].model.notes)


def test_a_scan_that_fits_a_short_wide_series_by_chance_seldom_hides_its_memory():
    fits = [scvstats.scv_gs("y ~ .", series(seed, 60, 100)) for seed in range(40)]
    assert sum(bool(fit.model.notes) for fit in fits) >= 28


@pytest.mark.parametrize(
    "index",
    [
        lambda dates: dates.to_period("D"),
        lambda dates: pd.Index(dates.date),
        lambda dates: dates.strftime("%Y-%m-%d"),
        lambda dates: pd.MultiIndex.from_arrays([["site"] * len(dates), dates]),
    ],
)
def test_any_index_of_dates_serves_in_any_order(index):
    data = series(0)
    shuffled = data.set_axis(index(data.index)).sample(frac=1, random_state=0)
    assert_allclose(scvstats.scv_gs("y ~ .", shuffled).bse, scvstats.scv_gs("y ~ .", data).bse)


@pytest.mark.parametrize("left", ["y", "I(y > 2)"])
def test_a_trend_that_leaves_independent_noise_needs_no_blocks(left):
    data = series(0).assign(x1=np.arange(200) / 50)
    data["y"] = data.x1 + np.random.default_rng(1).normal(size=200)
    fit, undated = (scvstats.scv_gs(f"{left} ~ .", t) for t in (data, data.reset_index(drop=True)))
    assert_allclose(fit.bse, undated.bse)


def test_folds_hold_out_whole_blocks():
    held_out = []

    def spy(formula, data):
        held_out.append(~series(0).index.isin(data.index))
        return scvstats.scv_gs(formula, data)

    scvstats.compare({"spy": spy}, "y ~ .", series(0))
    assert max(np.sum(np.diff(rows)) for rows in held_out) <= 8


@pytest.mark.parametrize("test", ["chi2", "permutation"])
def test_screening_allows_for_series(test):
    screen = partial(scvstats.dcor_screen, "y ~ .", test=test, n_permutations=99)
    tables = [series(seed) for seed in range(20)]
    assert sum(screen(each).pvalues.min() < 0.05 for each in tables) <= 3
    assert sum(screen(each.assign(y=each.y + each.x1)).pvalues["x1"] < 0.05 for each in tables) > 15


def test_a_graph_of_unrelated_series_has_few_edges():
    def count(tables):
        return sum(len(scvstats.copula_graph("~ .", each).edges) for each in tables)

    tables = [series(seed) for seed in range(8)]
    assert 3 * count(tables) < count(each.reset_index(drop=True) for each in tables)


def test_blocks_inflate_a_covariance_about_as_theory_says():
    """For two series with the memory m, the variance grows by (1 + m²) / (1 - m²)."""
    blocks = Subjects(np.arange(3000) // 20, 3000, are_blocks=True)
    for memory in (0.5, 0.8):
        pair = series(0, 3000, 1, memory).to_numpy().T
        alike = blocks.correlations(pair)
        wanted = (1 + memory**2) / (1 - memory**2)
        assert blocks.design_effect(*alike) == pytest.approx(wanted, rel=0.15)
