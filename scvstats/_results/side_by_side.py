"""Several models in one table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scvstats._report.summary import Summary


def summary_col(results: Sequence[Any], **options: Any) -> "Summary":
    """statsmodels' ``summary_col``, with names escaped in every format and unused columns hidden.

    ``results`` may mix ours with statsmodels' own, and ``options`` are passed on.
    """
    from statsmodels.iolib import summary2

    from scvstats._report.summary import Summary, SummaryTable

    fits = list(results) if isinstance(results, Sequence) else [results]
    used = dict.fromkeys(name for fit in fits for name, value in fit.params.items() if value != 0)
    defaults = {"regressor_order": list(used), "drop_omitted": True}
    plain = summary2.summary_col(
        fits, **(options if "regressor_order" in options else defaults | options)
    )
    frame = plain.tables[0]
    rows = [[str(cell) for cell in row] for row in frame.itertuples()]
    return Summary([SummaryTable(rows, ["", *map(str, frame.columns)])], plain.extra_txt)
