"""What a method asks of its design."""

from dataclasses import dataclass
from typing import Literal

from scvstats._transforms.scores import Scoring


@dataclass(frozen=True)
class Needs:
    """How to read the response, factors and numeric columns.

    ``response`` "family" is whatever ``family`` takes, and "either" is classes if it is not
    numeric. For ``factors``, "indicators" has no reference level once there are three, and "codes"
    numbers the levels of ordered factors and refuses others. ``scoring`` replaces the numeric
    columns, and an "either" response, by scores. A method that takes its columns ``one_by_one``
    keeps those that are constant, and passes over gaps where others fill them. Regressions, and
    others that say so, take factors as units. ``family`` "any" is "auto" with ordered classes too.
    """

    response: Literal["family", "classes", "either", "none"] = "family"
    factors: Literal["contrasts", "indicators", "codes"] = "contrasts"
    scoring: Scoring | None = None
    one_by_one: bool = False
    has_units: bool = False
    family: str = "auto"
