"""What is to be tested, in the coordinates of a likelihood that is linear at one fit.

There every model is least squares, of the working response Z η + e on some terms. A term's effect
given others is the slope on what they leave of it (Frisch & Waugh 1933): if that is z, the effect
is the response's dot product with z / z'z. We call this vector the effect's dual. All that the
procedures differ in is which other terms, the controls, they take.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.linearised import Linearised
from scvstats._inference.components import Components
from scvstats._inference.sandwich import Sandwich
from scvstats._inference.working_model import WorkingModel
from scvstats._numerics.blocks import IN_CACHE, in_blocks
from scvstats._sample.sample import Sample
from scvstats._selection.clustering.partition import members_of
from scvstats._selection.terms import TermTable


@dataclass(frozen=True, eq=False)
class Targets:
    """``vectors`` has a unit vector for each term of the table that is one variable.

    ``lengths`` turn them back to a column's units or a component's SD. A component is the sum of
    ``weights`` times its members' vectors. ``level`` is the mean of the working response, and
    ``n_effective`` what the rows are worth given their subjects.
    """

    sample: Sample
    components: Components
    sandwich: Sandwich
    vectors: Floats
    lengths: Floats
    weights: Floats
    usable: Mask
    level: float
    n_effective: float

    @classmethod
    def at(
        cls, sample: Sample, model: WorkingModel, components: Components, usable: Mask, n: float
    ) -> "Targets":
        """The targets at the fit of a working model."""
        table, linear = components.table, model.linear
        response, level = _working_response(sample, model)
        vectors, lengths = _embedded_terms(sample, linear, components)
        of_components = np.ones(table.n_clusters)
        of_components[table.shared] = lengths[table.components]
        weights = components.loadings * lengths[table.columns] / of_components[table.labels]
        # A test of a column outside the working model is a score test, whose robust variance is
        # smallest just when the column fits best. So the model's variance must know of subjects.
        correlation = 0.0 if model.is_full else float(sample.subjects.correlations(linear.resid))
        sandwich = Sandwich(linear, sample.subjects, response, min(correlation, 1))
        return cls(sample, components, sandwich, vectors, lengths, weights, usable, level, n)

    @cached_property
    def table(self) -> TermTable:
        """The table of terms."""
        return self.components.table

    @property
    def n_rows(self) -> int:
        """The length of each vector."""
        return len(self.sample.y)

    @property
    def n_effects(self) -> int:
        """The terms that have an effect of their own come first: columns and components."""
        return len(self.table.columns) + len(self.table.components)

    @cached_property
    def clusters(self) -> Ints:
        """The cluster of each vector."""
        return self.table.clusters[: len(self.vectors)]

    @cached_property
    def members(self) -> list[Ints]:
        """The usable columns of each cluster."""
        return [each[self.usable[each]] for each in members_of(self.table.labels)]

    @property
    def constant(self) -> Floats:
        """The intercept's direction, as a basis of one row or of none."""
        return self.sandwich.linear.constant[None][: int(self.sample.has_level)]

    def lower_terms(self, cluster: int) -> Ints:
        """The usable columns that a unit's coding leans on, such as a product's main effects."""
        unit = self.table.units[cluster]
        lower = np.setdiff1d(unit.span, unit.columns)
        return np.asarray(lower[self.usable[lower]])

    def in_blocks(self, terms: Ints, vectors_each: float = 1) -> list[Ints]:
        """Blocks of terms that stay in the cache, if each needs so many vectors."""
        return in_blocks(terms, int(vectors_each * self.n_rows), IN_CACHE)


def _working_response(sample: Sample, model: WorkingModel) -> tuple[Floats, float]:
    """Z η + e beyond the intercept, and the intercept's own part as a mean."""
    linear = model.linear
    eta = np.zeros(len(sample.y)) if model.fit is None else model.fit.eta[0] - sample.shift
    response = linear.embed(eta, sample.intercept) + linear.resid
    if not sample.has_level:
        return response, 0.0
    surplus = linear.constant @ linear.resid
    level = linear.means(eta) + surplus / np.linalg.norm(linear.roots)
    return response - surplus * linear.constant, float(level)


def _embedded_terms(
    sample: Sample, linear: Linearised, components: Components
) -> tuple[Floats, Floats]:
    """Each term that is one variable as a unit vector of Z, and the length that it had."""
    (n, p), mixing = sample.x.shape, components.mixing
    vectors = np.empty((mixing.shape[0], n))
    for part in in_blocks(np.arange(p), n, IN_CACHE):
        centred = sample.x.T[part] - components.means[part, None]
        vectors[part] = linear.embed(centred, sample.intercept)
    vectors[p:] = mixing[p:] @ vectors[:p]
    lengths = np.sqrt(np.einsum("ji,ji->j", vectors, vectors))
    lengths[lengths == 0] = 1
    vectors /= lengths[:, None]
    return vectors, lengths
