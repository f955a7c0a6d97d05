"""The fast clustering code against its definition, written out slowly."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from scvstats._numerics import neighbours
from scvstats._numerics.standardise import standardise
from scvstats._scv.numerics.hierarchy import Regrowth, linkage, merges
from scvstats._scv.numerics.paper import cluster_by_redundancy
from scvstats._selection.clustering.adaptive import cluster_adaptively


def loose_groups(seed, n, p):
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 4)) + 0.6 * rng.normal(size=(n, 1))
    x = factors[:, rng.integers(4, size=p)] + rng.uniform(0.2, 2, p) * rng.normal(size=(n, p))
    return x * rng.choice([-3, 1], p), factors[:, 0] - factors[:, 1] + rng.normal(size=n)


def unit(x):
    return (x - x.mean(axis=0)) / np.linalg.norm(x - x.mean(axis=0), axis=0)


def residuals(u, centres):
    return u - u[:, centres] @ np.linalg.lstsq(u[:, centres], u, rcond=None)[0]


def most_relevant(u, y, absorbed, free):
    left = residuals(u, absorbed)
    squares = (left**2).sum(axis=0)
    gains = np.where(squares > 1e-10, (y @ left) ** 2 / squares.clip(1e-10), 0)
    return max(sorted(free), key=gains.__getitem__), squares


def rsquared_with_component(u, members):
    return (np.linalg.svd(u[:, sorted(members)], full_matrices=False)[0][:, 0] @ u) ** 2


def adaptive_by_definition(x, y, threshold):
    u, (n, p) = unit(x), x.shape
    strength = np.abs(u.T @ u) - np.eye(p)
    eligible = {j for j in range(p) if strength[j].max() >= threshold}
    free, absorbed, clusters = set(eligible), [], []
    while free:
        centre, squares = most_relevant(u, y, absorbed, free)
        members = {centre} | {j for j in free if strength[centre, j] >= threshold}
        for _ in range(3):
            fits = rsquared_with_component(u, members)
            members = {centre} | {j for j in free if fits[j] >= threshold}
        if len(absorbed) < int(n / np.log(n)) and squares[centre] > 1e-10:
            absorbed.append(centre)
        free -= members
        clusters.append(members)
    for _ in range(10):
        fits = np.array([rsquared_with_component(u, each) for each in clusters if len(each) > 1])
        close = [j for j in eligible if len(fits) and fits[:, j].max() >= threshold]
        clusters = [{j for j in close if fits[:, j].argmax() == k} for k in range(len(fits))]
    labels, bic = np.arange(p), 0
    for k, members in enumerate(each for each in clusters if len(each) > 1):
        labels[list(members)] = p + k
        q, top = len(members), np.linalg.norm(u[:, list(members)], 2) ** 2
        bic += (
            (n - 1) * np.log(top * ((q - top) / (q - 1)) ** (q - 1)) + q * np.log(n) + 2 * np.log(p)
        )
    return labels, bic


@pytest.mark.parametrize("list_length", [3, 127])
@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([15, 40, 200]), st.sampled_from([0.25, 0.4, 0.6, 0.8]))
def test_adaptive_rule(list_length, seed, n, threshold):
    x, y = loose_groups(seed, n, 50)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbours, "_MAX_NEIGHBOURS", list_length)
        patch.setattr(neighbours, "_TILE", 16)
        found = cluster_adaptively(standardise(x, y), threshold)
    labels, bic = adaptive_by_definition(x, y, threshold)
    assert adjusted_rand_score(labels, found.labels) == 1
    assert found.path["bic"][0] == pytest.approx(bic)


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([20, 100]), st.sampled_from([1e-2, 1e-6, 1e-10]))
def test_papers_rule(seed, n, alpha):
    x, y = loose_groups(seed, n, 30)
    u, labels, centres = unit(x), np.full(30, -1), []
    while free := list(np.flatnonzero(labels < 0)):
        centres.append(most_relevant(u, y, centres, free)[0])
        left = residuals(u, centres)
        for j in free:
            r = 0 if np.linalg.norm(left[:, j]) < 1e-6 else np.corrcoef(u[:, j], left[:, j])[0, 1]
            if 2 * stats.norm.sf(np.sqrt(n - 3) * np.arctanh(min(r, 1 - 1e-16))) >= alpha:
                labels[j] = len(centres) - 1
    assert_array_equal(cluster_by_redundancy(standardise(x, y), alpha).labels, labels)


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([6, 40]))
def test_tree(seed, n):
    u = unit(loose_groups(seed, n, 14)[0])

    def top(members):
        return np.linalg.norm(u[:, members], 2) ** 2

    clusters, expected = {j: [j] for j in range(14)}, []
    for node in range(14, 27):
        loss, a, b = min(
            (top(clusters[a]) + top(clusters[b]) - top(clusters[a] + clusters[b]), a, b)
            for a, b in itertools.combinations(clusters, 2)
        )
        clusters[node] = clusters.pop(a) + clusters.pop(b)
        expected.append([a, b, loss, len(clusters[node])])
    assert_allclose(linkage(list(merges(u.T))), expected, atol=1e-10)


@pytest.mark.parametrize("n", [12, 30_000])
def test_standardising_keeps_every_correlation(n):
    x, y = loose_groups(0, n, 9)
    x[:, 2], x[:, 4], x[:, 5] = 0.1, x[:, 3], x[:, 5] + 1e8
    rows = np.arange(0, n, 2).repeat(2)
    data = standardise(x, y, rows)
    used = np.column_stack([np.delete(x, 2, axis=1), y])[rows]
    vectors = np.vstack([data.columns, data.response])
    assert 2 not in data.positions
    assert_allclose(vectors @ vectors.T, np.corrcoef(used.T), atol=1e-9)
    assert_allclose(data.means, used.mean(axis=0)[:-1])
    assert_allclose(data.lengths, used.std(axis=0)[:-1] * np.sqrt(n))


@pytest.mark.parametrize("seed", range(5))
def test_a_regrown_tree_ends_as_a_fresh_one_does(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 12)).repeat(3, axis=1) + rng.normal(0, 0.7, (40, 36))
    vectors = standardise(np.hstack([x, rng.normal(size=(40, 3))]), x[:, 0]).columns
    trees, remaining = Regrowth(vectors[:36]), np.arange(36)
    for target in vectors[36:]:
        names, found = np.append(remaining, 36), []
        fresh = [sorted(names[m.members]) for m in merges(np.vstack([vectors[remaining], target]))]
        for merge in trees.merges(remaining, target):
            found.append(sorted(merge.members))
            if len(joins := [each for each in found if 36 in each]) == 2:
                break
        assert found == fresh[fresh.index(found[0]) :][: len(found)]
        assert joins == [each for each in fresh if 36 in each][:2]
        remaining = np.setdiff1d(remaining, joins[0])
