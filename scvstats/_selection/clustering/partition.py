"""What every clustering rule returns."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Partition:
    """Labels 0..K-1 for the variables, with the trace of the tuning that led to them.

    ``centres`` is None where the rule does not build its clusters around one variable each,
    and ``tree`` where it builds none.
    """

    labels: Ints
    path: dict[str, Floats | Ints]
    centres: Ints | None = None
    tree: Floats | None = None


def members_of(labels: Ints) -> list[Ints]:
    """The positions that carry each of the labels 0..K-1."""
    return np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])
