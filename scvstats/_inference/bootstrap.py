"""Standard errors that allow for selection: repeat the whole procedure on resampled rows."""

from functools import partial

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample
from scvstats._numerics.terms import Selector


def bootstrap(select: Selector, sample: Sample, n_boot: int, runner: Runner) -> Floats:
    """One row per replicate: the intercept, then every coefficient."""
    return np.array(runner.repeat(partial(_replicate, select, sample), n_boot, "bootstrap"))


def _replicate(select: Selector, sample: Sample, rng: np.random.Generator) -> Floats:
    rows = sample.bootstrap_rows(rng)
    return select(sample.learnt_on(rows), rows, rng).params(sample.x.shape[1])
