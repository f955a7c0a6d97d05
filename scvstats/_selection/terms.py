"""The terms that a model may hold."""

from typing import Any

import numpy as np

from scvstats._arrays import Ints
from scvstats._sample.sample import Sample


def with_units(sample: Sample, free_labels: Ints) -> Ints:
    """Labels for every column: each unit is one cluster, and each other kept column another."""
    labels, count = np.full(sample.x.shape[1], -1), free_labels.max(initial=-1) + 1
    labels[sample.free_columns] = free_labels
    for number, unit in enumerate(sample.units):
        labels[unit.columns] = count + number
    rest = labels < 0
    labels[rest] = count + len(sample.units) + np.arange(rest.sum())
    return labels


def variable_mixing(sample: Sample) -> Any:
    """A sparse row for each column and then each level, which makes it from the raw columns."""
    from scipy import sparse

    p = sample.x.shape[1]
    blocks = [sparse.eye(p, format="csr")]
    for unit in sample.units:
        span, level = np.nonzero(unit.levels)
        blocks.append(
            sparse.csr_matrix(
                (unit.levels[span, level], (level, unit.span[span])), (len(unit.names), p)
            )
        )
    return sparse.vstack(blocks, format="csr")
