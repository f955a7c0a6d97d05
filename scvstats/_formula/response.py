"""The left of a formula as one column: numbers, or the positions of classes."""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats, Mask
from scvstats._families.base import Response
from scvstats._families.cox import read_status
from scvstats._families.gaussian import Gaussian
from scvstats._families.ordinal import Ordinal
from scvstats._families.reading import ResponseColumn, are_whole
from scvstats._families.registry import read_by_family
from scvstats._formula.blueprint import Variable, refuse_infinite
from scvstats._formula.needs import Needs
from scvstats._formula.parse import Formula
from scvstats._formula.suspects import find_varying
from scvstats._formula.tokens import is_call, label_of
from scvstats._formula.variables import Variables
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError


def check_presence(parsed: Formula, needs: Needs) -> None:
    """Refuse a response, an offset or strata that the method cannot take, or a response lacking."""
    response = parsed.response
    if response is None and needs.response != "none":
        raise ScvstatsError("This method needs a response on the left of '~', as in 'y ~ .'.")
    if response is not None and needs.response == "none":
        raise ScvstatsError(
            f"This method takes no response. Leave the left of '~' empty, and hold "
            f"{label_of(response)!r} out with '-' if it is not to be used."
        )
    if parsed.offsets and needs.response != "family":
        raise ScvstatsError("Only a regression takes an offset. Take it out of the formula.")
    if parsed.strata is not None and not is_call(response, "Surv"):
        raise ScvstatsError(
            f"{label_of(parsed.strata)} gives each stratum a baseline hazard, and so needs Surv() "
            "on the left of '~'. For another response, make it a term and name it in keep=."
        )


def idle_rows(parsed: Formula, variables: Variables) -> tuple[Mask, list[str]] | None:
    """Any rows without a trial, or in a stratum without an event, and a note on them."""
    if is_call(parsed.response, "cbind"):
        idle = np.count_nonzero(variables.values[0], axis=1) == 0
        note = f"Left out for having no trials: {idle.sum():,} rows."
        return (idle, [note]) if idle.any() else None
    if parsed.response is None or parsed.strata is None:
        return None
    number = parsed.essential.index(parsed.strata)
    strata, levels = variables.values[number].astype(int), variables.fitted[number].levels or []
    events, _ = read_status(label_of(parsed.response), 1.0 * variables.values[0][:, -1])
    is_empty = np.bincount(strata, events) == 0
    if is_empty.all() or not is_empty.any():
        return None
    note = (
        f"Left out of {label_of(parsed.strata)} for having no events: "
        f"{listing([levels[k] for k in np.flatnonzero(is_empty)])} "
        f"({is_empty[strata].sum():,} rows)."
    )
    return is_empty[strata], [note]


def as_column(variable: Variable, y: Floats, weights: Floats | None) -> ResponseColumn:
    """A regression's response. ``cbind`` becomes shares, whose weights are their trials."""
    name = label_of(variable.source)
    if is_call(variable.source, "Surv"):
        refuse_infinite(np.isinf(y).any(), [name], "give the times as they are")
        return ResponseColumn(name, y, None, weights, is_survival=True)
    if not (is_call(variable.source, "cbind") and variable.width == 2):
        return ResponseColumn(name, _one_column(variable, y), variable.levels, weights)
    if not np.isfinite(y).all() or not are_whole(np.abs(y)):
        raise ScvstatsError(
            f"{name!r} must hold whole counts of successes and failures. For several numeric "
            "responses, fit one response at a time, in a loop."
        )
    if len(wrong := y[(y < 0).any(axis=1)]):
        raise ScvstatsError(
            f"{name!r} has a negative count, or more successes than trials, in {len(wrong):,} of "
            f"{len(y):,} rows, such as {wrong[0, 0]:g} successes in {wrong[0].sum():g} trials. "
            "Correct them. The second column counts failures, as in cbind(dead, total - dead)."
        )
    if weights is not None:
        raise ScvstatsError(
            f"The trials of {name!r} are its weights already. Leave weights out, or multiply "
            "both counts by them."
        )
    successes, trials = y[:, 0].round(), y.round().sum(axis=1)
    if (trials == 1).all():
        return ResponseColumn(name, successes, None)
    return ResponseColumn(name, successes / trials, None, trials, are_trials=True)


def read_response(
    parsed: Formula, variables: Variables, needs: Needs, weights: Floats | None
) -> tuple[Response, Floats | None]:
    """The response in the form that the method needs, and the weights that go with it."""
    variable, y = variables.fitted[0], np.array(variables.values[0], dtype=float)
    if needs.response == "family":
        column = as_column(variable, y, weights)
    else:
        column = ResponseColumn(
            label_of(variable.source), _one_column(variable, y), variable.levels
        )
        if variable.levels is None and needs.response == "either" and needs.scoring is not None:
            needs.scoring.learn(column.values[:, None], np.array([0]))
    if not (column.is_survival or find_varying(column.values[None], [column.name])[0]):
        raise ScvstatsError(
            f"The response {column.name!r} is constant in the rows used. Choose another."
        )
    if needs.response != "family":
        column = column.as_classes() if needs.response == "classes" else column
        return Response(Gaussian(), column.name, column.values, column.levels), weights
    # C(stage) asks for plain classes, unless the family says otherwise.
    if isinstance(variable.source, str) or needs.family.name == Ordinal.name:
        column = replace(column, order=variables.orders.get(variable.source))
    if parsed.strata is not None:
        strata = variables.values[parsed.essential.index(parsed.strata)]
        column = replace(column, strata=strata.astype(int))
    return read_by_family(column, needs.family), column.weights


def _one_column(variable: Variable, y: Floats) -> Floats:
    if variable.width != 1:
        raise ScvstatsError(
            f"The response {label_of(variable.source)!r} has {variable.width} columns. Fit one at "
            "a time, in a loop."
        )
    return y.ravel()
