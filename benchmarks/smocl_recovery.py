"""How well smocl finds an order, the number of clusters, and that there is no order."""

import numpy as np
import pandas as pd
from measure import simulate
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats.datasets import make_smocl_simulation

CASES = {
    "the paper's design": {},
    "nominal signal 0.2": {"nominal_signal": 0.2},
    "nominal signal 1.408": {"nominal_signal": 1.408},
    "ordinal signal 0.694": {"ordinal_signal": 0.694},
    "n = 60": {"n": 60},
    "12 nominal": {"nominal_copies": 3},
    "24 nominal": {"nominal_copies": 6},
    "6 correlated": {"n_correlated": 6},
    "12 correlated": {"n_correlated": 12},
    "1% outlying cells": {"outliers": 0.01},
    "p = 500": {"n_noise": 493},
}


def recovery(seed, case):
    data, truth = make_smocl_simulation(**CASES[case], rng=seed)
    fit = scvstats.smocl("~ .", data, n_clusters=4)
    paper = scvstats.smocl("~ .", data, n_clusters=4, rule="paper")
    kmeans = KMeans(4, n_init=10, random_state=0).fit_predict(data)
    labels = {"default": fit.labels, "paper": paper.labels, "k-means": kmeans}
    scores = {name: adjusted_rand_score(truth.ordinal, each) for name, each in labels.items()}
    return scores | {"no-order notice": fit.order_pvalue > 0.05}


def notice_on_noise(seed, shape):
    noise = pd.DataFrame(np.random.default_rng(seed).normal(size=shape))
    return {"no-order notice": scvstats.smocl("~ .", noise, n_clusters=4).order_pvalue > 0.05}


def number_found(seed, k):
    """The paper's curves at k levels, and evenly spaced clusters of random sizes."""
    rng = np.random.default_rng(seed)
    even = rng.normal(size=(200, 10))
    even[:, :3] += np.outer(rng.choice(k, 200, p=rng.dirichlet([8] * k)), [3, -3, 3])
    tables = {"paper": make_smocl_simulation(n_clusters=k, rng=seed)[0], "even": pd.DataFrame(even)}
    return {name: scvstats.smocl("~ .", data).n_clusters == k for name, data in tables.items()}


def diamonds(seed, _):
    data = scvstats.datasets.load_diamonds()
    fit = scvstats.smocl("~ . - price", data, n_clusters=4, rng=seed)
    return {"only carat": fit.selected == ["carat"], "Spearman": fit.profile(data.price).spearman}


simulate("Mean adjusted Rand index", recovery, 30, CASES)
simulate("Pure noise", notice_on_noise, 100, [(200, 20), (60, 5), (1000, 50)])
simulate("The right K found", number_found, 30, [3, 4, 5])
simulate("Diamonds, by the seed that picks the rows searched", diamonds, 20, ["K = 4"])
