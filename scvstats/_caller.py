"""The user's own line of code: its variables, and warnings that point to it."""

import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from scvstats._arguments import check_count
from scvstats.exceptions import ScvstatsError


def give_warnings(cautions: Sequence[Warning]) -> None:
    """Warn from the user's own line."""
    for caution in cautions:
        warnings.warn(caution, stacklevel=_callers_frame()[1])


def _callers_frame() -> tuple[FrameType, int]:
    """The nearest frame outside the package, and how many calls above this one it is."""
    frame, depth, package = sys._getframe(), 0, Path(__file__).parent
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def callers_variables(eval_env: Any) -> Mapping[str, Any]:
    if isinstance(eval_env, Mapping):
        return eval_env
    try:
        frame = sys._getframe(_callers_frame()[1] - 1 + check_count("eval_env", eval_env, 0))
    except (ValueError, OverflowError):
        raise ScvstatsError(
            f"eval_env must be a mapping or a depth within the call stack, not {eval_env!r}."
        ) from None
    return ChainMap(dict(frame.f_locals), frame.f_globals)
