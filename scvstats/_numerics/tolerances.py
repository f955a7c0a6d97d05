"""The sizes below which a number is taken for zero, each with the reason that it can be."""

TINY = 1e-300
"""Added to a sum of squares that is divided by or logged. One is exactly 0 for a column that is
constant in some rows, and for the residuals of an exact fit."""

ROUNDING = 1e-14
"""The relative error that a sum of a few thousand doubles can gather."""

EXACT_FIT = 1e-13
"""The share of a response's variance below which a further drop in the RSS is rounding error."""

EXHAUSTED = 1e-10
"""A vector with less than this share of its square left lies in the span of the others."""

TIE = 1e-9
"""Criteria that differ by less are equal but for rounding, as those of a column's copies are."""

FULL_LEVERAGE = 1e-6
"""A row or subject whose leverage is this near 1 has a term to itself, and so no residual."""
