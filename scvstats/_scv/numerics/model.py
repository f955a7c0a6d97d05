"""From the terms that a scan chose to a least-squares model in the original units."""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.forward import EXACT_FIT
from scvstats._numerics.gram_schmidt import GramSchmidt
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.terms import TermModel
from scvstats._scv.numerics.jackknife import jackknife_tvalues
from scvstats._scv.numerics.latent import Latents
from scvstats._scv.numerics.scan import Scan

_LEAST_STRENGTH = 2  # The t² at which a term begins to improve predictions.


def swap_in(
    data: Standardised, labels: Ints, principal: Latents, latents: Latents, scan: Scan
) -> Latents:
    """``latents``, except in chosen clusters whose principal component fits clearly better.

    A cluster can matter while hardly correlating with y by itself. Its PLS weights are then noise.
    """
    clusters, variables = scan.clusters[scan.kept], scan.variables[scan.kept]
    terms = np.where(variables[:, None] < 0, principal.axes[clusters], data.columns[variables])

    def deviance() -> float:
        resid = data.response - np.linalg.lstsq(terms.T, data.response, rcond=None)[0] @ terms
        return float(data.n * np.log(max(resid @ resid, EXACT_FIT)))

    stays = np.zeros(len(principal.axes), dtype=bool)
    allowed = deviance() + np.log(data.n)  # What the BIC charges for a term.
    for position in np.flatnonzero(variables < 0):
        cluster = clusters[position]
        terms[position] = latents.axes[cluster]
        if deviance() > allowed:
            terms[position], stays[cluster] = principal.axes[cluster], True
    if not stays.any():
        return latents
    return Latents(
        weights=np.where(stays[labels], principal.weights, latents.weights),
        lengths=np.where(stays, principal.lengths, latents.lengths),
        axes=np.where(stays[:, None], principal.axes, latents.axes),
    )


def without_fragile_terms(
    data: Standardised,
    labels: Ints,
    latents: Latents,
    scan: Scan,
    x: Floats,
    y: Floats,
    rows: Ints | None,
) -> tuple[Ints, TermModel]:
    """``refit``, less the terms that rest on a row or two and so only serve to fit outliers."""
    kept, model = refit(data, labels, latents, scan)
    while len(kept):
        used = data.positions.searchsorted(model.columns)
        terms = data.columns[used].T @ (model.loadings * data.lengths[used, None])
        strengths = jackknife_tvalues(model, terms, x, y, rows) ** 2
        if strengths.min() >= _LEAST_STRENGTH:
            break
        scan = replace(scan, kept=np.delete(kept, strengths.argmin()))
        kept, model = refit(data, labels, latents, scan)
    return kept, model


def refit(data: Standardised, labels: Ints, latents: Latents, scan: Scan) -> tuple[Ints, TermModel]:
    """Least squares on the chosen terms: latent variables per SD, single variables per unit."""
    if len(scan.kept) == 0:
        return scan.kept, TermModel.empty(data.response_mean)
    clusters, variables = scan.clusters[scan.kept], scan.variables[scan.kept]
    positions = np.arange(len(labels))[:, None]
    membership = np.where(variables < 0, labels[:, None] == clusters, positions == variables)
    used = np.flatnonzero(membership.any(axis=1))
    is_single = membership.sum(axis=0) == 1
    as_latent = latents.weights[used, None] / latents.lengths[clusters]
    mixing = membership[used] * np.where(is_single, 1, as_latent)
    axes = mixing.T @ data.columns[used]

    # Swapping in a PLS latent variable can make a chosen member of its cluster redundant.
    steps = GramSchmidt(axes, data.response).absorb_all()

    lengths = np.where(is_single, data.lengths[used] @ mixing, np.sqrt(data.n - 1))[steps]
    slopes = np.linalg.lstsq(axes[steps].T, data.response, rcond=None)[0]
    return scan.kept[steps], TermModel(
        columns=data.positions[used],
        means=data.means[used],
        loadings=mixing[:, steps] * lengths / data.lengths[used, None],
        effects=slopes * data.response_length / lengths,
        level=data.response_mean,
    )
