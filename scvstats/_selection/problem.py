"""Where every selection starts: the columns as unit vectors, and what the kept terms leave of them.

Terms in ``keep`` are in every model, so what is left to explain is the part of y beyond them, and
what a column has to offer is its own part beyond them (Frisch & Waugh 1933). Clusters and their
latent variables are made from those parts, while models are fitted to the columns themselves.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from scvstats._arrays import Floats
from scvstats._numerics.gram_schmidt import orthonormal
from scvstats._numerics.standardise import Standardised
from scvstats._numerics.tolerances import EXACT_FIT, EXHAUSTED, TINY
from scvstats._paths.fitting import Fitter, fitter_for
from scvstats._sample.sample import Sample
from scvstats._sample.subjects import LEAST_ROWS

_CLOSE_FIT = 1e-5  # Broken lines could follow a response without noise ever more closely.


@dataclass(frozen=True, eq=False)
class SelectionProblem:
    """``data`` has a unit vector for every column of the sample. A term is such a vector too.

    Where it ``is_robust``, a term that lies where the errors are large needs more evidence.
    """

    sample: Sample
    data: Standardised
    is_robust: bool = False

    @classmethod
    def of(cls, sample: Sample) -> "SelectionProblem":
        """Subjects can be told apart only with a coordinate for each row, so they keep those."""
        data = sample.standardised(reduce=not sample.subjects.repeat)
        return cls(sample, data.padded(sample.x.shape[1]))

    @classmethod
    def robust(cls, sample: Sample) -> "SelectionProblem":
        """The problem that ``is_robust``. It keeps a coordinate for each row, to see its error."""
        return cls(sample, sample.standardised(reduce=False).padded(sample.x.shape[1]), True)

    def vectors_of(self, values: Floats) -> Floats:
        """The unit vectors of further variables, if the problem has a coordinate for each row."""
        further = replace(self.sample, x=values.T)
        return further.standardised(reduce=False).padded(len(values)).columns

    @property
    def least_rss(self) -> float:
        """The share of the response's variance below which a further drop is no evidence."""
        return _CLOSE_FIT if self.is_robust else EXACT_FIT

    @property
    def fitter(self) -> Fitter:
        """The way to fit terms in this family."""
        return fitter_for(self.sample, self.data)

    @property
    def kept(self) -> Floats:
        """The vectors of the kept columns."""
        return self.data.columns[self.sample.kept]

    @cached_property
    def unwhitened(self) -> Standardised:
        """The data without a random intercept's weighing, which would distort correlations."""
        if self.sample.correlation == 0:
            return self.data
        return SelectionProblem.of(replace(self.sample, correlation=0.0)).data

    @cached_property
    def partialled(self) -> Standardised:
        """The data as clustering sees them, with the kept terms partialled out of x and y.

        The rows are not whitened, and n is what they are worth to a correlation.
        """
        sample, data = self.sample, self.unwhitened
        kept = data.columns[sample.kept]
        resid, basis = fitter_for(sample, data).leftover(kept), orthonormal(kept)
        if len(basis):
            data = _partial_out(data, basis)
        rows = max(data.n - len(basis), min(data.n, LEAST_ROWS))
        n = sample.subjects.effective_rows(data.columns, rows)
        return replace(data, response=resid / (np.linalg.norm(resid) + TINY), n=n)


def _partial_out(data: Standardised, basis: Floats) -> Standardised:
    """What an orthonormal basis leaves of each column. One that it spans stays as it is."""
    overlaps = data.columns @ basis.T
    overlaps[1 - np.sum(overlaps**2, axis=1) < EXHAUSTED] = 0
    columns = -overlaps @ basis
    columns += data.columns
    lengths_left = np.sqrt(1 - np.sum(overlaps**2, axis=1))
    columns /= lengths_left[:, None]
    return replace(data, columns=columns, lengths=data.lengths * lengths_left)
