"""The trial that R analysed. generate.R, beside the numbers, made both."""

import json
from pathlib import Path

import pandas as pd

import scvstats

FOLDER = Path(__file__).parent / "reference" / "clinical"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
RIGHT = "x1 + x2 + x3 + grade"
COLUMNS = ["x1", "x2", "x3", "grade[T.b]", "grade[T.c]"]  # In R's order.


def halves():
    trial = pd.read_csv(FOLDER / "trial.csv")
    return trial[:200].copy(), trial[200:].copy()


def unpenalised(formula, data=None, **options):
    data = halves()[0] if data is None else data
    return scvstats.penalized(formula, data, lambdas=0, tol=1e-11, tune="ebic", **options)
