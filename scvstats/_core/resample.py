"""Random sets of rows that never separate the rows of one subject."""

from dataclasses import dataclass

import numpy as np

from scvstats._arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Sample:
    """Predictors and response. ``groups`` numbers the subjects from 0, or is None if rows are."""

    x: Floats
    y: Floats
    groups: Ints | None = None

    @property
    def n_subjects(self) -> int:
        """How many independent units there are."""
        return len(self.y) if self.groups is None else int(self.groups.max()) + 1

    def halves(self, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Training rows and held-out rows."""
        held_out = rng.permutation(self.n_subjects) < self.n_subjects // 2
        if self.groups is not None:
            held_out = held_out[self.groups]
        return np.flatnonzero(~held_out), np.flatnonzero(held_out)

    def bootstrap_rows(self, rng: np.random.Generator) -> Ints:
        """Subjects drawn with replacement."""
        subjects = self.n_subjects
        counts = np.bincount(rng.integers(subjects, size=subjects), minlength=subjects)
        return np.arange(len(self.y)).repeat(counts if self.groups is None else counts[self.groups])
