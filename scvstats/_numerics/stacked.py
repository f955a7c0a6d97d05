"""Arrays of vectors that serve as one, so that a large one is not copied to join the rest."""

from collections.abc import Callable

import numpy as np

from scvstats._arrays import Floats, Ints


class Stacked:
    """The rows of the ``parts``, one part after another."""

    def __init__(self, *parts: Floats) -> None:
        self.parts = parts

    def rows(self, numbers: Ints) -> Floats:
        """A copy of some rows, which all lie in one part."""
        for part in self.parts:
            if np.all(numbers < len(part)):
                break
            numbers = numbers - len(part)
        return np.asarray(part[numbers])

    def each(self, measure: Callable[[Floats], Floats]) -> Floats:
        """A ``measure`` of each part's rows, joined along the last axis."""
        return np.concatenate([measure(part) for part in self.parts], axis=-1)

    def products(self, vectors: Floats) -> Floats:
        """The dot products of a vector, or of each of several, with every row."""
        return self.each(lambda part: vectors @ part.T)
