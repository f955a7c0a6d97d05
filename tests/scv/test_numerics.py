"""The fast clustering code against its definition, written out slowly."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from scvstats._numerics.standardise import standardise
from scvstats._scv.numerics.hierarchy import Regrowth, linkage, merges
from scvstats._scv.numerics.paper import cluster_by_redundancy
from tests.definitions import loose_groups, most_relevant, residuals, unit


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
