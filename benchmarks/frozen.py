"""Every method's answers on seeded tables, to show that a change of the code changed none.

    python benchmarks/frozen.py record before.pickle     # on the old commit
    python benchmarks/frozen.py compare before.pickle    # on the new one

A further argument limits either to the cases whose names match it. Numbers are compared to the
last bit, so both runs need the same machine and libraries, and one BLAS thread.
"""

import pickle
import re
import sys
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

import scvstats
from scvstats import estimators

ARCHIVES = Path(__file__).parents[1] / "tests" / "archives"
FAMILIES = ("gaussian", "binomial", "poisson", "multinomial", "cox", "shares", "rates")
SHAPES = {"tall": (240, 12), "wide": (72, 100), "wider": (150, 1_200), "taller": (30_000, 12)}
VARIANTS = ("plain", "weights", "groups", "factors", "gaps", "keep", "series", "separated", "all")
REGRESSIONS = {
    "scv_gs": scvstats.scv_gs,
    "averaged": partial(scvstats.scv_gs, average=True),
    "scv_lv": scvstats.scv_lv,
    "lasso": partial(scvstats.penalized, cv=4),
    "ebic": partial(scvstats.penalized, penalty="scad", tune="ebic"),
    "csuv": partial(scvstats.csuv, n_resamples=6),
}
OPTIONS = {
    "paper": partial(scvstats.scv_gs, rule="paper"),
    "paper_averaged": partial(scvstats.scv_gs, rule="paper", average=True),
    "whole": partial(scvstats.scv_gs, latent_only=True, latent="pca", ties="breslow"),
    "counted": partial(scvstats.scv_gs, n_clusters=3),
    "mcp": partial(scvstats.penalized, penalty="mcp", cv=3, by="term"),
    "relaxed": partial(scvstats.penalized, penalty="relaxed", cv=3, tune="cv_1se"),
    "ridge": partial(scvstats.penalized, penalty="ridge", cv=3, by="term"),
    "enet": partial(scvstats.penalized, penalty="enet", lambdas=[0.1, 0.05], ties="breslow"),
    "best": partial(scvstats.best_penalized, cv=3),
    "halves": partial(scvstats.best_penalized, by="half_cv", n_resamples=2, cv=3),
    "csuv_paper": partial(scvstats.csuv, n_resamples=4, rule="paper", q=5, select="s"),
    "csuv_foreign": partial(scvstats.csuv, n_resamples=4, methods=[lambda x, y: [0, 1, 5]]),
}
RIVALS = {
    "scv": scvstats.scv_gs,
    "ebic": partial(scvstats.penalized, tune="ebic"),
    "ridge": Ridge(),
    "poisson": PoissonRegressor(),
    "logistic": LogisticRegression(),
}
FIELDS = ("nobs", "linkage", "ridge", "measure", "failures")


def problem(shape, family, variant):
    """A formula, a table with groups of four correlated columns, and the call's options."""
    (n, p), rng = SHAPES[shape], np.random.default_rng(list(f"{shape}{family}{variant}".encode()))
    has = {variant} | (
        {"weights", "groups", "factors", "gaps", "keep"} if variant == "all" else set()
    )
    x = 0.85 * rng.normal(size=(n, p // 4)).repeat(4, axis=1) + 0.5 * rng.normal(size=(n, p))
    x[:, -2:] = rng.normal(size=(n, 2))
    eta = 0.3 * x[:, :4].sum(axis=1) - x[:, 5] + 0.9 * x[:, -1]
    data, terms, options = pd.DataFrame(x).add_prefix("x"), ".", {}
    if "groups" in has:
        options["groups"] = np.arange(n) // 3
        eta += rng.normal(size=n)[options["groups"]]
    if "series" in has:
        data.index = pd.date_range("2000", periods=n)
        eta += 2 * np.sin(np.arange(n) / 5)
    if "factors" in has:
        data["g"] = rng.choice([*"abcde"], n, p=[0.3, 0.3, 0.25, 0.1, 0.05])
        data["h"] = rng.choice([*"uvw"], n)
        eta += 2 * (data.g == "a").to_numpy() + 2 * np.sin(2 * x[:, 8])
        terms += " - x8 + ns(x8, df=3) + h:x5"
    if "keep" in has:
        options["keep"] = ["x4", "x9"]
        terms += " + offset(x7 / 5)" * (family != "multinomial")
    if "weights" in has:
        options["weights"] = rng.uniform(0.5, 2, n)
    if "separated" in has:
        data["flag"] = 1.0 * (rng.random(n) < 0.25)
        eta = 2 * eta - 40 * data.flag.to_numpy()
    if "gaps" in has:
        data.iloc[:, :8] = data.iloc[:, :8].mask(rng.random((n, 8)) < 0.15)

    left, trials = "y", rng.integers(2, 9, n)
    if family == "cox":
        time, end = rng.exponential(np.exp(-eta)), rng.exponential(4, n)
        left, data["event"] = "Surv(y, event)", 1 * (time < end)
        data["y"] = np.minimum(time, end).round(1) + 0.1
    elif family == "multinomial":
        utilities = rng.gumbel(size=(n, 3)) + np.outer(eta, [1, 0, -1])
        data["y"] = np.array([*"pqr"])[utilities.argmax(axis=1)]
    elif family == "shares":
        data["y"] = rng.binomial(trials, 1 / (1 + np.exp(-eta))) / trials
        options |= {"weights": trials, "family": "binomial"}
    elif family == "rates":
        data["y"] = rng.poisson(trials * np.exp(eta / 3)) / trials
        options |= {"weights": trials, "family": "poisson"}
    elif family == "poisson":
        data["y"], options["family"] = rng.poisson(np.exp(eta / 2 + rng.normal(0, 0.4, n))), family
    else:
        data["y"] = eta + rng.normal(size=n) if family == "gaussian" else rng.logistic(size=n) < eta
    return f"{left} ~ {terms}", data, options


def cases():
    """By name, a function that gives the answers."""
    found = {}

    def add(name, method, shape, family, variant, plots=False):
        found[f"{name} {shape} {family} {variant}"] = partial(
            regression, method, shape, family, variant, plots
        )

    for family in FAMILIES:
        for shape in ("tall", "wide"):
            for variant in VARIANTS:
                for name, method in REGRESSIONS.items():
                    if name in ("scv_gs", "averaged") or variant in ("plain", "groups", "all"):
                        add(
                            name,
                            method,
                            shape,
                            family,
                            variant,
                            (shape, variant) == ("tall", "all"),
                        )
            for name, method in OPTIONS.items():
                add(name, method, shape, family, "factors" if shape == "tall" else "keep")
        add("gaussianized", partial(scvstats.scv_gs, gaussianize=True), "wide", family, "plain")
        for variant in ("plain", "weights", "groups", "factors", "gaps"):
            add("compare", partial(scvstats.compare, RIVALS, cv=3), "tall", family, variant)
        found[f"offset {family}"] = partial(compared_with_offset, family)
        found[f"origin {family}"] = partial(through_origin, family)
        found[f"responses {family}"] = partial(every_family_of, family)
    for family in FAMILIES[:5]:
        for shape in ("wider", "taller"):
            for name in ("scv_gs", "lasso"):
                add(name, REGRESSIONS[name], shape, family, "plain")
    for variant in ("plain", "gaps", "series"):
        for name in ("cluster_variables", "smocl", "mocl", "gaussianize", "copula_graph"):
            found[f"{name} {variant}"] = partial(unsupervised, name, variant)
        add("dcor_screen", scvstats.dcor_screen, "wider", "gaussian", variant)
        add("shrunken_centroids", scvstats.shrunken_centroids, "wide", "multinomial", variant)
    for tune in ("cv", "stars"):
        found[f"copula_graph {tune}"] = partial(unsupervised, "copula_graph", "gaps", tune=tune)
    add("permuted", partial(scvstats.dcor_screen, test="permutation"), "wide", "binomial", "gaps")
    for name in ("cluster_variables", "smocl", "copula_graph"):
        found[f"{name} groups"] = partial(unsupervised, name, "groups")
    for name, method in REGRESSIONS.items():
        found[f"tecator {name}"] = partial(tecator, method)
    found |= {f"estimator {name}": partial(estimator, name) for name in estimators.__all__}
    return found | {
        f"archive {p.stem}": partial(archive, p) for p in sorted(ARCHIVES.glob("*.zip"))
    }


def regression(method, shape, family, variant, plots):
    formula, data, options = problem(shape, family, variant)
    return answers(method(formula, data, **options), data.head(9), plots)


def compared_with_offset(family):
    formula, data, options = problem("tall", family, "plain")
    return answers(scvstats.compare(RIVALS, f"{formula} + offset(x7 / 5)", data, **options), data)


def through_origin(family):
    formula, data, options = problem("tall", family, "factors")
    return answers(scvstats.penalized(f"{formula} - 1", data, cv=3, **options), data.head(9))


def every_family_of(kind):
    """One kind of response, read by each family, including those that refuse it."""
    formula, data, options = problem("tall", kind, "plain")
    tables = {"whole": data, "two": data.assign(y=np.where(data.x0 > 0, 3, 5))}
    return {
        f"{name} {family}": attempt(
            lambda t=table, f=family: scvstats.scv_gs(
                formula, t, **options | {"family": f}
            ).summary()
        )
        for name, table in tables.items()
        for family in ("auto", *FAMILIES[:5])
    }


def unsupervised(name, variant, **more):
    _, data, options = problem("tall", "gaussian", variant)
    return answers(getattr(scvstats, name)("~ .", data, **options, **more), data.head(9), True)


def tecator(method):
    data = scvstats.datasets.load_tecator()
    return answers(method("fat ~ . - water - protein", data), data.head(9))


def estimator(name):
    family = "multinomial" if name in ("SCVClassifier", "ShrunkenCentroids") else "gaussian"
    data = problem("tall", family, "plain")[1]
    x, fitted = data.drop(columns="y"), getattr(estimators, name)()
    fitted.fit(x, data.y)
    names = [each for each in ("predict", "predict_proba", "transform") if hasattr(fitted, each)]
    return {each: plain(getattr(fitted, each)(x)) for each in names}


def archive(path):
    return answers(scvstats.load(path), pd.read_csv(ARCHIVES / "input.csv").head(3))


def answers(fit, new, plots=False):
    """All that a result says, and what it says once saved without its rows."""
    properties = [
        name
        for name in dir(type(fit))
        if isinstance(getattr(type(fit), name), property | cached_property) and name[0] != "_"
    ]
    asked = {name: partial(getattr, fit, name) for name in {*properties, *FIELDS} - {"family"}}
    asked |= {
        "summary": lambda: fit.summary(),
        "tidy": lambda: fit.tidy(),
        "predict": lambda: fit.predict(new),
        "transform": lambda: fit.transform(new),
        "intervals": lambda: fit.get_prediction(new).summary_frame(),
        "survival": lambda: fit.predict_survival(new, [0.3, 1]),
        "limits": lambda: fit.conf_int(0.1),
        "covariance": lambda: fit.cov_params(fit.model.exog_names[:5]),
        "t_test": lambda: fit.t_test(np.eye(len(fit.effects))[:4]).summary_frame(),
        "wald_test": lambda: fit.wald_test(np.eye(len(fit.effects))[1:3]).pvalue,
        "summary_col": lambda: scvstats.summary_col([fit], stars=True),
        "saved": lambda: reopened(fit, new),
    }
    if plots:
        asked |= {f"plot {kind}": partial(drawn, fit, kind) for kind in fit.plot_kinds}
    if isinstance(fit, scvstats.ComparisonResults):  # These hold its times.
        del asked["summary"], asked["saved"]
        asked["table"] = lambda: fit.table.drop(columns="seconds")
    return {name: attempt(asked[name]) for name in sorted(asked)}


def reopened(fit, new):
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder, "fit"), remove_data=True)
        saved = scvstats.load(Path(folder, "fit"))
    return [attempt(saved.summary), attempt(lambda: saved.get_prediction(new).summary_frame())]


def drawn(fit, kind):
    ax = fit.plot(kind)
    lines = [line.get_xydata() for line in ax.lines]
    shapes = [path.vertices for each in ax.collections for path in each.get_paths()]
    words = [ax.get_title(), ax.get_xlabel(), ax.get_ylabel(), *map(str, ax.get_yticklabels())]
    plt.close("all")
    return [*lines, *shapes, *words]


def attempt(function):
    """A refusal is an answer too."""
    try:
        return plain(function())
    except AttributeError:  # Not every result answers every question.
        return None
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def plain(value):
    """Nested lists and dicts of text and arrays."""
    if isinstance(value, pd.DataFrame):
        return [
            plain(value.index),
            *(plain(column) for _, column in value.iloc[:, :60].items()),
        ]
    if isinstance(value, pd.Series):
        return [str(value.name), str(value.dtype), plain(value.index), plain(value.to_numpy())]
    if isinstance(value, pd.Index) and value.dtype.kind == "f":
        return [str(value.names), value.to_numpy()]
    if isinstance(value, pd.Index):
        return str([value.names, *value[:2_000]])
    if isinstance(value, np.ndarray | float):
        return np.asarray(value) if np.asarray(value).dtype.kind == "f" else str(value.tolist())
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if type(value).__module__.startswith("statsmodels"):
        return [plain(value.params), plain(value.bse)]
    return str(value)


def run(case):
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("always")
        found = attempt(case)
    ours = [str(each.message) for each in given if each.category.__module__.startswith("scvstats")]
    return (found if isinstance(found, dict) else {"fit": found}) | {"warnings": sorted(set(ours))}


def gap(old, new):
    """The largest difference, over the size of the array that it is in. Text is same or not."""
    if type(old) is not type(new):
        return np.inf
    if isinstance(old, list):
        return max(map(gap, old, new), default=0) if len(old) == len(new) else np.inf
    if isinstance(old, dict):
        return gap([*old, *old.values()], [*new, *new.values()])
    if not isinstance(old, np.ndarray):
        return 0 if old == new else np.inf
    if np.array_equal(old, new, equal_nan=True):
        return 0
    finite = np.isfinite(old)
    if old.shape != new.shape or not np.array_equal(old[~finite], new[~finite], equal_nan=True):
        return np.inf
    return np.nan_to_num(
        np.abs(old[finite] - new[finite]).max() / np.abs(old[finite]).max(), nan=np.inf
    )


def main(action, path, pattern=""):
    before = pickle.loads(Path(path).read_bytes()) if action == "compare" else None
    chosen = {
        name: case
        for name, case in cases().items()
        if re.search(pattern, name) and (before is None or name in before)
    }
    found = dict(zip(chosen, Parallel(-1)(map(delayed(run), chosen.values())), strict=True))
    if before is None:
        Path(path).write_bytes(pickle.dumps(found))
        return print(f"{len(found):,} cases, {sum(map(len, found.values())):,} answers")
    changes = {}
    for name, now in found.items():
        gaps = {key: gap(old, now.get(key)) for key, old in before[name].items()}
        if changed := [key for key in gaps if gaps[key] > 0]:
            changes[name] = max(gaps.values()), sorted(changed, key=gaps.get, reverse=True)
    for name, (size, keys) in sorted(changes.items(), key=lambda item: -item[1][0]):
        print(f"{size:8.1e}  {name}: {', '.join(keys[:6])}")
    print(f"{len(found) - len(changes):,} of {len(found):,} cases are identical")


if __name__ == "__main__":
    main(*sys.argv[1:])
