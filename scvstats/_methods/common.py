"""The first steps of every method: shared keywords to a design and a way to run replicates."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count, check_rng
from scvstats._core.parallel import Progress, Runner
from scvstats._core.resample import Sample
from scvstats._formula.design import Design, build_design
from scvstats._formula.namespace import caller_variables
from scvstats._formula.needs import Needs
from scvstats._results.base import Training
from scvstats._results.regression import Resampling
from scvstats._scores import Scoring
from scvstats.exceptions import ScvstatsError

_MIN_SUBJECTS = 4


def read_design(
    formula: str,
    data: Any,
    needs: Needs,
    eval_env: int | Mapping[str, Any],
    max_columns: int,
    **options: Any,
) -> Design:
    """Build the design and give its warnings. Call this from the public function itself."""
    caller, limit = caller_variables(eval_env), check_count("max_columns", max_columns)
    design = build_design(formula, data, needs, caller=caller, max_columns=limit, **options)
    give_warnings(design.warnings, stacklevel=3)
    return design


def give_warnings(cautions: Iterable[Warning], stacklevel: int = 2) -> None:
    """Warn as if from the caller, to whom ``stacklevel`` is relative."""
    for caution in cautions:
        warnings.warn(caution, stacklevel=stacklevel + 1)


def scoring_if(gaussianize: bool) -> Scoring | None:
    """The default normal scores, if they are asked for."""
    check_choice("gaussianize", gaussianize, (True, False))
    return Scoring() if gaussianize else None


def refuse_past(limit: int, design: Design, remedy: str) -> None:
    """For methods that need memory for every pair of variables."""
    if design.x.shape[1] > check_count("max_variables", limit):
        raise ScvstatsError(
            f"There are {design.x.shape[1]:,} variables and this method's limit is {limit:,}, "
            f"since it needs memory for every pair. {remedy}, or raise max_variables."
        )


def training_of(design: Design) -> Training:
    """The rows used, checked to be fit for resampling."""
    sample = Sample(
        design.x,
        design.response.values,
        design.groups,
        design.strata,
        design.blueprint.intercept,
        design.scored,
    )
    if sample.n_subjects < _MIN_SUBJECTS:
        raise ScvstatsError(
            f"groups has {sample.n_subjects} different values, and resampling needs at least "
            f"{_MIN_SUBJECTS}. Use it as a factor in the formula instead."
        )
    if sample.groups is not None and sample.strata is not None:
        pairs = np.unique(np.column_stack([sample.groups, sample.strata]), axis=0)
        if len(pairs) > sample.n_subjects:
            raise ScvstatsError(
                "strata differs between rows of one subject in groups, and a subject cannot be "
                "split. Use strata that describe whole subjects."
            )
    return Training(sample, design.index, design.positions)


def make_runner(rng: Seed, n_jobs: int | None, progress: Progress) -> Runner:
    """The seed is drawn now, so that work done later does not depend on when it is asked for."""
    check_choice("progress", progress, ("auto", True, False))
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ScvstatsError(f"n_jobs must be None, a count, or -1 for all cores, not {n_jobs!r}.")
    return Runner(int(check_rng(rng).integers(2**63)), n_jobs, progress)


def plan_resampling(runner: Runner, n_splits: int, n_boot: int) -> Resampling:
    """The plan for p-values and standard errors."""
    return Resampling(runner, check_count("n_splits", n_splits), check_count("n_boot", n_boot, 2))
