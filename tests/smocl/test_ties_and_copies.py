"""Rating scales, copies of a column and repeated subjects are no evidence of an order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import scvstats
from scvstats.datasets import make_smocl_simulation
from tests.helpers import noise, repeated


@pytest.mark.parametrize("method", [scvstats.mocl, scvstats.smocl])
@pytest.mark.parametrize("levels", [3, 5, 7])
def test_rating_items_are_clustered_by_what_they_share(method, levels):
    data = noise(800, 6)
    items = data.iloc[:, 1:].add(data.x0 * 0.8, axis=0).apply(pd.cut, bins=levels, labels=False)
    labels = method("~ .", items, n_clusters=3).labels
    assert labels.corr(items.sum(axis=1), method="spearman") > 0.8


def test_copies_change_no_clustering():
    data = make_smocl_simulation()[0]
    last = data.iloc[:, -1]
    copied = scvstats.smocl("~ .", data.assign(a=last, b=1 - 2 * last), n_clusters=4)
    assert_array_equal(copied.labels, scvstats.smocl("~ .", data, n_clusters=4).labels)


def test_near_copies_are_one_witness_to_an_order():
    scores = []
    for seed in range(8):
        data = noise(150, 10, seed)
        trait, rival = data.pop("x8"), data.pop("x9")
        data.iloc[:, :4] = data.iloc[:, :4].add(1.2 * trait, axis=0)
        data.iloc[:, 4:6] = data.iloc[:, 4:6].add(4 * rival, axis=0)
        scores.append(abs(scvstats.smocl("~ .", data, n_clusters=4).labels.corr(trait)))
    assert np.median(scores) > 0.75


def test_subjects_reach_the_tests_of_an_order():
    fits = [
        scvstats.smocl("~ . - y", data, groups=groups, n_clusters=3)
        for data, groups in map(repeated, range(10))
    ]
    assert sum(fit.order_pvalue < 0.05 for fit in fits) <= 2
    assert sum(fit.profile(repeated(seed)[0].y).pvalue < 0.05 for seed, fit in enumerate(fits)) <= 2
