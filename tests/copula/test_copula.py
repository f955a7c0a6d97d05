import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import scvstats
from scvstats import ScvstatsError, copula_graph
from scvstats._copula.numerics.completion import refitted_loss
from scvstats._copula.numerics.graph import Graph
from scvstats.datasets import make_chain_graph, make_toeplitz


def r_case(reference, name):
    folder = reference / "gaussianization"
    return pd.read_csv(folder / f"{name}.csv"), json.loads((folder / "graph.json").read_text())[
        name
    ]


def edge_f1(fit, truth):
    return scvstats.f_measure(fit.edges.source + fit.edges.target, truth.source + truth.target)


@pytest.mark.parametrize("name", ["graph_tall", "graph_wide"])
def test_matches_glasso(reference, name):
    data, expected = r_case(reference, name)
    for case in expected["fits"]:
        fit = copula_graph(
            "~ .", data, lambdas=case["lambda"], penalize_diagonal=bool(case["penalize_diagonal"])
        )
        assert_allclose(fit.precision, case["precision"], atol=1e-6, rtol=0)
        assert len(fit.edges) == case["edges"]


@pytest.mark.parametrize(("tune", "key"), [("ebic", "penalized"), ("ebic_refit", "refit")])
def test_tuning_matches_r(reference, tune, key):
    data, expected = r_case(reference, "graph_tall")
    expected = expected["path30"]
    path = copula_graph("~ .", data, lambdas=expected["lambda"], tune=tune).path
    assert path["n_edges"].tolist() == expected["edges"]
    assert_allclose(path["score"], expected[f"ebic_{key}"], rtol=1e-6)
    assert copula_graph("~ .", data, tune=tune).chosen_lambda == pytest.approx(
        expected["lambda"][expected[f"argmin0_{key}"]]
    )


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([0, 0.6, 0.99]), st.sampled_from([0.03, 0.2, 0.6]))
def test_optimality_with_more_columns_than_rows(seed, rho, penalty):
    data = make_toeplitz(15, 25, rho=rho, rng=seed)[0]
    precision = copula_graph("~ .", data, lambdas=penalty, gaussianize=False).precision.to_numpy()
    gradient, edges = np.linalg.inv(precision) - data.corr().to_numpy(), precision != 0
    assert np.linalg.eigvalsh(precision)[0] > 0
    assert_allclose(
        gradient[edges], (penalty * (np.sign(precision) - np.eye(26)))[edges], atol=1e-5
    )
    assert np.abs(gradient).max() < penalty + 1e-5


def test_no_penalty_gives_the_partial_correlations(table):
    fit = copula_graph("~ a + b + y", table, lambdas=0, gaussianize=False)
    resid = [table[v] - np.polyval(np.polyfit(table.y, table[v], 1), table.y) for v in "ab"]
    assert fit.partial_corr.loc["a", "b"] == pytest.approx(np.corrcoef(resid)[0, 1])
    assert_allclose(np.diag(fit.partial_corr), 1)
    for edge in fit.edges.itertuples():
        assert edge.partial_corr == pytest.approx(fit.partial_corr.loc[edge.source, edge.target])


@pytest.mark.filterwarnings("ignore:The smallest lambda won")
def test_a_chain_with_cauchy_margins():
    data, truth = make_chain_graph()
    assert edge_f1(copula_graph("~ .", data), truth) >= 0.98
    assert edge_f1(copula_graph("~ .", data, gaussianize=False), truth) < 0.6


def test_a_copied_column_does_not_hide_the_other_edges():
    data, truth = make_chain_graph(p=30)
    assert edge_f1(copula_graph("~ .", data.assign(twin=np.exp(data.x1 / 1e3))), truth) > 0.9


@pytest.mark.filterwarnings("ignore:The smallest lambda won")
@pytest.mark.parametrize("tune", ["stars", "cv"])
def test_tuning_by_resampling(tune):
    data, truth = make_chain_graph(p=30)
    fit = copula_graph("~ .", data, tune=tune)
    assert set(truth.source + truth.target) <= set(fit.edges.source + fit.edges.target)
    assert len(fit.edges) < 200
    assert fit.path.equals(copula_graph("~ .", data, tune=tune, n_jobs=2).path)


def test_an_empty_graph_is_a_result():
    fit = copula_graph("~ .", make_chain_graph(p=5)[0], lambdas=1)
    assert "No edge" in fit.summary().extra_txt
    assert all(fit.plot(kind).texts for kind in fit.plot_kinds)


def test_refusals():
    wide = make_chain_graph(10, 3001)[0]
    for formula, options, message in [
        ("~ .", {}, r"3,001 variables.*3,000.*max_variables"),
        ("~ x1", {}, "at least two"),
        ("~ x1 + I(2 * x1)", {"lambdas": 0}, "linearly dependent"),
        ("~ x1 + x2", {"lambdas": -1}, "lambdas"),
    ]:
        with pytest.raises(ScvstatsError, match=message):
            copula_graph(formula, wide, **options)


@pytest.mark.parametrize("width", [1, 3, 25])
def test_the_refit_of_a_band_of_a_spectrum_has_its_closed_form(width):
    sample = np.corrcoef(scvstats.datasets.load_tecator().filter(like="x_").iloc[:, ::3].T)
    p, ridged = len(sample), sample + 1e-9 * np.eye(len(sample))
    sources, targets = np.nonzero(np.triu(np.tri(p, k=width), 1))

    def blocks(starts, size):
        return sum(np.linalg.slogdet(ridged[k : k + size, k : k + size])[1] for k in starts)

    expected = p + blocks(range(p - width), width + 1) - blocks(range(1, p - width), width)
    graph = Graph(np.ones(p), sources, targets, np.ones(len(sources)), True)
    assert refitted_loss(sample, graph) == pytest.approx(expected, abs=1e-3)


def test_partial_correlations_are_the_refit_on_the_edges():
    """For a chain that refit has a closed form in the correlations of neighbours."""
    steps = np.random.default_rng(0).normal(size=(2000, 6))
    chain = pd.DataFrame(lfilter([1], [1, -0.8], steps, axis=1)).add_prefix("x")
    fit = copula_graph("~ .", chain, gaussianize=False, lambdas=0.6)
    links, precision = np.diag(chain.corr(), 1), np.diag([0.0, -1, -1, -1, -1, 0])
    for j, link in enumerate(links):
        precision[j : j + 2, j : j + 2] += np.linalg.inv([[1, link], [link, 1]])
    roots = np.sqrt(np.diag(precision))
    assert len(fit.edges) == 5
    assert_allclose(fit.partial_corr, 2 * np.eye(6) - precision / np.outer(roots, roots), atol=1e-6)
    assert "refitted on the chosen edges" in fit.summary().extra_txt
    assert "shrunk" in copula_graph("~ .", chain[:7], lambdas=0.01).summary().extra_txt
