"""Forward selection under any prices (Wang 2009).

After m steps the criterion is the cost of the m terms less the sum of their evidence, so that the
empty model has 0. Each step adds the candidate that makes it least. The scan goes on for a while
after its best step, since collinear columns may pay only in combination.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.tolerances import TIE
from scvstats._selection.forward_fit import ForwardFit

Cost = Callable[[list[int]], Floats]
"""Given the candidates chosen so far, the whole model's cost with each candidate as its next."""

DIGITS = 6  # Criteria that agree to so many decimals are tied, since fits have no more.


class Steps(NamedTuple):
    """The candidates in order of entry. ``criteria[m]`` is the criterion of the first m."""

    entered: list[int]
    criteria: Floats

    @property
    def best(self) -> list[int]:
        """The candidates up to the step with the least criterion."""
        return self.entered[: self.criteria.argmin()]


def run_scan(
    fit: ForwardFit, cost: Cost, max_steps: int, patience: int, start: Sequence[int] = ()
) -> Steps:
    """Add those of ``start``, and then the best, until ``patience`` steps bring no new best."""
    entered: list[int] = []
    criteria, total_evidence = [0.0], 0.0
    while len(entered) < max_steps:
        costs = cost(entered)
        if len(entered) < len(start):
            forced = start[len(entered)]
            gains = {forced: fit.evidence(fit.candidates.of(forced))}
        elif len(entered) - np.argmin(criteria) < patience:
            gains = _measured(fit, costs, entered)
        else:
            break
        if not gains:
            break
        tried = list(gains)
        best = tried[np.argmin((costs[tried] - list(gains.values())).round(DIGITS))]
        fit.add(fit.candidates.of(best))
        entered.append(best)
        total_evidence += gains[best]
        criteria.append(float(costs[best] - total_evidence))
    return Steps(entered, np.array(criteria))


def _measured(fit: ForwardFit, costs: Floats, entered: list[int]) -> dict[int, float]:
    """The evidence of the further candidates whose estimated criteria are the least.

    Past the first few, one is measured only if its estimate beats all that have been.
    """
    estimates = np.nan_to_num(costs - fit.estimates(), nan=np.inf, posinf=np.inf)
    estimates[entered] = np.inf
    gains: dict[int, float] = {}
    to_beat = np.inf
    while len(gains) < fit.most_confirmed and (least := estimates.min(initial=np.inf)) < to_beat:
        # Among candidates equal up to rounding, such as copies of a column, take the first.
        candidate = int(np.argmax(estimates <= least + TIE))
        gains[candidate], estimates[candidate] = fit.evidence(fit.candidates.of(candidate)), np.inf
        if len(gains) >= fit.n_confirmed:
            to_beat = min(costs[each] - gain for each, gain in gains.items())
    return gains
