"""How well a selection matches the truth of a simulation."""

from collections.abc import Iterable


def f_measure(selected: Iterable[str], true: Iterable[str]) -> float:
    """2 TP / (2 TP + FP + FN) for two sets of names; 1 if both are empty.

    Examples
    --------
    >>> import scvstats
    >>> scvstats.f_measure(["a", "b", "c"], ["a", "b"])
    0.8
    """
    chosen, wanted = set(selected), set(true)
    return 2 * len(chosen & wanted) / (len(chosen) + len(wanted)) if chosen | wanted else 1.0
