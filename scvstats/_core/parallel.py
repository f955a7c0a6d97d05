"""Replicates through joblib, with the same answer on any number of workers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

Result = TypeVar("Result")
Progress = bool | Literal["auto"]


@dataclass(frozen=True)
class Runner:
    """Where replicates get their random numbers, and how they are run and shown."""

    seed: int
    n_jobs: int | None = None
    progress: Progress = False

    def repeat(
        self, task: Callable[[np.random.Generator], Result], count: int, name: str
    ) -> list[Result]:
        """Run ``task`` ``count`` times. Each name and replicate has a random stream of its own."""
        from joblib import Parallel, delayed
        from threadpoolctl import threadpool_limits
        from tqdm.auto import tqdm

        streams = np.random.SeedSequence([self.seed, *name.encode()]).spawn(count)
        automatic = self.progress == "auto"
        # One BLAS thread each: workers then neither fight for cores nor round differently.
        with threadpool_limits(1, user_api="blas"):
            results = Parallel(self.n_jobs, prefer="threads", return_as="generator")(
                delayed(task)(np.random.default_rng(stream)) for stream in streams
            )
            bar = tqdm(
                results,
                desc=name,
                total=count,
                leave=False,
                delay=2 if automatic else 0,
                disable=None if automatic else not self.progress,
            )
            return list(bar)
