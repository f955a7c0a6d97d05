"""How large a candidate's effect is in each draw.

Its members take turns, so no one coefficient will do. We measure what they do together along one
direction, which is its first column or, for a cluster as a whole, the component. With all at SD 1,

    effect = Σ γ_j cor(term j, direction).

A factor's levels are not stand-ins for each other, so there it is the first column's coefficient. A
spline's direction is its mean curve.
"""

from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.tolerances import TINY
from scvstats._posterior.model_space import ModelSpace


def effect_weights(
    space: ModelSpace, members: Any, leads: Ints, is_whole: Mask, gamma: Floats, steps: Floats
) -> Any:
    """A sparse row for each candidate, which makes its effect from a draw's γ.

    The sparse ``members`` has its terms, and ``leads`` its first column. ``gamma`` is the mean,
    and ``steps`` has the change in each column that its effect is given for.
    """
    from scipy import sparse

    members = members.tocoo()
    used, places = np.unique(members.col, return_inverse=True)
    keys, kinds = np.unique(np.column_stack([leads, is_whole]), axis=0, return_inverse=True)
    values, by_column = space.values(used), space.mixing.tocsc()
    weights = np.empty((len(keys), len(used)))
    for row, (lead, as_whole) in zip(weights, keys, strict=True):
        slopes = by_column[:, lead].toarray().ravel()
        row[:] = _along(space, used, values, lead, slopes, steps[lead], bool(as_whole), gamma)
    entries = weights[kinds.ravel()[members.row], places]
    return sparse.csr_matrix((entries, (members.row, members.col)), members.shape)


def _along(
    space: ModelSpace,
    terms: Ints,
    values: Floats,
    lead: int,
    slopes: Floats,
    step: float,
    as_whole: bool,
    gamma: Floats,
) -> Floats:
    """The effect of these ``terms`` in one direction. ``slopes`` has every term's on the lead."""
    cluster, weights = space.table.labels[lead], space.sample.row_weights / space.n
    unit, is_fellow = space.table.units.get(cluster), space.clusters == cluster
    if unit is not None and not unit.names:
        curve = (gamma * is_fellow)[terms] @ values
        return np.asarray(values @ (weights * curve) / np.sqrt(weights @ curve**2 + TINY))
    if unit is None and as_whole:
        component = np.flatnonzero(is_fellow & space.is_component)
        return np.asarray(
            values @ (weights * space.values(component)[0]) * np.sign(slopes[component])
        )
    own = np.argmax(np.where(is_fellow & ~space.is_component, slopes, -np.inf), keepdims=True)
    effects = values @ (weights * space.values(own)[0]) * slopes[own]
    if unit is not None:
        effects = np.where(is_fellow[terms], slopes[terms], effects)
    return np.asarray(effects * step)
