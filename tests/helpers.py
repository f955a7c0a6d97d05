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
