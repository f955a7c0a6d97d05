"""From the straight model to one that also has bends and products."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from scvstats._arrays import Ints
from scvstats._numerics.curves import Curve, Curves, Source
from scvstats._numerics.gram_schmidt import independent
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.averaging import Start
from scvstats._posterior.prediction_error import PredictionError, posterior_error
from scvstats._sample.sample import Sample
from scvstats._scv.numerics.model import Terms, refit
from scvstats._selection.clustering.latent import Latents, loadings_of, principal_of
from scvstats._selection.criterion import bic_price
from scvstats._selection.curves.rows import MOST_ROWS, rows_to_search
from scvstats._selection.curves.search import CurveSearch
from scvstats._selection.curves.sources import Sources
from scvstats._selection.forward_fit import Candidates, forward_fit
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import Scan, scan_adaptively
from scvstats._selection.terms import TermTable

_MOST_SPARES = 400  # An average's cost grows as the cube of their number.
_SPARE_CELLS = 2_000_000  # Of their values, or 16 MB.


class CurvedFit(NamedTuple):
    """``scan`` and ``terms`` describe the straight part of the ``model``.

    ``spares`` makes further curves, for an average to weigh beside the model's own.
    """

    scan: Scan
    terms: Terms
    model: TermModel
    spares: Callable[[], Curves]


def would_curve(sample: Sample, labels: Ints, scan: Scan, latent_only: bool) -> bool:
    """Whether a quick look shows that the gate opens for the terms of a straight ``scan``."""
    problem, table = SelectionProblem.of(sample), TermTable(sample, labels)
    search = _search_from(problem, table, principal_of(problem, labels), scan, latent_only)
    return search.opening(scan.chosen(table).tolist(), is_thorough=False) is not None


def curved_error(sample: Sample, labels: Ints, latent_only: bool) -> PredictionError:
    """The error about an average over curved models.

    It needs the spares, since the chosen curves alone would leave out the doubt about their choice.
    """
    problem, table = SelectionProblem.of(sample), TermTable(sample, labels)
    principal = principal_of(problem, labels)
    scan = scan_adaptively(problem, table, principal, latent_only)
    start = Start(scan.chosen(table))
    if curved := fit_curves(problem, table, principal, scan, latent_only):
        start = Start(curved.scan.chosen(table), curved.model.curves, curved.spares())
    return posterior_error(problem, table, start)


def fit_curves(
    problem: SelectionProblem, table: TermTable, principal: Latents, scan: Scan, latent_only: bool
) -> CurvedFit | None:
    """The model that a search reaches from a straight ``scan``, if it has any curve."""
    search, start = _search_from(problem, table, principal, scan, latent_only), scan.chosen(table)
    if (opening := search.opening(start.tolist())) is None:
        return None
    found, n = search.run(start.tolist(), opening), len(problem.sample.y)
    straight = [term for term in found if not isinstance(term, Curve)]
    if n > MOST_ROWS:  # A term that all the rows showed may be too weak for those searched.
        straight = list(dict.fromkeys([*start.tolist(), *straight]))
    scan = Scan.without_steps(table, np.array(straight, dtype=int))
    terms, model, _ = refit(problem, table, principal, scan)
    curves = Curves.of((term for term in found if isinstance(term, Curve)), search.stock.known)
    model = _refit_with(problem, model, curves)
    if not model.curves:
        return None
    count = min(_MOST_SPARES, _SPARE_CELLS // n)
    return CurvedFit(scan, terms, model, partial(search.spares, found, count))


def _search_from(
    problem: SelectionProblem, table: TermTable, principal: Latents, scan: Scan, latent_only: bool
) -> CurveSearch:
    """The index is made of principal components. PLS ones are fitted to y, and would bend."""
    sample, index = problem.sample, None
    if len(scan.kept) + len(sample.kept) > 1:
        straight = refit(problem, table, principal, scan).model
        slopes, level = straight.slopes[:, 0], float(straight.level[0])
        index = Source(straight.columns, straight.means, slopes, variable=-1, centre=level)
    if len(rows := rows_to_search(sample)) < len(sample.y):
        sample = sample.take(rows)
    mixing = table.mixing(loadings_of(problem, table.labels, principal))
    return CurveSearch(
        sample, Sources(sample, table, mixing, problem.data.means, latent_only), index
    )


def _refit_with(problem: SelectionProblem, straight: TermModel, curves: Curves) -> TermModel:
    """The fit of some straight terms and curves to all the rows."""
    sample, k = problem.sample, straight.n_straight
    values = curves.appended_to(straight.values(sample.x), sample.x)
    small = SelectionProblem.of(replace(sample, x=values, kept=sample.kept[:0], units=[]))
    needed = np.setdiff1d(independent(small.data.columns), range(k)).astype(int)
    if len(sample.y) > MOST_ROWS:
        needed = _confirmed(small, k, needed.tolist())
    data = small.data.only(np.append(np.arange(k), needed))
    fit, curves = small.fitter.fit(data.columns), curves.only(needed - k)

    columns = np.union1d(straight.columns, curves.columns)
    loadings = np.zeros((len(columns), k))
    loadings[columns.searchsorted(straight.columns)] = straight.loadings
    effects, means = fit.slopes / data.lengths[:, None], problem.data.means[columns]
    return TermModel(columns, means, loadings, effects, fit.level, curves, data.means[k:])


def _confirmed(problem: SelectionProblem, n_straight: int, curves: list[int]) -> Ints:
    """The columns that are curves and pay the BIC's price in all the rows.

    Those searched were drawn by their outcomes, which can bend a straight hazard.
    """
    vectors = problem.data.columns
    fit = forward_fit(problem, Candidates.stacked([vectors]), vectors[:n_straight])
    while curves and (found := fit.partial_evidence(curves)).min() < bic_price(problem):
        del curves[found.argmin()]
    return np.array(curves, dtype=int)
