"""The groups of columns that could be reported, and the choice among them.

A candidate is real if any of its claims is true, and its probability P is the share of draws that
make one. It is worth more the more it narrows things down: P over the number of its columns, or for
a cluster that matters as a whole, up to P itself. The findings are the candidates without a column
in common that are worth most, among those whose mean 1 - P is within the false discovery rate. That
aim is Spector & Janson's (BLiP), and the sets are in the spirit of SuSiE's (Wang, Sarkar,
Carbonetto & Stephens 2020).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._numerics.sparse_rows import SparseRows
from scvstats._posterior.findings.claims import Claims

LEAST_PROBABILITY = 0.8  # Or sure findings would carry in doubtful ones, and leave the mean good.
_LEAST_SEED = 0.02  # A set of the most members must have one that is made so often.
_MOST_MEMBERS = 50
_MULTIPLIERS = np.append(0, np.geomspace(0.02, 200, 25))


@dataclass(frozen=True, eq=False)
class Candidates:
    """A row of ``columns`` for each. ``is_whole`` marks clusters that mostly matter as a whole."""

    columns: SparseRows
    probabilities: Floats
    worths: Floats
    is_whole: Mask

    def chosen(self, fdr: float) -> Ints:
        """The findings at this false discovery rate, the surest first.

        Each multiplier sets a price on doubt, and candidates are taken by their worth less that.
        """
        doubts = 1 - self.probabilities - fdr
        columns = [set(self.columns.columns_of(row).tolist()) for row in range(len(doubts))]
        packings = [_packed(columns, self.worths - each * doubts) for each in _MULTIPLIERS]
        packings.append(_packed(columns, self.worths * (doubts <= 0)))  # This one cannot fail.
        allowed = [each for each in packings if doubts[each].sum() <= 0]
        best = max(allowed, key=lambda each: self.worths[each].sum())
        return best[np.argsort(-self.probabilities[best], kind="stable")]


def _packed(columns: list[set[int]], values: Floats) -> Ints:
    """Greedily, the candidates of positive value that share no column."""
    taken: set[int] = set()
    packed = []
    for row in np.argsort(-values, kind="stable")[: np.count_nonzero(values > 0)].tolist():
        if taken.isdisjoint(columns[row]):
            taken |= columns[row]
            packed.append(row)
    return np.array(packed, dtype=int)


def find_candidates(claims: Claims, labels: Ints) -> tuple[Candidates, Any]:
    """The clusters in ``labels`` and the grown sets, and a sparse row of each one's claims."""
    from scipy import sparse

    inclusion = np.ravel(claims.made.mean(axis=0))
    clusters = claims.touching(labels)
    grown, of_grown = _grown_sets(claims.made, inclusion)
    probabilities = np.append(claims.chances(clusters), of_grown)
    as_whole = np.append(inclusion[len(labels) :], np.zeros(len(of_grown)))

    likely = np.flatnonzero(probabilities >= LEAST_PROBABILITY)
    sets = sparse.vstack([clusters, grown], format="csr")[likely]
    columns = (sets @ claims.covers).sign()
    probabilities, as_whole, sizes = probabilities[likely], as_whole[likely], columns.getnnz(axis=1)
    worths = probabilities * np.maximum(as_whole, 1 / sizes)
    is_whole = (as_whole > probabilities / 2) & (sizes > 1)
    return Candidates(SparseRows.of(columns), probabilities, worths, is_whole), sets


def _grown_sets(made: Any, inclusion: Floats) -> tuple[Any, Floats]:
    """Every likely prefix of every set, once, as a sparse row of claims; and their chances."""
    from scipy import sparse

    from scvstats._posterior.findings.set_kernels import Lists, grow_sets

    used = np.flatnonzero(inclusion)
    by_draw, by_claim = (
        Lists(each.indptr.astype(int), each.indices.astype(int))
        for each in (made[:, used].tocsr(), made[:, used].tocsc())
    )
    seeds = np.flatnonzero(inclusion[used] >= _LEAST_SEED)
    members, chances = (
        seeds[:, None].repeat(_MOST_MEMBERS, axis=1),
        np.zeros((len(seeds), _MOST_MEMBERS)),
    )
    grow_sets(by_draw, by_claim, members, chances)

    lists = used[members].tolist()
    found = {
        frozenset(lists[row][: last + 1]): chances[row, last]
        for row, last in np.argwhere(chances >= LEAST_PROBABILITY).tolist()
    }
    edges = np.cumsum([0, *map(len, found)])
    items = [claim for each in found for claim in each]
    sets = sparse.csr_matrix((np.ones(len(items)), items, edges), (len(found), len(inclusion)))
    return sets, np.array(list(found.values()))
