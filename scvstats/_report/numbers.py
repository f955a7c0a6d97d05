"""Effects, intervals and probabilities as a reader takes them in: two or three digits."""

import math

_MOST_DECIMALS = 6  # Of a ratio. One that is nearer to 1 is better given in larger units.
_LARGEST_LOG = 700  # Its exponential is still a double.


def significant(value: float, digits: int | None = None) -> str:
    """By default three digits from 1 up, and two below."""
    if not math.isfinite(value) or value == 0:
        return "" if math.isnan(value) else f"{value + 0:g}"
    digits = digits or (3 if abs(value) >= 1 else 2)
    rounded = float(f"{value:.{digits}g}")
    if not 1e-4 <= abs(rounded) < 1e7:
        return f"{value:.1e}"
    return f"{rounded:,.{max(digits - 1 - math.floor(math.log10(abs(rounded))), 0)}f}"


def effect_and_interval(
    estimate: float, lower: float, upper: float, as_ratio: bool
) -> tuple[str, str]:
    """The two as text, exponentiated if they are to be ratios."""
    values = estimate, lower, upper
    if as_ratio:
        reach = max(abs(value) for value in values)
        decimals = 1 - math.floor(math.log10(reach)) if 0 < reach < 1 else 2
        middle, low, high = (_ratio(value, min(decimals, _MOST_DECIMALS)) for value in values)
    else:
        middle, low, high = map(significant, values)
    if math.isinf(lower) and math.isinf(upper):
        return middle, "no limits"
    return middle, f"{low} to {high}" if low and high else ""


def _ratio(logarithm: float, decimals: int) -> str:
    """Near 1 it is the distance from 1 that must show."""
    ratio = math.inf if logarithm > _LARGEST_LOG else math.exp(logarithm)
    return f"{ratio:.{decimals}f}" if 0.1 <= ratio < 2 else significant(ratio, 2)


def short_pvalue(value: float) -> str:
    """Never 0 or 1, and with a third decimal only where 0.05 or 0.01 may be at stake."""
    if math.isnan(value):
        return ""
    if value < 0.001 or value > 0.99:
        return "<0.001" if value < 0.001 else ">0.99"
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def pvalue_claim(value: float) -> str:
    """Such as "p = 0.21" or "p < 0.001"."""
    text = short_pvalue(value)
    return f"p {text[0]} {text[1:]}" if text.startswith(("<", ">")) else f"p = {text}"


def chance(probability: float) -> str:
    """In per cent, and never certain."""
    if math.isnan(probability):
        return ""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"
