import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from scvstats._sample.sample import Sample
from scvstats._smocl.numerics.agreement import adjusted_rand, kendall_tau, unit_ranks
from scvstats._smocl.numerics.kernels import solve_cooperative
from scvstats._smocl.numerics.ordering import exact_cuts
from scvstats._smocl.numerics.search import SearchSettings, pose, published_path
from scvstats._smocl.numerics.splines import isplines


def test_the_basis_matches_splines2(reference):
    expected = json.loads((reference / "smocl/ispline_splines2.json").read_text())
    x = np.array(expected["x"])
    for case in expected["cases"]:
        spline, ends = isplines(x, case["n_basis"], case["degree"]), case["degree"] + 2
        # R's x is standardised to six decimals only, which moves the boundary knots that much.
        assert_allclose(spline.knots[[0, -1]], case["boundary_knots"], atol=1e-6)
        spline.knots[:ends], spline.knots[-ends:] = case["boundary_knots"]
        assert_allclose(spline(x), case["basis"], atol=1e-12, rtol=0)


def test_the_cooperative_lasso_matches_a_conic_solver(reference):
    data = pd.read_csv(reference / "smocl/coop_input.csv").to_numpy()
    s, z, starts = data[:, 0], data[:, 1:], np.arange(0, 41, 5)
    gram = z.T @ z / (len(z) - 1)
    curvatures = np.array([np.linalg.norm(gram[a : a + 5, a : a + 5], 2) for a in starts[:-1]])
    for case in json.loads((reference / "smocl/coop_solutions.json").read_text())["solutions"]:
        beta, penalties = np.zeros(40), np.full(8, case["alpha"] * np.sqrt(5))
        solve_cooperative(
            gram, starts, curvatures, penalties, np.zeros(8, int), beta, s @ z / (len(z) - 1), 1e-12
        )
        assert_allclose(beta, case["coef"], atol=1e-4)


def test_the_path_matches_the_authors(reference):
    expected = json.loads((reference / "smocl/authors_sim_path.json").read_text())["path"]
    data = pd.read_csv(reference / "smocl/sim_input.csv").iloc[:, :20]
    settings = SearchSettings("paper", 5, 2, False)
    trials = published_path(
        pose(Sample(data.to_numpy(), np.empty((len(data), 0))), settings), settings.lambdas, 4
    )
    for point, (trial, theirs) in enumerate(zip(trials, expected, strict=True)):
        assert adjusted_rand_score(trial.labels, theirs["labels1"]) == 1
        assert trial.within == pytest.approx(theirs["wcss"], abs=3e-4 if point in (2, 3) else 1e-5)
        if point not in (2, 3):
            assert list(data.columns[trial.directions != 0]) == theirs["selected"]


@given(st.lists(st.integers(-30, 30), min_size=5, max_size=12), st.integers(2, 5))
def test_k_means_is_exact(values, k):
    x = np.array(values, dtype=float)

    def within(cuts):
        labels = np.searchsorted(cuts, x)
        return sum(x[labels == label].var() * np.sum(labels == label) for label in set(labels))

    if len(set(values)) < k:
        assert exact_cuts(x, k) is None
    else:
        best = min(map(within, itertools.combinations(np.unique(x)[:-1], k - 1)))
        assert within(exact_cuts(x, k)) == pytest.approx(best)


def test_measures_of_agreement():
    a = np.random.default_rng(0).integers(4, size=90)
    b = (a + np.arange(90) % 3) // 2
    assert adjusted_rand(a, b) == pytest.approx(adjusted_rand_score(a, b))
    assert kendall_tau(a, b) == pytest.approx(stats.kendalltau(a, b).statistic)
    assert np.dot(*unit_ranks(np.array([a, b]))) == pytest.approx(stats.spearmanr(a, b).statistic)
