"""The model that every test starts from: of all the columns, or of what the scan finds."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Ints, Mask
from scvstats._inference.anchor import Anchor, anchor
from scvstats._inference.components import Components
from scvstats._numerics.gram_schmidt import independent
from scvstats._sample.sample import Sample
from scvstats._selection.dependence import ROWS_PER_COEFFICIENT
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import default_terms
from scvstats._selection.terms import WHOLE, TermTable

_COLLINEAR = 1e-11  # The least eigenvalue of the correlations, below which only rounding is left.
_RIVALS = 0.2  # The same, below which columns stand in for each other as two do at 0.8.


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """The atoms that every test starts from, and their fit unless it is by least squares."""

    atoms: Ints
    base: Anchor | None
    is_full: bool

    @classmethod
    def of(
        cls, sample: Sample, parts: Components, atoms: Ints, is_full: bool = False
    ) -> "WorkingModel":
        """The model of these atoms."""
        base = (
            None if sample.family.is_least_squares else anchor(sample, parts.terms(sample, atoms))
        )
        return cls(atoms, base, is_full)


def least_eigenvalue(problem: SelectionProblem, usable: Mask, n: float) -> float:
    """Of the columns' correlations; 0 if n rows are too few for the model of them all."""
    if n * problem.sample.informative_share < ROWS_PER_COEFFICIENT * (usable.sum() + 1):
        return 0.0
    correlations = (problem.data.columns @ problem.data.columns.T)[np.ix_(usable, usable)]
    return float(np.linalg.eigvalsh(correlations).min(initial=1))


def working_model(
    sample: Sample, parts: Components, usable: Mask, eigenvalue: float
) -> WorkingModel:
    """The model of every column where the rows can bear it, and otherwise the scan's.

    ``eigenvalue`` is from ``least_eigenvalue``.
    """
    if eigenvalue > _COLLINEAR:
        full = WorkingModel.of(sample, parts, np.flatnonzero(usable), is_full=True)
        if full.base is None or eigenvalue > _RIVALS:
            return full
        # Rows that are fitted almost perfectly cannot tell rivals apart. An even chance weighs 1/4.
        if sample.family.rows_in_doubt(full.base.linear) >= ROWS_PER_COEFFICIENT * (
            usable.sum() + 1
        ):
            return full
        del full
    return WorkingModel.of(sample, parts, _scanned_atoms(SelectionProblem.of(sample), parts))


def usable_columns(problem: SelectionProblem) -> Mask:
    """Of a unit with more columns than it needs, the first is the reference."""
    sample, columns = problem.sample, problem.data.columns
    usable = np.asarray(columns.any(axis=1))
    for unit in sample.units:
        lower = np.setdiff1d(unit.span, unit.columns)
        order = np.concatenate([lower[usable[lower]], unit.columns[::-1]])
        usable[np.setdiff1d(unit.columns, order[independent(columns[order])])] = False
    return usable


def _scanned_atoms(problem: SelectionProblem, parts: Components) -> Ints:
    """The kept columns and the default scan's terms. A product's cell brings the whole product."""
    table = TermTable(problem.sample, parts.labels)
    terms = problem.sample.kept.tolist()
    for term in default_terms(problem, table):
        unit = table.units.get(table.clusters[term])
        is_whole = unit is not None and (table.kinds[term] == WHOLE or not unit.is_factor)
        terms += unit.span.tolist() if unit and is_whole else [term]
    return np.array(list(dict.fromkeys(terms)), dtype=int)
