"""The baseline hazard of a Cox fit, and a coarser one that can be given away."""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.rounding import SAME_TIME

LEAST_POOLED = 5  # Subjects, as in each point of a grid of normal scores.


@dataclass(frozen=True, eq=False)
class Baseline:
    """The cumulative ``hazard`` of the average row at the ``times`` of events.

    ``pools`` numbers runs of those times, in each of which at least five subjects fail; it is -1 if
    there are not so many in all. No one was followed for longer than ``follow_up``.
    """

    times: Floats
    hazard: Floats
    pools: Ints
    follow_up: float

    def at(self, times: Floats) -> Floats:
        """The cumulative hazard. A time that is an event's but for rounding counts as that."""
        return np.append(0, self.hazard)[self.times.searchsorted(times * (1 + SAME_TIME), "right")]

    def pooled(self) -> "Baseline":
        """The same hazard at the end of each pool, reached in equal steps; empty without pools.

        A step is one over the sum of the risks of those at risk, so two true steps in a row would
        give back the risk score of the patient who left between them.
        """
        if (self.pools < 0).any():
            return replace(self, times=self.times[:0], hazard=self.hazard[:0], pools=self.pools[:0])
        means = np.bincount(self.pools, np.diff(self.hazard, prepend=0)) / np.bincount(self.pools)
        return replace(self, hazard=means[self.pools].cumsum())


def pool_times(failing_by_time: list[Ints]) -> Ints:
    """The pool of each time of events, given the subjects who fail then."""
    pools: list[int] = []
    full, members = 0, set()
    for failing in failing_by_time:
        pools.append(full)
        members.update(failing.tolist())
        if len(members) >= LEAST_POOLED:
            full, members = full + 1, set()
    return np.asarray(np.minimum(pools, full - 1))  # Those left over join the last pool.


def cumulative_hazards(baselines: list[Baseline], strata: Ints, times: Floats) -> Floats:
    """For each row, the hazard of its stratum by its own row of ``times``, or by the only one.

    It is NaN for the stratum -1.
    """
    times = np.broadcast_to(times, (len(strata), times.shape[1]))
    hazards, order = np.full(times.shape, np.nan), strata.argsort()
    present, starts = np.unique(strata[order], return_index=True)
    for stratum, rows in zip(present, np.split(order, starts[1:]), strict=False):
        if stratum >= 0:
            hazards[rows] = baselines[stratum].at(times[rows])
    return hazards
