"""Transforms that learn from the training rows and replay on new ones, with patsy's arguments.

What they learn is plain data, so it can be saved. All of them pass over missing values.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from scvstats._arrays import Floats
from scvstats._formula import patsy_bridge
from scvstats._transforms.scores import NormalScores, Scoring

State = dict[str, Any]


class Memory:
    """The states of one expression's transforms, in the order in which they are called."""

    def __init__(self, states: list[State] | None = None) -> None:
        self.states = [] if states is None else states
        self._replay = None if states is None else iter(states)

    def recall(self, learn: Callable[[], State]) -> State:
        """The next stored state or, at fit, a newly learnt one."""
        if self._replay is not None:
            return next(self._replay)
        self.states.append(learn())
        return self.states[-1]


def center(memory: Memory, x: Any) -> Floats:
    """Subtract the training mean."""
    return standardize(memory, x, rescale=False)


def standardize(
    memory: Memory, x: Any, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Floats:
    """As in patsy the variance divides by n; ``ddof=1`` gives R's ``scale``."""
    values = np.asarray(x, dtype=float)

    def learn() -> State:
        seen = values[_complete(values)]
        spread = np.where(np.ptp(seen, axis=0) > 0, seen.std(axis=0, ddof=ddof), 1)
        return {"shift": seen.mean(axis=0) if center else 0, "scale": spread if rescale else 1}

    state = memory.recall(learn)
    scaled: Floats = (values - state["shift"]) / state["scale"]
    return scaled


def gauss(
    memory: Memory, x: Any, kind: str = "normal", ties: str = "average", delta: float | None = None
) -> Floats:
    """Normal scores, as :func:`scvstats.gaussianize` gives them."""
    values = np.array(x, dtype=float).reshape(-1, 1)
    scoring = Scoring(kind, ties, delta)
    state = memory.recall(
        lambda: {"ordered": np.sort(values[~np.isnan(values)])[None], "scoring": scoring}
    )
    if "ordered" in state:
        NormalScores(scoring, np.array([0]), state["ordered"]).apply(values)
    else:
        state["grid"].apply(values)
    return values[:, 0]


def without_values(state: State) -> State:
    """A transform's state, with a grid in place of any training values."""
    if "ordered" not in state:
        return state
    return {
        "grid": NormalScores(
            state.get("scoring", Scoring()), np.array([0]), state["ordered"]
        ).coarsened()
    }


def bs(
    memory: Memory,
    x: Any,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Floats:
    """A B-spline basis."""
    values = np.asarray(x, dtype=float)
    spline = partial(patsy_bridge.bs, df=df, degree=degree, include_intercept=include_intercept)

    def learn() -> State:
        inner = None if df is None else df - degree - include_intercept
        return _place_knots(values[_complete(values)], inner, knots, lower_bound, upper_bound)

    state = memory.recall(learn)
    low, high = state["lower_bound"], state["upper_bound"]
    if (outside := (values < low) | (values > high)).any():
        raise ValueError(
            f"{values[outside][0]:g} lies outside the spline's range, {low:g} to {high:g}; fit "
            "with a wider lower_bound and upper_bound, or with ns(), which extrapolates"
        )
    return _where_complete(partial(spline, **state), values)


def ns(
    memory: Memory,
    x: Any,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    boundary_knots: Any = (None, None),
) -> Floats:
    """R's natural cubic spline: ``df`` columns besides the intercept, linear beyond the ends."""
    from scipy.interpolate import BSpline

    values = np.asarray(x, dtype=float)

    def learn() -> State:
        seen, (low, high) = values[_complete(values)], boundary_knots
        inside = seen if low is None else seen[(seen >= low) & (seen <= high)]
        return _place_knots(inside, 0 if df is None else df - 1 - intercept, knots, low, high)

    state = memory.recall(learn)
    ends = np.array([state["lower_bound"], state["upper_bound"]])
    if np.isin(state["knots"], ends).any():
        raise ValueError("tied values put a knot at the end of the range; lower df, or give knots")
    every = np.sort(np.append(ends.repeat(4), state["knots"]))
    splines = BSpline(every, np.eye(len(every) - 4)[:, 1 - intercept :], 3)
    unbent = np.linalg.qr(splines(ends, 2).T, mode="complete")[0][:, 2:]

    def basis(points: Floats) -> Any:
        inside = points.clip(*ends)
        return (splines(inside) + (points - inside)[:, None] * splines(inside, 1)) @ unbent

    return _where_complete(basis, values)


def poly(memory: Memory, x: Any, degree: int = 1, raw: bool = False) -> Floats:
    """R's polynomials, which are orthonormal on the training rows unless ``raw``."""
    values = np.asarray(x, dtype=float)
    if raw:
        return np.asarray(values[:, None] ** np.arange(1, degree + 1))

    def learn() -> State:
        seen = values[_complete(values)]
        if not 1 <= degree < len(np.unique(seen)):
            raise ValueError("its degree must be at least 1, and below the number of values")
        r = np.linalg.qr(np.vander((seen - seen.mean()) / seen.std(), degree + 1, True), mode="r")
        weights = np.linalg.inv(r * np.sign(np.diagonal(r))[:, None])[:, 1:]
        return {"shift": seen.mean(), "scale": seen.std(), "weights": weights}

    state = memory.recall(learn)
    powers = np.vander((values - state["shift"]) / state["scale"], degree + 1, True)
    return np.asarray(powers @ state["weights"])


def _cubic_spline(
    spline: Callable[..., Any],
    free_ends: int,
    memory: Memory,
    x: Any,
    df: int | None = None,
    knots: Any = None,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    constraints: Any = None,
) -> Floats:
    values = np.asarray(x, dtype=float)

    def learn() -> State:
        seen = values[_complete(values)]
        n_constraints = 0 if constraints is None else len(np.atleast_2d(constraints))
        inner = None if df is None else df - free_ends + n_constraints
        distinct = np.unique(seen)
        if lower_bound is not None:
            distinct = distinct[distinct >= lower_bound]
        if upper_bound is not None:
            distinct = distinct[distinct <= upper_bound]
        state = _place_knots(distinct, inner, knots, lower_bound, upper_bound)
        return state | _fix_constraints(constraints, lambda: spline(seen, **state))

    return _where_complete(partial(spline, **memory.recall(learn)), values)


def te(memory: Memory, *bases: Any, constraints: Any = None) -> Floats:
    """A tensor product of spline bases."""
    blocks = [np.asarray(basis, dtype=float) for basis in bases]
    seen = _complete(np.column_stack(blocks))
    state = memory.recall(
        lambda: _fix_constraints(constraints, lambda: patsy_bridge.te(*(b[seen] for b in blocks)))
    )
    return np.asarray(patsy_bridge.te(*blocks, **state))


STATEFUL: dict[str, Callable[..., Floats]] = {
    "center": center,
    "standardize": standardize,
    "scale": standardize,
    "gauss": gauss,
    "bs": bs,
    "ns": ns,
    "poly": poly,
    "cr": partial(_cubic_spline, patsy_bridge.cr, 2),
    "cc": partial(_cubic_spline, patsy_bridge.cc, 1),
    "te": te,
}


def _place_knots(
    seen: Floats, n_inner: int | None, knots: Any, lower: float | None, upper: float | None
) -> State:
    if knots is None:
        if n_inner is None or n_inner < 0:
            raise ValueError("a spline needs knots, or a larger df")
        knots = np.quantile(seen, np.linspace(0, 1, n_inner + 2)[1:-1])
    return {
        "knots": np.asarray(knots, dtype=float),
        "lower_bound": float(seen.min() if lower is None else lower),
        "upper_bound": float(seen.max() if upper is None else upper),
    }


def _fix_constraints(constraints: Any, free_basis: Callable[[], Any]) -> State:
    if isinstance(constraints, str) and constraints == "center":
        constraints = np.asarray(free_basis()).mean(axis=0, keepdims=True)
    return {"constraints": constraints}


def _complete(values: Floats) -> Any:
    return np.isfinite(values).reshape(len(values), -1).all(axis=1)


def _where_complete(spline: Callable[[Floats], Any], values: Floats) -> Floats:
    """The basis, in which a row that is not finite stays as it was."""
    complete = _complete(values)
    if not complete.any():
        return values.reshape(-1, 1)
    basis = np.asarray(spline(values[complete]))
    result = np.repeat(values.reshape(-1, 1), basis.shape[1], axis=1)
    result[complete] = basis
    return result
