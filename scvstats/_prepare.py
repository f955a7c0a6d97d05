"""The first step of every method: from the keywords that all share to a design and a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scvstats._arguments import check_choice, check_count, check_rng
from scvstats._caller import callers_variables, give_warnings
from scvstats._families.base import COUNTED, FAMILIES
from scvstats._formula.design import Design, build_design
from scvstats._formula.naming import read_keep
from scvstats._formula.needs import Needs
from scvstats._formula.times import read_times
from scvstats._numerics.parallel import Runner
from scvstats._results.base import Model, Training
from scvstats._results.effects import InferenceSettings
from scvstats._sample.sample import Sample
from scvstats._selection.dependence import in_blocks, with_random_intercept, with_time_blocks
from scvstats._transforms.scores import Scoring
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_MIN_SUBJECTS = 4  # Two in each half of a split.
_MIN_HOLDERS = 3  # Of a class: with one held out, two are left to show what they share.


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

    def regression(self, cautions: Sequence[Warning] = ()) -> dict[str, Any]:
        """``basics``, and the fields that every regression has but for its model."""
        plan, sample = InferenceSettings(self.runner), self.sample
        return self.basics(cautions) | {"plan": plan, "family": sample.family, "kept": sample.kept}


def prepare(needs: Needs, arguments: Mapping[str, Any]) -> Prepared:
    """``arguments`` is the public function's ``locals()``. Some keywords may be absent."""
    given = {"gaussianize": False, "rng": 0, "n_jobs": None, "progress": False, **arguments}
    runner = _make_runner(given["rng"], given["n_jobs"], given["progress"])
    check_choice("gaussianize", given["gaussianize"], (True, False))
    if given["gaussianize"]:
        needs = replace(needs, scoring=needs.scoring or Scoring())
    if "family" in given:
        check_choice("family", given["family"], ("auto", *FAMILIES))
        check_choice("ties", given["ties"], ("efron", "breslow"))
        needs = replace(
            needs, family=needs.family if given["family"] == "auto" else given["family"]
        )
    design = build_design(
        given["formula"],
        given["data"],
        needs,
        caller=callers_variables(given["eval_env"]),
        max_columns=check_count("max_columns", given["max_columns"]),
        **{
            name: given[name]
            for name in ("missing", "groups", "strata", "weights")
            if name in given
        },
    )
    give_warnings(design.warnings)
    sample = _sample_of(design, given)
    if "groups" in given or needs.response != "none":  # Otherwise nothing is tested or resampled.
        sample = _with_dependence(sample, design)
    notes = [*design.notes, *_how_rows_count(sample, given)]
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
    if response.family == "multinomial":
        raise ScvstatsError(
            f"{response.name!r} has the classes {listing(response.classes or [])}, and "
            f"{method} has no "
            "multinomial family. Use scv_gs, penalized or compare, or set one class "
            "against the rest."
        )


def require_splittable(prepared: Prepared) -> None:
    """Every training part must hold each class, or some events."""
    sample, response = prepared.sample, prepared.design.response
    if (strata := sample.family.strata(sample.y)) is None:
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


def _sample_of(design: Design, given: Mapping[str, Any]) -> Sample:
    response = design.response
    shapes: dict[str, list[Any]] = {
        "cox": [given.get("ties")],
        "multinomial": [len(response.classes or ())],
    }
    families = COUNTED if response.is_counted else FAMILIES
    sample = Sample(
        x=design.x,
        y=response.values,
        groups=design.groups,
        strata=design.strata,
        intercept=design.blueprint.intercept,
        scored=design.scored,
        kept=read_keep(given.get("keep"), design),
        units=design.units,
        family=families[response.family](*shapes.get(response.family, ())),
        weights=design.weights,
        offset=design.offset,
    )
    if design.weights is not None and (worth := sample.row_weights.sum()) < _MIN_SUBJECTS:
        raise ScvstatsError(
            f"weights are so uneven that the rows are worth only {worth:.1f}, and a fit needs "
            f"{_MIN_SUBJECTS}. Check the largest, or trim them."
        )
    if design.offset is not None and response.family == "multinomial":
        raise ScvstatsError(
            "An offset adds the same to every class, and so does nothing. Take it out."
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
        is_mixed = is_regression and sample.family.is_linear and sample.subjects.repeat
        return with_random_intercept(sample) if is_mixed else sample
    if (times := read_times(design.index)) is None:
        return sample
    if is_regression:
        return with_time_blocks(sample, times)
    if design.response.classes is not None:
        return in_blocks(sample, times, 1.0 * (sample.y == np.unique(sample.y)[:, None]))
    return in_blocks(sample, times, sample.x.T if sample.y.ndim == 2 else sample.y[None])


def _how_rows_count(sample: Sample, given: Mapping[str, Any]) -> list[str]:
    """Notes on the weights, subjects, blocks and strata of a fit."""
    notes, name = [], given.get("weights")
    weights = f"The weights in {name!r}" if isinstance(name, str) else "The weights"
    if sample.family.is_counted:
        kind = "trials" if sample.family.name == "binomial" else "exposures"
        notes.append(
            f"{weights} make whole counts of the response, so they were read as {kind}: "
            f"{sample.likelihood_weights.sum():,.6g} in all."
        )
    elif sample.weights is not None:
        worth = sample.row_weights.sum()
        notes.append(f"{weights} count by their ratios, and leave the rows worth {worth:,.0f}.")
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
    if sample.strata is not None:
        notes.append("strata only balances the folds or splits. The model is not stratified.")
    return notes


def _make_runner(rng: Any, n_jobs: int | None, progress: Any) -> Runner:
    """The seed is drawn now, so that work done later does not depend on when it is asked for."""
    check_choice("progress", progress, ("auto", True, False))
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise ScvstatsError(f"n_jobs must be None, a count, or -1 for all cores, not {n_jobs!r}.")
    return Runner(int(check_rng(rng).integers(2**63)), n_jobs, progress)
