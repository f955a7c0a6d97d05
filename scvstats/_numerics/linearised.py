"""A likelihood near one fit, as a least-squares problem with a coordinate for each row."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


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

    def shares(self, vectors: Floats, resid: Floats) -> Floats:
        """Each row's part of the score of some embedded variables."""
        return np.asarray(vectors * resid)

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

    @classmethod
    def of(
        cls, y: Floats, weights: Floats, risks: Floats, score: Floats, bounds: Ints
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
        return cls(roots, resid, weights, order, risks, later, first, last, events)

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

    def shares(self, vectors: Floats, resid: Floats) -> Floats:
        """The score residuals, for which the variables are first rebuilt from their coordinates."""
        at_risk, roots = self.risks + self.later, self.roots[self.order]
        distances = vectors[..., self.order] / np.where(roots > 0, roots, np.inf)
        means = _from_the_end(distances * (self.risks / at_risk))
        values = means + distances * (self.later / at_risk)
        means, hazards = means[..., self.first_tied], self.events / at_risk[self.first_tied]
        exposure = values * hazards.cumsum()[self.last_tied]
        exposure -= np.cumsum(hazards * means, axis=-1)[..., self.last_tied]
        shares = np.empty(vectors.shape)
        shares[..., self.order] = self.events * (values - means) - self.risks * exposure
        return shares


def _from_the_end(values: Floats) -> Floats:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _parts(values: Floats) -> list[slice]:
    """Slices of about a megabyte."""
    step = len(values) if values.ndim == 1 else max(100_000 // values.shape[1], 1)
    return [slice(start, start + step) for start in range(0, len(values), step)]
