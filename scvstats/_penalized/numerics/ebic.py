"""The extended BIC along a path (Chen & Chen 2008). For a fit of k of the p columns it is

    deviance + k ln n + 2γ ln C(p, k).

With overdispersed counts each step's drop in deviance is divided by the dispersion there, and with
subjects the columns' evidence stands in for the deviance. Those two departures are ours.
"""

import numpy as np

from scvstats._arrays import Floats
from scvstats._families.dispersion import pearson_dispersion
from scvstats._paths.path import Path
from scvstats._selection.criterion import bic_price, counts_in_full, joint_price
from scvstats._selection.forward_fit import Candidates, forward_fit
from scvstats._selection.problem import SelectionProblem

_MOST_JUDGED = 100  # Columns, with subjects. The BIC of a few subjects never keeps so many.
_TIE_BREAK = 1e-6  # With subjects the deviance only breaks ties, toward the least shrunk fit.


def extended_bic(problem: SelectionProblem, path: Path, gamma: float) -> Floats:
    """The criterion of each fit along a path."""
    from scipy.special import gammaln

    sample, sizes, p = problem.sample, path.supports.sum(axis=1), problem.sample.x.shape[1]
    deviances = problem.fitter.deviances(path)
    if sample.subjects.repeat:
        deviances = _TIE_BREAK * deviances - path.supports @ _entry_evidence(problem, path)
    elif not counts_in_full(sample):
        steps = np.diff(deviances, prepend=deviances[0]) / _overdispersions(problem, path)
        deviances = deviances[0] + np.cumsum(steps)
    choices = gammaln(p + 1) - gammaln(sizes + 1) - gammaln(p - sizes + 1)
    price = joint_price(bic_price(problem), sample.family.effects_per_column)
    return np.asarray(deviances + sizes * price + 2 * gamma * choices)


def _overdispersions(problem: SelectionProblem, path: Path) -> list[float]:
    sample, found = problem.sample, []
    for eta, size in zip(path.predict(sample), path.supports.sum(axis=1), strict=True):
        resid = sample.family.working(sample.likelihood, eta).resid
        pearson = pearson_dispersion(np.sum(resid**2), problem.data.n, size / len(sample.y))
        found.append(sample.family.overdispersion(pearson))
    return found


def _entry_evidence(problem: SelectionProblem, path: Path) -> Floats:
    """The evidence for each of the path's columns, given those that entered before it.

    A step along the path mixes effects between and within subjects, which count differently.
    """
    data, found = problem.data, np.zeros(len(path.columns))
    vectors = data.columns[data.positions.searchsorted(path.columns)]
    fit = forward_fit(problem, Candidates.stacked([vectors[:0]]), vectors[:0])
    entries = np.vstack([path.supports, np.ones(len(vectors), bool)]).argmax(axis=0)
    order = np.lexsort((-np.abs(vectors @ data.response), entries))
    for j in order[: min(_MOST_JUDGED, int(data.n / 2))]:
        found[j] = fit.evidence(vectors[[j]])
        fit.add(vectors[[j]])
    return found
