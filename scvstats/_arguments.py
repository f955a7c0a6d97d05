"""Checks of the arguments of public functions."""

import copy
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from scvstats._arrays import Floats
from scvstats.exceptions import ScvstatsError

Seed = int | np.random.Generator | None


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """``value`` must be one of a few strings or flags."""
    if not (isinstance(value, str | bool | np.bool_) and value in choices):
        raise ScvstatsError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}."
        )


def check_fraction(name: str, value: Any, *, zero: bool = False, one: bool = False) -> float:
    """``value`` must lie between 0 and 1, and may equal the ends that are switched on."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and (0 < value < 1 or (zero and value == 0) or (one and value == 1))):
        low, high = "at least" if zero else "above", "at most" if one else "below"
        raise ScvstatsError(f"{name} must be a number {low} 0 and {high} 1, not {value!r}.")
    return float(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    """``value`` must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ScvstatsError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def as_floats(value: Any) -> Floats:
    """A new array, or NaN for what is not numbers, which then fails any check of its range."""
    try:
        return np.array(value, dtype=float)
    except (TypeError, ValueError):
        return np.array(np.nan)


def check_lambdas(lambdas: Any) -> Floats:
    """One penalty or several, from largest to smallest."""
    values = np.atleast_1d(as_floats(lambdas))
    if values.ndim == 1 and len(values) and ((values >= 0) & (values < np.inf)).all():
        return -np.sort(-values)
    raise ScvstatsError(f"lambdas must be finite numbers of at least 0, not {lambdas!r:.60}.")


def check_rng(rng: Seed) -> np.random.Generator:
    """A generator from a seed, a generator or None."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise ScvstatsError(
            f"rng must be a non-negative integer, a numpy Generator or None, not {rng!r}."
        ) from None


def seeded_copy(estimator: Any, seed: int) -> Any:
    """A copy of a user's estimator, with this seed wherever they have set none."""
    fresh = copy.deepcopy(estimator)
    parameters = fresh.get_params() if hasattr(fresh, "get_params") else {}
    unset = [
        name
        for name, value in parameters.items()
        if name.endswith("random_state") and value is None
    ]
    return fresh.set_params(**dict.fromkeys(unset, seed)) if unset else fresh
