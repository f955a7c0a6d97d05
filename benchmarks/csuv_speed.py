"""Speed and memory of penalized and csuv beside scikit-learn and, if it is installed, skglm."""

import importlib.util
import sys
from functools import partial

import numpy as np
from measure import added_memory, in_new_process, seconds
from sklearn.linear_model import LassoCV, lasso_path

import scvstats

SHAPES = [(100, 100), (100, 1_000), (200, 5_000), (10_000, 200)]


def table(n, p):
    return scvstats.datasets.make_toeplitz(n, p, n_true=10, rho=0.5)[0]


def arrays(data):
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    return np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0)), y - y.mean()


def cross_validation(data):
    x, y = arrays(data)
    grid = scvstats.penalized("y ~ .", data).path.index.to_numpy()
    ours = seconds(lambda: scvstats.penalized("y ~ .", data, cv=10))
    whole = seconds(lambda: scvstats.penalized("y ~ .", data, cv=10, lambdas=grid))
    default, peer = (
        seconds(partial(LassoCV(cv=10, max_iter=10**6, **options).fit, x, y), 1, warm_up=False)
        for options in ({}, {"alphas": grid})
    )
    print(
        f"  penalized {ours:.3f} s; LassoCV {default / ours:.1f} times that by default, and "
        f"{peer / whole:.1f} times with both on the whole grid"
    )


def concave_paths(data):
    from skglm.datafits import Quadratic
    from skglm.penalties import SCAD, MCPenalty
    from skglm.solvers import AndersonCD

    x, y = arrays(data)
    for name, penalty in {"mcp": MCPenalty(1.0, 3.0), "scad": SCAD(1.0, 3.7)}.items():

        def ours(name=name):
            return scvstats.penalized("y ~ .", data, penalty=name, tune="ebic")

        def peer(penalty=penalty, grid=ours().path.index.to_numpy()):  # noqa: B008
            AndersonCD(fit_intercept=False, tol=1e-4).path(x, y, Quadratic(), penalty, grid)

        mine, theirs = seconds(ours), seconds(peer, 1)
        print(f"  one {name} path {mine:.3f} s; skglm {theirs / mine:.1f} times that")


def combined_selection(data):
    x, y = arrays(data)
    rng = np.random.default_rng(0)
    halves = [rng.permutation(len(y))[: len(y) // 2] for _ in range(100)]
    grids = [
        scvstats.penalized("y ~ .", data.iloc[rows], tune="ebic").path.index for rows in halves
    ]

    def paths():
        for rows, grid in zip(halves, grids, strict=True):
            part = np.asfortranarray(x[rows] - x[rows].mean(axis=0)) / x[rows].std(axis=0)
            lasso_path(part, y[rows] - y[rows].mean(), alphas=grid.to_numpy(), max_iter=10**6)

    ours = seconds(lambda: scvstats.csuv("y ~ .", data), 3)
    two_cores = seconds(lambda: scvstats.csuv("y ~ .", data, n_jobs=2), 3)
    peer = 3 * seconds(paths, 1, False)  # csuv solves three paths on each half.
    print(
        f"  csuv {ours:.2f} s; 300 lasso_path calls {peer / ours:.1f} times that; "
        f"a second core gives {ours / two_cores:.2f}"
    )


def memory_ratio(method):
    scvstats.csuv("y ~ .", table(50, 20), n_resamples=2)
    data = table(200, 50_000)
    return (
        added_memory(lambda: getattr(scvstats, method)("y ~ .", data)) / data.memory_usage().sum()
    )


if len(sys.argv) > 1:
    print(memory_ratio(sys.argv[1]))
else:
    for shape in SHAPES:
        print(shape)
        cross_validation(table(*shape))
        if importlib.util.find_spec("skglm"):
            concave_paths(table(*shape))
        combined_selection(table(*shape))
    for method in ("penalized", "csuv"):
        print(
            f"{method} at 200 x 50,000 adds {in_new_process([__file__], method):.1f} times the data"
        )
