import numpy as np
import pandas as pd

from scvstats._formula.design import build_design
from scvstats._formula.needs import Needs


def design(formula, data, caller=None, **options):
    needs = Needs("none" if str(formula).startswith("~") else "family")
    return build_design(formula, data, needs, caller=caller or {}, **options)


def matrix(formula, data, **options):
    built = design(formula, data, **options)
    return pd.DataFrame(built.x, built.index, built.blueprint.names)


def names(formula, data, **options):
    return design(formula, data, **options).blueprint.names


def notes(formula, data, **options):
    return " ".join(map(str, design(formula, data, **options).warnings))


def noise(n, p, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p))).add_prefix("x")


def repeated(seed):
    """Noise on 30 subjects of ten nearly equal rows, and each row's subject."""
    rows = noise(30, 13, seed).loc[np.arange(300) // 10].reset_index(drop=True)
    data = (rows + 0.1 * noise(300, 13, seed + 99)).rename(columns={"x0": "y"})
    return data, np.arange(300) // 10


def trial(n=400, seed=0):
    """The new arm lowers y by 1 at the age of 60 in women, by more in the old, and less in men."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "arm": pd.Categorical(rng.choice(["old", "new"], n), ["old", "new"]),
            "sex": rng.choice(["f", "m"], n),
            "site": rng.choice(["a", "b", "c"], n),
            "x0": rng.normal(size=n),
        }
    )
    data["age"] = rng.normal(60, 10, n) + 4 * (data.sex == "m")
    effect = -1 - 0.08 * (data.age - 60) + (data.sex == "m")
    return data.assign(y=(data.arm == "new") * effect + 0.03 * (data.age - 60) + rng.normal(size=n))
