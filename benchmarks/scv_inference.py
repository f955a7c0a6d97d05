"""Error rate, power and coverage of scv_gs on the paper's simulation."""

import numpy as np
from measure import simulate

import scvstats
from scvstats.datasets import make_scv_simulation


def null_run(seed, case):
    rule, n_noise = case
    data = make_scv_simulation(n_noise=n_noise, rng=seed)[0]
    data["y"] = np.random.default_rng([seed, 1]).normal(size=len(data))
    fit = scvstats.scv_gs("y ~ .", data, rule=rule)
    return {
        "some pvalues": fit.pvalues.min() < 0.05,
        "some cluster_pvalues": fit.cluster_pvalues.min() < 0.05,
        "model_pvalue": fit.model_pvalue < 0.05,
        "some naive OLS p": fit.latent_fit.pvalues[1:].min() < 0.05,
    }


def signal_run(seed, case):
    n, n_noise = case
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


cases = [(rule, n_noise) for rule in ("adaptive", "paper") for n_noise in (0, 220)]
simulate("Share with p < 0.05 when y is independent of X", null_run, 400, cases)
cases = [(50, 0), (50, 220), (500, 0)]
simulate("Power at 0.05 and 95% coverage, by (n, noise columns)", signal_run, 100, cases)
