"""Proportional hazards (Cox 1972): η is the log of a row's hazard over the baseline's.

The baseline drops out of the partial likelihood, which compares whoever fails with all those still
at risk. So there is no intercept, the information lies in the events, and the deviance is no sum
over rows. Here y has a column of times and a column of events.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Response, lacks_overlap
from scvstats._families.baseline import Baseline, pool_times
from scvstats._families.kernel_codes import COX, HAZARD, KernelRows
from scvstats._families.likelihood import Likelihood, x_log_x
from scvstats._families.linearised import Linearised
from scvstats._families.reading import FamilyChoice, ResponseColumn, as_labels
from scvstats._families.risk_sets import RiskSets
from scvstats._families.traits import Separable
from scvstats._numerics.rounding import tie_rounded
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_BEYOND_THE_LONGEST = 1  # Expected failures. Chance passes that in a third of tables at most.
_OUTLIER_STEPS = 5


class Survival(NamedTuple):
    """The columns of y."""

    times: Floats
    events: Floats


@dataclass(frozen=True)
class Cox(Separable):
    """Right-censored survival. ``ties`` is "efron" or "breslow"."""

    ties: str = "efron"

    name = "cox"
    code = COX
    title = "Cox"
    takes = "Surv(time, event) on the left of '~'"
    ratio = "hazard ratio"
    predictor = "log hazard"
    ranking = "Concordance"
    measure = "1 - concordance"
    has_intercept = False
    is_collapsible = False

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        if not column.is_survival:
            raise cls.refusal(column)
        name, (times, status) = column.name, column.values.T
        events, notes = _read_status(name, status)
        if times.min() < 0:
            raise ScvstatsError(
                f"{name!r} has negative times, such as {times.min():g}. Correct or drop them."
            )
        if not events.any():
            raise ScvstatsError(
                f"{name!r} has no events in the rows used. Check which code is the event."
            )
        times = tie_rounded(times)
        if times[events == 1].min() == times.max() and events[times == times.max()].all():
            raise ScvstatsError(
                f"Every event of {name!r} comes at the last time, when no other row is at risk to "
                "compare it with. Check the times, and which code is the event."
            )
        y = np.empty_like(column.values)
        y.T[:] = times, events
        return Response(cls(choice.ties), name, y, notes=notes)

    def offset_origin(self, offset: Floats, weights: Floats | None) -> float:
        """Hazards are given over that of the average row, whose offset is the average."""
        return float(np.average(offset, weights=weights))

    def kinds(self, y: Floats) -> Ints:
        return self.as_survival(y).events.astype(int)

    def informative_share(self, y: Floats, weights: Floats) -> float:
        return float(np.average(self.as_survival(y).events, weights=weights))

    @property
    def parameters(self) -> Floats:
        return np.array([float(self.ties == "efron")])

    def targets(self, y: Floats) -> Floats:
        return np.array(self.as_survival(y).events, ndmin=2, order="C")

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        times, events = self.as_survival(y)
        order = np.lexsort((-events, times))
        bounds = np.flatnonzero(np.diff(times[order], prepend=-np.inf, append=np.inf))
        rows = KernelRows(self.code, self.parameters, self.targets(y), weights, order, bounds)
        return Likelihood(rows, self._least_loss(rows))

    def _least_loss(self, rows: KernelRows) -> float:
        """At best, only those who fail at a time are at risk then.

        Taking this off, as glmnet does, makes the deviance grow in proportion with the weights.
        """
        by_row = rows.targets[0] * np.array([rows.weights, np.ones(len(rows.weights))])
        events, counts = np.add.reduceat(by_row[:, rows.order], rows.bounds[:-1], axis=1)
        losses = x_log_x(events)
        if self.ties == "efron":
            log_factorials = np.log(np.arange(counts.max() + 1).clip(1)).cumsum()
            gain = log_factorials[counts.astype(int)] - x_log_x(counts)
            losses += events * gain / counts.clip(1)
        return float(2 * losses.sum())

    def reported_constant(self, y: Floats, weights: Floats) -> float:
        """R's coxph reports the partial likelihood whole."""
        return self.likelihood(y, weights).saturated

    def residuals(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """The martingale residuals: each row's events less those expected of it."""
        return self.likelihood(y, weights).at(eta).score / weights

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        likelihood = self.likelihood(y, weights)
        times = self.as_survival(y).times
        return RiskSets.of(times, likelihood.rows, likelihood.at(eta), self.ties == "efron")

    def outlier_offsets(self, y: Floats, weights: Floats, eta: Floats) -> Floats:
        """A row that long outlives its hazard is expected to fail many times, and outweighs others.

        Under the model no row of n is expected to fail much more than ln n times, so any that is
        comes down to once. It may fill its own risk sets, and so the step is repeated.
        """
        offsets, is_outlier = np.zeros(len(y)), np.zeros(len(y), dtype=bool)
        for _ in range(_OUTLIER_STEPS):
            (expected,) = self.targets(y) - self.residuals(y, weights, eta + offsets)
            is_outlier |= expected > np.log(len(y)) + _BEYOND_THE_LONGEST
            offsets[is_outlier] -= np.log(expected[is_outlier].clip(1))
        return offsets

    def separated_by(self, y: Floats, values: Floats) -> Mask:
        """A variable separates if whoever fails has its most extreme value of those at risk."""
        times, events = self.as_survival(y)
        latest_first, fails = np.argsort(-times, kind="stable"), events == 1
        last_at_risk = (-times[latest_first]).searchsorted(-times[fails], "right") - 1

        def overlap(x: Floats) -> Floats:
            highest = np.maximum.accumulate(x[:, latest_first], axis=1)[:, last_at_risk]
            return np.asarray((highest - x[:, fails]).max(axis=1))

        return lacks_overlap(values, overlap)

    def held_out_deviances(
        self,
        y: Floats,
        weights: Floats,
        predict: Callable[[Ints | None], Floats],
        train: Ints,
        test: Ints,
    ) -> Floats:
        """What the held-out rows add to the training rows' (Verweij & Van Houwelingen 1993)."""
        etas = predict(None)
        both, alone = (
            self.deviances(y[rows], weights[rows], etas[:, :, rows])
            for rows in (np.union1d(train, test), train)
        )
        return both - alone

    def as_survival(self, y: Floats) -> Survival:
        return Survival(*y.T)

    def without_offset(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        raise ScvstatsError("scikit-learn's estimators take no survival response.")

    def baseline(self, y: Floats, weights: Floats, eta: Floats, groups: Ints | None) -> Baseline:
        times, events = self.as_survival(y)
        distinct = np.unique(times)
        # The kernel's risks are relative to the largest.
        steps = self.likelihood(y, weights).at(eta).state[HAZARD, : len(distinct)]
        hazard = (steps * np.exp(-eta.max())).cumsum()
        has_event = np.isin(distinct, times[events == 1])
        pools = pool_times(distinct[has_event], times, events, groups)
        return Baseline(distinct[has_event], hazard[has_event], pools, float(times.max()))

    def facts(self) -> dict[str, str]:
        return super().facts() | {"Tied times": self.ties.capitalize()}


def _read_status(name: str, status: Floats) -> tuple[Floats, list[str]]:
    """The events as 0 and 1, read as R's Surv reads them, and any note on that."""
    codes = np.unique(status)
    if codes[-1] == 2 and np.isin(codes, (1, 2)).all():
        return status - 1, ["The status is 1 or 2, so 2 was read as the event and 1 as censored."]
    if not np.isin(codes, (0, 1)).all():
        raise ScvstatsError(
            f"The status in {name!r} has the codes {listing(as_labels(codes))}, and "
            "must be 0/1, 1/2 or boolean. Name the event, as in Surv(time, status == 2)."
        )
    return status, []
