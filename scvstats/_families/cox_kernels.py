"""Cox's partial likelihood and its derivatives, in one pass over the times in each direction.

Row i has the risk r = w exp(η). At a time with d events, let R sum the risks of those at risk and D
of those who fail. Efron's (1977) rule takes d steps of the hazard, the s-th being

    (the events' weight / d) / (R - D s / d).

Breslow's rule takes one step, with s = 0, and so does Efron's at a time without a tie.
A target other than 1 multiplies the weight of a row's event, but not its risk.

A row that enters late is taken out of the running sums again. It may have dwarfed all the others,
so those sums carry their rounding errors along.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.kernel_codes import (
    AT_RISK_SQUARE,
    CURVATURE,
    DYING_SQUARE,
    HAZARD,
    MIXED_SQUARE,
    RISK,
    SPARED,
    KernelRows,
)
from scvstats._numerics.elementary_kernels import exp_in_place, log_in_place
from scvstats._numerics.jit import kernel, kernel_as_written
from scvstats._numerics.tolerances import TINY
from scvstats._numerics.vector_kernels import dot

_LEAST_LOG_RISK = -300.0  # Below the largest. The square of a risk's inverse must stay finite.


@kernel_as_written
def cox_derivatives(rows: KernelRows, eta: Floats, score: Floats, state: Floats) -> float:
    """Return the loss, and write the ``score`` and each row of ``state``.

    Risks are relative to the largest of their era.
    """
    fails, weights, risks, n_times = rows.targets[0], rows.weights, state[RISK], len(rows.events)
    _less_largest_of_era(rows, eta, risks)
    for i in range(len(risks)):
        score[i] = weights[i] * fails[i]
    total = -dot(score, risks)
    for i in range(len(risks)):
        risks[i] = max(risks[i], _LEAST_LOG_RISK)
    exp_in_place(risks)
    for i in range(len(risks)):
        risks[i] *= weights[i]

    # Every time is first given Breslow's one step, in loops without a branch.
    at_risk, events = _sum_at_risk(rows, risks), rows.events
    logs, hazards, squares = np.empty(n_times), state[HAZARD], state[AT_RISK_SQUARE]
    for t in range(n_times):
        logs[t] = max(at_risk[t], TINY) if events[t] > 0 else 1.0
        hazards[t] = events[t] / logs[t]
        squares[t] = hazards[t] / logs[t]
    log_in_place(logs)
    for t in rows.tied:
        logs[t] = _take_efrons_steps(rows, state, t, at_risk[t])
    total += dot(events, logs)
    _sum_exposed(rows, state[HAZARD], state[SPARED], score)
    curvatures = state[CURVATURE]
    for i in range(len(score)):
        curvatures[i] = risks[i] * max(score[i], 0.0)
        score[i] = weights[i] * fails[i] - curvatures[i]
    return 2 * total


@kernel
def _less_largest_of_era(rows: KernelRows, eta: Floats, out: Floats) -> None:
    """Write each row's η less the largest in its era."""
    order, bounds, eras = rows.order, rows.bounds, rows.eras
    if len(eras) == 2:  # One era holds all the rows, which are read sooner as they lie.
        top = -np.inf
        for i in range(len(eta)):
            top = max(top, eta[i])
        for i in range(len(eta)):
            out[i] = eta[i] - top
        return
    for era in range(len(eras) - 1):
        members, top = order[bounds[eras[era]] : bounds[eras[era + 1]]], -np.inf
        for i in members:
            top = max(top, eta[i])
        for i in members:
            out[i] = eta[i] - top


@kernel_as_written
def _take_efrons_steps(rows: KernelRows, state: Floats, t: int, at_risk: float) -> float:
    """Write the ``state`` of a time with tied events. Returns its steps' mean log of the risk."""
    dying, steps = 0.0, 0
    for i in rows.order[rows.bounds[t] : rows.bounds[t + 1]]:
        if rows.targets[0, i] == 0:  # Those who fail come first.
            break
        dying, steps = dying + state[RISK, i], steps + 1
    logs = hazard = spared = plain = mixed = square = 0.0
    for step in range(steps):
        gone, share = step / steps, rows.events[t] / steps
        rate = 1 / (max(at_risk, dying) - gone * dying)
        logs, hazard, spared = (
            logs - np.log(rate),
            hazard + share * rate,
            spared + share * rate * gone,
        )
        share *= rate * rate
        plain, mixed, square = plain + share, mixed + share * gone, square + share * gone**2
    state[AT_RISK_SQUARE, t], state[MIXED_SQUARE, t] = plain, mixed
    state[DYING_SQUARE, t], state[HAZARD, t], state[SPARED, t] = square, hazard, spared
    return logs / steps


@kernel
def cox_times_hessian(rows: KernelRows, state: Floats, vector: Floats, out: Floats) -> None:
    """Write the Hessian times ``vector``."""
    at_risk, dying = _sum_risks_times(rows, state, vector, out)
    steps, spared = at_risk, dying  # Each time's sums are read once, and then give up their room.
    for t in range(len(at_risk)):
        of_all, of_dying = at_risk[t], dying[t]
        steps[t] = state[AT_RISK_SQUARE, t] * of_all - state[MIXED_SQUARE, t] * of_dying
        spared[t] = state[MIXED_SQUARE, t] * of_all - state[DYING_SQUARE, t] * of_dying
    _sum_exposed(rows, steps, spared, out)
    for i in range(len(out)):
        out[i] = state[CURVATURE, i] * vector[i] - state[RISK, i] * out[i]


@kernel
def score_residuals(rows: KernelRows, state: Floats, values: Floats) -> Floats:
    """Each row's part of each variable's score, as in R's coxph (Therneau & Grambsch 2000).

    A row contributes its distance from the risk set's mean if it fails, less its risk times that
    distance summed over the hazard to which it was exposed. That sum is the Hessian's product.
    """
    fails, weights, order, bounds = rows.targets[0], rows.weights, rows.order, rows.bounds
    found = np.empty(values.shape)
    for j in range(len(values)):
        at_risk, dying = _sum_risks_times(rows, state, values[j], found[j])
        cox_times_hessian(rows, state, values[j], found[j])
        for t in range(len(at_risk)):
            events = 0.0
            for position in range(bounds[t], bounds[t + 1]):
                events += weights[order[position]] * fails[order[position]]
            total = state[HAZARD, t] * at_risk[t] - state[SPARED, t] * dying[t]
            for position in range(bounds[t], bounds[t + 1]):
                i = order[position]
                own = weights[i] * (values[j, i] - total / events) if fails[i] > 0 else 0.0
                found[j, i] = own - found[j, i]
    return found


@kernel
def _sum_risks_times(
    rows: KernelRows, state: Floats, vector: Floats, room: Floats
) -> tuple[Floats, Floats]:
    """For each time, the risks times ``vector`` summed over those at risk, and those who fail."""
    fails, order, bounds = rows.targets[0], rows.order, rows.bounds
    for i in range(len(vector)):
        room[i] = state[RISK, i] * vector[i]
    dying = np.zeros(len(bounds) - 1)
    for t in rows.tied:  # Only Efron's steps need it.
        for position in range(bounds[t], bounds[t + 1]):
            dying[t] += room[order[position]] * (fails[order[position]] > 0)
    return _sum_at_risk(rows, room), dying


@kernel_as_written
def _sum_at_risk(rows: KernelRows, values: Floats) -> Floats:
    """For each time, the sum of the values of the rows at risk."""
    if len(rows.late):
        return _sum_at_risk_if_late(rows, values)
    lasts, eras, sums = rows.lasts, rows.eras, np.zeros(len(rows.events))
    for i in range(len(values)):  # An unsigned index is spared the check for counting from the end.
        sums[np.uint64(lasts[i])] += values[i]
    for era in range(len(eras) - 1):
        own, total = sums[eras[era] : eras[era + 1]][::-1], 0.0
        for t in range(len(own)):
            own[t] = total = total + own[t]
    return sums


@kernel_as_written
def _sum_exposed(rows: KernelRows, steps: Floats, spared: Floats, out: Floats) -> None:
    """For each row, the sum of ``steps`` while it is at risk, less what its failure ``spared``."""
    fails, lasts, eras = rows.targets[0], rows.lasts, rows.eras
    if len(rows.late):
        _sum_exposed_if_late(rows, steps, out)
    else:
        sums = np.empty(len(rows.events))
        for era in range(len(eras) - 1):
            total = 0.0
            for t in range(np.uint64(eras[era]), np.uint64(eras[era + 1])):
                sums[t] = total = total + steps[t]
        for i in range(len(out)):
            out[i] = sums[np.uint64(lasts[i])]
    for t in rows.tied:
        for i in rows.order[rows.bounds[t] : rows.bounds[t + 1]]:
            out[i] -= spared[t] * (fails[i] > 0)


@kernel_as_written
def _sum_at_risk_if_late(rows: KernelRows, values: Floats) -> Floats:
    order, bounds, late, late_bounds = rows.order, rows.bounds, rows.late, rows.late_bounds
    sums = np.empty(len(bounds) - 1)
    for era in range(len(rows.eras) - 1):
        total = error = 0.0
        for t in range(rows.eras[era + 1] - 1, rows.eras[era] - 1, -1):
            for position in range(bounds[t], bounds[t + 1]):
                total, error = _add(total, error, values[order[position]])
            sums[t] = total + error
            for position in range(late_bounds[t], late_bounds[t + 1]):
                total, error = _add(total, error, -values[late[position]])
    return sums


@kernel_as_written
def _sum_exposed_if_late(rows: KernelRows, steps: Floats, out: Floats) -> None:
    order, bounds, late, late_bounds = rows.order, rows.bounds, rows.late, rows.late_bounds
    before = np.zeros((len(out), 2))  # The sum and its error when each row entered.
    for era in range(len(rows.eras) - 1):
        total = error = 0.0
        for t in range(rows.eras[era], rows.eras[era + 1]):
            for position in range(late_bounds[t], late_bounds[t + 1]):
                before[late[position], 0], before[late[position], 1] = total, error
            total, error = _add(total, error, steps[t])
            for position in range(bounds[t], bounds[t + 1]):
                i = order[position]
                out[i] = (total - before[i, 0]) + (error - before[i, 1])


@kernel_as_written
def _add(total: float, error: float, value: float) -> tuple[float, float]:
    """A sum, and all that rounding has taken from it so far (Knuth's two-sum)."""
    larger = total + value
    added = larger - total
    return larger, error + ((total - (larger - added)) + (value - added))
