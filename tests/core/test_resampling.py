import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from scvstats._core.bootstrap import bootstrap
from scvstats._core.multisplit import SplitTests, multisplit
from scvstats._core.parallel import Runner
from scvstats._core.resample import Sample
from scvstats._core.terms import TermModel


def least_squares(x, y, rows, columns=(0, 1)):
    used = x[np.ix_(rows, columns)]
    slopes = np.linalg.lstsq(used - used.mean(axis=0), y[rows], rcond=None)[0]
    return TermModel(
        np.array(columns), used.mean(axis=0), np.eye(len(columns)), slopes, y[rows].mean()
    )


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    return Sample(x, 0.2 * x[:, 0] + rng.normal(size=400))


def test_a_split_is_bonferroni_on_the_unseen_rows(sample):
    seen = []

    def select(x, y, rows):
        seen.extend(rows)
        return least_squares(x, y, rows)

    tests = multisplit(select, sample, 1, Runner(0))
    unseen = np.setdiff1d(np.arange(400), seen)
    ols = sm.OLS(sample.y[unseen], sm.add_constant(sample.x[unseen, :2])).fit()
    assert len(unseen) == 200
    assert_allclose(tests.columns[0], [*np.minimum(2 * ols.pvalues[1:], 1), 1])


def test_splits_combine_by_twice_the_median():
    tests = SplitTests(np.array([[0.01, 1, 1], [1, 0.02, 1], [1, 1, 0.9]]), np.array([0.1, 0.2, 1]))
    assert_allclose(tests.column_pvalues(), 1)
    assert_allclose(tests.set_pvalues(np.array([0, 0, 1])), [0.04, 1])
    assert tests.model_pvalue() == 0.4


def test_the_bootstrap_of_least_squares_gives_its_standard_errors(sample):
    ols = sm.OLS(sample.y, sm.add_constant(sample.x[:, :2])).fit()
    errors = bootstrap(least_squares, sample, 500, Runner(0)).std(axis=0)
    assert_allclose(errors, [*ols.bse, 0], rtol=0.15)


def test_subjects_are_never_separated():
    groups = np.repeat(np.arange(10), np.arange(1, 11))
    sample, rng = Sample(np.zeros((55, 1)), np.zeros(55), groups), np.random.default_rng(0)
    train, test = sample.halves(rng)
    assert sorted([*train, *test]) == list(range(55))
    assert not set(groups[train]) & set(groups[test])
    draws = np.bincount(sample.bootstrap_rows(rng), minlength=55)
    assert all(len(set(draws[groups == subject])) == 1 for subject in range(10))


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress(capsys, progress, shown):
    Runner(0, progress=progress).repeat(lambda rng: rng.random(), 3, "work")
    assert ("work" in capsys.readouterr().err) == shown
