"""Replicates through joblib, with the same answer on any number of workers."""

import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np

from scvstats._numerics.progress import Progress, clocked, counted

Item = TypeVar("Item")
Result = TypeVar("Result")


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
        from joblib.parallel import get_active_backend

        # Given None, a preference for threads would override the n_jobs of parallel_config.
        n_jobs, backend = effective_n_jobs(self.n_jobs), get_active_backend()[0]
        if n_jobs == 1:
            with _ONE_BLAS_THREAD:
                return self.in_turn(lambda item: _run(task, [item], None), items, name)
        streams = "generator" if backend.supports_return_generator else "list"
        pool = Parallel(n_jobs, prefer="threads", return_as=streams)
        shared, delivered = _sent_once(task, len(items))
        with _ONE_BLAS_THREAD:
            # Dask's backend would scatter a bare array, which is then lost with its worker.
            results = pool(delayed(_run)(shared, [item], delivered) for item in items)
            return counted(results, len(items), name, self.progress)

    def share(
        self, task: Callable[[Item], Result], items: Sequence[Item], name: str
    ) -> list[Result]:
        """``map`` for a task that works on this process's arrays, and so needs threads."""
        if len(items) == 1:  # No n_jobs could spread it, so BLAS may keep its threads.
            return self.in_turn(task, items, name)
        if self.n_jobs in (None, 1):
            with _ONE_BLAS_THREAD:
                return self.in_turn(task, items, name)
        from joblib import parallel_config

        with parallel_config(backend="threading"):
            return self.map(task, items, name)

    def in_turn(
        self, task: Callable[[Item], Result], items: Sequence[Item], name: str
    ) -> list[Result]:
        """Run ``task`` on each item in this thread, whatever ``n_jobs`` is."""
        return counted(map(task, items), len(items), name, self.progress)

    def step(self, name: str) -> AbstractContextManager[None]:
        """Show that a step is going on, where its parts cannot be counted."""
        return clocked(name, self.progress)


QUIET = Runner(0, progress=False)


class NestedRunner(Runner):
    """The runner of replicates within a replicate, whose worker is already chosen and limited."""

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
    with _ONE_BLAS_THREAD, parallel_config(backend="sequential"):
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


class _OneBlasThread:
    """Workers then neither fight for cores nor round differently.

    The limit is the whole process's, so the first to come sets it and the last to go lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = _thread_pools().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


@cache
def _thread_pools() -> Any:
    """Finding the BLAS libraries takes longer than a small fit, so it is done once."""
    import scipy.linalg  # noqa: F401 (SciPy's BLAS must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
