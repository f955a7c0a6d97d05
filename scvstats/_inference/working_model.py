"""The model that every test starts from: of all the columns, or of what the scan finds.

A test needs a fit at which to make the likelihood linear, and terms that soak up the other effects.
With three informative rows for each coefficient, the model of every column gives both, and
selection has no part in the tests. Otherwise the scan's terms stand in, and ``double_selection``
adds what each test needs besides.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints, Mask
from scvstats._families.linearised import Linearised
from scvstats._families.newton import LikelihoodFit
from scvstats._inference.components import Components
from scvstats._numerics.gram_schmidt import independent
from scvstats._sample.sample import Sample
from scvstats._selection.dependence import ROWS_PER_COEFFICIENT
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import default_terms
from scvstats._selection.terms import WHOLE, TermTable

PRIOR_SD = 10.0  # Per SD. It keeps any fit finite, and one linear step then undoes its pull.
_COLLINEAR = 1e-11  # The least eigenvalue of the correlations, below which only rounding is left.
_RIVALS = 0.2  # The same, below which columns stand in for each other as two do at 0.8.


def corrected_fit(sample: Sample, terms: Floats) -> tuple[LikelihoodFit, Linearised]:
    """The fit of terms of SD 1 less its family's small-sample bias, and the problem there."""
    fit = sample.fit(terms, PRIOR_SD)
    return sample.family.correct_bias(sample.y, sample.likelihood_weights, fit)


@dataclass(frozen=True, eq=False)
class WorkingModel:
    """Some ``terms`` of the table, and the problem that is ``linear`` at their ``fit``.

    Least squares is linear everywhere, and so needs no fit.
    """

    terms: Ints
    fit: LikelihoodFit | None
    linear: Linearised
    is_full: bool

    @classmethod
    def of(
        cls, sample: Sample, components: Components, terms: Ints, is_full: bool = False
    ) -> "WorkingModel":
        """The model of these terms."""
        if sample.family.is_least_squares:
            return cls(terms, None, sample.linearised(sample.shift), is_full)
        fit, linear = corrected_fit(sample, components.standardised(sample, terms))
        return cls(terms, fit, linear, is_full)


def usable_columns(problem: SelectionProblem) -> Mask:
    """The columns that have an effect: not those that are constant, nor a reference level's."""
    columns = problem.data.columns
    usable = np.asarray(columns.any(axis=1))
    for unit in problem.sample.units:
        # Of a unit with more columns than it needs, the first is the reference.
        lower = np.setdiff1d(unit.span, unit.columns)
        order = np.concatenate([lower[usable[lower]], unit.columns[::-1]])
        usable[np.setdiff1d(unit.columns, order[independent(columns[order])])] = False
    return usable


def least_eigenvalue(problem: SelectionProblem, usable: Mask, n: float) -> float:
    """The least eigenvalue of the correlations; 0 if n rows are too few for the full model."""
    if n * problem.sample.informative_share < _rows_needed(usable):
        return 0.0
    columns = problem.sample.vectors_within_strata(problem.data.columns)
    correlations = (columns @ columns.T)[np.ix_(usable, usable)]
    return float(np.linalg.eigvalsh(correlations).min(initial=1))


def working_model(
    sample: Sample, components: Components, usable: Mask, eigenvalue: float
) -> WorkingModel:
    """The model of every column where the rows can bear it, and otherwise the scan's.

    ``eigenvalue`` is from ``least_eigenvalue``.
    """
    if eigenvalue > _COLLINEAR:
        full = WorkingModel.of(sample, components, np.flatnonzero(usable), is_full=True)
        # Rows that are fitted almost perfectly cannot tell rivals apart.
        if eigenvalue > _RIVALS or sample.family.rows_in_doubt(full.linear) >= _rows_needed(usable):
            return full
        del full
    return WorkingModel.of(sample, components, _scanned_terms(sample, components.table))


def _rows_needed(usable: Mask) -> int:
    return ROWS_PER_COEFFICIENT * (int(usable.sum()) + 1)


def _scanned_terms(sample: Sample, table: TermTable) -> Ints:
    """The kept columns and the default scan's terms. A product's cell brings the whole product."""
    terms = sample.kept.tolist()
    for term in default_terms(SelectionProblem.of(sample), table):
        unit = table.units.get(table.clusters[term])
        if unit is not None and (table.kinds[term] == WHOLE or not unit.is_factor):
            terms += unit.span.tolist()
        else:
            terms.append(term)
    return np.array(list(dict.fromkeys(terms)), dtype=int)
