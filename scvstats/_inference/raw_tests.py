"""What a procedure finds of each column, component and cluster, before any adjustment."""

from typing import NamedTuple

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.effects import Effects
from scvstats._inference.sandwich import Slopes
from scvstats._inference.targets import Targets
from scvstats._numerics.blocks import IN_CACHE
from scvstats._numerics.tolerances import TINY


class _Queued(NamedTuple):
    """A cluster's own orthonormal ``basis``, and the ``resid`` of the k terms that include it."""

    cluster: int
    basis: Floats
    resid: Floats
    k: int


class RawTests:
    """A record that is NaN at first, and that a procedure fills in.

    ``effects`` and ``pvalues`` go by term, for the columns and components, each given the others.
    ``root`` has each subject's contribution to each column's effect, after a row for the intercept.

    The other p-values go by cluster, given the other clusters: those of its component alone, of all
    its members jointly, and of a member that separates the outcomes, adjusted for its fellows.
    ``resid`` are the working model's.
    """

    def __init__(self, targets: Targets) -> None:
        table = targets.table
        self.effects = Effects.absent(targets.n_effects)
        self.pvalues = np.full(targets.n_effects, np.nan)
        self.root = np.zeros((len(table.columns) + 1, targets.sample.n_subjects))
        self.component_pvalues = np.full(table.n_clusters, np.nan)
        self.joint_pvalues = np.full(table.n_clusters, np.nan)
        self.separation_pvalues = np.full(table.n_clusters, np.nan)
        self.resid: Floats = np.empty(targets.n_rows)
        self._sandwich = targets.sandwich
        self._queues: dict[int, list[_Queued]] = {}

    @property
    def column_root(self) -> Floats:
        """The rows of ``root`` that belong to the columns."""
        return self.root[1:]

    def record(self, terms: Ints, slopes: Slopes) -> None:
        """Take the effects of some terms, with Wald's p-values."""
        self.effects[terms], self.pvalues[terms] = slopes.effects, slopes.effects.wald_pvalues()
        is_column = terms < len(self.column_root)
        self.column_root[terms[is_column]] = slopes.root[is_column]

    def replace(self, term: int, effect: Effects, pvalue: float) -> None:
        """Put another test in place of Wald's. The effect keeps its correlations with the rest."""
        self.effects[[term]], self.pvalues[term] = effect, pvalue
        if term < len(self.column_root):
            contributions = self.column_root[term]
            contributions *= effect.errors / (np.linalg.norm(contributions) + TINY)

    def test_jointly(self, cluster: int, basis: Floats, resid: Floats, k: int) -> None:
        """Queue a Wald test of a cluster, so that those of one size are tested together."""
        if len(basis):
            queue = self._queues.setdefault(len(basis), [])
            queue.append(_Queued(cluster, basis, resid, k))
            if len(queue) * basis.size > IN_CACHE:
                self.finish()

    def finish(self) -> None:
        """Do the tests that are queued."""
        for queue in self._queues.values():
            clusters, bases, resids, sizes = map(np.array, zip(*queue, strict=True))
            self.joint_pvalues[clusters] = self._sandwich.wald(bases, resids, sizes)
        self._queues.clear()
