"""Speed of the methods built on normal scores beside their peers, on one thread.

R's huge is timed where it is installed.
"""

import dcor
import numpy as np
from measure import r_seconds, seconds
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.covariance import graphical_lasso

import scvstats
from scvstats import datasets

HUGE = """
x <- as.matrix(read.csv(commandArgs(TRUE)[1])); grid <- read.csv(commandArgs(TRUE)[2])[, 1]
library(huge); options <- list(lambda = grid, method = "glasso", verbose = FALSE)
run <- function() do.call(huge, c(list(huge.npn(x, verbose = FALSE)), options))
invisible(run()); cat(median(replicate(3, system.time(run())[["elapsed"]])))
"""
LAMBDA = 0.2


def chain(n, p):
    return datasets.make_chain_graph(n, p)[0]


def screening(n, p):
    return datasets.make_screening(n, p)[0]


def transform(data):
    return scvstats.gaussianize("~ .", data).scores


def screen(data):
    return scvstats.dcor_screen("y ~ .", data)


def graph(data):
    return scvstats.copula_graph("~ .", data, lambdas=LAMBDA)


def scores(data):
    return ndtri(rankdata(data, axis=0) / (len(data) + 1))


def dcor_loop(columns):
    return [dcor.distance_correlation(x, columns[-1], method="mergesort") for x in columns[:-1]]


def report(method, make, n, p, peer_name, prepare, peer):
    """The peer starts from ``prepare(data)``, and we from the frame."""
    data, taller, wider = make(n, p), make(10 * n, p), make(n, 10 * p)
    ours, ready = seconds(lambda: method(data), 9), prepare(data)
    theirs = seconds(lambda: peer(ready), 3)
    growth = [seconds(lambda each=each: method(each), 1) / ours for each in (taller, wider)]
    print(
        f"{method.__name__} at {n:,} x {p:,}: {ours:.4f} s; {peer_name} {theirs / ours:.1f} times "
        f"that; {growth[0]:.1f} times as long at 10 n, {growth[1]:.1f} at 10 p",
        flush=True,
    )


report(transform, chain, 1_000, 10_000, "rankdata with ndtri", np.asarray, scores)
report(screen, screening, 2_000, 1_000, "dcor", lambda data: scores(data).T.copy(), dcor_loop)
report(
    *(graph, chain, 200, 200, "graphical_lasso"),
    lambda data: np.corrcoef(scores(data).T),
    lambda matrix: graphical_lasso(matrix, LAMBDA, enet_tol=1e-7),
)
for p in (200, 1_000):
    data, grid = chain(200, p), np.geomspace(0.6, 0.18, 10)
    options = {"lambdas": grid, "tune": "ebic", "penalize_diagonal": True}
    ours = seconds(lambda data=data, options=options: scvstats.copula_graph("~ .", data, **options))
    peer = r_seconds("huge", HUGE, data, grid)
    print(f"a path of 10 at 200 x {p:,}: {ours:.3f} s; huge {peer / ours:.1f} times that")
