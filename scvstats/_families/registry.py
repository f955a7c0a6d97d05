"""The families that a call may name, and the one that "auto" chooses."""

import numpy as np

from scvstats._families.base import Family, Response
from scvstats._families.binomial import Binomial, Shares
from scvstats._families.cox import Cox
from scvstats._families.gaussian import Gaussian
from scvstats._families.multinomial import Multinomial
from scvstats._families.ordinal import Ordinal
from scvstats._families.poisson import Poisson, Rates
from scvstats._families.reading import FamilyChoice, ResponseColumn
from scvstats.exceptions import ScvstatsError

FAMILIES: dict[str, type[Family]] = {
    each.name: each for each in (Gaussian, Binomial, Poisson, Multinomial, Ordinal, Cox)
}

SAVED_FAMILIES = {**FAMILIES, "shares": Shares, "rates": Rates}
"""The families that a result may hold, by their names in an archive."""


def family_named(choice: FamilyChoice) -> type[Family]:
    """The family that was asked for. Until the response is read, "auto" acts as the Gaussian."""
    return FAMILIES.get(choice.name, Gaussian)


def read_by_family(column: ResponseColumn, choice: FamilyChoice) -> Response:
    """The response as its family takes it."""
    guess = _guess(column)
    family = guess if choice.name == "auto" else FAMILIES[choice.name]
    if (column.is_survival or column.are_trials) and family is not guess:
        raise ScvstatsError(
            f"{column.name!r} needs family={guess.name!r}, not {choice.name!r}. Leave family out."
        )
    return family.read(column, choice)


def _guess(column: ResponseColumn) -> type[Family]:
    """Counts are never guessed, since they look like any other whole numbers."""
    if column.is_survival:
        return Cox
    if len(column.levels or ()) > 2:
        return Multinomial if column.order is None else Ordinal
    return Binomial if column.are_trials or np.isin(column.values, (0, 1)).all() else Gaussian
