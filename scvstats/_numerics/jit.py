"""The one way in which this package compiles a function."""

import zlib
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _checksum_of_kernels() -> str:
    """numba's cache watches a kernel's own file, and not its callees or constants in others.

    It files the code under the kernel's name, so a checksum there makes any edit compile anew.
    """
    package = Path(__file__).parents[1]
    files = sorted([*package.rglob("*kernel*.py"), *package.rglob("tolerances.py")])
    return f"_{zlib.crc32(b''.join(map(Path.read_bytes, files))):08x}"


_SOURCES = _checksum_of_kernels()


def kernel(function: Function) -> Function:
    """Compile on first call, and keep the machine code on disk for later processes."""
    # Reassociation lets sums vectorise. Full fastmath would also assume that there are no NaNs.
    return _compiled(function, fastmath={"reassoc", "contract"})


def kernel_as_written(function: Function) -> Function:
    """``kernel`` without reassociation, for a formula whose products could be regrouped.

    Each caller has a copy that is optimised again, and the last bit would depend on which one ran.
    """
    return _compiled(function, fastmath={"contract"})


def _compiled(function: Function, fastmath: set[str]) -> Function:
    function.__qualname__ += _SOURCES
    options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # A read-only install has nowhere to put the cache.
        return cast(Function, numba.njit(**options)(function))


def interruptible(compiled: Function) -> Function:
    """Wrap a kernel that returns several arrays to Python, and that no other kernel calls.

    numba turns a Ctrl-C during such a call into a SystemError, which callers would take for a
    failure of the fit.
    """

    @wraps(compiled, updated=())
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except SystemError as error:
            cause: BaseException = error
            while cause.__cause__ is not None:
                cause = cause.__cause__
            raise cause from None

    return cast(Function, call)
