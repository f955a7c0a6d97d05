"""Strata, late entry, ordered responses and trials, and each column by itself.

Run a part with ``python benchmarks/clinical.py planted [runs]``, or ``univariate``, ``hazards`` or
``speed``. The columns are real, and the responses are planted as in ``planted.py``.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from findings import judged
from measure import seconds, simulate
from planted import FAMILIES, Planted, plant
from scipy import stats

import scvstats

N_SITES = 8


def sites(rng, x, eta):
    """The sites differ in their baselines, and in the columns' first principal component."""
    first = np.linalg.svd(x, full_matrices=False)[0][:, 0]
    site = stats.rankdata(first / first.std() + rng.normal(size=len(x))) * N_SITES // (len(x) + 1)
    times = rng.exponential(np.exp(-eta - site / 3)) ** (1 + site % 2)
    return "Surv(time, event) ~ strata(site) +", censored(rng, times) | {"site": site}


def matched_sets(rng, x, eta):
    """One case in each set of three."""
    sets = rng.permutation(len(x)) // 3
    ranks = pd.Series(eta + rng.gumbel(size=len(x))).groupby(sets).rank(ascending=False)
    return "Surv(time, case) ~ strata(set) +", {"time": 1.0, "case": ranks == 1, "set": sets}


def late_entry(rng, x, eta):
    """The hazard grows with age, and the age at entry follows the risk."""
    entry = 3 * stats.norm.cdf(eta / eta.std() / 2 + rng.normal(size=len(x)))
    stay = np.sqrt(entry**2 + 3 * rng.exponential(np.exp(-eta))) - entry
    found = censored(rng, stay)
    return "Surv(entry, time, event) ~", found | {"entry": entry, "time": entry + found["time"]}


def episodes(rng, x, eta):
    """A subject's columns are those of another row from each of its three visits on."""
    subjects, gaps = np.arange(len(x)) // 3, rng.uniform(0.2, 1, len(x))
    stays = rng.exponential(np.exp(-eta))
    start = pd.Series(gaps).groupby(subjects).cumsum().to_numpy() - gaps
    stop, event = start + np.minimum(stays, gaps), stays < gaps
    return "Surv(start, stop, event) ~", {
        "start": start,
        "stop": stop,
        "event": event,
        "id": subjects,
    }


def levels(shares, rng, x, eta):
    latent = eta + rng.logistic(size=len(x))
    cuts = np.quantile(latent, np.cumsum(shares)[:-1])
    return "y ~", {"y": pd.Categorical(np.digitize(latent, cuts), ordered=True)}


def trials(rng, x, eta):
    counts = rng.integers(1, 16, len(x))
    hits = rng.binomial(counts, stats.logistic.cdf(eta - 0.5))
    return "cbind(hits, n - hits) ~", {"hits": hits, "n": counts}


def censored(rng, times):
    """A third are censored."""
    leaving = rng.exponential(size=len(times))
    leaving *= np.quantile(times / leaving, 2 / 3)
    return {"time": np.minimum(times, leaving), "event": times <= leaving}


# Each with its effects as a multiple of the Gaussian's, so that they are about as hard to find.
RESPONSES = {
    "sites": (sites, 1.5),
    "matched sets": (matched_sets, 2.5),
    "late entry": (late_entry, 1.4),
    "episodes": (episodes, 1.6),
    "five even levels": (partial(levels, [0.2] * 5), 2.0),
    "four uneven levels": (partial(levels, [0.65, 0.2, 0.1, 0.05]), 2.3),
    "trials": (trials, 0.9),
}


def plant_response(seed, table, name):
    plain, (respond, scale) = plant(seed, table), RESPONSES[name]
    x, coef = plain.x, scale * plain.coef
    start, response = respond(np.random.default_rng([seed, 3]), x, x @ coef)
    data = pd.DataFrame(x).add_prefix("x").assign(**response)
    options = {"groups": "id"} if "id" in response else {}
    return Planted(x, coef, plain.strong, f"{start} .", data, options)


def on_planted(seed, design):
    planted = plant_response(seed, *design)
    fit = scvstats.scv_gs(planted.formula, planted.data, **planted.options)
    found = [judged(planted, "plain", each) for each in fit.findings.itertuples()]
    effects = fit.effects.reindex([f"x{j}" for j in range(len(planted.coef))])
    covers = ((effects.lower <= planted.coef) & (planted.coef <= effects.upper)).to_numpy()
    held = {column for own, _, _ in found for column in own}
    return {
        "found": np.mean([column in held for column in np.flatnonzero(planted.strong)]),
        "false findings": np.mean([is_false for _, is_false, _ in found] or [0]),
        "findings cover": np.mean([c for _, is_false, c in found if not is_false] or [np.nan]),
        "any false test": (effects.adjusted_pvalue[~planted.strong] < 0.05).any(),
        "effects cover": covers[planted.strong].mean(),
        "zeros cover": covers[~planted.strong].mean(),
    }


def planted(runs=150, *names):
    tables = "cells", "tissue", "speech"
    designs = [(table, name) for name in names or RESPONSES for table in tables]
    simulate("Planted responses", on_planted, int(runs), designs)


def with_half_permuted(seed, design):
    """The permuted columns keep their correlations with each other, and are true nulls."""
    table, name, *variant = design
    drawn = plant(seed, *design) if name in FAMILIES else plant_response(seed, table, name)
    rng, (n, p), data = np.random.default_rng([seed, 4]), drawn.x.shape, drawn.data.copy()
    nulls = [f"x{j}" for j in rng.permutation(p)[: p // 2]]
    size = 8 if variant == ["subjects"] else 1
    data[nulls] = data[nulls].to_numpy()[rng.permutation(np.arange(n).reshape(-1, size)).ravel()]
    found = scvstats.scv_gs(drawn.formula, data, **drawn.options).univariate
    is_null, is_found = found.index.isin(nulls), found.qvalue <= 0.05
    return {
        "discoveries": is_found.sum(),
        "false discovery rate": np.sum(is_found & is_null) / max(is_found.sum(), 1),
        "nulls under 0.05": np.mean(found.pvalue[is_null] < 0.05),
    }


def univariate(runs=100):
    tables = "geno", "tissue", "speech", "cells", "ad"
    designs = [(t, name) for name in (*FAMILIES, "sites", "four uneven levels") for t in tables]
    designs += [(table, "gaussian", "rough") for table in ("geno", "speech")]
    designs += [("cells", "poisson", "overdispersed")]
    designs += [("cells", name, "subjects") for name in ("gaussian", "binomial", "cox")]
    simulate("Half of the columns permuted", with_half_permuted, int(runs), designs)


def with_proportional_hazards(seed, design):
    table, name = design
    drawn = plant(seed, *design) if name in FAMILIES else plant_response(seed, table, name)
    fit = scvstats.scv_gs(drawn.formula, drawn.data, **drawn.options)
    return {"note given": fit.proportional_hazards.pvalue["GLOBAL"] < 0.05}


def hazards(runs=200):
    designs = [(t, name) for name in ("cox", "sites", "late entry") for t in ("cells", "tissue")]
    simulate("Where hazards are proportional", with_proportional_hazards, int(runs), designs)


def timed_table(n, p):
    """One linear predictor behind every response."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, p // 5)).repeat(5, axis=1)
    eta = x[:, :20:5].sum(axis=1) / 3
    latent, found = eta + rng.logistic(size=n), censored(rng, rng.exponential(np.exp(-eta)))
    sets = rng.permutation(n) % min(1_000, n // 3)
    formulas = {
        "Gaussian": ("y ~ .", {"y": latent}),
        "Cox": ("Surv(time, event) ~ .", found),
        "10 strata": ("Surv(time, event) ~ . + strata(s)", found | {"s": sets % 10}),
        "matched strata": ("Surv(time, event) ~ . + strata(s)", found | {"s": sets}),
        "start-stop": ("Surv(s, s + time, event) ~ .", found | {"s": rng.uniform(0, 2, n)}),
        "logistic": ("y ~ .", {"y": latent > 0}),
        "ordinal": ("y ~ .", {"y": pd.qcut(latent, 5, labels=list("abcde"))}),
    }
    frame = pd.DataFrame(x).add_prefix("x")
    return {name: (formula, frame.assign(**more)) for name, (formula, more) in formulas.items()}


def speed():
    calls = {
        "scv_gs": scvstats.scv_gs,
        "with its summary": lambda *given: scvstats.scv_gs(*given).summary(),
        "penalized": scvstats.penalized,
    }
    peers = dict.fromkeys(("10 strata", "matched strata", "start-stop"), "Cox")
    peers["ordinal"], ratios = "logistic", {}
    for shape in ((200, 5_000), (3_000, 200), (30_000, 20)):
        tables = timed_table(*shape)
        for label, call in calls.items():
            names = {*peers, *peers.values()}
            times = {name: seconds(partial(call, *tables[name]), 3) for name in names}
            ratios[str(shape), label] = {k: times[k] / times[peer] for k, peer in peers.items()}
    print(f"Time over the plain Cox or logistic call's\n{pd.DataFrame(ratios).T.round(2)}\n")

    print("univariate's time over the fit's, at 200 x 5,000")
    for name, given in timed_table(200, 5_000).items():
        fits = [scvstats.scv_gs(*given) for _ in range(6)]
        own = seconds(lambda fits=fits: fits.pop().univariate)
        print(f"{name:16}{own / seconds(partial(scvstats.scv_gs, *given)):.2f}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (planted, univariate, hazards, speed)}
    for part in sys.argv[1:2] or parts:
        parts[part](*sys.argv[2:])
