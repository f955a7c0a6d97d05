"""The left of a formula as one column: numbers, or the positions of classes."""

from dataclasses import dataclass, field

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Variable, refuse_infinite
from scvstats._formula.levels import Level, as_level
from scvstats._formula.needs import Needs
from scvstats._formula.suspects import find_varying
from scvstats._formula.tokens import Factor, is_call, label_of
from scvstats._numerics.rounding import tie_rounded
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_SUPPORTS = {
    "binomial": "two levels, or numbers from 0 to 1",
    "poisson": "counts, which cannot be negative",
    "multinomial": "classes",
    "gaussian": "numbers, or just two levels",
    "cox": "Surv(time, event) on the left of '~'",
}
_COUNTS = "binomial", "poisson"
_WHOLE = 1e-3  # As in R's glm, which leaves room for a share that was saved with a few digits.


@dataclass(frozen=True, eq=False)
class Response:
    """``values`` are positions among ``classes``, if any. Survival has two columns.

    Where it ``is_counted``, the weights are the trials of a share or the exposure of a rate.
    """

    name: str | None
    values: Floats
    classes: list[Level] | None = None
    notes: list[str] = field(default_factory=list)
    family: str = "gaussian"
    is_counted: bool = False


def check_presence(response: Factor | None, needs: Needs) -> None:
    """A method either needs a response or takes none."""
    if response is None and needs.response != "none":
        raise ScvstatsError("This method needs a response on the left of '~', as in 'y ~ .'.")
    if response is not None and needs.response == "none":
        raise ScvstatsError(
            f"This method takes no response. Leave the left of '~' empty, and hold "
            f"{label_of(response)!r} out with '-' if it is not to be used."
        )


def read_response(
    variable: Variable,
    values: Floats | Ints,
    needs: Needs,
    is_ordered: bool,
    weights: Floats | None,
) -> Response:
    """The response in the form that the method needs."""
    name, levels = label_of(variable.source), variable.levels
    if is_call(variable.source, "Surv") and needs.response == "family":
        if needs.family not in ("auto", "any", "cox"):
            raise ScvstatsError(
                f"{name!r} needs family='cox', not {needs.family!r}. Leave family out."
            )
        return _read_survival(name, np.array(values, dtype=float))
    if variable.width != 1:
        raise ScvstatsError(
            f"The response {name!r} has {variable.width} columns. Fit one at a time."
        )
    y = np.array(values, dtype=float).ravel()
    if levels is None and needs.response == "either" and needs.scoring is not None:
        needs.scoring.learn(y[:, None], np.array([0]))
    if not find_varying(y[None], [name])[0]:
        raise ScvstatsError(f"The response {name!r} is constant in the rows used. Choose another.")
    family = needs.family
    if needs.response == "family" and family in ("auto", "any"):
        is_ordered = is_ordered and family == "auto"
        family = "binomial" if np.isin(y, (0, 1)).all() else "gaussian"
        family = "multinomial" if levels and len(levels) > 2 and not is_ordered else family
    if family in _COUNTS and needs.response == "family" and _is_counted(y, weights, family):
        return Response(name, y, family=family, is_counted=True)
    ends = y.min(), y.max()
    is_pair = family == "binomial" and np.isin(y, ends).all()
    if levels is None and (needs.response == "classes" or family == "multinomial" or is_pair):
        numbers, positions = np.unique(y, return_inverse=True)
        y, levels = positions.astype(float), [as_level(each) for each in numbers]
    if needs.response != "family":
        return Response(name, y, levels)
    suits = {
        "gaussian": len(levels or ()) <= 2,
        "binomial": y.min() >= 0 and y.max() <= 1,
        "poisson": levels is None and y.min() >= 0,
        "multinomial": 2 * len(levels or ()) <= len(y),
    }
    if not suits.get(family):
        holds = (
            f"the levels {listing(levels)}" if levels else f"values from {y.min():g} to {y.max():g}"
        )
        remedy = "Correct the values, or choose another family."
        if levels and len(levels) > 2 and family != "multinomial":
            remedy = "Score the levels, compare one with the rest, or pass family='multinomial'."
        raise ScvstatsError(
            f"The response {name!r} has {holds}, but family={family!r} needs "
            f"{_SUPPORTS[family]}. {remedy}"
        )
    if family == "gaussian" != needs.family and levels is None and np.isin(y, ends).all():
        note = (
            f"The response {name!r} is only {ends[0]:g} or {ends[1]:g}, and was fitted as a "
            "number. For odds ratios, pass family='binomial'."
        )
        return Response(name, y, notes=[note])
    if family == "binomial" and levels is None:
        note = (
            f"Each share in {name!r} counts as one trial. If it comes from more, pass their "
            "number as weights=, with the shares unrounded."
        )
        return Response(name, y, notes=[note], family=family)
    if family != "gaussian" or levels is None:
        return Response(name, y, levels, family=family)
    note = f"The response {name!r} is coded 1 for {levels[1]!r} and 0 for {levels[0]!r}."
    return Response(name, y, notes=[note])


def _is_counted(y: Floats, weights: Floats | None, family: str) -> bool:
    """Whether y has fractions, and the weights make a whole count of it in every row."""

    def are_whole(values: Floats) -> bool:
        return bool((np.abs(values - values.round()) <= _WHOLE * values.clip(0, 1)).all())

    if weights is None or y.min() < 0 or are_whole(y):
        return False
    has_trials = y.max() <= 1 and are_whole(weights)
    return are_whole(y * weights) and (has_trials or family == "poisson")


def _read_survival(name: str, y: Floats) -> Response:
    refuse_infinite(np.isinf(y).any(), [name], "give the times as they are")
    codes, notes = np.unique(y[:, 1]), []
    if codes[-1] == 2 and np.isin(codes, (1, 2)).all():  # As R's Surv reads them.
        y[:, 1] -= 1
        notes.append("The status is 1 or 2, so 2 was read as the event and 1 as censored.")
    elif not np.isin(codes, (0, 1)).all():
        raise ScvstatsError(
            f"The status in {name!r} has the codes "
            f"{listing([as_level(code) for code in codes])}, and "
            "must be 0/1, 1/2 or boolean. Name the event, as in Surv(time, status == 2)."
        )
    if y[:, 0].min() < 0:
        raise ScvstatsError(
            f"{name!r} has negative times, such as {y[:, 0].min():g}. Correct or drop them."
        )
    if not y[:, 1].any():
        raise ScvstatsError(
            f"{name!r} has no events in the rows used. Check which code is the event."
        )
    y[:, 0] = tie_rounded(y[:, 0])
    first = y[y[:, 1] == 1, 0].min()
    if np.all(y[y[:, 0] >= first, 1] == 1) and first == y[:, 0].max():
        raise ScvstatsError(
            f"Every event of {name!r} comes at the last time, when no other row is at risk to "
            "compare it with. Check the times, and which code is the event."
        )
    return Response(name, y, notes=notes, family="cox")
