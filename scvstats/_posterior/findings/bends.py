"""Findings beside a curved model, in which a variable's bends count with its straight line.

Each bend of the model, and each hinge in its products, becomes a further term that makes the same
claim as its source. The search may have bent a stand-in of the variable that matters. So each
column that follows the source gets the closest bend of its own, and the draws can doubt between
them as they do between lines.

Products, a bend of the index and the bends of kept terms claim nothing. What they add to those
lines and bends is taken as known, and joins the offset.
"""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.curves import Curve, Curves, Source
from scvstats._numerics.gram_schmidt import residuals_on, unit_vectors
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.model_space import ModelSpace
from scvstats._selection.curves.ramps import Ramps

_LEAST_LIKENESS = 0.5  # The correlation of a stand-in. A looser one is told apart by its line.
_MOST_STAND_INS = 20


def with_bends(space: ModelSpace, model: TermModel) -> ModelSpace:
    """The space with the bends of a curved model, and with its other curves in the offset."""
    sample, curves = space.sample, model.curves
    if not curves:
        return space
    values = curves.source_values(sample.x)
    is_kept = {
        key: np.isin(each.columns, sample.kept).all() for key, each in curves.sources.items()
    }
    hinges = [Curve((ramp,)) for term in curves.terms for ramp in term.ramps if ramp.is_hinge]
    alone = dict.fromkeys([*(term for term in curves.terms if not term.is_product), *hinges])
    bends = [each for each in alone if not (each.is_link or is_kept[each.sources[0]])]

    terms = model.values(sample.x).T
    curved = model.curve_effects[:, 0] @ terms[model.n_straight :]
    claimable = [*terms[: model.n_straight], *values.values(), *(b.values(values) for b in bends)]
    offset = sample.shift + residuals_on(np.array(claimable), curved, sample.row_weights)
    space = replace(space, sample=replace(sample, offset=offset))
    return space.with_curves(_of_stand_ins(space, bends, values))


def bent_columns(curves: Curves) -> Ints:
    """The columns that bend, by themselves or as a cluster."""
    is_bend = [not (term.is_product or term.is_link) for term in curves.terms]
    return curves.only(np.flatnonzero(is_bend)).columns


def _of_stand_ins(space: ModelSpace, bends: list[Curve], values: dict[int, Floats]) -> Curves:
    """For each of these bends, the closest of each stand-in of its source."""
    sources: dict[int, Source] = {}
    found: list[Curve] = []
    for key in dict.fromkeys(bend.sources[0] for bend in bends):
        targets = [bend.values(values) for bend in bends if bend.sources == (key,)]
        for term in _stand_ins(space, values[key]):
            number, row = int(space.numbers[term]), space.mixing[term]
            sources[number] = Source(
                row.indices, space.means[row.indices], row.data, variable=-1, centre=0
            )
            own = {number: sources[number].values(space.sample.x)}
            ramps = Ramps.of(number, own[number])
            if offered := ramps.bends(both_ways=True):
                shapes = np.array([each.values(own) for each in offered])
                found += [offered[_likeness(shapes, target).argmax()] for target in targets]
    return Curves.of(dict.fromkeys(found), sources)


def _stand_ins(space: ModelSpace, values: Floats) -> Ints:
    """The components and free columns that follow a source most closely, itself first."""
    likeness = np.concatenate(
        [_likeness(space.values(terms), values) for terms in space.in_blocks()]
    )
    likeness[~(space.is_component | np.isin(space.numbers, space.table.free))] = 0
    order = np.argsort(-likeness, kind="stable")[:_MOST_STAND_INS]
    return order[likeness[order] >= _LEAST_LIKENESS]


def _likeness(variables: Floats, values: Floats) -> Floats:
    """The size of each variable's correlation with the values."""
    centred = np.vstack([values, variables])
    vectors = unit_vectors(centred - centred.mean(axis=1, keepdims=True))
    return np.asarray(np.abs(vectors[1:] @ vectors[0]))
