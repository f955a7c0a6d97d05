"""The first step of every method: from the keywords that all share to a design and a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arguments import Seed, check_choice, check_count, check_rng
from scvstats._caller import callers_variables, give_warnings
from scvstats._families.registry import FAMILIES
from scvstats._formula.design import Design, build_design
from scvstats._formula.naming import read_keep
from scvstats._formula.needs import Needs
from scvstats._formula.times import read_times
from scvstats._numerics.parallel import Runner
from scvstats._numerics.progress import Progress
from scvstats._results.base import Model, Training
from scvstats._results.effects import InferenceSettings
from scvstats._sample.sample import Sample
from scvstats._selection.dependence import with_blocks, with_random_intercept, with_time_blocks
from scvstats._transforms.scores import Scoring
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_MIN_SUBJECTS = 4  # Two in each half of a split.
_MIN_HOLDERS = 3  # Of a class: with one held out, two are left to show what they share.


@dataclass(frozen=True, kw_only=True, eq=False)
class Call:
    """The keywords that methods share, as ``scv_gs`` and ``penalized`` describe them.

    The defaults are for a method that lacks the keyword.
    """

    formula: str
    data: Any
    family: str = "auto"
    weights: Any = None
    ties: str = "efron"
    keep: str | Sequence[str] | None = None
    gaussianize: bool = False
    groups: Any = None
    strata: Any = None
    missing: str
    rng: Seed = 0
    n_jobs: int | None = None
    progress: Progress = False
    eval_env: int | Mapping[str, Any]
    max_columns: int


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
            "model": Model.of(
                design, self.sample.has_level, cautions, keeps_rows, self._row_facts()
            ),
            "nobs": len(design.x),
            "_runner": self.runner,
            "_training": Training(self.sample, design.index, design.positions, design.observed)
            if keeps_rows
            else None,
        }

    def _row_facts(self) -> dict[str, str]:
        """What a summary's header says of the weights, strata, subjects and the gaps."""
        sample, facts = self.sample, {}
        if sample.weights is not None:
            facts["Weights"] = sample.family.weights_in_brief(sample.weights)
        if (strata := self.design.blueprint.strata) is not None:
            facts["Strata"] = f"{len(self.design.blueprint.variables[strata].levels or ()):,}"
        if sample.subjects.repeat:
            facts["Blocks of time" if sample.is_series else "Subjects"] = f"{sample.n_subjects:,}"
        if self.design.n_filled:
            facts["Rows filled in"] = f"{self.design.n_filled:,}"
        return facts

    def regression(self, cautions: Sequence[Warning] = ()) -> dict[str, Any]:
        """``basics``, and the fields that every regression has but for its model."""
        plan, sample = InferenceSettings(self.runner), self.sample
        return self.basics(cautions) | {
            "_plan": plan,
            "_family": sample.family,
            "_kept": sample.kept,
        }


def prepare(needs: Needs, call: Call) -> Prepared:
    """Check the shared keywords, build the design, and learn how its rows count."""
    runner = _make_runner(call.rng, call.n_jobs, call.progress)
    check_choice("gaussianize", call.gaussianize, (True, False))
    check_choice("family", call.family, ("auto", *FAMILIES))
    check_choice("ties", call.ties, ("efron", "breslow"))
    needs = replace(needs, family=replace(needs.family, name=call.family, ties=call.ties))
    if call.gaussianize:
        needs = replace(needs, scoring=needs.scoring or Scoring())
    caller = callers_variables(call.eval_env)
    with runner.step("reading the table"):
        design = build_design(
            call.formula,
            call.data,
            needs,
            caller=caller,
            runner=runner,
            missing=call.missing,
            groups=call.groups,
            strata=call.strata,
            weights=call.weights,
            max_columns=check_count("max_columns", call.max_columns),
        )
    give_warnings(design.warnings)
    sample = _sample_of(design, call.keep)
    if needs.finds_dependence:
        sample = _with_dependence(sample, design)
    notes = [*design.notes, *_how_rows_count(sample, call.weights)]
    return Prepared(replace(design, notes=notes), sample, runner)


def refuse_past(limit: int, design: Design, remedy: str) -> None:
    """For methods that need memory for every pair of variables."""
    if design.x.shape[1] > check_count("max_variables", limit):
        raise ScvstatsError(
            f"There are {design.x.shape[1]:,} variables and this method's limit is {limit:,}, "
            f"since it needs memory for every pair. {remedy}, or raise max_variables."
        )


def refuse_several_classes(prepared: Prepared, method: str) -> None:
    """For regressions that have one linear predictor."""
    response = prepared.design.response
    if response.family.n_predictors > 1:
        raise ScvstatsError(
            f"{response.name!r} has the classes {listing(response.classes or [])}, and "
            f"{method} has no "
            "multinomial family. Use scv_gs, penalized or compare, or set one class "
            "against the rest."
        )


def require_splittable(prepared: Prepared) -> None:
    """Every training part must hold each class, or some events. An ordered level may be absent."""
    sample, response = prepared.sample, prepared.design.response
    if (strata := sample.family.kinds(sample.y)) is None or sample.family.is_ordered:
        return
    names = response.classes or ["censored", "events"]
    holders = np.sum(
        sample.subjects.sums(1 * (strata == np.arange(len(names))[:, None])) > 0, axis=1
    )
    if holders[response.classes is None :].min() < _MIN_HOLDERS:
        counts = ", ".join(f"{name!r}: {count}" for name, count in zip(names, holders, strict=True))
        units = "subjects" if sample.subjects.repeat else "rows"
        raise ScvstatsError(
            f"{response.name!r} has too few "
            f"{'blocks of time' if sample.is_series else units} of one kind to "
            f"split ({counts}), and needs {_MIN_HOLDERS}. Merge rare classes, or use "
            "scv_gs, which splits nothing."
        )


def _sample_of(design: Design, keep: str | Sequence[str] | None) -> Sample:
    response = design.response
    sample = Sample(
        x=design.x,
        y=response.values,
        groups=design.groups,
        strata=design.strata,
        intercept=design.blueprint.intercept,
        scored=design.scored,
        kept=read_keep(keep, design),
        units=design.units,
        family=response.family,
        weights=design.weights,
        offset=design.offset,
    )
    if design.weights is not None and (worth := sample.row_weights.sum()) < _MIN_SUBJECTS:
        raise ScvstatsError(
            f"weights are so uneven that the rows are worth only {worth:.1f}, and a fit needs "
            f"{_MIN_SUBJECTS}. Check the largest, or trim them."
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
    return sample


def _with_dependence(sample: Sample, design: Design) -> Sample:
    """The sample with what its subjects, or else the dates in its index, imply."""
    is_regression = design.needs.response == "family"
    if sample.groups is not None:
        is_mixed = is_regression and sample.has_random_intercept
        return with_random_intercept(sample) if is_mixed else sample
    if (times := read_times(design.index)) is None:
        return sample
    if is_regression:
        return with_time_blocks(sample, times)
    if design.response.classes is not None:
        return with_blocks(sample, times, 1.0 * (sample.y == np.unique(sample.y)[:, None]))
    return with_blocks(
        sample, times, sample.x.T if design.needs.response == "none" else sample.y[None]
    )


def _how_rows_count(sample: Sample, weights: Any) -> list[str]:
    """Notes on the weights, subjects, blocks and strata of a fit."""
    notes = []
    if weights is not None and sample.weights is not None:  # The trials of cbind() need no note.
        subject = f"The weights in {weights!r}" if isinstance(weights, str) else "The weights"
        notes.append(f"{subject} {sample.family.describe_weights(sample.weights)}")
    if sample.is_series:
        notes.append(
            "The index has dates, and rows follow their predecessors (autocorrelation). So "
            f"{sample.n_subjects} blocks of adjacent times count as the independent units."
        )
    elif sample.subjects.repeat:
        notes.append(
            f"The {sample.n_subjects:,} subjects in groups count as the independent units."
        )
    if sample.correlation > 0:
        notes[-1] += (
            " Their rows are weighed as by a random intercept, with a correlation of "
            f"{min(sample.correlation, 0.99):.2f}."
        )
    if sample.strata is not None and sample.model_strata is None:
        notes.append("strata only balances the folds or splits. The model is not stratified.")
    return notes


def _make_runner(rng: Any, n_jobs: int | None, progress: Any) -> Runner:
    """The seed is drawn now, so that work done later does not depend on when it is asked for."""
    check_choice("progress", progress, ("auto", True, False))
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ScvstatsError(f"n_jobs must be None, a count, or -1 for all cores, not {n_jobs!r}.")
    return Runner(int(check_rng(rng).integers(2**63)), n_jobs, progress)
