"""Survival times, and who is at risk when.

Strata are laid end to end on one line of times. Each row is then at risk over one run of them, and
a stratum is only a set of rows that enter after all the earlier ones have left.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints

_ALL_FAIL = 1e-9  # A running sum of weights is not exact.


class Survival(NamedTuple):
    """The columns of y, of which the last two are there only if either is needed.

    A row is at risk after its entry, which may be -∞, and up to its time.
    """

    times: Floats
    events: Floats
    entries: Floats | None = None
    strata: Floats | None = None

    def take(self, rows: Ints) -> "Survival":
        """The same of some rows."""
        return Survival(*(column[rows] for column in self if column is not None))

    def as_four_columns(self) -> Floats:
        """The y in which, for want of entries or strata, all rows begin at once in one stratum."""
        n = len(self.times)
        entries = np.full(n, -np.inf) if self.entries is None else self.entries
        strata = np.zeros(n) if self.strata is None else self.strata
        return np.column_stack([self.times, self.events, entries, strata])


@dataclass(frozen=True, eq=False)
class Timeline:
    """Row i is at risk from time number ``firsts[i]`` to ``lasts[i]``.

    The rows that leave at time t are ``order[bounds[t] : bounds[t + 1]]``. An era is a run of times
    that shares no row with any other: a stratum, or an episode where all were cut at the same
    times. ``eras`` has the first time of each, and then the number of times.
    """

    order: Ints
    bounds: Ints
    eras: Ints
    firsts: Ints
    lasts: Ints

    @classmethod
    def of(cls, survival: Survival) -> "Timeline":
        """The times at which any row leaves. Those who fail come first among their time's."""
        times, events, entries, strata = survival
        firsts, lasts = np.zeros((2, len(times)), dtype=int)
        if entries is not None and strata is not None:
            moments, ranks = np.unique(times, return_inverse=True)
            origins = strata * len(moments)
            times, entries = origins + ranks, origins + moments.searchsorted(entries, "right")
        order = np.lexsort((-events, times))
        bounds = np.flatnonzero(np.diff(times[order], prepend=-np.inf, append=np.inf))
        numbers = np.arange(len(bounds) - 1)
        lasts[order] = numbers.repeat(np.diff(bounds))
        if entries is not None:
            firsts[:] = times[order[bounds[:-1]]].searchsorted(entries)
        earliest = np.minimum.accumulate(firsts[order[::-1]])[::-1][bounds[:-1]]
        eras = np.append(numbers[earliest == numbers], len(numbers))
        return cls(order, bounds, eras, firsts, lasts)

    @property
    def era_of_times(self) -> Ints:
        """The era of each time."""
        return np.arange(len(self.eras) - 1).repeat(np.diff(self.eras))

    @property
    def is_nested(self) -> bool:
        """Whether all are at risk from the start, so that each risk set holds the next."""
        return not self.firsts.any()

    def late_entries(self) -> tuple[Ints, Ints]:
        """``late`` and ``late_bounds`` of ``KernelRows``."""
        late = np.flatnonzero(self.firsts > self.eras[self.era_of_times][self.firsts])
        counts = np.bincount(self.firsts[late], minlength=len(self.bounds) - 1)
        return late[self.firsts[late].argsort(kind="stable")], np.append(0, counts.cumsum())

    def at_risk(self, weights: Floats) -> Floats:
        """The rows' weight at each time. The weights must be of like size."""
        size = len(self.bounds)
        entering = np.bincount(self.firsts, weights, size)
        gone = np.bincount(self.lasts + 1, weights, size)
        return np.asarray(np.cumsum(entering - gone)[:-1])


class LifeTable(NamedTuple):
    """At each of the distinct ``times``, the weight ``at_risk`` and that of the ``events``."""

    times: Floats
    at_risk: Floats
    events: Floats

    @classmethod
    def of(cls, survival: Survival, weights: Floats) -> "LifeTable":
        """The table of all the strata together."""
        line = Timeline.of(survival._replace(strata=np.zeros(len(weights))))
        events = np.bincount(line.lasts, weights * survival.events).astype(float)
        return cls(survival.times[line.order[line.bounds[:-1]]], line.at_risk(weights), events)

    def kaplan_meier(self) -> Floats:
        """The chance of no event before the first time, which is 1, and then by each time."""
        hazards = self.events / self.at_risk
        return np.append(1.0, np.where(hazards < 1 - _ALL_FAIL, 1 - hazards, 0).cumprod())
