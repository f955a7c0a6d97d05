"""cv.glmnet and adelie on the tables that we fit.

adelie needs an environment of its own; set ADELIE_PYTHON to that interpreter. A peer that is not
installed, or that runs past the limit, gives NaN.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

LIMIT = 900  # Seconds, after which a timed peer is stopped.
READ_IN_R = """
suppressMessages({library(glmnet); library(survival)}); a <- commandArgs(TRUE); family <- a[1]
read <- function(k) {
  from <- file(a[k], "rb"); on.exit(close(from)); shape <- readBin(from, "double", 2)
  structure(readBin(from, "double", prod(shape)), dim = shape)
}
x <- read(2); y <- read(3)
y <- switch(family, cox = Surv(y[, 1], y[, 2]), multinomial = factor(y[, 1]), y[, 1])
tuned <- function(x, y, ...) cv.glmnet(x, y, family = family, type.multinomial = "grouped", ...)
"""
TIME_IN_R = """
grid <- if (length(a) > 3) read(4)[, 1]
run <- function() system.time(tuned(x, y, lambda = grid))[["elapsed"]]
first <- run(); cat(if (first > 3) first else median(replicate(3, run())))
"""
PREDICT_IN_R = """
folds <- read(4)[, 1]; set.seed(1)
for (alpha in 1:0) for (k in sort(unique(folds))) {
  fit <- tuned(x[folds != k, ], y[folds != k], alpha = alpha)
  cat(predict(fit, x[folds == k, ], s = "lambda.min"), "")
}
"""
TIME_IN_ADELIE = """
import sys, time, adelie as ad, numpy as np
x, y, grid = (v[2:].reshape(int(v[1]), -1).T for v in map(np.fromfile, sys.argv[2:]))
x, first = np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0)), y[:, 0].copy()
glm = {
    "gaussian": lambda: ad.glm.gaussian(first), "binomial": lambda: ad.glm.binomial(first),
    "poisson": lambda: ad.glm.poisson(first),
    "cox": lambda: ad.glm.cox(0 * first, first, y[:, -1].copy()),
    "multinomial": lambda: ad.glm.multinomial(1.0 * (y == np.unique(y))),
}[sys.argv[1]]()
def run():
    start = time.perf_counter()
    ad.cv_grpnet(x, glm, n_folds=10, seed=0, min_ratio=grid.min() / grid.max(),
                 lmda_path_size=len(grid), progress_bar=False, intercept=sys.argv[1] != "cox")
    return time.perf_counter() - start
first_time = run()
print(first_time if first_time > 3 else np.median([run() for _ in range(3)]))
"""


def glmnet_seconds(family, x, y, grid=None):
    """Of ten-fold cross-validation, on its own default grid or on the one given."""
    tables = (x, y) if grid is None else (x, y, grid)
    return _run(_rscript(READ_IN_R + TIME_IN_R), family, *tables, limit=LIMIT)[0]


def adelie_seconds(family, x, y, grid):
    """The same, on a grid with the same ends and length."""
    python = os.environ.get("ADELIE_PYTHON")
    return _run(python and [python, "-c", TIME_IN_ADELIE], family, x, y, grid, limit=LIMIT)[0]


def glmnet_predictions(family, x, y, folds):
    """For the tuned lasso and ridge, each fold's linear predictors, with a column per class."""
    values = _run(_rscript(READ_IN_R + PREDICT_IN_R), family, x, y, folds).reshape(2, -1)
    width, sizes = values.shape[1] // len(folds), np.bincount(folds)
    edges = width * sizes.cumsum()[:-1]
    return [[part.reshape(width, -1).T for part in np.split(each, edges)] for each in values]


def _rscript(script):
    return shutil.which("Rscript") and ["Rscript", "-e", script]


def _run(command, family, *tables, limit=None):
    if not command:
        return np.array([np.nan])
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.bin") for number in range(len(tables))]
        for table, file in zip(tables, files, strict=True):
            values = pd.DataFrame(table).to_numpy(float)
            with file.open("wb") as out:  # Its shape, and then one column after another.
                np.array(values.shape, float).tofile(out)
                np.ascontiguousarray(values.T).tofile(out)
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        try:
            output = subprocess.check_output(
                [*command, family, *files], env=environment, timeout=limit
            )
        except subprocess.TimeoutExpired:
            print(f"({Path(command[0]).name} was stopped after {limit} s)")
            return np.array([np.nan])
    return np.array(output.split(), dtype=float)
