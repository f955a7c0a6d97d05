"""What a method asks of its design."""

from dataclasses import dataclass
from typing import Literal

from scvstats._numerics.scores import Scoring


@dataclass(frozen=True)
class Needs:
    """How to read the response, factors and numeric columns.

    ``response`` "either" is classes if it is not numeric. For ``factors``, "indicators" has no
    reference level once there are three, and "codes" numbers the levels of ordered factors and
    refuses others. ``scoring`` replaces the numeric columns, and an "either" response, by scores.
    """

    response: Literal["number", "classes", "either", "none"] = "number"
    factors: Literal["contrasts", "indicators", "codes"] = "contrasts"
    scoring: Scoring | None = None
    keeps_constants: bool = False
