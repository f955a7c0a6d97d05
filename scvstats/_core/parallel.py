"""Replicates through joblib, with the same answer on any number of workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = bool | Literal["auto"]


@dataclass(frozen=True)
class Runner:
    """Where replicates get their random numbers, and how they are run and shown."""

    seed: int
    n_jobs: int | None = None
    progress: Progress = False

    def generators(self, count: int, name: str) -> list[np.random.Generator]:
        """Each name and replicate has a random stream of its own."""
        streams = np.random.SeedSequence([self.seed, *name.encode()]).spawn(count)
        return [np.random.default_rng(stream) for stream in streams]

    def repeat(
        self, task: Callable[[np.random.Generator], Result], count: int, name: str
    ) -> list[Result]:
        """Run a random ``task`` ``count`` times."""
        return self.map(task, self.generators(count, name), name)

    def map(self, task: Callable[[Item], Result], items: Sequence[Item], name: str) -> list[Result]:
        """Run ``task`` on each item."""
        from joblib import Parallel, delayed
        from tqdm.auto import tqdm

        automatic = self.progress == "auto"
        # One BLAS thread each: workers then neither fight for cores nor round differently.
        with _thread_pools().limit(limits=1, user_api="blas"):
            results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
                map(delayed(task), items)
            )
            bar = tqdm(
                results,
                desc=name,
                total=len(items),
                leave=False,
                delay=2 if automatic else 0,
                disable=None if automatic else not self.progress,
            )
            return list(bar)


class NestedRunner(Runner):
    """For replicates within a replicate, whose worker is already chosen and limited."""

    @classmethod
    def seeded_by(cls, rng: np.random.Generator) -> "NestedRunner":
        """A runner with streams of its own."""
        return cls(int(rng.integers(2**63)))

    def map(self, task: Callable[[Item], Result], items: Sequence[Item], name: str) -> list[Result]:
        """Run ``task`` on each item, here and now."""
        return [task(item) for item in items]


@cache
def _thread_pools() -> Any:
    """Finding the BLAS libraries takes longer than a small fit, so it is done once."""
    import scipy.linalg  # noqa: F401 (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
