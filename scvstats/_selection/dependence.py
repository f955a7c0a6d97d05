"""What the residuals show of how rows depend on one another: within subjects, or over time.

The residuals need a model, and choosing one needs to know which rows are independent. So each is
learnt twice: from what the kept terms leave, and then from the model chosen with that first answer.

Rows in time order are cut into blocks of adjacent times, which then count as subjects do. With T
times and an integrated autocorrelation time τ, the series is worth T / τ independent rows. Long
blocks are more nearly independent and many blocks give more degrees of freedom, so we take
2 sqrt(T / τ) of them.
"""

from dataclasses import replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._families.gaussian import Gaussian
from scvstats._numerics.gram_schmidt import independent
from scvstats._paths.fitting import fitter_for
from scvstats._sample.random_intercept import estimate_correlation
from scvstats._sample.sample import Sample
from scvstats._selection.problem import SelectionProblem
from scvstats._selection.scan import default_terms
from scvstats._selection.terms import TermTable, with_units

ROWS_PER_COEFFICIENT = 3  # From here on the full model is both accurate and the most powerful.
_MOST_FITTED = 300  # Columns. The full model of more would cost far more than the fit itself.
_MOST_SERIES = 200  # Enough columns to show what is typical.
_BEYOND_CHANCE = 2.58  # Standard errors, so that 1% of dated tables get blocks without need.
_LEAST_BLOCKS = 5  # Fewer would leave the tests no degrees of freedom.


def with_random_intercept(sample: Sample) -> Sample:
    """A least-squares sample, with the correlation of its subjects' rows."""

    def given(columns: Ints) -> Sample:
        terms = sample.x.T[columns]
        if sample.intercept:
            terms = np.vstack([np.ones(len(sample.y)), terms - terms.mean(axis=1, keepdims=True)])
        y = sample.y - sample.shift
        found = estimate_correlation(sample.subjects, sample.row_weights, terms, y)
        return replace(sample, correlation=found)

    n, p = sample.x.shape
    if p <= _MOST_FITTED and n >= ROWS_PER_COEFFICIENT * (p + 1):
        return given(np.arange(p))
    return given(_scanned_columns(given(sample.kept)))


def with_time_blocks(sample: Sample, times: Ints) -> Sample:
    """A regression's sample, in blocks if its residuals follow their predecessors.

    ``times`` numbers each row's time in order, from 0.
    """
    first = with_blocks(sample, times, _residuals(sample, sample.kept))
    columns = _scanned_columns(_as_plain_subjects(first))
    # Each term takes its own autocorrelation over T from that of the residuals (Durbin & Watson).
    hidden = len(columns) * _autocorrelations(sample.x.T[columns], times)[1:2] / (times.max() + 1)
    second = with_blocks(sample, times, _residuals(sample, columns), float(hidden.sum()))
    # A scan may fit unrelated series by chance, which shortens the residuals' memory.
    return first if second.is_series and first.n_subjects < second.n_subjects else second


def with_blocks(sample: Sample, times: Ints, series: Floats, hidden: float = 0.0) -> Sample:
    """The sample, in blocks if these variables typically follow their predecessors.

    ``hidden`` is what a fit has taken from their correlation with the one before.
    """
    count = int(times.max()) + 1
    if count < 3 * _LEAST_BLOCKS:
        return sample
    correlations = _autocorrelations(series, times)
    if abs(correlations[1] + hidden) < _BEYOND_CHANCE / np.sqrt(count):
        return sample
    # τ sums the autocorrelations up to the first that chance could give.
    sizes = np.append(np.abs(correlations[1:]), 0)
    memory = 1 + 2 * sizes[: np.argmax(sizes < 2 / np.sqrt(count))].sum()
    n_blocks = max(round(2 * np.sqrt(count / memory)), _LEAST_BLOCKS)
    return replace(sample, groups=times * n_blocks // count, is_series=True)


def _as_plain_subjects(sample: Sample) -> Sample:
    """The sample as least squares with blocks for subjects, whose scan can take a trend."""
    if not sample.family.is_least_squares:
        resid = SelectionProblem.of(sample).partialled.response / np.sqrt(sample.row_weights)
        sample = replace(sample, y=resid, family=Gaussian(), offset=None)
    return replace(sample, is_series=False)


def _autocorrelations(series: Floats, times: Ints) -> Floats:
    """The series' mean autocorrelation at each lag. Rows of one time are averaged; gaps are 0."""
    sizes, total = np.bincount(times), np.zeros(times.max() + 1)
    series = series[:: len(series) // _MOST_SERIES + 1]
    for values in series:
        seen = ~np.isnan(values)
        centred = np.where(seen, values - values.sum(where=seen) / max(seen.sum(), 1), 0)
        means = np.bincount(times, centred) / np.sqrt(sizes)
        power = np.abs(np.fft.rfft(means, 2 * len(means))) ** 2
        if means.any():
            total += np.fft.irfft(power)[: len(means)] / (means @ means)
    return total / max(len(series), 1)


def _residuals(sample: Sample, columns: Ints) -> Floats:
    """The residuals of the model of some columns, with a row for each linear predictor."""
    small = replace(sample, x=sample.x.T[columns].T, groups=None)
    data = small.standardised(reduce=False)
    vectors = data.columns[independent(data.columns)]
    return fitter_for(sample, data).residuals(vectors)


def _scanned_columns(sample: Sample) -> Ints:
    """The kept columns, and those that a scan takes one by one. A factor comes whole."""
    table = TermTable(sample, with_units(sample, np.arange(len(sample.free_columns))))
    clusters = table.clusters[default_terms(SelectionProblem.of(sample), table)]
    return np.union1d(sample.kept, np.flatnonzero(np.isin(table.labels, clusters)))
