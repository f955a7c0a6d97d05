"""Pearson's estimate of the dispersion, which every criterion and test takes from here.

    φ = X² / (n (1 - k / N)),

where X² sums the squared Pearson residuals of a model of k parameters, and its N rows are worth n.
Without weights that is the familiar X² / (N - k) (McCullagh & Nelder 1989).
"""

from typing import SupportsFloat

from scvstats._numerics.tolerances import TINY

_LEAST_SPARE = 0.05  # Of the degrees of freedom. A saturated fit would give 0 / 0.


def pearson_dispersion(
    chi_square: SupportsFloat, n: float, spent: float = 0.0, least_spare: float = _LEAST_SPARE
) -> float:
    """φ, where ``spent`` is k / N. Without it, the residuals are taken as they stand."""
    return float((float(chi_square) / n + TINY) / max(1 - spent, least_spare))
