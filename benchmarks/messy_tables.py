"""Gaps, factors, repeated subjects, questionnaires, and files without their data."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import simulate
from sklearn.metrics import adjusted_rand_score

import scvstats
from scvstats import datasets


def gaps(seed, share):
    data, truth = datasets.make_scv_simulation(600, rng=seed)
    rng, x, new = np.random.default_rng(seed), data[truth.index], data[100:]
    holed = x.mask(rng.random(x.shape) < share).assign(y=data.y)
    whole, filled = (scvstats.scv_gs("y ~ .", each[:100]) for each in (data, holed))
    pairs = {"whole": (whole, new), "filled": (filled, new), "new rows too": (filled, holed[100:])}
    errors = {
        f"RMSE, {k}": np.mean((fit.predict(rows) - new.y) ** 2) ** 0.5
        for k, (fit, rows) in pairs.items()
    }
    return errors | {"Rand index": adjusted_rand_score(truth.group, filled.clusters)}


def binary_groups(seed, n):
    data, truth = datasets.make_scv_simulation(n, rng=seed)
    sick = np.random.default_rng(seed).logistic(size=n) < data.y / 3
    return {
        "Rand index": adjusted_rand_score(
            truth.group, scvstats.scv_gs("y ~ .", data.assign(y=sick)).clusters
        )
    }


def factor(seed, case):
    """Fifty levels of ten rows, among 50 other columns."""
    data, level = (
        datasets.make_toeplitz(500, 50, n_true=2, rho=0.5, rng=seed)[0],
        np.arange(500) % 50,
    )
    effects = {
        "the reference by 2 SD": 2.0 * (np.arange(50) == 0),
        "all with SD 0.5": np.random.default_rng([seed, 1]).normal(0, 0.5, 50),
        "none": np.zeros(50),
    }
    data = data.assign(g=[f"L{k:02}" for k in level], y=data.y + effects[case][level])
    fits = {each.__name__: each("y ~ .", data) for each in (scvstats.scv_gs, scvstats.scv_lv)}
    return {
        name: any(column.startswith("g[") for column in fit.selected) for name, fit in fits.items()
    }


def subjects(seed, name):
    """Thirty subjects of noise with ten near-identical rows each, and then a dose within them."""
    method = {
        "scv_gs": scvstats.scv_gs,
        "csuv": partial(scvstats.csuv, n_resamples=30),
        "eBIC": partial(scvstats.penalized, tune="ebic"),
    }[name]
    rng, groups = np.random.default_rng(seed), np.arange(300) // 10
    data = pd.DataFrame(rng.normal(size=(30, 16))[groups] + rng.normal(0, 0.05, (300, 16)))
    data, dose = data.rename(columns={15: "y"}), rng.normal(size=300)
    dosed = data.assign(dose=dose, y=data.y + 0.3 * dose + rng.normal(0, 0.5, 300))
    return {
        "noise selected": bool(method("y ~ .", data, groups=groups).selected),
        "dose found": "dose" in method("y ~ .", dosed, groups=groups).selected,
        "without groups": "dose" in method("y ~ .", dosed).selected,
    }


def questionnaire(seed, count):
    data, truth = datasets.make_questionnaire(rng=seed)
    clusters = scvstats.cluster_variables("~ .", data, n_clusters=count).clusters
    return {"Rand index": adjusted_rand_score(truth.trait, clusters)}


def without_data(seed, n):
    data = pd.DataFrame(np.random.default_rng(seed).lognormal(size=(n + 1_000, 1)))
    fit = scvstats.gaussianize("~ .", data[:n])
    with tempfile.TemporaryDirectory() as folder:
        fit.save(path := Path(folder, "fit"), remove_data=True)
        moves = (scvstats.load(path).transform(data[n:]) - fit.transform(data[n:])).abs()
    return {"mean": moves.mean(axis=None), "largest": moves.max(axis=None)}


simulate("The paper's design, n = 100, by share of cells missing", gaps, 200, [0.1])
simulate("The paper's design with a yes/no response, by n", binary_groups, 100, [200])
simulate(
    "Factor found, by which levels differ",
    factor,
    100,
    ["the reference by 2 SD", "all with SD 0.5", "none"],
)
simulate("Repeated subjects", subjects, 100, ["scv_gs", "csuv", "eBIC"])
simulate("Questionnaires, by the count given", questionnaire, 200, [5, None])
simulate("How far remove_data moves a normal score, by n", without_data, 50, [50, 200, 2_000])
