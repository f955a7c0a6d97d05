"""What a method asks of its design."""

from dataclasses import dataclass, field
from typing import Literal

from scvstats._families.reading import FamilyChoice
from scvstats._transforms.scores import Scoring


@dataclass(frozen=True)
class Needs:
    """How to read the response, factors and numeric columns.

    ``response`` "family" is whatever ``family`` takes, and "either" is classes if it is not
    numeric. For ``factors``, "indicators" has no reference level once there are three, and "codes"
    numbers the levels of ordered factors and refuses others. ``scoring`` replaces the numeric
    columns, and an "either" response, by scores. A method that takes its columns ``one_by_one``
    keeps those that are constant, and passes over gaps where others fill them. Regressions, and
    others that say so, take factors as units. A method that neither tests nor resamples need not
    know how its rows depend on one another, and so ``finds_dependence`` is off.
    """

    response: Literal["family", "classes", "either", "none"] = "family"
    factors: Literal["contrasts", "indicators", "codes"] = "contrasts"
    scoring: Scoring | None = None
    one_by_one: bool = False
    has_units: bool = False
    finds_dependence: bool = True
    family: FamilyChoice = field(default_factory=FamilyChoice)
