"""What a person sees while work goes on: a bar where it can be counted, and otherwise a clock."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

Result = TypeVar("Result")
Progress = bool | Literal["auto"]

_PATIENCE = 2.0  # Seconds. Work that is done sooner needs no showing.
_TICK = 0.5  # Seconds.


def counted(results: Iterable[Result], total: int, name: str, progress: Progress) -> list[Result]:
    """The ``results``, with a bar while they come."""
    if not progress or sys.stderr is None:
        return list(results)
    from tqdm.auto import tqdm

    shown: dict[str, Any] = {"delay": _PATIENCE, "disable": None} if progress == "auto" else {}
    return list(tqdm(results, desc=name, total=total, leave=False, **shown))


@contextmanager
def clocked(name: str, progress: Progress) -> Iterator[None]:
    """Show a step's name and how long it has taken, once that is long."""
    if not progress or sys.stderr is None:
        yield
        return
    from tqdm.auto import tqdm

    shown: dict[str, Any] = {"disable": None if progress == "auto" else False, "delay": _PATIENCE}
    with tqdm(desc=name, bar_format="{desc} [{elapsed}]", leave=False, **shown) as clock:
        is_done = threading.Event()

        def tick() -> None:
            while not is_done.wait(_TICK):
                clock.update()

        if not clock.disable:
            threading.Thread(target=tick, daemon=True).start()
        try:
            yield
        finally:
            is_done.set()
