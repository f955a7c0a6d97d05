"""How well csuv and its comparators select, and how often they cry wolf."""

from functools import partial

import numpy as np
import pandas as pd
from measure import simulate

import scvstats
from scvstats import datasets

DESIGNS = {
    "lasso example": datasets.make_lasso_example,
    "Toeplitz": datasets.make_toeplitz,
    "block": datasets.make_block,
    "factor": datasets.make_factor,
}
METHODS = {
    "csuv": scvstats.csuv,
    "csuv, paper": partial(scvstats.csuv, rule="paper"),
    "CSUV-s": partial(scvstats.csuv, select="s"),
    "lasso": scvstats.penalized,
    "MCP": partial(scvstats.penalized, penalty="mcp"),
    "eBIC": scvstats.best_penalized,
    "delete-n/2 CV": partial(scvstats.best_penalized, by="half_cv"),
}
RULES = ("adaptive", "paper")


def f_measures(seed, design, names=METHODS):
    data, truth = DESIGNS[design](rng=seed)
    true = truth.index[truth.coef != 0]
    return {name: scvstats.f_measure(METHODS[name]("y ~ .", data).selected, true) for name in names}


def variations(seed, design):
    """The paper's rule with other settings, and CSUV-s's prediction error over CSUV-m's."""
    n = 50 if design == "lasso example" else 100
    data, truth = DESIGNS[design](n + 1000, rng=seed)
    fit = partial(scvstats.csuv, "y ~ .", data[:n], rule="paper")
    fits = {f"q = {q}": fit(q=q) for q in (0, 20, 50)} | {"MCP alone": fit(methods="mcp")}
    true, new = truth.index[truth.coef != 0], data[n:]
    m, s = (np.mean((each.predict(new) - new.y) ** 2) for each in (fits["q = 0"], fit(select="s")))
    scores = {name: scvstats.f_measure(each.selected, true) for name, each in fits.items()}
    return scores | {"MSE, s over m": s / m}


def near_duplicates(rng, effect):
    """Ten groups of ten, correlated 0.99; one member of each of the first three has the effect."""
    x = np.sqrt(0.99) * rng.normal(size=(100, 10)).repeat(10, axis=1) + rng.normal(
        0, 0.1, (100, 100)
    )
    return pd.DataFrame(x).assign(y=effect * x[:, [4, 14, 24]].sum(axis=1) + rng.normal(size=100))


def groups_found(seed, _):
    data = near_duplicates(np.random.default_rng(seed), 1)
    selections = {rule: scvstats.csuv("y ~ .", data, rule=rule).selected for rule in RULES}
    return {
        rule: len({int(name) // 10 for name in names} & {0, 1, 2}) / 3
        for rule, names in selections.items()
    }


def factor_found(seed, reference):
    """One of six levels differs by 1.5 SD of the noise, among 50 other variables."""
    data = datasets.make_toeplitz(100, 50, n_true=2, rho=0, rng=seed)[0]
    data["g"] = np.resize([*"abcdef"], 100)
    data["y"] += 1.5 * (data.g == "a")
    formula = f"y ~ . - g + C(g, Treatment({reference!r}))"
    selections = {rule: scvstats.csuv(formula, data, rule=rule).selected for rule in RULES}
    return {
        rule: any(name.startswith("C(g") for name in names) for rule, names in selections.items()
    }


def noise_selected(seed, shape):
    if shape == "near-duplicates":
        data = near_duplicates(np.random.default_rng(seed), 0)
    elif shape == "with a factor":
        data = datasets.make_toeplitz(100, 20, n_true=0, rho=0, rng=seed)[0].assign(
            g=[*"abcdefghij"] * 10
        )
    else:
        data = datasets.make_toeplitz(*shape, n_true=0, rho=0, rng=seed)[0]
    return {rule: bool(scvstats.csuv("y ~ .", data, rule=rule).selected) for rule in RULES}


simulate("Mean F", partial(f_measures, names=list(METHODS)[:-1]), 50, DESIGNS)
# With as many resamples as CSUV, each of which tunes three paths, this one is slow.
simulate("Mean F", partial(f_measures, names=["csuv", "delete-n/2 CV"]), 10, DESIGNS)
simulate("Variations", variations, 50, DESIGNS)
simulate("True groups found among near-duplicates", groups_found, 50, ["found"])
simulate("Factor found, by reference level", factor_found, 100, "ad")
shapes = [(100, 10), (100, 100), (100, 1000), (30, 100), "near-duplicates", "with a factor"]
simulate("Something selected from pure noise", noise_selected, 100, shapes)
