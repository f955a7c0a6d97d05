"""Proportional hazards (Cox 1972): η is the log of a row's hazard over the baseline's.

The baseline drops out of the partial likelihood, which compares whoever fails with all those still
at risk. So there is no intercept, the information lies in the events, and the deviance is no sum
over rows. Here y has the columns of a ``Survival``.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.base import Response, lacks_overlap
from scvstats._families.baseline import Baseline, pool_times
from scvstats._families.kernel_codes import COX, HAZARD, KernelRows
from scvstats._families.likelihood import Likelihood, x_log_x
from scvstats._families.linearised import Linearised
from scvstats._families.reading import FamilyChoice, ResponseColumn, as_labels
from scvstats._families.risk_sets import NestedRiskSets, StaggeredRiskSets
from scvstats._families.survival import Survival, Timeline
from scvstats._families.traits import WithBaseline
from scvstats._numerics.rounding import tie_rounded
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_BEYOND_THE_LONGEST = 1  # Expected failures. Chance passes that in a third of tables at most.
_OUTLIER_STEPS = 5


@dataclass(frozen=True)
class Cox(WithBaseline):
    """Censored survival. ``ties`` is "efron" or "breslow"."""

    ties: str = "efron"

    name = "cox"
    code = COX
    title = "Cox"
    takes = "Surv(time, event) on the left of '~'"
    ratio = "hazard ratio"
    predictor = "log hazard"
    residual = "Martingale residual"
    ranking = "Concordance"
    measure = "1 - concordance"

    @classmethod
    def read(cls, column: ResponseColumn, choice: FamilyChoice) -> Response:
        if not column.is_survival:
            raise cls.refusal(column)
        y, notes = read_survival(column)
        survival, name = Survival(*y.T), column.name
        if not survival.events.any():
            raise ScvstatsError(
                f"{name!r} has no events in the rows used. Check which code is the event."
            )
        line = Timeline.of(survival)
        failing = np.bincount(line.lasts, survival.events)
        if (line.at_risk(np.ones(len(y))) == failing)[failing > 0].all():
            raise ScvstatsError(
                f"Every event of {name!r} comes at "
                f"{'the last' if line.is_nested else 'a'} time, when no other row is at risk to "
                "compare it with. Check the times, any strata, and which code is the event."
            )
        return Response(cls(choice.ties), name, y, notes=notes)

    def kinds(self, y: Floats) -> Ints:
        return self.as_survival(y).events.astype(int)

    def strata(self, y: Floats) -> Ints | None:
        """The eras, which also part the episodes of a table that was split at common times."""
        if self.as_survival(y).strata is None:
            return None
        line = Timeline.of(self.as_survival(y))
        return line.era_of_times[line.lasts] if len(line.eras) > 2 else None

    def informative_share(self, y: Floats, weights: Floats) -> float:
        return float(np.average(self.as_survival(y).events, weights=weights))

    def targets(self, y: Floats) -> Floats:
        return np.array(self.as_survival(y).events, ndmin=2, order="C")

    def likelihood(self, y: Floats, weights: Floats) -> Likelihood:
        return self._likelihood_along(Timeline.of(self.as_survival(y)), y, weights)

    def _likelihood_along(self, line: Timeline, y: Floats, weights: Floats) -> Likelihood:
        targets, risk_sets = self.targets(y), (line.order, line.bounds, line.eras)
        counts = np.bincount(line.lasts, targets[0]).astype(float)
        tied = np.flatnonzero((counts > 1) & (self.ties == "efron"))
        rows = KernelRows(self.code, targets, weights, *risk_sets, *line.late_entries())
        rows = rows.with_events(targets[0])._replace(tied=tied, lasts=line.lasts)
        return Likelihood(rows, self._least_loss(rows.events, counts))

    def _least_loss(self, events: Floats, counts: Floats) -> float:
        """At best, only those who fail at a time are at risk then.

        Taking this off, as glmnet does, makes the deviance grow in proportion with the weights.
        """
        losses = x_log_x(events)
        if self.ties == "efron":
            log_factorials = np.log(np.arange(counts.max() + 1).clip(1)).cumsum()
            gain = log_factorials[counts.astype(int)] - x_log_x(counts)
            losses += events * gain / counts.clip(1)
        return float(2 * losses.sum())

    def reported_constant(self, y: Floats, weights: Floats) -> float:
        """R's coxph reports the partial likelihood whole."""
        return self.likelihood(y, weights).saturated

    def linearised(self, y: Floats, weights: Floats, eta: Floats) -> Linearised:
        line = Timeline.of(self.as_survival(y))
        likelihood = self._likelihood_along(line, y, weights)
        kind = NestedRiskSets if line.is_nested else StaggeredRiskSets
        return kind.of(line, likelihood.rows, likelihood.at(eta))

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
        from scvstats._families.ranking_kernels import largest_shortfalls

        survival = self.as_survival(y)
        line = Timeline.of(survival)
        at_risk = line.firsts, line.lasts, survival.events > 0, line.firsts.argsort(kind="stable")
        return lacks_overlap(
            values, lambda x: largest_shortfalls(np.ascontiguousarray(x), *at_risk)
        )

    def as_survival(self, y: Floats) -> Survival:
        return Survival(*y.T)

    def without_offset(
        self, y: Floats, weights: Floats | None, offset: Floats | None
    ) -> tuple[Floats, Floats | None]:
        raise ScvstatsError("scikit-learn's estimators take no survival response.")

    def baselines(
        self, y: Floats, weights: Floats, eta: Floats, groups: Ints | None
    ) -> list[Baseline]:
        survival = self.as_survival(y)
        line = Timeline.of(survival)
        # The kernel's risks are relative to the largest of their era.
        tops = np.maximum.reduceat(eta[0, line.order], line.bounds[line.eras[:-1]])
        steps = self._likelihood_along(line, y, weights).at(eta).state[HAZARD, line.lasts]
        steps *= np.exp(-tops)[line.era_of_times[line.lasts]]
        strata = np.zeros(len(y)) if survival.strata is None else survival.strata
        subjects, found = np.arange(len(y)) if groups is None else groups, []
        for rows in np.split(line.order, np.flatnonzero(np.diff(strata[line.order])) + 1):
            failing = rows[survival.events[rows] > 0]
            times, firsts = np.unique(survival.times[failing], return_index=True)
            pools = pool_times(np.split(subjects[failing], firsts[1:]))
            hazard = steps[failing[firsts]].cumsum()
            found.append(Baseline(times, hazard, pools, float(survival.times[rows[-1]])))
        return found

    def facts(self) -> dict[str, str]:
        return super().facts() | {"Tied times": self.ties.capitalize()}


def read_survival(column: ResponseColumn) -> tuple[Floats, list[str]]:
    """The y of what ``Surv`` gave, and any note on how its status was read."""
    name, (*starts, times, status) = column.name, column.values.T
    events, notes = read_status(name, status)
    if (least := np.min([*starts, times])) < 0:
        raise ScvstatsError(
            f"{name!r} has negative times, such as {least:g}. Correct or drop them."
        )
    if starts and len(wrong := np.flatnonzero(times <= starts[0])):
        raise ScvstatsError(
            f"In {name!r} each stop must come after its start, and {len(wrong):,} of "
            f"{len(times):,} do not, such as the start {starts[0][wrong[0]]:g} with the stop "
            f"{times[wrong[0]]:g}. Check that the order is Surv(start, stop, event), and correct "
            "or drop those rows."
        )
    *starts, times = tie_rounded(np.concatenate([*starts, times])).reshape(-1, len(times))
    if not starts and column.strata is None:
        return np.column_stack([times, events]), notes
    # A row whose two times were tied by rounding is still at risk at its stop.
    entries = np.minimum(starts[0], np.nextafter(times, -np.inf)) if starts else None
    strata = None if column.strata is None else 1.0 * column.strata
    return Survival(times, events, entries, strata).as_four_columns(), notes


def read_status(name: str, status: Floats) -> tuple[Floats, list[str]]:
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
