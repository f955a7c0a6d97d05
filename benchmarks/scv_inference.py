"""Error rate, power and coverage of scv_gs on the paper's simulation."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import scvstats
from scvstats.datasets import make_scv_simulation


def null_run(seed, rule, n_noise):
    warnings.simplefilter("ignore", scvstats.ScvstatsWarning)
    data = make_scv_simulation(n_noise=n_noise, rng=seed)[0]
    data["y"] = np.random.default_rng([seed, 1]).normal(size=len(data))
    fit = scvstats.scv_gs("y ~ .", data, rule=rule)
    return {
        "some pvalues": fit.pvalues.min() < 0.05,
        "some cluster_pvalues": fit.cluster_pvalues.min() < 0.05,
        "model_pvalue": fit.model_pvalue < 0.05,
        "some naive OLS p": fit.latent_fit.pvalues[1:].min() < 0.05,
    }


def signal_run(seed, n, n_noise):
    data, truth = make_scv_simulation(n + 500, n_noise=n_noise, rng=seed)
    fit, new = scvstats.scv_gs("y ~ .", data[:n]), data[n:]
    true, limits = truth[truth.effect > 0], fit.conf_int()
    frame = fit.get_prediction(new).summary_frame()
    power = (fit.pvalues[true.index] < 0.05).groupby(true.group).mean()
    return {
        **power.add_prefix("power, group "),
        "conf_int": true.coef.between(limits[0][true.index], limits[1][true.index]).mean(),
        "mean interval": (new[truth.index] @ truth.coef)
        .between(frame.mean_ci_lower, frame.mean_ci_upper)
        .mean(),
        "prediction interval": new.y.between(frame.obs_ci_lower, frame.obs_ci_upper).mean(),
    }


def means(run, count, *arguments):
    runs = Parallel(-1)(delayed(run)(seed, *arguments) for seed in range(1000, 1000 + count))
    return pd.DataFrame(runs).mean()


print("y independent of X: share of 400 runs with p < 0.05")
cases = [(rule, n_noise) for rule in ("adaptive", "paper") for n_noise in (0, 220)]
print(pd.DataFrame({case: means(null_run, 400, *case) for case in cases}).round(4))
print("\nPower at 0.05 and coverage of 95% intervals, 100 runs, by (n, noise columns)")
cases = [(50, 0), (50, 220), (500, 0)]
print(pd.DataFrame({case: means(signal_run, 100, *case) for case in cases}).round(3))
