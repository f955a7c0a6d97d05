"""The left of a formula as one column: numbers, or the positions of classes."""

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.base import Response
from scvstats._families.gaussian import Gaussian
from scvstats._families.reading import ResponseColumn
from scvstats._families.registry import read_by_family
from scvstats._formula.blueprint import Variable, refuse_infinite
from scvstats._formula.needs import Needs
from scvstats._formula.suspects import find_varying
from scvstats._formula.tokens import Factor, is_call, label_of
from scvstats.exceptions import ScvstatsError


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
    name, y = label_of(variable.source), np.array(values, dtype=float)
    if is_call(variable.source, "Surv") and needs.response == "family":
        refuse_infinite(np.isinf(y).any(), [name], "give the times as they are")
        return read_by_family(ResponseColumn(name, y, None, is_survival=True), needs.family)
    if variable.width != 1:
        raise ScvstatsError(
            f"The response {name!r} has {variable.width} columns. Fit one at a time."
        )
    y = y.ravel()
    if variable.levels is None and needs.response == "either" and needs.scoring is not None:
        needs.scoring.learn(y[:, None], np.array([0]))
    if not find_varying(y[None], [name])[0]:
        raise ScvstatsError(f"The response {name!r} is constant in the rows used. Choose another.")
    column = ResponseColumn(name, y, variable.levels, weights, is_ordered)
    if needs.response == "family":
        return read_by_family(column, needs.family)
    if needs.response == "classes":
        column = column.as_classes()
    return Response(Gaussian(), name, column.values, column.levels)
