"""The bends and products that some sources offer, in the manner of MARS (Friedman 1991).

A source may bend at a few of its quantiles, in either direction. Its line, with the tails pulled
in, may also be squared: otherwise a U would need two hinges, and would pass for a product with any
similar column. A product joins two sources, each as such a line or as a hinge.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.curves import Curve, Ramp
from scvstats._numerics.tolerances import EXHAUSTED, TINY

_KNOTS = (0.05, 1 / 8, 2 / 8, 3 / 8, 4 / 8, 5 / 8, 6 / 8, 7 / 8, 0.95)  # As quantiles.
_LEAST_BEYOND = 10  # Rows on each side of a knot.
_TAIL = 0.025  # The share of a line that is pulled in at each end, so that no far row leads.
_LEAST_CARRIERS = 7  # Rows that a product must rest on.


@dataclass(frozen=True, eq=False)
class Ramps:
    """A source's ``line``, and at each knot the two ``hinges``. The first points outward."""

    line: Ramp
    hinges: dict[float, tuple[Ramp, Ramp]]

    @classmethod
    def of(cls, key: int, values: Floats) -> "Ramps":
        """The ramps of the source that has these values."""
        ordered, n = np.sort(values), len(values)
        places = np.array([_TAIL, 1 - _TAIL, 0, 1, 0.5, *_KNOTS]) * (n - 1)
        low, high, least, most, median, *knots = np.interp(places, np.arange(n), ordered).tolist()
        hinges = {}
        # A quantile can fall between two values, as in a balanced trial, yet those cannot bend.
        for knot in knots if ((ordered > least) & (ordered < most)).any() else []:
            below, above = ordered.searchsorted(knot), n - ordered.searchsorted(knot, "right")
            if min(below, above) >= _LEAST_BEYOND:
                up, down = Ramp(key, knot, most, knot), Ramp(key, least, knot, knot)
                hinges[knot] = (up, down) if knot >= median else (down, up)
        if low == high:  # It is a rare indicator, or as good as one.
            low, high = least, most
        return cls(Ramp(key, low, high, float(ordered.clip(low, high).mean())), hinges)

    @property
    def coarse(self) -> list[Ramp]:
        """The outward hinges at about the two quartiles."""
        hinges = [first for first, _ in self.hinges.values()]
        return [hinges[len(hinges) // 4], hinges[-1 - len(hinges) // 4]] if hinges else []

    @property
    def middle(self) -> list[Ramp]:
        """The ``coarse`` hinges, and the two at about the median."""
        return [*self.coarse, *list(self.hinges.values())[len(self.hinges) // 2]]

    def bends(self, both_ways: bool) -> list[Curve]:
        """The hinges and the square. Beside the straight line, one hinge at each knot is enough."""
        hinges = [Curve((each,)) for pair in self.hinges.values() for each in pair[: 1 + both_ways]]
        return [*hinges, Curve((self.line, self.line))] if hinges else []


def products_with(first: Ramp, others: list[Ramp], values: dict[int, Floats]) -> list[Curve | None]:
    """The product with each of the others, or None where it rests on only a few rows."""
    own, seconds = first.values(values), np.array([ramp.values(values) for ramp in others])
    products = own * seconds
    floors, ceilings = products.min(axis=1).tolist(), products.max(axis=1).tolist()
    is_broad = _carriers(products, own, seconds) >= _LEAST_CARRIERS
    return [
        Curve((first, other), floors[k], ceilings[k]) if is_broad[k] else None
        for k, other in enumerate(others)
    ]


def _carriers(products: Floats, first: Floats, seconds: Floats) -> Floats:
    """How many rows each product rests on: (Σv²)² / Σv⁴, where v is what its factors leave."""
    first = first - first.mean()
    first /= np.linalg.norm(first) + TINY
    left, seconds = (each - each.mean(axis=1, keepdims=True) for each in (products, seconds))
    gross = _row_products(left, left)
    left -= np.outer(left @ first, first)
    seconds -= np.outer(seconds @ first, first)
    slopes = _row_products(left, seconds) / (_row_products(seconds, seconds) + TINY)
    left -= slopes[:, None] * seconds
    left **= 2
    squares = left.sum(axis=1)
    return np.where(squares > EXHAUSTED * gross, squares**2 / (_row_products(left, left) + TINY), 0)


def _row_products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ji,ji->j", first, second))
