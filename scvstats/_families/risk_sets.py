"""Cox's partial likelihood near one fit, as a least-squares problem with a coordinate for each row.

Cox's information is a sum of covariances over risk sets. If those are nested, Welford's update
makes each a sum over rows of the squared distance from the mean of the later rows. So a row's
coordinate is

    (x - the risk-weighted mean of the later rows) sqrt(r L / (r + L) Λ),

where r is its risk, L the later rows' and Λ the cumulative hazard at its time. This form is ours.

With strata or late entry there is no such update, and the steps of the hazard are ``Profiled`` out.
Many steps are taken in short runs for that, which changes the information by well under 1%, and the
score not at all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.kernel_codes import HAZARD, RISK, KernelRows
from scvstats._families.likelihood import Derivatives
from scvstats._families.linearised import Linearised
from scvstats._families.profiled import Profiled, Root, inverse_of
from scvstats._families.survival import Timeline
from scvstats._numerics.blocks import IN_CACHE, blocks

_LEAST_SPARE = 0.05  # Of the events. A model with a term for each would have no bound.
_RUNS_PER_ROW = 16  # The risk set hardly changes in this part of a row's time in it.
_MOST_RUNS = 500  # In an era. Their cost is cubic.


@dataclass(frozen=True, eq=False)
class _RiskSets(Linearised):
    """The robust errors of a fit with this ``state``, whatever its coordinates."""

    rows: KernelRows
    state: Floats

    @property
    def constant(self) -> Floats:
        return np.zeros(len(self.roots))

    def optimism(self, k: Ints | int) -> Floats:
        """Score residuals have no leverages. Fitting shrinks them, and also inflates the slopes."""
        spare = 1 - k / np.count_nonzero(self.rows.targets)
        return np.asarray(np.maximum(spare, _LEAST_SPARE) ** -2)

    def contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """The score residuals at the fit."""
        from scvstats._families.cox_kernels import score_residuals

        values = self.variables(vectors).reshape(-1, len(self.roots))
        return score_residuals(self.rows, self.state, values).reshape(vectors.shape)

    def left_out_contributions(self, vectors: Floats, resid: Floats) -> Floats:
        return np.asarray(self.contributions(vectors, resid) + vectors * (resid - self.resid))

    def left_out(
        self,
        basis: Floats,
        resid: Floats,
        subject_totals: Callable[[Floats], Floats],
        inflate: Callable[[Floats], Floats],
    ) -> Floats:
        """The result departs from ``self.resid`` by what leaving a subject out adds.

        A coordinate mixes a row with others, so a subject's pull on the fit must come from its
        score residuals.
        """
        pulls = subject_totals(self.contributions(basis, self.resid))
        return self.resid + inflate(resid - self.resid + np.einsum("bi,bi->i", basis, pulls))


@dataclass(frozen=True, eq=False)
class NestedRiskSets(_RiskSets):
    """In ``order`` of time, ``later`` sums the ``risks`` of the later rows."""

    order: Ints
    risks: Floats
    later: Floats

    @classmethod
    def of(cls, line: Timeline, rows: KernelRows, at: Derivatives) -> "NestedRiskSets":
        """The problem at one fit. Ties are put in order of risk, so that of the table is moot."""
        n, status = len(line.lasts), rows.targets[0]
        order = np.lexsort((at.state[RISK], -status, line.lasts))
        first, last = line.bounds[line.lasts[order]], line.bounds[line.lasts[order] + 1] - 1
        risks, score = at.state[RISK, order], at.score[0, order]
        at_risk = _from_the_end(risks)
        later = np.append(at_risk[1:], 0)
        hazard = np.cumsum((rows.weights * status)[order] / at_risk[first])[last]

        roots, resid = np.zeros((2, n))
        roots[order] = np.sqrt(risks * later / at_risk * hazard)
        resid[order] = score + risks / at_risk * (score.cumsum() - score)
        resid = np.divide(resid, roots, out=np.zeros(n), where=roots > 0)
        return cls(roots, resid, rows.weights, rows, at.state, order, risks, later)

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        variables = np.atleast_2d(values)
        embedded = np.empty(variables.shape)
        for part in blocks(len(variables), len(self.order), IN_CACHE):
            timed = variables[part][:, self.order]
            timed -= timed.mean(axis=-1, keepdims=True)
            timed[:, :-1] -= _from_the_end(timed * self.risks)[:, 1:] / self.later[:-1]
            embedded[part][:, self.order] = timed * self.roots[self.order]
        return embedded.reshape(values.shape)

    def variables(self, vectors: Floats) -> Floats:
        at_risk, values = self.risks + self.later, np.empty(vectors.shape)
        distances = (vectors * inverse_of(self.roots))[..., self.order]
        means = _from_the_end(distances * (self.risks / at_risk))
        values[..., self.order] = means + distances * (self.later / at_risk)
        return values


@dataclass(frozen=True, eq=False)
class StaggeredRiskSets(_RiskSets, Profiled):
    """Risk sets that rows join as well as leave."""

    @classmethod
    def of(cls, line: Timeline, rows: KernelRows, at: Derivatives) -> "StaggeredRiskSets":
        """The problem at one fit."""
        from scipy.sparse import diags_array

        hazards, edges = _hazards_by_run(line, at.state[HAZARD, : len(line.bounds) - 1])
        expected = diags_array(at.state[RISK]) @ hazards
        roots, of_runs = (np.sqrt(expected.sum(axis=axis)) for axis in (1, 0))
        shared = diags_array(inverse_of(roots)) @ expected @ diags_array(inverse_of(of_runs))
        root = Root.of(shared, edges)
        return cls(roots, root.residuals(at.score[0], roots), rows.weights, root, rows, at.state)


def _hazards_by_run(line: Timeline, steps: Floats) -> tuple[Any, Ints]:
    """The hazard to which each row is exposed in each run of steps, and each era's first run."""
    from scipy.sparse import csr_array

    # From here on only the times of events are counted.
    before = np.append(0, np.cumsum(steps > 0))
    firsts, ends, eras = before[line.firsts], before[line.lasts + 1], before[line.eras]
    era_of_rows, sizes = line.era_of_times[line.lasts], np.diff(eras)
    stays = np.bincount(era_of_rows, ends - firsts) / np.bincount(era_of_rows)
    lengths = np.maximum(stays // _RUNS_PER_ROW, sizes // _MOST_RUNS + 1).astype(int)
    places = _places(sizes) % lengths.repeat(sizes)
    runs = np.cumsum(places == 0) - 1
    starts = np.append(np.flatnonzero(places == 0), len(runs))

    # Each run has a sum of its own, since risks may differ vastly from one to another.
    sums = np.zeros((len(starts) - 1, lengths.max() + 1))
    sums[runs, places + 1] = steps[steps > 0]
    sums = sums.cumsum(axis=1)

    first_runs = runs[firsts.clip(max=len(runs) - 1)]
    counts = np.where(ends > firsts, runs[ends - 1] + 1 - first_runs, 0)
    met = first_runs.repeat(counts) + _places(counts)
    since = (firsts.repeat(counts) - starts[met]).clip(0)
    until = np.minimum(ends.repeat(counts), starts[met + 1]) - starts[met]
    cells = sums[met, until] - sums[met, since], met, np.append(0, counts.cumsum())
    return csr_array(cells, (len(counts), len(sums))), starts.searchsorted(eras)


def _places(sizes: Ints) -> Ints:
    """0, 1, 2 and so on, starting again for each of the ``sizes``."""
    return np.asarray(np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes))


def _from_the_end(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
