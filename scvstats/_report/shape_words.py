"""A broken line in words, such as "falls, flatter above 9.7"."""

import math
from collections.abc import Sequence

import numpy as np

from scvstats._arrays import Floats, Ints

_LEVEL_SLOPE = 0.1  # Of the steepest piece's.
_LEVEL_RISE = 0.05  # Of the whole line's range. A long, gentle piece is not level.
_NOTICED = 0.08  # Of that range. A smaller departure from a straight piece is not worth a word.
_MOST_TURNS = 3  # More would not read as a sentence.
_DIRECTIONS = {1: "rises", 0: "level", -1: "falls"}


def corners(points: Floats, heights: Floats) -> Ints:
    """The places of a line's ends, of its sharpest turn, and of any other that the eye notices.

    Each is the point furthest from the line through those found so far (Douglas & Peucker 1973).
    """
    found = np.array([0, len(points) - 1])
    while len(found) < len(points):
        gaps = np.abs(heights - np.interp(points, points[found], heights[found]))
        if gaps.max() <= (_NOTICED if len(found) > 2 else 0) * np.ptp(heights):
            break
        found = np.union1d(found, [gaps.argmax()])
    return found


def shape_in_words(points: Floats, heights: Floats, knots: Sequence[str]) -> str:
    """The line through some ``points``. All but the two ends are ``knots``, named as given."""
    if len(knots) > _MOST_TURNS:
        net = heights[-1] - heights[0]
        has_trend = abs(net) > np.ptp(heights) / 2
        trend = f"{_DIRECTIONS[np.sign(net)]} overall" if has_trend else "goes up and down"
        return f"{trend}, with {len(knots)} turns"
    rises = np.diff(heights)
    slopes = rises / np.diff(points)
    is_level = np.abs(slopes) <= _LEVEL_SLOPE * np.abs(slopes).max()
    is_level &= np.abs(rises) <= _LEVEL_RISE * np.ptp(heights)
    signs = np.where(is_level, 0, np.sign(slopes)).astype(int)
    words = [_DIRECTIONS[signs[0]]]
    for piece, knot in enumerate(knots, 1):
        if signs[piece] != signs[piece - 1]:
            words.append(f"then {_DIRECTIONS[signs[piece]]} from {knot}")
        elif signs[piece]:
            is_steeper = abs(slopes[piece]) > abs(slopes[piece - 1])
            words.append(f"{'steeper' if is_steeper else 'flatter'} above {knot}")
    return ", ".join(words)


def on_axis(value: float, span: float) -> str:
    """A value to about a hundredth of its variable's ``span``, and to at least two digits."""
    if abs(value) <= 1e-9 * span:
        return "0"
    decimals = max(2 - math.floor(math.log10(span)), 1 - math.floor(math.log10(abs(value))))
    comma = "," if abs(value) >= 10_000 else ""  # A year takes none.
    text = f"{round(value, decimals):{comma}.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
