import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from scvstats._inference.bootstrap import bootstrap
from scvstats._inference.multisplit import SplitTests, multisplit
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample
from scvstats._numerics.terms import TermModel
from scvstats._scv.numerics.jackknife import jackknife_tvalues


def least_squares(sample, rows, rng, columns=(0, 1)):
    x, y = sample.x, sample.y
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

    def select(sample, rows, rng):
        seen.extend(rows)
        return least_squares(sample, rows, rng)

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
    test = sample.hold_out(rng)
    train = sample.others(test)
    assert sorted([*train, *test]) == list(range(55))
    assert not set(groups[train]) & set(groups[test])
    draws = np.bincount(sample.bootstrap_rows(rng), minlength=55)
    assert all(len(set(draws[groups == subject])) == 1 for subject in range(10))


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (False, False), ("auto", False)])
def test_progress(capsys, progress, shown):
    Runner(0, progress=progress).repeat(lambda rng: rng.random(), 3, "work")
    assert ("work" in capsys.readouterr().err) == shown


def test_splits_and_folds_keep_the_shares_of_strata():
    strata = np.repeat([0, 1, 2], [40, 16, 4])
    sample, rng = Sample(np.zeros((60, 1)), np.zeros(60), strata=strata), np.random.default_rng(0)
    folds = sample.folds(rng, 4)
    assert sorted(np.concatenate(folds)) == list(range(60))
    for rows in [sample.hold_out(rng, 0.25), *folds]:
        assert np.bincount(strata[rows]).tolist() == [10, 4, 1]


def test_copies_in_a_bootstrap_sample_are_one_subject(sample):
    assert sample.take(np.array([0, 0, 5, 9, 9])).groups.tolist() == [0, 0, 1, 2, 2]


def test_the_jackknife_is_hc3(sample):
    rows = np.arange(0, 400, 3)
    model = least_squares(sample, rows, None)
    ols = sm.OLS(sample.y[rows], sm.add_constant(sample.x[rows, :2])).fit(cov_type="HC3")
    found = jackknife_tvalues(model, model.scores(sample.x, rows), sample.x, sample.y, rows)
    assert_allclose(found, ols.tvalues[1:])
