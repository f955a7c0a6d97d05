"""Tables so wide that not all pairs are compared."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats._formula.table import Table
from scvstats._inference import double_selection
from scvstats._inference.confounders import find_pools
from scvstats._numerics import cells, neighbours
from scvstats._numerics.gram_schmidt import unit_vectors
from scvstats._selection.clustering.adaptive import _search
from scvstats._selection.clustering.kernels import _reach


def modules(sizes, n=150, seed=0):
    """Modules in random order, of which the first two have an effect."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    factors = rng.normal(size=(n, len(sizes)))
    x = factors[:, labels] + rng.uniform(0.4, 0.7, len(labels)) * rng.normal(size=(n, len(labels)))
    data = pd.DataFrame(x * rng.choice([-1, 1], len(labels))).add_prefix("x")
    return data.assign(y=factors[:, 0] + factors[:, 1] + rng.normal(size=n)), labels


def use_cells(patch, centres=25):
    """By default a variable is in 11 cells, as one of 80,000 is."""
    patch.setattr(cells, "MOST_EXACT", 0)
    patch.setattr(cells, "_CENTRES", centres)


@pytest.fixture(scope="module")
def table():
    return modules([4, 30, 300, 100, *[6] * 60, *[2] * 200, *[1] * 400])


def test_cells_give_the_clusters_findings_and_tests_of_all_pairs(table, monkeypatch):
    data, labels = table
    exact = scvstats.scv_gs("y ~ .", data)
    expected, found = exact.tidy(), exact.findings
    use_cells(monkeypatch)
    fit = scvstats.scv_gs("y ~ .", data)
    assert adjusted_rand_score(exact.clusters, fit.clusters) > 0.999
    assert fit.selected == exact.selected
    assert {*map(frozenset, fit.findings["variables"])} == {*map(frozenset, found["variables"])}
    assert {labels[int(each[0][1:])] for each in found["variables"]} == {0, 1}
    assert np.corrcoef(fit.tidy()["raw_pvalue"], expected["raw_pvalue"])[0, 1] > 0.98


def test_small_loose_modules_that_bear_on_y_are_found_where_most_are_missed(monkeypatch):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(300, 1_000))
    x = np.tile(factors, 3) + 0.9 * rng.normal(size=(300, 3_000))
    data = pd.DataFrame(x).add_prefix("x").assign(y=factors[:, :3].sum(axis=1))
    use_cells(monkeypatch, centres=4)
    fit = scvstats.scv_gs("y ~ .", data)
    is_whole = np.ptp(fit.clusters.to_numpy().reshape(3, -1), axis=0) == 0
    assert is_whole[:3].all()
    assert is_whole.mean() < 0.3
    pools = []
    monkeypatch.setattr(double_selection, "find_pools", partial(kept_in, pools))
    assert fit.model_pvalue < 1e-6
    assert all({j + 1_000, j + 2_000} <= {*pools[0][j]} for j in range(3))


def kept_in(found, *arguments):
    found.append(find_pools(*arguments))
    return found[-1]


def test_a_cluster_far_larger_than_the_lists_is_reached_whole(monkeypatch):
    data, labels = modules([1_500, 400, 5])
    use_cells(monkeypatch)
    monkeypatch.setattr(neighbours, "_NEIGHBOURS_IN_CELLS", 3)
    found = scvstats.cluster_variables("~ . - y", data, threshold=0.4)
    assert adjusted_rand_score(labels, found.clusters) == 1


def test_a_chain_of_neighbours_leads_to_the_whole_cluster(monkeypatch):
    """Each column is closest to the next, and yet all follow one factor."""
    rng = np.random.default_rng(0)
    drift = rng.normal(size=(1_020, 150)).cumsum(axis=0)
    x = 2 * rng.normal(size=150) + (drift[20:] - drift[:-20]) / 20**0.5
    use_cells(monkeypatch)
    monkeypatch.setattr(neighbours, "_NEIGHBOURS_IN_CELLS", 4)
    assert scvstats.cluster_variables("~ .", pd.DataFrame(x.T), threshold=0.5).clusters.max() == 1


def test_a_cluster_looks_no_further_than_those_that_would_join_it():
    """Under a common factor every variable follows every axis, and each would lead to the next."""
    rng, p = np.random.default_rng(0), 200
    columns = unit_vectors(rng.normal(size=50) + 0.1 * rng.normal(size=(p, 50)))
    links = np.arange(p + 1), np.roll(np.arange(p, dtype=np.int32), -1), np.ones(p, np.float32)
    chain = neighbours.Neighbours(*links, np.zeros(p, np.float32), np.ones(p))
    search, arguments = _search(columns, chain, 0.5), (np.array([0]), 0.5, columns[0], 0.7)
    assert _reach(search, *arguments) == p
    search.held[:] = 1
    assert _reach(search, *arguments) == 2


def test_the_next_closest_cluster_is_found_where_it_is_close(table, monkeypatch):
    data = table[0].drop(columns="y")
    exact = scvstats.cluster_variables("~ .", data, threshold=0.9)
    expected = exact.tidy()
    again = scvstats.cluster_variables("~ .", data, threshold=0.9)
    use_cells(monkeypatch)
    found, is_close = again.tidy(), expected["r2_next"] > 0.5
    assert (found["next_cluster"] != found["cluster"]).all()
    assert (found["r2_next"] <= expected["r2_next"] + 1e-9).all()
    assert (expected["r2_next"] - found["r2_next"])[is_close].mean() < 0.01
    assert (found["next_cluster"] == expected["next_cluster"])[~is_close].mean() < 0.9


@pytest.mark.filterwarnings("ignore::scvstats.MissingDataWarning")
def test_workers_change_nothing(table, monkeypatch):
    use_cells(monkeypatch)
    data = table[0].mask(np.random.default_rng(0).random(table[0].shape) < 0.02)
    data["y"] = table[0]["y"]
    alone, shared = (scvstats.scv_gs("y ~ .", data, n_jobs=k, missing="impute") for k in (1, 3))
    pd.testing.assert_frame_equal(alone.tidy(), shared.tidy(), check_exact=True)


def peak_of(call):
    call()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_float32_table_is_read_into_one_copy():
    frame = pd.DataFrame(np.ones((1_000, 12_000), np.float32)).add_prefix("x")
    table = Table(frame)
    assert 1 < peak_of(lambda: table.numbers(list(frame.columns))) / (8 * frame.size) < 1.4


def test_a_fit_holds_no_third_copy_of_a_wide_table(monkeypatch):
    data = modules([4, 30, *[3] * 500, *[1] * 4_000], n=2_000)[0].assign(
        site=["a", "b", "c", "d"] * 500
    )
    use_cells(monkeypatch)
    assert 2 < peak_of(lambda: scvstats.scv_gs("y ~ .", data)) / (8 * data.size) < 3
