"""What inference after selection yields. ``procedure`` says how it was made.

Arrays by coefficient start with the intercept's, whether or not the model has one.
"""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Tests:
    """P-values by coefficient, then adjusted ones by cluster and by term, and the model's."""

    procedure: str
    raw: Floats
    adjusted: Floats
    clusters: Floats
    terms: Floats
    model: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients whose covariance is ``root.T @ root``.

    An interval reaches t standard errors to either side, and ``stretch`` further on one.
    ``clusters`` has a row per cluster: its estimate, standard error and degrees of freedom.
    """

    procedure: str
    values: Floats
    df: Floats
    root: Floats
    stretch: Floats
    clusters: Floats

    @property
    def errors(self) -> Floats:
        """The standard errors."""
        return np.asarray(np.sqrt(np.einsum("ij,ij->j", self.root, self.root)))


@dataclass(frozen=True, eq=False)
class PredictionError:
    """A predicted mean's squared error is ``|root @ [1, x[columns]]|² + floor``.

    A new observation's adds ``noise``.
    """

    columns: Ints
    root: Floats
    floor: float
    noise: float
    df: float

    def of_means(self, x: Floats, means: Floats) -> Floats:
        """The standard errors for some rows. A column's mean stands in where it is missing."""
        errors = np.empty(len(x))
        for rows in np.array_split(np.arange(len(x)), len(x) // 10_000 + 1):
            part = x[np.ix_(rows, self.columns)]
            filled = np.where(np.isnan(part), means[self.columns], part)
            errors[rows] = np.linalg.norm(self.root[:, 0] + filled @ self.root[:, 1:].T, axis=1)
        return np.asarray(np.hypot(errors, np.sqrt(self.floor)))
