"""A likelihood near one fit, as a least-squares problem with a coordinate for each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._sample.subjects import Subjects


@dataclass(frozen=True, eq=False)
class Linearised:
    """Dot products of ``embed``-ded variables are the information, and with ``resid`` the score.

    ``variances`` are those that the model gives ``resid``; None where it leaves them free.
    """

    roots: Floats
    resid: Floats
    variances: Floats | None

    @property
    def constant(self) -> Floats:
        """The intercept's direction."""
        return np.asarray(self.roots / np.linalg.norm(self.roots))

    def means(self, values: Floats) -> Floats:
        """Of each row, by working weight."""
        return np.asarray(values @ self.constant**2)

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        """A fresh array with a row per variable, less what the intercept explains."""
        embedded = np.array(values, order="C")
        if centre:
            embedded -= self.means(values)[..., None]
        embedded *= self.roots
        return embedded

    def variables(self, vectors: Floats) -> Floats:
        """What ``embed`` made these vectors from, up to a constant."""
        return np.asarray(vectors / self.roots)

    def reweighted(self, weights: Floats) -> "Linearised":
        """The problem with a further weight for each row."""
        roots = np.sqrt(weights)
        return replace(self, roots=self.roots * roots, resid=self.resid * roots)

    def shares(self, vectors: Floats, resid: Floats) -> Floats:
        """Each row's part of the score of some embedded variables."""
        return np.asarray(vectors * resid)

    def refitted_shares(self, vectors: Floats, resid: Floats) -> Floats:
        """``shares``, where ``resid`` comes from ``left_out``."""
        return self.shares(vectors, resid)

    def left_out(
        self, basis: Floats, resid: Floats, subjects: Subjects, inflate: Callable[[Floats], Floats]
    ) -> Floats:
        """A model's residuals as they would be if each subject were left out of it in turn.

        ``inflate`` multiplies each subject's values by (I - H)⁻¹, H being its block of leverages.
        """
        return inflate(resid)

    def optimism(self, k: Ints | int) -> Floats:
        """By which the variances of a model of k terms are too small, after leverage."""
        return np.ones(np.shape(k))


@dataclass(frozen=True, eq=False)
class RiskSets(Linearised):
    """Cox's information is a sum of covariances over nested risk sets.

    By Welford's update, each is a sum over rows of the squared distance from the mean of the later
    rows, so those distances serve as coordinates. Arrays named here are in ``order`` of time.
    """

    order: Ints
    risks: Floats
    later: Floats
    first_tied: Ints
    last_tied: Ints
    events: Floats
    gone: Floats

    @classmethod
    def of(
        cls, y: Floats, weights: Floats, risks: Floats, score: Floats, bounds: Ints, is_efron: bool
    ) -> "RiskSets":
        """``bounds`` delimit tied times. Among ties the order is not that of the table."""
        order = np.lexsort((risks, -y[:, 1], y[:, 0]))
        first, last = (np.repeat(ends, np.diff(bounds)) for ends in (bounds[:-1], bounds[1:] - 1))
        risks, score, events = risks[order], score[order], (weights * y[:, 1])[order]
        at_risk = _from_the_end(risks)
        later = np.append(at_risk[1:], 0)
        roots, resid = np.zeros((2, len(y)))
        roots[order] = np.sqrt(risks * later / at_risk * np.cumsum(events / at_risk[first])[last])
        resid[order] = score + risks / at_risk * (score.cumsum() - score)
        resid = np.divide(resid, roots, out=np.zeros(len(y)), where=roots > 0)
        fails = events > 0  # They come first among the rows of their time.
        counts = np.repeat(np.add.reduceat(1 * fails, bounds[:-1]), np.diff(bounds))
        gone = is_efron * fails * (np.arange(len(y)) - first) / counts.clip(1)
        return cls(roots, resid, weights, order, risks, later, first, last, events, gone)

    @property
    def constant(self) -> Floats:
        return np.zeros(len(self.roots))

    def embed(self, values: Floats, centre: bool = True) -> Floats:
        embedded = np.empty(values.shape)
        for part in _parts(values):
            timed = values[part][..., self.order]
            timed -= timed.mean(axis=-1, keepdims=True)
            timed[..., :-1] -= _from_the_end(timed * self.risks)[..., 1:] / self.later[:-1]
            embedded[part][..., self.order] = timed * self.roots[self.order]
        return embedded

    def optimism(self, k: Ints | int) -> Floats:
        """Score residuals have no leverages. Fitting shrinks them, and also inflates the slopes."""
        return np.asarray(np.maximum(1 - k / np.count_nonzero(self.events), 0.05) ** -2)

    def variables(self, vectors: Floats) -> Floats:
        values = np.empty(vectors.shape)
        values[..., self.order] = self._rebuilt(vectors)[0]
        return values

    def _rebuilt(self, vectors: Floats) -> tuple[Floats, Floats]:
        """In order of time: the variables, and their means over each row and the later ones."""
        at_risk, roots = self.risks + self.later, self.roots[self.order]
        distances = vectors[..., self.order] / np.where(roots > 0, roots, np.inf)
        means = _from_the_end(distances * (self.risks / at_risk))
        return means + distances * (self.later / at_risk), means

    def shares(self, vectors: Floats, resid: Floats) -> Floats:
        """The score residuals at the fit, as in R's coxph.

        Each event is a step of the hazard. Under Efron's rule, the share ``gone`` of those who fail
        at the same time has left the risk set by that step.
        """
        (values, means), at_risk = (
            self._rebuilt(vectors),
            (self.risks + self.later)[self.first_tied],
        )
        means, hazards = means[..., self.first_tied], self.events / at_risk
        expected, spared = means, np.zeros(len(hazards))
        if self.gone.any():
            fails = 1.0 * (self.events > 0)
            steps, dying = fails / self._tied_sums(fails).clip(1), self.risks * fails
            left = at_risk - self.gone * self._tied_sums(dying)
            means = (means * at_risk - self.gone * self._tied_sums(values * dying)) / left
            hazards = steps * self._tied_sums(self.events) / left
            expected, missed = self._tied_sums(steps * means), self.gone * hazards
            spared = fails * (values * self._tied_sums(missed) - self._tied_sums(missed * means))
        exposure = values * hazards.cumsum()[self.last_tied] - spared
        exposure -= np.cumsum(hazards * means, axis=-1)[..., self.last_tied]
        shares = np.empty(vectors.shape)
        shares[..., self.order] = self.events * (values - expected) - self.risks * exposure
        return shares

    def refitted_shares(self, vectors: Floats, resid: Floats) -> Floats:
        return np.asarray(self.shares(vectors, resid) + vectors * (resid - self.resid))

    def left_out(
        self, basis: Floats, resid: Floats, subjects: Subjects, inflate: Callable[[Floats], Floats]
    ) -> Floats:
        """A coordinate mixes a row with the later ones, so a subject's pull on the fit comes from
        its score residuals. The result departs from ``self.resid`` by what leaving it out adds."""
        pulls = subjects.spread(subjects.sums(self.shares(basis, self.resid)))
        return self.resid + inflate(resid - self.resid + np.einsum("bi,bi->i", basis, pulls))

    def _tied_sums(self, values: Floats) -> Floats:
        """For each row in order of time, the sum over the rows with its time."""
        starts, times = np.unique(self.first_tied, return_inverse=True)
        return np.add.reduceat(values, starts, axis=-1)[..., times]


def _from_the_end(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _parts(values: Floats) -> list[slice]:
    """Slices of about a megabyte."""
    step = len(values) if values.ndim == 1 else max(100_000 // values.shape[1], 1)
    return [slice(start, start + step) for start in range(0, len(values), step)]
