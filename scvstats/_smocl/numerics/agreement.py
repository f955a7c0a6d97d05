"""How closely two labellings, or two rankings, agree."""

import numpy as np

from scvstats._arrays import Floats, Ints


def unit_ranks(values: Floats | Ints) -> Floats:
    """Each row's midranks, centred and of unit length: dot products are Spearman correlations."""
    ranks = np.empty(values.shape)
    for row, out in zip(values, ranks, strict=True):
        _, inverse, counts = np.unique(row, return_inverse=True, return_counts=True)
        out[:] = (counts.cumsum() - counts / 2 - len(row) / 2)[inverse]
        out /= np.linalg.norm(out) or 1
    return ranks


def adjusted_rand(a: Ints, b: Ints) -> float:
    """1 for the same partition, and 0 on average for unrelated ones."""
    table = _contingency(a, b)
    both, in_a, in_b = _pairs(table), _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
    expected = in_a * in_b / max(_pairs(table.sum()), 1)
    spare = (in_a + in_b) / 2 - expected
    return (both - expected) / spare if spare else 1.0


def kendall_tau(a: Ints, b: Ints) -> float:
    """Kendall's tau-b between two ordered labellings."""
    table = _contingency(a, b)
    rows, columns = (np.sign(np.subtract.outer(*[np.arange(size)] * 2)) for size in table.shape)
    surplus = np.sum(table * (rows @ table @ columns.T)) / 2
    untied = [_pairs(table.sum()) - _pairs(table.sum(axis=axis)) for axis in (0, 1)]
    return float(surplus / np.sqrt(untied[0] * untied[1])) if all(untied) else 0.0


def _contingency(a: Ints, b: Ints) -> Floats:
    height, width = int(a.max(initial=0)) + 1, int(b.max(initial=0)) + 1
    return np.bincount(a * width + b, minlength=height * width).reshape(height, width).astype(float)


def _pairs(counts: Floats | np.floating) -> float:
    return float(np.sum(counts * (counts - 1)) / 2)
