"""The copula graph, shrunken centroids and screening, with and without normal scores."""

import numpy as np
import pandas as pd
from measure import simulate

import scvstats
from scvstats import datasets

SCALES = {"Gaussianized": True, "raw": False}


def edge_f1(seed, case):
    n, margins, tune = case
    data, truth = datasets.make_chain_graph(n, margins=margins, rng=seed)
    scores = {}
    for name, flag in SCALES.items():
        edges = scvstats.copula_graph("~ .", data, tune=tune, gaussianize=flag).edges
        scores[name] = scvstats.f_measure(edges.source + edges.target, truth.source + truth.target)
    return scores


def test_error(seed, noise):
    data = datasets.make_two_classes(200 + 2000, noise=noise, rng=seed)[0]
    train, test = data[:200], data[200:]
    fits = {
        k: scvstats.shrunken_centroids("y ~ .", train, gaussianize=v) for k, v in SCALES.items()
    }
    return {name: np.mean(fit.predict(test) != test.y) for name, fit in fits.items()}


def minimum_model_size(seed, noise):
    data, truth = datasets.make_screening(noise=noise, rng=seed)
    fits = {k: scvstats.dcor_screen("y ~ .", data, gaussianize=v) for k, v in SCALES.items()}
    return {name: fit.tidy()["rank"][truth.coef != 0].max() for name, fit in fits.items()}


def level(seed, case):
    n, response, test = case
    rng = np.random.default_rng(seed)
    y = rng.standard_cauchy(n) if response == "numeric" else np.resize([*"aabc"], n)
    data = pd.DataFrame(rng.standard_cauchy((n, 100))).assign(y=y)
    table = scvstats.dcor_screen("y ~ .", data, test=test, n_permutations=199, rng=seed).tidy()
    rates = {f"p <= {alpha}": np.mean(table.raw_pvalue <= alpha) for alpha in (0.05, 0.01)}
    return rates | {"some adjusted p <= 0.05": table.adjusted_pvalue.min() <= 0.05}


graphs = [(300, margins, "ebic_refit") for margins in ("cauchy", "exp", "normal")]
simulate("Edge F1 of a chain", edge_f1, 20, [*graphs, (100, "cauchy", "ebic_refit")])
simulate("Other tunings", edge_f1, 4, [(300, "normal", tune) for tune in ("ebic", "stars", "cv")])
simulate("Test error", test_error, 20, ["cauchy", "normal"])
simulate("Median minimum model size", minimum_model_size, 50, ["cauchy", "normal"], "median")
nulls = [(n, response, "chi2") for n in (30, 200) for response in ("numeric", "classes")]
simulate("Rejections of independence", level, 400, [*nulls, (30, "numeric", "permutation")])
