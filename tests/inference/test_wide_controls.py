"""A wide table's controls, beside the manual's four steps done by brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_breast_cancer

import scvstats


def left_by(controls, values):
    z = np.column_stack([np.ones(len(values)), *controls])
    return values - z @ np.linalg.lstsq(z, values, rcond=None)[0]


def unit(values):
    return values / np.linalg.norm(values, axis=0)


def brute_force(x, y, labels, model, j):
    """Column j's estimate and error. ``model`` has the scan's (cluster, column or None)."""
    (n, p), x = x.shape, unit(x - x.mean(axis=0))
    weights = {k: np.linalg.svd(x[:, labels == k])[2][0] for k in np.unique(labels)}
    scores = {k: x[:, labels == k] @ each for k, each in weights.items()}
    own, is_shared = labels[j], {k: len(each) > 1 for k, each in weights.items()}

    controls = [
        scores[k] if column is None else x[:, column]
        for k, column in model
        if column != j and (column is not None or k != own)
    ]
    if is_shared[own]:
        controls.append(scores[own] - x[:, j] * weights[own][np.sum(labels[:j] == own)])
    every = unit(np.column_stack(list(scores.values())))
    spreads, axes = np.linalg.eigh(every.T @ every)
    strong = axes[:, spreads > 1.5 * (1 + np.sqrt(len(scores) / n)) ** 2]
    assert strong.size
    controls += list((every * (np.unique(labels) != own) @ strong).T)

    pool = [*np.delete(x, j, axis=1).T, *(scores[k] for k in scores if is_shared[k] and k != own)]
    for _ in range(n // 4):
        rests = np.column_stack([left_by(controls, each) for each in pool])
        rests[:, np.linalg.norm(rests, axis=0) < 1e-5] = np.nan
        pair = unit(np.column_stack([left_by(controls, x[:, j]), left_by(controls, y)]))
        rsquared = np.nan_to_num((pair.T @ unit(rests)) ** 2).max(axis=0)
        rank = np.linalg.matrix_rank(np.column_stack([np.ones(n), *controls]), 1e-6)
        if -(n - rank) * np.log1p(-rsquared.max()) <= 2 * np.log(p):
            break
        controls.append(pool[rsquared.argmax()])

    z, full = left_by(controls, x[:, j]), np.column_stack([np.ones(n), *controls, x[:, j]])
    leverages, resid = np.diag(full @ np.linalg.pinv(full, 1e-9)), left_by([*controls, x[:, j]], y)
    return z @ y / (z @ z), np.sqrt(z**2 @ (resid**2 / (1 - leverages))) / (z @ z)


@pytest.mark.parametrize("seed", range(2))
def test_each_column_has_the_controls_that_the_manual_names(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(80, 36)) + 0.7 * rng.normal(size=(80, 1))
    x[:, :8] += 3 * rng.normal(size=(80, 2)).repeat(4, axis=1)
    x[:, 20] += 0.7 * x[:, 21] - 0.7 * x[:, 22]
    y = x[:, :4].mean(axis=1) + x[:, 10] + 0.3 * x[:, 21] + rng.normal(size=80)
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    fit = scvstats.scv_gs("y ~ .", data, threshold=0.7, latent="pca")
    terms = fit.term_table
    columns = [None if pd.isna(name) else int(name[1:]) for name in terms.variable]
    model = list(zip(terms.cluster, columns, strict=True))
    wanted = np.array([brute_force(x, y, fit.clusters.to_numpy(), model, j) for j in range(36)])
    wanted /= np.linalg.norm(x - x.mean(axis=0), axis=0)[:, None]
    assert fit.clusters.value_counts().max() == 4
    assert_allclose(fit.effects[["estimate", "bse"]][1:], wanted, rtol=1e-6)


def tissues(rng, n=150, p=200):
    """Six kinds of sample shift every column, as tissues do genes."""
    x = 2 * rng.normal(size=(6, p))[np.arange(n) % 6] + rng.normal(size=(n, p))
    return pd.DataFrame((x - x.mean(axis=0)) / x.std(axis=0)).add_prefix("x")


def test_a_wide_logistic_fit_confirms_no_stand_in_and_covers_diluted_effects():
    rng = np.random.default_rng(1)
    x, false, covered, undiluted = tissues(rng), 0, [], []
    for _ in range(25):
        true = pd.Series(rng.choice([-1.5, 1.5], 8), rng.choice(x.columns, 8, replace=False))
        fit = scvstats.scv_gs("y ~ .", x.assign(y=rng.logistic(size=150) < x[true.index] @ true))
        false += fit.cluster_pvalues.drop(fit.clusters[true.index].unique()).min() < 0.05
        own = fit.effects.loc[true.index]
        covered += true.between(own.lower, own.upper).tolist()
        undiluted += ((own.estimate - true).abs() < stats.t.ppf(0.975, own.df) * own.bse).tolist()
    assert false <= 2
    assert np.mean(undiluted) + 0.03 < np.mean(covered) < 0.99
    assert np.mean(covered) > 0.88
    assert ((own.lower * own.upper > 0) == (own.pvalue < 0.05)).all()
    assert_allclose(fit.t_test("x7 = 0").conf_int()[0], fit.conf_int().loc["x7"])
    for end in fit.conf_int().loc["x7"]:
        assert fit.t_test(f"x7 = {end}").pvalue == pytest.approx(0.05)


def test_the_whole_model_is_tested_where_it_has_no_terms():
    """Given the scan's terms, near-copies say little. By themselves they leave no doubt."""
    assert (
        scvstats.scv_gs("target ~ .", load_breast_cancer(as_frame=True).frame).model_pvalue < 1e-20
    )
