"""What inference after selection yields. ``procedure`` says how it was made.

Effects and their raw p-values have a row for each comparison: one, or one for each class after the
first. Arrays by coefficient start with the intercept's, whether or not the model has one.
"""

from dataclasses import dataclass, replace

from scvstats._arrays import Floats
from scvstats._inference.effects import Effects
from scvstats._numerics.qr import triangle_of


@dataclass(frozen=True, eq=False)
class Tests:
    """Each coefficient's ``raw`` p-value, and then ``adjusted`` over comparisons and columns.

    Those of the ``clusters``, the formula's ``terms`` and the whole ``model`` are adjusted too.
    """

    procedure: str
    raw: Floats
    adjusted: Floats
    clusters: Floats
    terms: Floats
    model: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """The effect of each coefficient, and of each cluster's component.

    ``root.T @ root`` is the covariance of the coefficients, one comparison after another, where
    their errors are finite. A cluster's centre follows its component with the sign in
    ``directions``.
    """

    procedure: str
    coefficients: Effects
    root: Floats
    clusters: Effects
    directions: Floats

    def without_rows(self) -> "Estimates":
        """A copy whose root holds only the covariance, where it may have had a row per subject."""
        return replace(self, root=triangle_of(self.root))
