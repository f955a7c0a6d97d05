"""Cox's partial likelihood near one fit, as a least-squares problem with a coordinate for each row.

Cox's information is a sum of covariances over nested risk sets. By Welford's update, each of those
is a sum over rows of the squared distance from the mean of the later rows. So a row's coordinate is

    (x - the risk-weighted mean of the later rows) sqrt(r L / (r + L) Λ),

where r is its risk, L the later rows' and Λ the cumulative hazard at its time. This form is ours.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.kernel_codes import RISK, KernelRows
from scvstats._families.likelihood import Derivatives
from scvstats._families.linearised import Linearised
from scvstats._numerics.blocks import IN_CACHE, blocks

_LEAST_SPARE = 0.05  # Of the events. A model with a term for each would have no bound.


@dataclass(frozen=True, eq=False)
class RiskSets(Linearised):
    """The arrays named here are in ``order`` of time.

    ``later`` sums the ``risks`` of the later rows. A row shares its time with those from
    ``first_tied`` to ``last_tied``. ``events`` are weighted. Under Efron's rule, the share ``gone``
    of those who fail at a time has left the risk set by each of their steps of the hazard.
    """

    order: Ints
    risks: Floats
    later: Floats
    first_tied: Ints
    last_tied: Ints
    events: Floats
    gone: Floats

    @classmethod
    def of(cls, times: Floats, rows: KernelRows, at: Derivatives, is_efron: bool) -> "RiskSets":
        """The problem at one fit. Ties are put in order of risk, so that of the table is moot."""
        n, bounds, status = len(times), rows.bounds, rows.targets[0]
        order = np.lexsort((at.state[RISK], -status, times))
        first, last = (np.repeat(ends, np.diff(bounds)) for ends in (bounds[:-1], bounds[1:] - 1))
        risks, score = at.state[RISK, order], at.score[0, order]
        events = (rows.weights * status)[order]
        at_risk = _from_the_end(risks)
        later = np.append(at_risk[1:], 0)
        hazard = np.cumsum(events / at_risk[first])[last]

        roots, resid = np.zeros((2, n))
        roots[order] = np.sqrt(risks * later / at_risk * hazard)
        resid[order] = score + risks / at_risk * (score.cumsum() - score)
        resid = np.divide(resid, roots, out=np.zeros(n), where=roots > 0)

        fails = events > 0  # They come first among the rows of their time.
        counts = np.repeat(np.add.reduceat(1 * fails, bounds[:-1]), np.diff(bounds))
        gone = fails * (np.arange(n) - first) / counts.clip(1) if is_efron else np.zeros(n)
        return cls(roots, resid, rows.weights, order, risks, later, first, last, events, gone)

    @property
    def constant(self) -> Floats:
        return np.zeros(len(self.roots))

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        variables = np.atleast_2d(values)
        embedded = np.empty(variables.shape)
        for part in blocks(len(variables), len(self.order), IN_CACHE):
            timed = variables[part][:, self.order]
            timed -= timed.mean(axis=-1, keepdims=True)
            timed[:, :-1] -= _from_the_end(timed * self.risks)[:, 1:] / self.later[:-1]
            embedded[part][:, self.order] = timed * self.roots[self.order]
        return embedded.reshape(values.shape)

    def optimism(self, k: Ints | int) -> Floats:
        """Score residuals have no leverages. Fitting shrinks them, and also inflates the slopes."""
        return np.asarray(np.maximum(1 - k / np.count_nonzero(self.events), _LEAST_SPARE) ** -2)

    def variables(self, vectors: Floats) -> Floats:
        values = np.empty(vectors.shape)
        values[..., self.order], _ = self._rebuilt(vectors)
        return values

    def _rebuilt(self, vectors: Floats) -> tuple[Floats, Floats]:
        """In order of time: the variables, and their means over each row and the later ones."""
        at_risk, roots = self.risks + self.later, self.roots[self.order]
        distances = vectors[..., self.order] / np.where(roots > 0, roots, np.inf)
        means = _from_the_end(distances * (self.risks / at_risk))
        return means + distances * (self.later / at_risk), means

    def contributions(self, vectors: Floats, resid: Floats) -> Floats:
        """The score residuals at the fit, as in R's coxph (Therneau & Grambsch 2000).

        A row contributes its distance from the risk set's mean if it fails, less its risk times
        that distance summed over the steps of the hazard to which it was exposed.
        """
        values, means = self._rebuilt(vectors)
        at_risk = (self.risks + self.later)[self.first_tied]
        means, hazards = means[..., self.first_tied], self.events / at_risk
        expected, spared = means, np.zeros(len(hazards))
        if self.gone.any():  # Each of Efron's steps has a risk set of its own.
            fails = 1.0 * (self.events > 0)
            steps, dying = fails / self._tied_sums(fails).clip(1), self.risks * fails
            left = at_risk - self.gone * self._tied_sums(dying)
            means = (means * at_risk - self.gone * self._tied_sums(values * dying)) / left
            hazards = steps * self._tied_sums(self.events) / left
            expected, missed = self._tied_sums(steps * means), self.gone * hazards
            spared = fails * (values * self._tied_sums(missed) - self._tied_sums(missed * means))
        exposure = values * hazards.cumsum()[self.last_tied] - spared
        exposure -= np.cumsum(hazards * means, axis=-1)[..., self.last_tied]
        found = np.empty(vectors.shape)
        found[..., self.order] = self.events * (values - expected) - self.risks * exposure
        return found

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

        A coordinate mixes a row with the later ones, so a subject's pull on the fit must come from
        its score residuals.
        """
        pulls = subject_totals(self.contributions(basis, self.resid))
        return self.resid + inflate(resid - self.resid + np.einsum("bi,bi->i", basis, pulls))

    def _tied_sums(self, values: Floats) -> Floats:
        """For each row in order of time, the sum over the rows with its time."""
        starts, times = np.unique(self.first_tied, return_inverse=True)
        return np.add.reduceat(values, starts, axis=-1)[..., times]


def _from_the_end(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]
