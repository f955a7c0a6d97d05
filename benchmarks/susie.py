"""R's susieR, at its defaults, on planted data sets.

It is Gaussian only. So it gets a yes/no response as 0 and 1, counts as they are, and survival times
as the martingale residuals of the model without terms.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

SCRIPT = """
suppressMessages({library(susieR); library(survival)}); a <- commandArgs(TRUE)
n <- as.integer(a[1]); p <- as.integer(a[2]); width <- as.integer(a[3])
for (file in a[-(1:3)]) {
  table <- matrix(readBin(file, "double", n * (p + width)), n); y <- table[, p + 1]
  if (width == 2) y <- residuals(coxph(Surv(y, table[, p + 2]) ~ 1))
  x <- table[, 1:p]
  seconds <- system.time(fit <- suppressWarnings(suppressMessages(susie(x, y))))[["elapsed"]]
  sets <- vapply(fit$sets$cs, function(set) paste0("[", toString(set - 1), "]"), "")
  signs <- vapply(seq_along(sets), function(k) {
    effects <- (fit$alpha * fit$mu)[fit$sets$cs_index[k], fit$sets$cs[[k]]]
    paste0("[", toString(sign(effects)), "]")
  }, "")
  cat("[[", toString(sets), "], [", toString(signs), "], ", seconds, "]\\n", sep = "")
}
"""


class CredibleSets(NamedTuple):
    """Each set's columns and the signs of their effects, and the time that the fit took."""

    columns: list
    signs: list
    seconds: float


def credible_sets(planted):
    """The result for each of several data sets of one design."""
    n, p = planted[0].x.shape
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(planted))]
        for each, file in zip(planted, files, strict=True):
            each.data.to_numpy(float).T.tofile(file)
        shape = n, p, planted[0].data.shape[1] - p
        command = ["Rscript", "-e", SCRIPT, *map(str, shape), *files]
        output = subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"})
    return [CredibleSets(*json.loads(line)) for line in output.splitlines()]
