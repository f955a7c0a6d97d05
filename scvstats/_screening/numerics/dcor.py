"""The distance correlation of each column with a response, and tests of independence."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._inference.adjustment import holm
from scvstats._numerics.blocks import IN_CACHE, in_blocks
from scvstats._numerics.parallel import Runner
from scvstats._sample.subjects import Subjects

_LEAST_ROWS = 4  # The unbiased statistic divides by n - 3.


@dataclass(frozen=True, eq=False)
class Dependence:
    """``unbiased`` is the bias-corrected squared dcor. ``adjusted`` holds over all columns.

    ``counts`` are the rows in which each column was observed.
    """

    dcor: Floats
    unbiased: Floats
    pvalues: Floats
    adjusted: Floats
    counts: Ints


@dataclass(frozen=True, eq=False)
class _Distances:
    """Centred numbers with their ranks, or class positions alone, and their own distance sums."""

    values: Floats | None
    ranks: Ints
    row_sums: Floats
    product: float

    def permuted(self, rows: Ints) -> "_Distances":
        values = None if self.values is None else self.values[rows]
        return _Distances(values, self.ranks[rows], self.row_sums[rows], self.product)


def screen(
    x: Floats,
    y: Floats,
    units: Subjects,
    are_scores: bool,
    has_classes: bool,
    n_permutations: int,
    runner: Runner,
) -> Dependence:
    """With no permutations, p-values are chi-square ones adjusted by Holm's method.

    With them, a column's adjusted p-value compares it with the largest statistic of each
    permutation (Westfall & Young), which allows for the correlation between columns.
    Where the independent ``units`` are blocks of rows, they are permuted whole.
    """
    from scipy.special import chdtrc

    n = len(x)
    seed = int(runner.generator("permutations").integers(2**63))
    is_gappy = np.isnan(x.min(axis=0))
    counts = np.where(is_gappy, 0, n)
    counts[is_gappy] = np.sum(~np.isnan(x.T[is_gappy]), axis=1)
    # Every permutation reads a block again. A column with gaps has rows of its own.
    blocks = in_blocks(np.flatnonzero(~is_gappy), n, IN_CACHE)
    blocks += list(np.flatnonzero(is_gappy)[:, None])
    task = partial(
        _screen_block, x, y, units, are_scores, _prepare(y, has_classes), n_permutations, seed
    )
    *found, maxima = zip(*runner.map(task, blocks, "columns"), strict=True)
    dcor, unbiased, reached = (
        np.concatenate(each)[np.concatenate(blocks).argsort()] for each in found
    )
    if n_permutations:
        largest = np.sort(np.max(maxima, axis=0))
        beaten = n_permutations - largest.searchsorted(counts * (unbiased - 1e-12))
        pvalues, adjusted = (1 + np.array([reached, beaten])) / (1 + n_permutations)
    else:  # Shen, Panda & Vogelstein (2022).
        # Blocks inflate the plain statistic, whose mean for independent rows is the bias.
        bias, inflations = dcor**2 - unbiased, _inflations(x, y, units, has_classes)
        deflated = (unbiased - bias * (inflations - 1)) / inflations
        pvalues = chdtrc(1, (counts * deflated + 1).clip(0))
        adjusted = holm(pvalues)
    untestable = unbiased == 0
    return Dependence(
        dcor, unbiased, np.where(untestable, 1, pvalues), np.where(untestable, 1, adjusted), counts
    )


def _inflations(x: Floats, y: Floats, units: Subjects, has_classes: bool) -> Floats | float:
    """By which blocks of similar rows multiply each column's statistic."""
    if not units.repeat:
        return 1.0
    responses = 1.0 * (y == np.unique(y)[:, None]) if has_classes else y[None]
    of_x, of_y = (
        units.correlations(np.nan_to_num(each - np.nanmean(each, axis=1, keepdims=True)))
        for each in (x.T, responses)
    )
    return units.design_effect(of_x, of_y.max())


def _prepare(y: Floats, has_classes: bool) -> _Distances:
    if has_classes:
        classes = y.astype(int)
        sums = (len(y) - np.bincount(classes)[classes]).astype(float)
        return _Distances(None, classes, sums, float(sums.sum()))
    ordered, order, sums, product = _sort(y[None])
    ranks = order[0].argsort()
    return _Distances(ordered[0, ranks], ranks, sums[0, ranks], float(product[0]))


def _sort(values: Floats, are_scores: bool = False) -> tuple[Floats, Ints, Floats, Floats]:
    """Each row centred and sorted, that order, its row sums, and its total squared distance."""
    from scvstats._numerics.sorting_kernels import sort_rows
    from scvstats._screening.numerics.kernels import centre_and_sum

    ordered = np.empty(values.shape)
    order = sort_rows(values, ordered, are_scores)
    return ordered, order, *centre_and_sum(ordered)


def _screen_block(
    x: Floats,
    y: Floats,
    units: Subjects,
    are_scores: bool,
    response: _Distances,
    n_permutations: int,
    seed: int,
    columns: Ints,
) -> tuple[Floats, Floats, Ints, Floats]:
    """Both statistics; how often permutations reach each; and each permutation's largest."""
    from scvstats._screening.numerics.kernels import products_with_classes, products_with_numbers

    values, seen = x.T[columns], np.flatnonzero(~np.isnan(x[:, columns[0]]))
    if (n := len(seen)) < _LEAST_ROWS:
        return np.zeros(1), np.zeros(1), np.zeros(1, dtype=int), np.zeros(n_permutations)
    if n < len(x):
        values, response = values[:, seen], _prepare(y[seen], response.values is None)
    ordered, order, sums, own_products = _sort(values, are_scores)
    totals, y_total = sums.sum(axis=1), response.row_sums.sum()
    own = _covariances(n, own_products, np.einsum("ij,ij->i", sums, sums), totals**2)
    of_y = _covariances(
        n, np.array([response.product]), np.sum(response.row_sums**2, keepdims=True), y_total**2
    )
    is_usable = (own > 1e-12 * own_products) & (of_y > 1e-12 * response.product)
    scales = np.sqrt(np.where(is_usable, own * of_y, np.inf))

    def correlations(y: _Distances) -> Floats:
        if y.values is None:
            products, crossed = products_with_classes(ordered, order, sums, y.ranks, y.row_sums)
        else:
            products, crossed = products_with_numbers(
                ordered, order, sums, y.values, y.ranks, y.row_sums
            )
        return _covariances(n, products, crossed, totals * y_total) / scales

    squared, unbiased = correlations(response)
    rng = np.random.default_rng(seed)  # Every block must see the same permutations.
    counts, maxima = np.zeros(len(ordered), dtype=int), np.empty(n_permutations)
    for number in range(n_permutations):
        rows = units.permuted(rng)
        shuffled = correlations(
            response.permuted(rows if n == len(x) else rows[seen].argsort().argsort())
        )[1]
        counts += shuffled >= unbiased - 1e-12
        maxima[number] = n * shuffled.max()
    return np.sqrt(squared.clip(0, 1)), unbiased, counts, maxima


def _covariances(n: int, products: Floats, crossed: Floats, totals: Floats) -> Floats:
    """Squared distance covariances up to a constant: the plain one, then the unbiased one."""
    return np.array(
        [
            products - 2 * crossed / n + totals / n**2,
            products - 2 * crossed / (n - 2) + totals / ((n - 1) * (n - 2)),
        ]
    )
