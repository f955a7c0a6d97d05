"""The left of a formula as one column: numbers, or the positions of classes."""

from dataclasses import dataclass, field

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._formula.blueprint import Variable
from scvstats._formula.levels import Level, as_level
from scvstats._formula.needs import Needs
from scvstats._formula.suspects import find_varying
from scvstats._formula.tokens import Factor, label_of
from scvstats._formula.wording import listing
from scvstats.exceptions import ScvstatsError


@dataclass(frozen=True, eq=False)
class Response:
    """Where there are ``classes``, ``values`` are positions among them."""

    name: str | None
    values: Floats
    classes: list[Level] | None = None
    notes: list[str] = field(default_factory=list)


def check_presence(response: Factor | None, needs: Needs) -> None:
    """A method either needs a response or takes none."""
    if response is None and needs.response != "none":
        raise ScvstatsError("This method needs a response on the left of '~', as in 'y ~ .'.")
    if response is not None and needs.response == "none":
        raise ScvstatsError(
            f"This method takes no response. Leave the left of '~' empty, and hold "
            f"{label_of(response)!r} out with '-' if it is not to be used."
        )


def read_response(variable: Variable, values: Floats | Ints, needs: Needs) -> Response:
    """The response in the form that the method needs."""
    name, levels = label_of(variable.source), variable.levels
    if variable.width != 1:
        raise ScvstatsError(
            f"The response {name!r} has {variable.width} columns. Fit one at a time."
        )
    y = np.array(values, dtype=float).ravel()
    if levels is None and needs.response == "either" and needs.scoring is not None:
        needs.scoring.learn(y[:, None], np.array([0]))
    if not find_varying(y[None], [name])[0]:
        raise ScvstatsError(f"The response {name!r} is constant in the rows used. Choose another.")
    if levels is None and needs.response == "classes":
        numbers, positions = np.unique(y, return_inverse=True)
        return Response(name, positions.astype(float), [as_level(each) for each in numbers])
    if levels is None or needs.response != "number":
        return Response(name, y, levels)
    if len(levels) > 2:
        raise ScvstatsError(
            f"The response {name!r} has the levels {listing(levels)}, but this method needs "
            "numbers, or just two levels. Score the levels, or compare one with the rest."
        )
    note = f"The response {name!r} is coded 1 for {levels[1]!r} and 0 for {levels[0]!r}."
    return Response(name, y, notes=[note])
