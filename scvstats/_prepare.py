"""The first step of every method: from the keywords that all share to a design and a sample."""

import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from scvstats._arguments import check_choice, check_count, check_rng
from scvstats._formula.design import Design, build_design
from scvstats._formula.needs import Needs
from scvstats._numerics.parallel import Runner
from scvstats._numerics.resample import Sample
from scvstats._numerics.scores import Scoring
from scvstats._results.base import Model, Training
from scvstats.exceptions import ScvstatsError

_MIN_SUBJECTS = 4  # Two in each half of a split.


@dataclass(frozen=True, eq=False)
class Prepared:
    """The design, the rows as numerics take them, and the way to run replicates."""

    design: Design
    sample: Sample
    runner: Runner

    def basics(self, cautions: Sequence[Warning] = (), keeps_rows: bool = True) -> dict[str, Any]:
        """The fields of every result. The method's ``cautions`` are given, and kept as notes."""
        give_warnings(cautions)
        design = self.design
        return {
            "model": Model.of(design, cautions, keeps_rows),
            "nobs": len(design.x),
            "training": Training(self.sample, design.index, design.positions)
            if keeps_rows
            else None,
        }


def prepare(needs: Needs, arguments: Mapping[str, Any]) -> Prepared:
    """``arguments`` is the public function's ``locals()``. Some keywords may be absent."""
    given = {"gaussianize": False, "rng": 0, "n_jobs": None, "progress": False, **arguments}
    runner = _make_runner(given["rng"], given["n_jobs"], given["progress"])
    check_choice("gaussianize", given["gaussianize"], (True, False))
    if given["gaussianize"]:
        needs = replace(needs, scoring=needs.scoring or Scoring())
    design = build_design(
        given["formula"],
        given["data"],
        needs,
        caller=_callers_variables(given["eval_env"]),
        max_columns=check_count("max_columns", given["max_columns"]),
        **{name: given[name] for name in ("missing", "groups", "strata") if name in given},
    )
    give_warnings(design.warnings)
    return Prepared(design, _sample_of(design), runner)


def give_warnings(cautions: Sequence[Warning]) -> None:
    """Warn from the user's own line."""
    for caution in cautions:
        warnings.warn(caution, stacklevel=_callers_frame()[1])


def refuse_past(limit: int, design: Design, remedy: str) -> None:
    """For methods that need memory for every pair of variables."""
    if design.x.shape[1] > check_count("max_variables", limit):
        raise ScvstatsError(
            f"There are {design.x.shape[1]:,} variables and this method's limit is {limit:,}, "
            f"since it needs memory for every pair. {remedy}, or raise max_variables."
        )


def _callers_frame() -> tuple[FrameType, int]:
    """The nearest frame outside the package, and how many calls above this one it is."""
    frame, depth, package = sys._getframe(), 0, Path(__file__).parent
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def _callers_variables(eval_env: Any) -> Mapping[str, Any]:
    if isinstance(eval_env, Mapping):
        return eval_env
    try:
        frame = sys._getframe(_callers_frame()[1] - 1 + check_count("eval_env", eval_env, 0))
    except (ValueError, OverflowError):
        raise ScvstatsError(
            f"eval_env must be a mapping or a depth within the call stack, not {eval_env!r}."
        ) from None
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def _sample_of(design: Design) -> Sample:
    y, intercept = design.response.values, design.blueprint.intercept
    sample = Sample(design.x, y, design.groups, design.strata, intercept, design.scored)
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
    return sample


def _make_runner(rng: Any, n_jobs: int | None, progress: Any) -> Runner:
    """The seed is drawn now, so that work done later does not depend on when it is asked for."""
    check_choice("progress", progress, ("auto", True, False))
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ScvstatsError(f"n_jobs must be None, a count, or -1 for all cores, not {n_jobs!r}.")
    return Runner(int(check_rng(rng).integers(2**63)), n_jobs, progress)
