"""Random sets of rows that never separate the rows of one subject."""

from dataclasses import dataclass, field, replace

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._numerics.scores import Scoring


def take_rows(x: Floats, rows: Ints) -> Floats:
    """``x[rows]``, kept column-major."""
    return x.T.take(rows, axis=1).T


@dataclass(frozen=True, eq=False)
class Sample:
    """Predictors and response, and whether models of them have an intercept.

    ``groups`` numbers the subjects from 0, or is None if each row is one. Splits and folds keep
    the shares of ``strata``, which is constant within a subject. ``scored`` are the columns that
    hold normal scores. Without a response, y has no columns.
    """

    x: Floats
    y: Floats
    groups: Ints | None = None
    strata: Ints | None = None
    intercept: bool = True
    scored: Ints = field(default_factory=lambda: np.empty(0, dtype=int))

    @property
    def n_subjects(self) -> int:
        """How many independent units there are."""
        return len(self.y) if self.groups is None else int(self.groups.max()) + 1

    def take(self, rows: Ints) -> "Sample":
        """A sample of some rows. Copies of a row are one subject, so that no split parts them."""
        subjects = np.unique(
            rows if self.groups is None else self.groups[rows], return_inverse=True
        )[1]
        return replace(
            self,
            x=take_rows(self.x, rows),
            y=self.y[rows],
            groups=None if subjects.max() + 1 == len(rows) else subjects,
            strata=None if self.strata is None else self.strata[rows],
        )

    def learnt_on(self, rows: Ints) -> "Sample":
        """All the rows, with normal scores learnt on the given ones alone.

        Scores keep the order of the raw values, so scoring them again is scoring those.
        """
        if len(self.scored) == 0:
            return self
        x, rest = self.x.copy(order="F"), self.others(rows)
        training, unseen = take_rows(x, rows), take_rows(x, rest)
        Scoring().learn(training, self.scored).apply(unseen)
        x[rows], x[rest] = training, unseen
        return replace(self, x=x)

    def hold_out(self, rng: np.random.Generator, share: float = 0.5) -> Ints:
        """The rows of a random share of the subjects."""
        total = self.n_subjects
        count = min(max(round(share * total), 1), total - 1)
        # Evenly spaced places in the queue take each stratum in proportion.
        places = ((np.arange(count) + rng.random()) * total / count).astype(int)
        return self._rows_of(self._queue(rng)[places.clip(max=total - 1)])

    def folds(self, rng: np.random.Generator, count: int) -> list[Ints]:
        """The held-out rows of each fold; there are no more folds than subjects."""
        queue, count = self._queue(rng), min(count, self.n_subjects)
        return [self._rows_of(queue[fold::count]) for fold in range(count)]

    def others(self, rows: Ints) -> Ints:
        """The rows that are not among those given."""
        return np.delete(np.arange(len(self.y)), rows)

    def bootstrap_rows(self, rng: np.random.Generator) -> Ints:
        """Subjects drawn with replacement."""
        subjects = self.n_subjects
        counts = np.bincount(rng.integers(subjects, size=subjects), minlength=subjects)
        return np.arange(len(self.y)).repeat(counts if self.groups is None else counts[self.groups])

    def _queue(self, rng: np.random.Generator) -> Ints:
        """The subjects in random order, stratum by stratum."""
        queue = rng.permutation(self.n_subjects)
        if self.strata is None:
            return queue
        strata = np.empty(self.n_subjects, dtype=int)
        strata[slice(None) if self.groups is None else self.groups] = self.strata
        return queue[rng.permutation(strata.max() + 1)[strata[queue]].argsort(kind="stable")]

    def _rows_of(self, subjects: Ints) -> Ints:
        chosen = np.zeros(self.n_subjects, dtype=bool)
        chosen[subjects] = True
        return np.flatnonzero(chosen if self.groups is None else chosen[self.groups])
