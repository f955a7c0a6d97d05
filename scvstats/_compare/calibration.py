"""Whether held-out predictions are too high, and whether they are too extreme.

The bias is the mean prediction less the mean outcome. The slope is that of the outcome on the
prediction, in the family's own model (Cox 1958). It is 1 for predictions that mean what they say,
and below 1 for a model that was overfitted.
"""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats
from scvstats._compare.held_out import HeldOut
from scvstats._families.binomial import Binomial
from scvstats._families.cox import Cox
from scvstats._families.newton import FLAT_PRIOR
from scvstats._families.survival import Survival
from scvstats._numerics.tolerances import ROUNDING
from scvstats._sample.sample import Sample

SUREST = 1e-15  # A probability is kept this far from 0, so that one certain mistake stays finite.


def biases(rows: HeldOut) -> Floats:
    """For each method; for survival, in events per row, and for ordered levels, in levels."""
    sample = rows.sample
    if _has_no_order(rows):
        return np.empty(0)
    predicted, observed = rows.means[:, :, -1], sample.y
    if rows.classes:
        predicted = rows.means @ np.arange(len(rows.classes))
    elif isinstance(sample.family, Cox):
        times, observed, entries, _ = Survival(*sample.y.T).as_four_columns().T
        ends = np.column_stack([entries, times])
        predicted = np.array([np.diff(rows.hazards(k, ends))[:, 0] for k in range(len(predicted))])
    return np.asarray(np.average(predicted - observed, axis=1, weights=sample.row_weights))


def calibration_slopes(rows: HeldOut) -> Floats:
    """For each method. It is NaN for one whose folds each predict the same for all their rows."""
    if _has_no_order(rows):
        return np.empty(0)
    sample, slopes = _for_recalibration(rows), np.full(len(rows.means), np.nan)
    for method in np.flatnonzero(rows.worked & ~rows.lacks_chances):
        eta = _linear_predictor(rows, rows.means[method]) - sample.shift
        if max(np.ptp(eta[part]) for part in rows.parts) > ROUNDING * max(np.abs(eta).max(), 1e-3):
            slopes[method] = _slope(sample, eta)
    return slopes


def _has_no_order(rows: HeldOut) -> bool:
    return len(rows.classes) > 2 and not rows.sample.family.is_ordered


def _for_recalibration(rows: HeldOut) -> Sample:
    """The rows with a level to fit. Each fold's hazards are over a baseline of its own."""
    sample = replace(rows.sample, intercept=True)
    if len(rows.classes) == 2:
        return replace(
            sample,
            family=Binomial(),
            offset=None if sample.family.is_least_squares else sample.offset,
        )
    if not isinstance(sample.family, Cox):
        return sample
    times, events, entries, strata = Survival(*sample.y.T).as_four_columns().T
    strata = strata * (rows.folds.max() + 1) + rows.folds
    return replace(sample, y=np.column_stack([times, events, entries, strata]))


def _linear_predictor(rows: HeldOut, means: Floats) -> Floats:
    """For classes, the log odds of passing a threshold, averaged over the thresholds."""
    if not rows.classes:
        return rows.sample.family.link(means[:, 0])
    below, above = means.cumsum(axis=1)[:, :-1], means[:, ::-1].cumsum(axis=1)[:, -2::-1]
    return np.asarray(np.log(above.clip(SUREST) / below.clip(SUREST)).mean(axis=1))


def _slope(sample: Sample, eta: Floats) -> float:
    weights = sample.row_weights
    centred = eta - np.average(eta, weights=weights)
    if sample.family.is_least_squares:
        return float((weights * centred) @ (sample.y - sample.shift) / (weights @ centred**2))
    terms = centred[None] / centred.std()
    if (sample.y == sample.y[0]).all() or sample.family.separated_by(sample.y, terms)[0]:
        return np.nan  # The likelihood has no maximum.
    return float(sample.fit(terms, FLAT_PRIOR, tol=ROUNDING).slopes[0, 0] / centred.std())
