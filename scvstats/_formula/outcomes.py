"""The kinds of outcome that a fit cannot spare: events, censored rows, and each class."""

from typing import Any

import pandas as pd

from scvstats._arrays import Mask
from scvstats._families.registry import family_named
from scvstats._formula.levels import as_level
from scvstats._formula.needs import Needs
from scvstats._formula.table import Table
from scvstats._formula.tokens import Expression, Factor, is_call, stop_and_status
from scvstats._formula.variables import read_alone


def outcome_kinds(
    response: Factor | None, table: Table, constants: dict[str, Any], needs: Needs
) -> dict[str, Mask]:
    """The table's rows of each kind, under a name for messages. A measurement has no kinds."""
    if isinstance(response, Expression) and is_call(response, "Surv"):
        # The status is read by itself, so that a row without a time still has its kind.
        _, status = stop_and_status(response)
        if status is None:
            return {}
        codes = pd.to_numeric(read_alone(status, table, constants), errors="coerce").astype(float)
        event = max(codes.max(), 1)
        return {"events": (codes == event).to_numpy(), "censored rows": (codes < event).to_numpy()}
    if response is None or is_call(response, "cbind"):
        return {}
    values = read_alone(response, table, constants)
    if values.dtype.kind in "iuf" and needs.response != "classes":
        kinds = family_named(needs.family).scarce_rows(values.to_numpy(dtype=float))
        if kinds is not None:
            return kinds
    positions, classes = pd.factorize(values)
    return {f"rows of class {as_level(each)!r}": positions == k for k, each in enumerate(classes)}
