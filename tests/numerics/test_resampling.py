import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from scvstats._numerics.parallel import Runner
from scvstats._numerics.term_model import TermModel
from scvstats._sample.folds import cross_validation, hold_out
from scvstats._sample.sample import Sample
from scvstats._scv.numerics.jackknife import jackknife_tvalues


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    return Sample(x, 0.2 * x[:, 0] + rng.normal(size=400))


def test_subjects_are_never_separated():
    groups = np.repeat(np.arange(10), np.arange(1, 11))
    sample, rng = Sample(np.zeros((55, 1)), np.zeros(55), groups), np.random.default_rng(0)
    train, test = hold_out(sample, rng)
    assert sorted([*train, *test]) == list(range(55))
    assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress(capsys, progress, shown):
    Runner(0, progress=progress).repeat(lambda rng: rng.random(), 3, "work")
    assert ("work" in capsys.readouterr().err) == shown


def test_splits_and_folds_keep_the_shares_of_strata():
    strata = np.repeat([0, 1, 2], [40, 16, 4])
    sample, rng = Sample(np.zeros((60, 1)), np.zeros(60), strata=strata), np.random.default_rng(0)
    folds = [fold.test for fold in cross_validation(sample, rng, 4)]
    assert sorted(np.concatenate(folds)) == list(range(60))
    for rows in [hold_out(sample, rng, 0.25).test, *folds]:
        assert np.bincount(strata[rows]).tolist() == [10, 4, 1]


def test_the_jackknife_is_hc3(sample):
    ols = sm.OLS(sample.y, sm.add_constant(sample.x)).fit(cov_type="HC3")
    model = TermModel(
        np.arange(3),
        sample.x.mean(axis=0),
        None,
        ols.params[1:, None],
        sample.y.mean(keepdims=True),
    )
    assert_allclose(jackknife_tvalues(sample, model, model.values(sample.x).T), ols.tvalues[1:])
