"""The default rule against its definition."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from scvstats._numerics import neighbours
from scvstats._numerics.standardise import standardise
from scvstats._selection.clustering.adaptive import cluster_adaptively
from tests.definitions import loose_groups, most_relevant, rsquared_with_component, unit


def adaptive_by_definition(x, y, threshold):
    u, (n, p) = unit(x), x.shape
    strength = np.abs(u.T @ u) - np.eye(p)
    eligible = {j for j in range(p) if strength[j].max() >= threshold}
    free, absorbed, clusters = set(eligible), [], []
    while free:
        centre, squares = most_relevant(u, y, absorbed, free)
        members = {centre} | {j for j in free if strength[centre, j] >= threshold}
        for _ in range(3):
            if len(members) == 1:
                break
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
