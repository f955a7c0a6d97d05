"""What is to be tested, in the coordinates of a likelihood that is linear at one fit."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._inference.sandwich import Sandwich, Slopes
from scvstats._sample.sample import Sample
from scvstats._sample.units import Unit
from scvstats._selection.clustering.partition import members_of

CHUNK_CELLS = 100_000  # Targets are handled about a megabyte at a time.


@dataclass(frozen=True, eq=False)
class Targets:
    """``atoms`` are unit vectors: each column, the component of each ``shared`` cluster, and
    then the indicator of each level of a unit, which is the same however the unit is coded.

    ``lengths`` turn them back to a column's units or a component's SD. A component is the sum of
    ``weights`` times its members' atoms, and has the ``covariances`` with them, in their units.
    A column that is not ``usable`` is a reference level, or constant.
    """

    sample: Sample
    sandwich: Sandwich
    atoms: Floats
    lengths: Floats
    labels: Ints
    shared: Ints
    weights: Floats
    covariances: Floats
    usable: Mask
    n_effective: float

    @cached_property
    def members(self) -> list[Ints]:
        """The usable columns of each cluster."""
        return [each[self.usable[each]] for each in members_of(self.labels)]

    @cached_property
    def components(self) -> Ints:
        """The atom of each cluster's component, or -1."""
        atoms = np.full(self.labels.max() + 1, -1)
        atoms[self.shared] = len(self.labels) + np.arange(len(self.shared))
        return atoms

    @cached_property
    def units(self) -> dict[int, Unit]:
        """By their clusters."""
        return {int(self.labels[unit.columns[0]]): unit for unit in self.sample.units}

    @cached_property
    def owners(self) -> Ints:
        """The cluster of each atom."""
        counts = [len(unit.names) for unit in self.units.values()]
        of_levels = np.repeat(list(self.units), counts)
        return np.concatenate([self.labels, self.shared, of_levels]).astype(int)

    @property
    def n_effects(self) -> int:
        """The atoms that have an effect of their own come first: columns and components."""
        return len(self.labels) + len(self.shared)

    def levels(self, cluster: int) -> Ints:
        """The atoms of a unit's levels."""
        return self.n_effects + np.flatnonzero(self.owners[self.n_effects :] == cluster)

    def lower_terms(self, cluster: int) -> Ints:
        """The usable columns that a unit's coding leans on, such as a product's main effects."""
        unit = self.units[cluster]
        lower = np.setdiff1d(unit.span, unit.columns)
        return np.asarray(lower[self.usable[lower]])

    @property
    def constant(self) -> Floats:
        """The intercept's direction, as a basis of one row or of none."""
        return self.sandwich.linear.constant[None][: int(self.sample.has_level)]


@dataclass(eq=False)
class Findings:
    """By atom, in its own units: its effect given the others. ``root`` covers the columns.

    By cluster: the p-values of its component and of all its members, given the other clusters.
    ``separation_pvalues`` are of a member that separates the outcomes, adjusted for its fellows.
    """

    values: Floats
    errors: Floats
    df: Floats
    stretch: Floats
    pvalues: Floats
    root: Floats
    component_pvalues: Floats
    joint_pvalues: Floats
    separation_pvalues: Floats
    pending: dict[int, list[tuple[int, Floats, Floats, int]]] = field(default_factory=dict)

    @classmethod
    def blank(cls, targets: Targets) -> "Findings":
        """Nothing known yet."""
        values, errors, df, pvalues = np.full((4, targets.n_effects), np.nan)
        root = np.zeros((len(targets.labels) + 1, targets.sample.n_subjects))
        return cls(
            values,
            errors,
            df,
            np.zeros(len(df)),
            pvalues,
            root,
            *np.full((3, len(targets.members)), np.nan),
        )

    def record(self, atoms: Ints, slopes: Slopes) -> None:
        """The effects of some atoms."""
        self.values[atoms], self.errors[atoms], self.df[atoms] = (
            slopes.values,
            slopes.errors,
            slopes.df,
        )
        self.pvalues[atoms], is_column = slopes.pvalues, atoms < len(self.root) - 1
        self.root[atoms[is_column] + 1] = slopes.root[is_column]

    def test_jointly(
        self, sandwich: Sandwich, cluster: int, basis: Floats, resid: Floats, k: int
    ) -> None:
        """Queue a Wald test, so that clusters of one size are tested together."""
        if len(basis):
            queue = self.pending.setdefault(len(basis), [])
            queue.append((cluster, basis, resid, k))
            if len(queue) * basis.size > CHUNK_CELLS:
                self.finish(sandwich)

    def finish(self, sandwich: Sandwich) -> None:
        """Do the tests that are queued."""
        for queue in self.pending.values():
            clusters, bases, resids, sizes = map(np.array, zip(*queue, strict=True))
            self.joint_pvalues[clusters] = sandwich.wald(bases, resids, sizes)
        self.pending.clear()


def chunks(items: Ints, n: int) -> list[Ints]:
    """Of about ``CHUNK_CELLS`` cells, each item having n."""
    return [part for part in np.array_split(items, len(items) * n // CHUNK_CELLS + 1) if len(part)]
