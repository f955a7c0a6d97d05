"""Replicates through joblib, with the same answer on any number of workers."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
    # These suit the machine and the person at hand, not whoever opens a saved result.
    n_jobs: int | None = field(default=None, metadata={"saved": False})
    progress: Progress = field(default="auto", metadata={"saved": False})

    def generators(self, count: int, name: str) -> list[np.random.Generator]:
        """Each name and replicate has a random stream of its own."""
        streams = np.random.SeedSequence([self.seed, *name.encode()]).spawn(count)
        return [np.random.default_rng(stream) for stream in streams]

    def generator(self, name: str) -> np.random.Generator:
        """The stream of a step that is done once."""
        return self.generators(1, name)[0]

    def repeat(
        self, task: Callable[[np.random.Generator], Result], count: int, name: str
    ) -> list[Result]:
        """Run a random ``task`` ``count`` times."""
        return self.map(task, self.generators(count, name), name)

    def map(self, task: Callable[[Item], Result], items: Sequence[Item], name: str) -> list[Result]:
        """Run ``task`` on each item."""
        from joblib import Parallel, delayed, effective_n_jobs
        from tqdm.auto import tqdm

        # Given None, a preference for threads would override the n_jobs of parallel_config.
        pool = Parallel(effective_n_jobs(self.n_jobs), prefer="threads", return_as="generator")
        shared, delivered = _sent_once(task, len(items))
        automatic = self.progress == "auto"
        with _one_blas_thread():
            # Dask's backend would scatter a bare array, which is then lost with its worker.
            results = pool(delayed(_run)(shared, [item], delivered) for item in items)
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


def _run(task: Callable[[Item], Result], wrapped: list[Item], _after: object) -> Result:
    from joblib import parallel_config

    # Work within a task stays on its worker.
    with _one_blas_thread(), parallel_config(backend="sequential"):
        return task(*wrapped)


def _sent_once(task: Callable[[Item], Result], max_workers: int) -> tuple[Any, Any]:
    """On Dask, a reference to the task and its data, and a job that brings them to free workers.

    Dask places work where its data are, so replicates that did not wait for that job would queue
    on one worker. The task is a job's result, not scattered data, so it survives a lost worker.
    """
    from joblib.parallel import get_active_backend

    client = getattr(get_active_backend()[0], "client", None)
    if client is None:
        return task, None
    jobs, threads = client.processing(), client.nthreads()
    free = [worker for worker in jobs if len(jobs[worker]) < threads.get(worker, 0)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(lambda: task, pure=False)
    # Any job that takes the task as its argument makes a worker fetch it.
    fetches = [
        client.submit(callable, shared, workers=[worker], allow_other_workers=True, pure=False)
        for worker in free[:max_workers]
    ]
    return shared, client.submit(all, fetches)


def _one_blas_thread() -> Any:
    """Workers then neither fight for cores nor round differently."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> Any:
    """Finding the BLAS libraries takes longer than a small fit, so it is done once."""
    import scipy.linalg  # noqa: F401 (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
