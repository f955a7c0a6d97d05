"""curves=True where the truth is known, and its cost. scv_prediction.py has the real responses.

Run a part with ``python benchmarks/curves.py straight [runs]``, or ``planted``, ``findings``,
``intervals``, ``speed`` or ``hint``.
"""

import sys
from functools import partial
from itertools import product
from operator import attrgetter, methodcaller

import numpy as np
import pandas as pd
from measure import added_memory, in_new_process, seconds, simulate
from planted import FAMILIES, columns, plant, respond

import scvstats

NEW_ROWS = 2000
SHAPES = ("kink", "product", "smooth")
SIZES = [(200, 5_000), (100_000, 30)]
# (rows, columns, what is unusual)
STRAIGHT = [
    (60, 5, "plain"),
    (100, 10, "plain"),
    (500, 30, "plain"),
    (100, 1000, "plain"),
    (100, 10, "skewed"),
    (500, 30, "skewed"),
    (200, 500, "skewed"),
    (100, 10, "unequal"),
    (500, 30, "unequal"),
    (200, 500, "unequal"),
    (200, 15, "skewed, unequal"),
    (200, 15, "heavy tails"),
    (200, 15, "skewed, binomial"),
    (200, 15, "skewed, poisson"),
]
PLANTED = [
    *((table, "gaussian", "plain") for table in ("tissue", "speech", "cells", "ad")),
    *((table, "gaussian", "rough") for table in ("cells", "speech")),
    ("tissue", "gaussian", "dense"),
    ("cells", "gaussian", "groups"),
    ("cells", "gaussian", "subjects"),
    ("ad", "binomial", "subjects"),
    ("tissue", "binomial", "plain"),
    ("cells", "poisson", "overdispersed"),
    ("speech", "cox", "plain"),
]


def straight_table(rng, n, p, kind):
    """Columns in correlated groups of five, of which four columns have straight effects."""
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, p // 5)).repeat(5, axis=1)
    x /= np.sqrt(2)
    noise = rng.standard_t(3, n) / np.sqrt(3) if "heavy" in kind else rng.normal(size=n)
    if "unequal" in kind:
        noise *= np.exp(0.5 * x[:, 0] - 0.25)
    if "skewed" in kind:
        x = (np.exp(0.8 * x) - 1.38) / 1.3
    eta = x[:, np.linspace(0, p - 1, 4).astype(int)] @ [0.8, -0.6, 0.5, 0.4]
    y = eta + noise
    if "binomial" in kind:
        y = 1.0 * (rng.logistic(size=n) < 1.5 * eta)
    if "poisson" in kind:
        y = rng.poisson(np.exp(1 + eta / 5) * rng.gamma(4, 1 / 4, n))
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def on_straight_truth(seed, design):
    (n, p, kind), rng = design, np.random.default_rng(seed)
    data, new = straight_table(rng, n, p, kind), straight_table(rng, NEW_ROWS, p, kind)
    family = next((name for name in ("binomial", "poisson") if name in kind), "gaussian")

    def loss(**options):
        fit = scvstats.scv_gs("y ~ .", data, family=family, **options)
        return (
            scvstats.evaluate(fit, new)
            .table["deviance" if family == "binomial" else "error"]
            .iloc[0]
        )

    if scvstats.scv_gs("y ~ .", data, family=family, curves=True).curves.empty:
        return {"added": 0, "plain": 1, "averaged": 1}  # The fits are then the same.
    return {
        "added": 1,
        "plain": loss(curves=True) / loss(),
        "averaged": loss(curves=True, average=True) / loss(average=True),
    }


def straight(runs=200):
    simulate(
        "Sets with a curve, and the loss over the straight fit's", on_straight_truth, runs, STRAIGHT
    )


def on_planted_lines(seed, design):
    planted = plant(seed, *design)
    fit = scvstats.scv_gs(planted.formula, planted.data, curves=True, **planted.options)
    return {"added": not fit.curves.empty}


def planted(runs=100):
    simulate("Straight effects planted in real columns", on_planted_lines, runs, PLANTED)


def curved_truth(x, shape):
    """Three shapes of truth in standard normal columns, each with an SD of about 1."""
    if shape == "kink":
        return np.maximum(x[:, 0] - 0.4, 0) * 2 + 0.7 * x[:, 1]
    if shape == "product":
        return np.abs(x[:, 0]) + 0.5 * x[:, 1] + 0.6 * x[:, 1] * x[:, 2] + 0.5 * x[:, 3] - 0.8
    return np.sin(1.5 * x[:, 0]) + 0.4 * x[:, 1] ** 2 + np.tanh(x[:, 2]) - 0.4


def on_intervals(seed, design):
    (n, shape, family), rng = design, np.random.default_rng(seed)
    x = rng.normal(size=(n + NEW_ROWS, 10))
    eta = curved_truth(x, shape)
    means, y = eta, eta + rng.normal(0, 0.7, len(x))
    if family == "binomial":
        means, y = 1 / (1 + np.exp(-1.5 * eta)), rng.logistic(size=len(x)) < 1.5 * eta
    data, covered = pd.DataFrame(x).add_prefix("x").assign(y=y), {}
    for name, average in [("plain", False), ("averaged", True)]:
        fit = scvstats.scv_gs("y ~ .", data[:n], curves=True, average=average)
        if fit.curves.empty:
            return {"curved": 0}
        frame = fit.get_prediction(data[n:]).summary_frame()
        for kind, values in [("mean", means), ("obs", y)][: 1 + (family == "gaussian")]:
            lower, upper = frame[f"{kind}_ci_lower"], frame[f"{kind}_ci_upper"]
            covered[f"{kind}, {name}"] = np.mean((lower <= values[n:]) & (values[n:] <= upper))
    return {"curved": 1} | covered


def intervals(runs=15):
    designs = [(n, shape, "gaussian") for n in (200, 1000) for shape in SHAPES]
    designs += [(1000, shape, "binomial") for shape in SHAPES]
    simulate("Coverage of 95% intervals in curved fits", on_intervals, runs, designs)


def on_findings(seed, design):
    """One planted column becomes a U, and another a threshold. A third multiplies the first."""
    (table, family), rng = design, np.random.default_rng([seed, 3])
    x = columns(table)
    varied = np.flatnonzero([len(np.unique(each)) > len(x) / 2 for each in x.T])
    true = rng.choice(varied, 4, replace=False)
    u, step, line, other = x.T[true].clip(-3, 3)
    parts = [
        np.abs(u - np.median(u)),
        np.maximum(step, np.median(step)),
        x[:, true[2]],
        x[:, true[3]],
        line * other,
    ]
    sizes = rng.choice([-1, 1], len(parts)) * rng.uniform(6, 10, len(parts)) / np.sqrt(len(x))
    eta = FAMILIES[family] * sizes @ [(each - each.mean()) / each.std() for each in parts]
    left, response = respond(rng, family, eta, rng.normal(size=len(x)))
    data, figures = pd.DataFrame(x).add_prefix("x").assign(**response), {}
    names = {f"x{column}" for column in true}
    for name, curves in [("straight", False), ("curved", True)]:
        fit = scvstats.scv_gs(f"{left} ~ .", data, family=family, curves=curves)
        found = list(map(set, fit.findings.variables))
        figures[f"false, {name}"] = np.mean([names.isdisjoint(each) for each in found] or [0])
        figures[f"U found, {name}"] = any(f"x{true[0]}" in each for each in found)
    listed = [names.isdisjoint(each) for each in fit.curves.variables]
    return figures | {"with curves": bool(listed), "of other columns": np.mean(listed or [0])}


def findings(runs=50):
    designs = [(table, "gaussian") for table in ("tissue", "speech", "cells", "ad")]
    designs += [("cells", "binomial"), ("ad", "cox")]
    simulate("Curves planted in real columns", on_findings, runs, designs)


def timed_table(n, p, truth):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p))
    eta = x[:, :5].sum(axis=1) + (truth == "curved") * 2 * curved_truth(x[:, 3:], "product")
    data = pd.DataFrame(x).add_prefix("x")
    return data.assign(y=eta + rng.normal(size=n))


def memory(left, n, p, average, curves):
    options = {"average": average == "True", "curves": curves == "True"}
    scvstats.scv_gs(f"{left} ~ .", timed_table(300, 10, "curved"), **options)
    data = timed_table(int(n), int(p), "curved")
    added = added_memory(lambda: scvstats.scv_gs(f"{left} ~ .", data, **options))
    print(added / data.memory_usage().sum())


def speed():
    for left, (n, p), average in product(("y", "I(y > 0)"), SIZES, (False, True)):
        ratios = []
        for truth in ("straight", "curved"):
            fit = partial(scvstats.scv_gs, f"{left} ~ .", timed_table(n, p, truth), average=average)
            repeats = 5 if left == "y" else 1
            ratios.append(seconds(partial(fit, curves=True), repeats) / seconds(fit, repeats))
        added = [
            in_new_process([__file__], "memory", left, n, p, average, each)
            for each in (True, False)
        ]
        print(
            f"{left}, {n:,} x {p:,}, average={average}: {ratios[0]:.1f} times the time on a "
            f"straight truth, {ratios[1]:.1f} on a curved one; {added[0]:.1f} times the data's "
            f"memory, against {added[1]:.1f}",
            flush=True,
        )


def hint():
    """The share of a default fit's first summary that goes on asking whether curves would help."""
    tables = {
        f"{n:,} x {p:,}": timed_table(n, p, "straight") for n, p in [(100, 10), (1000, 50), *SIZES]
    }
    for (name, data), left in product(tables.items(), ("y", "I(y > 0)")):
        fits = [scvstats.scv_gs(f"{left} ~ .", data) for _ in range(6)]
        check = seconds(map(attrgetter("_would_curve"), fits).__next__)
        rest = seconds(map(methodcaller("summary"), fits).__next__)
        print(f"{left}, {name}: {check / (check + rest):.1%} of {check + rest:.2f} s", flush=True)


if __name__ == "__main__":
    parts = straight, planted, findings, intervals, speed, memory, hint
    arguments = [int(each) if each.isdigit() else each for each in sys.argv[2:]]
    {part.__name__: part for part in parts}[sys.argv[1]](*arguments)
