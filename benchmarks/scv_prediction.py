"""Held-out loss of scv_gs on real tables, over that of the best peer.

``python benchmarks/scv_prediction.py linear [ncaa.data2.txt]`` has straight fits beside the lasso,
ridge and PLS. ``curves`` adds boosting, a forest and an Explainable Boosting Machine (EBM).
``families`` and ``tall`` have curves for counts, survival and large tables.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from learners import fit_peer, predict_by_peer
from measure import deviance
from real_tables import (
    CURVES_DEVELOPMENT,
    CURVES_FAMILIES,
    CURVES_SECOND,
    CURVES_SET_ASIDE,
    Table,
    as_numbers,
)
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import RepeatedKFold

import scvstats

# (package, table, response, a pattern for columns that are identifiers or restate the response)
# The default rule was designed with these in view.
DEVELOPMENT = [
    ("modeldata", "meats", "fat", "water|protein"),
    ("modeldata", "meats", "protein", "water|fat"),
    ("modeldata", "meats", "water", "fat|protein"),
    ("modeldata", "chem_proc_yield", "yield", ""),
    ("modeldata", "permeability_qsar", "permeability", ""),
    ("modeldata", "ad_data", "tau", "Class|Genotype"),
    ("dslabs", "tissue_gene_expression", "x.MAML1", "y"),
    ("modeldata", "ames", "Sale_Price", ""),
    ("ISLR", "Hitters", "Salary", ""),
    ("ISLR", "College", "Grad.Rate", ""),
    ("openintro", "bdims", "wgt", ""),
    ("MASS", "Boston", "medv", ""),
    ("MASS", "UScrime", "y", ""),
    ("datasets", "mtcars", "mpg", ""),
]
# These had no part in any choice.
FRESH = [
    ("modeldata", "concrete", "compressive_strength", ""),
    ("modeldata", "Chicago", "ridership", "date"),
    ("ISLR", "Credit", "Balance", "ID"),
    ("ISLR", "Auto", "mpg", "name"),
    ("MASS", "Cars93", "Price", "M.*Price|Manufacturer|Model|Make"),
    ("wooldridge", "nbasal", "lwage", "wage"),
    ("wooldridge", "lawsch85", "lsalary", "salary"),
    ("wooldridge", "mlb1", "lsalary", "salary"),
]


MOST_ROWS = 1500  # For curves, since the peers take a minute a table as it is.
LINEAR_PEERS = ["lasso", "ridge", "PLS"]
OURS = {
    "straight": {},
    "straight, averaged": {"average": True},
    "curves": {"curves": True},
    "curves, averaged": {"curves": True, "average": True},
}


def beside_linear_peers(x, y):
    warnings.simplefilter("ignore")
    errors, covered = [], []
    for train, test in RepeatedKFold(n_splits=5, n_repeats=2, random_state=0).split(x):
        spread = x[train].std(axis=0)
        z = (x - x[train].mean(axis=0)) / np.where(spread > 1e-12, spread, 1)
        data, new = pd.DataFrame(x[train]).assign(y=y[train]), pd.DataFrame(x[test])
        ours = scvstats.scv_gs("y ~ .", data).get_prediction(new)
        averaged = scvstats.scv_gs("y ~ .", data, average=True).predict(new)
        peers = [fit_peer(name, z[train], y[train], False) for name in LINEAR_PEERS]
        predictions = [ours.predicted_mean, averaged, *(each.predict(z[test]) for each in peers)]
        errors.append(np.column_stack(predictions) - y[test, None])
        low, high = ours.conf_int(obs=True).T
        covered.extend((low <= y[test]) & (y[test] <= high))
    rmse = np.sqrt(np.mean(np.vstack(errors) ** 2, axis=0))
    return *x.shape, *rmse[2:], *rmse[:2] / rmse[2:].min(), np.mean(covered)


def linear(ncaa=None):
    for title, sources in {"Development": DEVELOPMENT, "Fresh": FRESH}.items():
        loaded = {str(each): each.load() for each in (Table("gaussian", *s) for s in sources)}
        tables = {name: (as_numbers(x), y) for name, (x, y) in loaded.items()}
        if title == "Development" and ncaa:
            values = scvstats.datasets.load_ncaa(ncaa).to_numpy(float)
            tables["NCAA: y"] = values[:, :-1], values[:, -1]
        rows = Parallel(-1)(delayed(beside_linear_peers)(*table) for table in tables.values())
        frame = pd.DataFrame(
            rows, tables, ["n", "p", *LINEAR_PEERS, "plain", "averaged", "covered"]
        )
        show(title, frame, ["plain", "averaged"])


def show(title, frame, ratios):
    means = np.exp(np.log(frame[ratios].astype(float)).mean()).round(3).to_dict()
    print(f"{title}\n{frame.round(3).to_string()}\ngeometric mean {means}\n", flush=True)


def folds_of(n):
    return np.random.default_rng(0).permutation(n) % 5


def our_fits(family, x, y, name):
    """For each fold, a fit to the other rows, the held-out ones, and the seconds that it took."""
    warnings.simplefilter("ignore")
    formula, folds = "Surv(y_, event_) ~ ." if family == "cox" else "y_ ~ .", folds_of(len(y))
    data = x.assign(y_=y[:, 0], event_=y[:, 1]) if family == "cox" else x.assign(y_=y)
    for fold in range(5):
        start = time.process_time()
        fit = scvstats.scv_gs(formula, data[folds != fold], family=family, **OURS[name])
        yield fit, data[folds == fold], time.process_time() - start


def peer_predictions(table, name):
    """The out-of-fold means, and the seconds of one fit."""
    x, y = table.load(MOST_ROWS)
    means, folds, start = np.empty(len(y)), folds_of(len(y)), time.process_time()
    for fold in range(5):
        means[folds == fold] = predict_by_peer(
            name, x, y, folds != fold, table.family == "binomial"
        )
    return means, (time.process_time() - start) / 5


def beside_all_peers(table):
    """Rows with a level that their fold's fit has not seen are left out for every method."""
    (x, y), means, seconds = table.load(MOST_ROWS), {}, {}
    for name in OURS:
        fits = list(our_fits(table.family, x, y, name))
        means[name] = pd.concat(fit.predict(new, unseen="nan") for fit, new, _ in fits)
        seconds[name] = np.median([each for *_, each in fits])
    peers = [*LINEAR_PEERS[: 2 + (table.family == "gaussian")], "boosting", "forest", "EBM"]
    for name in peers:
        predicted, seconds[name] = peer_predictions(table, name)
        means[name] = pd.Series(predicted)
    means = pd.DataFrame(means).dropna()
    if table.family == "gaussian":
        losses = np.sqrt((means.sub(y[means.index], axis=0) ** 2).mean())
    else:
        losses = -np.log(means.rsub(1 - y[means.index], axis=0).abs().clip(1e-4)).mean()
    return {
        "best": losses[peers].idxmin(),
        **losses[[*OURS, "boosting", "EBM"]] / losses[peers].min(),
        "over straight": losses["curves, averaged"] / losses["straight, averaged"],
        "EBM's time, plain": seconds["EBM"] / seconds["curves"],
        "averaged": seconds["EBM"] / seconds["curves, averaged"],
        "listed": np.mean([len(fit.curves) for fit, *_ in fits]),
    }


def curves():
    sets = {
        "Development": CURVES_DEVELOPMENT,
        "Second": CURVES_SECOND,
        "Set aside": CURVES_SET_ASIDE,
    }
    for title, tables in sets.items():
        frame = pd.DataFrame(Parallel(-1)(map(delayed(beside_all_peers), tables)), map(str, tables))
        show(title, frame, list(frame)[1:-1])


def over_straight(table):
    (x, y), losses = table.load(MOST_ROWS), dict.fromkeys(OURS, 0)
    for name in OURS:
        for fit, new, _ in our_fits(table.family, x, y, name):
            eta = fit.predict(new, "linear").to_numpy()[:, None]
            losses[name] += deviance(table.family, y.reshape(len(y), -1)[new.index], eta)
    return {
        "plain": losses["curves"] / losses["straight"],
        "averaged": losses["curves, averaged"] / losses["straight, averaged"],
    }


def families():
    rows = Parallel(-1)(map(delayed(over_straight), CURVES_FAMILIES))
    frame = pd.DataFrame(rows, [f"{each} ({each.family})" for each in CURVES_FAMILIES])
    show("Held-out deviance with curves, over that without", frame, list(frame))


def tall():
    """Tables with more rows than a search for curves reads, beside histogram boosting."""
    tables = [
        Table("gaussian", "ggplot2", "diamonds", "price"),
        Table("gaussian", "modeldata", "deliveries", "time_to_delivery"),
        Table("gaussian", "AER", "CPS1988", "wage"),
        Table("gaussian", "Ecdat", "Computers", "price"),
    ]
    ratios = {}
    for table in tables:
        x, y = table.load()
        numbers, is_new = as_numbers(x), folds_of(len(y)) == 0
        boosted = HistGradientBoostingRegressor(max_iter=1000, early_stopping=True, random_state=0)
        predicted = boosted.fit(numbers[~is_new], y[~is_new]).predict(numbers[is_new])
        row = ratios[f"{table} ({len(y):,} rows)"] = {}
        for name in OURS:
            fit, new, _ = next(our_fits("gaussian", x, y, name))
            row[name] = np.linalg.norm(fit.predict(new) - y[is_new]) / np.linalg.norm(
                predicted - y[is_new]
            )
    show("RMSE on a fifth of the rows, over boosting's", pd.DataFrame(ratios).T, list(OURS))


if __name__ == "__main__":
    {part.__name__: part for part in (linear, curves, families, tall)}[sys.argv[1]](*sys.argv[2:])
