"""What the summary of a regression says in words."""

from typing import Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats
from scvstats._families.base import Family
from scvstats._inference.diagnostics import Diagnostics
from scvstats._inference.proportional_hazards import HazardTests
from scvstats._report.numbers import pvalue_claim
from scvstats._report.tables import abbreviated

_CANCELLING = 10  # The coefficients per SD sum to so many SDs of the fit, signs aside.
_DRIFTING = 0.05  # The level of the test of proportional hazards.
_DILUTED = 1.1  # Less hardly shows in an interval.

PROCEDURES = {
    "full model": "come from the model with every column, with robust errors, "
    "so selection has no part in them",
    "double selection": "allow for selection: each effect is adjusted for the columns "
    "that go with it or with the response",
    "multi-split": "are multi-split ones, as saved. Each tests the terms "
    "that contain a column, not its own effect",
    "bootstrap": "are from a bootstrap of the model's own coefficients, as saved",
}


def dilution_note(family: Family, dilution: float) -> list[str]:
    """Why the intervals of a wide table reach further on one side, where that shows."""
    if dilution < _DILUTED:
        return []
    return [
        f"Effects that the scan missed may have pulled each {family.ratio} toward 1, so the "
        f"intervals reach {dilution:.2f} times as far from it in the logarithm."
    ]


def hazards_note(tests: HazardTests, renamed: dict[str, str]) -> list[str]:
    """That hazards are not proportional, if the global test says so, and for which terms."""
    *own, whole = tests.pvalues
    if not whole < _DRIFTING:
        return []
    names = [tests.names[k] for k in np.argsort(own) if own[k] < _DRIFTING]
    listed = abbreviated([renamed.get(name, name) for name in names], 40)
    which = f", most of all for {listed}" if names else ""
    return [
        f"Hazards are not proportional ({pvalue_claim(whole)}){which}. Hazard ratios are then "
        "averages over the follow-up. See proportional_hazards."
    ]


def procedure_note(tests: str, intervals: str) -> str:
    """How the numbers were made."""
    if tests == intervals:
        return (
            f"Intervals and p-values {PROCEDURES[tests]}. "
            "Only the p-values are adjusted for multiplicity."
        )
    return f"P-values {PROCEDURES[tests]}. Intervals {PROCEDURES[intervals]}."


def are_cancelling(sizes: Floats, spread: float) -> bool:
    """Whether effects per SD are far larger than the ``spread`` of the fit that they add up to."""
    sizes = np.abs(sizes)
    return bool(sizes.sum() > _CANCELLING * spread and sizes.max() > spread / 2)


def cautions(
    family: Family, found: Diagnostics, columns: pd.DataFrame, row_labels: pd.Index | None
) -> list[str]:
    """What the diagnostics found. ``columns`` goes by the names that are printed."""

    def rows(positions: Any) -> str:
        plural = "s" * (len(positions) > 1)
        if row_labels is None:
            return f"{len(positions)} row{plural}"
        return f"Row{plural} {abbreviated([str(row_labels[row]) for row in positions[:9]], 50)}"

    notes = []
    if len(found.separating) or found.separating_levels:
        named = [*columns.index[found.separating[found.separating >= 0]], *found.separating_levels]
        names = abbreviated(list(map(repr, named)), 60)
        cause = f"{'each of ' * (len(named) > 1)}{names} by itself" if named else "the model"
        notes.append(
            f"Separation: {cause} tells outcomes apart without error, in all rows or at one "
            "value, such as a group with no events. The data then set no limit to the size of an "
            "effect, and its numbers are finite only through a penalty or the solver's tolerance."
        )
    if len(found.influential):
        verb = "moves" if len(found.influential) == 1 else "each move"
        notes.append(
            f"{rows(found.influential)} {verb} the fit a lot (Cook's distance above "
            "1). Check for errors."
        )
    if len(cells := found.far_cells):
        notes.append(
            f"{rows(pd.unique(cells[:, 0]))}: one cell holds nearly all the variance of "
            f"{abbreviated(list(map(repr, columns.index[cells[:, 1]])), 50)}, which can hide an "
            "effect. Check it, or transform the column."
        )
    notes += family.dispersion_notes(found.dispersion)
    if found.looks_like_counts:
        notes.append("The response looks like counts. For rate ratios, pass family='poisson'.")
    return notes
