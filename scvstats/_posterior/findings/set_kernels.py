"""Sets of claims that stand in for one another, grown one claim at a time.

A stand-in is made in the draws that lack the set, and not in those that hold it. So each step adds
the claim j with the largest

    P(j | no member) - P(j | some member).

A claim that goes with the set in over half of its own draws is another effect, and is passed over.
"""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.jit import kernel

_CERTAIN = 0.995  # More members could only add Monte Carlo error.


class Lists(NamedTuple):
    """List i is ``items[edges[i] : edges[i + 1]]``."""

    edges: Ints
    items: Ints


@kernel
def grow_sets(by_draw: Lists, by_claim: Lists, members: Ints, chances: Floats) -> None:
    """Fill each row of ``members`` after its first, and the ``chances`` of each of its prefixes."""
    n_draws, n_claims = len(by_draw.edges) - 1, len(by_claim.edges) - 1
    for row in range(len(members)):
        is_held, inside = np.zeros(n_draws, np.bool_), np.zeros(n_claims, np.int64)
        held, claim = 0, members[row, 0]
        for step in range(members.shape[1]):
            for draw in by_claim.items[by_claim.edges[claim] : by_claim.edges[claim + 1]]:
                if not is_held[draw]:
                    is_held[draw], held = True, held + 1
                    for other in by_draw.items[by_draw.edges[draw] : by_draw.edges[draw + 1]]:
                        inside[other] += 1
            members[row, step], chances[row, step] = claim, held / n_draws
            if held >= _CERTAIN * n_draws:
                break
            claim = _best_stand_in(by_claim, inside, held, n_draws)
            if claim < 0:
                break


@kernel
def _best_stand_in(by_claim: Lists, inside: Ints, held: int, n_draws: int) -> int:
    best, largest = -1, 0.0
    for claim in range(len(inside)):
        outside = by_claim.edges[claim + 1] - by_claim.edges[claim] - inside[claim]
        gain = outside / (n_draws - held) - inside[claim] / held
        if outside >= inside[claim] and gain > largest:
            best, largest = claim, gain
    return best
