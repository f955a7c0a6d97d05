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
            tried = [start[len(entered)]]
        elif len(entered) - np.argmin(criteria) < patience:
            tried = _shortlist(costs - fit.estimates(), entered, fit.n_confirmed)
        else:
            break
        if not tried:
            break
        gains = np.array([fit.evidence(fit.candidates.of(each)) for each in tried])
        best = int(np.argmin((costs[tried] - gains).round(DIGITS)))
        fit.add(fit.candidates.of(tried[best]))
        entered.append(tried[best])
        total_evidence += gains[best]
        criteria.append(float(costs[tried[best]] - total_evidence))
    return Steps(entered, np.array(criteria))


def _shortlist(estimates: Floats, entered: list[int], count: int) -> list[int]:
    """Up to ``count`` further candidates, whose estimated criteria are the least."""
    estimates = np.nan_to_num(estimates, nan=np.inf, posinf=np.inf)
    estimates[entered] = np.inf
    listed: list[int] = []
    while len(listed) < count and (least := estimates.min(initial=np.inf)) < np.inf:
        # Among candidates equal up to rounding, such as copies of a column, take the first.
        listed.append(int(np.argmax(estimates <= least + TIE)))
        estimates[listed[-1]] = np.inf
    return listed
