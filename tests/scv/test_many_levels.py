"""A factor of hundreds of levels, whose algebra takes shortcuts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._inference import controls, sandwich
from scvstats._numerics import gram_schmidt, standardise
from scvstats._posterior import posterior
from scvstats._scv import results
from scvstats._selection.clustering import latent


@pytest.fixture(scope="module")
def table():
    rng, site = np.random.default_rng(0), np.arange(2_100) % 210
    x = rng.normal(size=len(site))
    y = x + rng.normal(0, 2, 210)[site] + rng.normal(size=len(site))
    return pd.DataFrame({"x": x, "site": pd.Categorical(site), "y": y})


def forbid_large(monkeypatch, *names):
    def if_small(solver):
        def solve(matrix, *arguments, **options):
            assert min(matrix.shape[-2:]) <= 200
            return solver(matrix, *arguments, **options)

        return solve

    for name in names:
        monkeypatch.setattr(np.linalg, name, if_small(getattr(np.linalg, name)))


def test_the_fit_is_least_squares_without_a_large_decomposition(table, monkeypatch):
    design = pd.get_dummies(table[["x", "site"]], dtype=float).to_numpy()
    expected = design @ np.linalg.lstsq(design, table["y"], rcond=None)[0]
    monkeypatch.setattr(latent, "_MOST_BY_EIGH", 200)
    forbid_large(monkeypatch, "pinv", "svd", "lstsq", "eigh", "qr", "inv")
    assert_allclose(scvstats.scv_gs("y ~ .", table).fittedvalues, expected, atol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_the_shortcuts_change_no_test(table, family, monkeypatch):
    def tests():
        fit = scvstats.scv_gs("y ~ .", data, family=family)
        assert fit._tests.procedure == "double selection"
        return np.concatenate([fit.bse, np.log(fit.term_pvalues), [np.log(fit.model_pvalue)]])

    rng, data = np.random.default_rng(0), table[:630]
    data = data.assign(z=rng.normal(size=630), y=rng.poisson(np.exp(2 + data["y"] / 10)))
    with monkeypatch.context() as patch:
        patch.setattr(latent, "_MOST_BY_EIGH", 200)
        forbid_large(patch, "pinv", *["eigh"] * (family == "gaussian"))
        found = tests()
    monkeypatch.setattr(gram_schmidt, "_MOST_BY_SVD", np.inf)
    monkeypatch.setattr(controls, "_MOST_BY_LOOPS", np.inf)
    monkeypatch.setattr(sandwich, "_MOST_BY_EIGH", np.inf)
    assert_allclose(found, tests(), rtol=1e-6)


def test_many_terms_are_not_rotated_for_their_findings(table, monkeypatch):
    data = table.assign(y=table["x"] + np.random.default_rng(1).normal(size=len(table)))
    expected = scvstats.scv_gs("y ~ .", data).findings
    monkeypatch.setattr(posterior, "_MOST_ROTATED", 200)
    fit = scvstats.scv_gs("y ~ .", data)
    monkeypatch.setattr(latent, "_MOST_BY_EIGH", 200)
    forbid_large(monkeypatch, "eigh")
    pd.testing.assert_frame_equal(fit.findings, expected, rtol=1e-4)


def test_a_chosen_factor_is_not_orthogonalised_again_for_each_other_term(table, monkeypatch):
    sizes, extended = [], controls.extended

    def counted(basis, vectors, least):
        sizes.append(len(vectors))
        return extended(basis, vectors, least)

    monkeypatch.setattr(controls, "extended", counted)
    strong = pd.DataFrame(np.random.default_rng(0).normal(size=(630, 4))).add_prefix("z")
    data = table[:630].join(strong).assign(y=table["y"] + strong @ [27, 9, 81, 243])
    assert scvstats.scv_gs("y ~ .", data).term_pvalues["site"] < 0.001
    assert len(sizes) == 4  # As a base at first and at last, and for its own two tests.


def test_a_summary_does_not_reduce_a_tall_table_again(table, monkeypatch):
    widths, square_root = [], standardise.square_root
    monkeypatch.setattr(
        standardise, "square_root", lambda each: widths.append(len(each)) or square_root(each)
    )
    data = scvstats.datasets.make_toeplitz(200, 30)[0]
    scvstats.scv_gs("y ~ .", data).summary()
    assert widths.count(31) == 1


@pytest.mark.parametrize(("most", "is_hinted"), [(500, True), (200, False)])
def test_a_vast_model_is_not_searched_for_curves(table, most, is_hinted, monkeypatch):
    monkeypatch.setattr(results, "_MOST_HINTED", most)
    fit = scvstats.scv_gs("y ~ .", table.assign(y=table["y"] + table["x"] ** 2))
    assert fit._would_curve == is_hinted
