"""What inference after selection yields. ``procedure`` says how it was made.

Arrays by coefficient start with the intercept's, whether or not the model has one. With several
classes, all arrays but the joint p-values repeat for each class after the first.
"""

from dataclasses import dataclass, replace

import numpy as np

from scvstats._arrays import Floats


@dataclass(frozen=True, eq=False)
class Tests:
    """Each coefficient's p-value, then joint and adjusted ones by column, cluster and term."""

    procedure: str
    raw: Floats
    adjusted: Floats
    clusters: Floats
    terms: Floats
    model: float


@dataclass(frozen=True, eq=False)
class Estimates:
    """Coefficients whose covariance is ``root.T @ root``, where their ``errors`` are finite.

    An interval reaches t standard errors to either side, and ``stretch`` further on one.
    ``clusters`` has a row per cluster: the effect of its component, and that effect's error, df and
    stretch, then the sign with which the cluster's centre follows the component.
    An effect may have been diluted by a factor, in ``dilutions``, which its limits allow for.
    """

    procedure: str
    values: Floats
    errors: Floats
    df: Floats
    stretch: Floats
    root: Floats
    clusters: Floats
    dilutions: Floats

    def without_rows(self) -> "Estimates":
        """``root`` may have a row per subject. Rotated, it holds only the covariance."""
        return replace(self, root=np.asarray(np.linalg.qr(self.root, mode="r")))


def limits(
    values: Floats,
    errors: Floats,
    df: Floats | float,
    alpha: float,
    stretch: Floats | float = 0.0,
    dilution: Floats | float = 1.0,
) -> tuple[Floats, Floats]:
    """Two-sided t intervals, each stretched on one side, and then away from 0 by its dilution."""
    from scipy.special import stdtrit

    margin = -stdtrit(df, alpha / 2) * errors
    lower, upper = (
        values - margin + np.minimum(stretch, 0),
        values + margin + np.maximum(stretch, 0),
    )
    return np.minimum(lower, lower * dilution), np.maximum(upper, upper * dilution)
