"""The summary of a comparison of methods, or of fits on new rows."""

from typing import NamedTuple

import pandas as pd

from scvstats._report.summary import Summary
from scvstats._report.tables import Format, frame_table, header_table, rounded, with_notes
from scvstats._results.base import Model

_OF_PREDICTIONS = ["brier", "auc", "auc_se", "concordance", "bias", "slope"]
_BIAS_UNITS = {
    "cox": "expected less observed events, per row",
    "ordinal": "in levels, predicted less observed",
}


class Comparison(NamedTuple):
    """A result's ``table`` and ``selections`` in the order to print, and what its header says."""

    table: pd.DataFrame
    selections: pd.DataFrame
    model: Model
    row_facts: dict[str, object]
    n_folds: int
    measure: str
    baseline: float


def summarise(result: Comparison, title: str | None, max_rows: int | None) -> Summary:
    """The errors, calibration and selections, less what one fit or no folds would leave empty."""
    is_folded, is_contest = result.n_folds > 0, len(result.table) > 1
    header = header_table(
        title or ("Comparison of Methods" if is_folded else "Evaluation on New Rows"),
        result.row_facts,
        {
            **({"Folds": result.n_folds} if is_folded else {}),
            "Held-out error": result.measure,
            "With no predictors": f"{result.baseline:#.4g}",
        },
    )
    table = result.table
    hidden = [
        *["deviance"] * (result.measure in ("RMSE", "mean deviance")),  # It restates the error.
        *["seconds"] * (not is_folded),
        *["excess", "excess_se"] * (not is_contest),
    ]
    formats: dict[str, Format] = dict.fromkeys(table, "{:#.4g}".format)
    formats |= {
        "size": "{:.1f}".format if is_folded else "{:.0f}".format,
        "seconds": "{:.3f}".format,
    }
    formats |= dict.fromkeys(("auc", "auc_se", "concordance", "slope"), rounded)
    errors = table.drop(columns=[*hidden, *_OF_PREDICTIONS], errors="ignore")
    tables = [
        header,
        frame_table("Methods, the best first" if is_contest else "Error", errors, formats),
    ]
    notes = list(result.model.notes)
    if is_contest:
        notes.append(
            "excess is the error above the best method's; within two excess_se it may be chance. "
            "The winner's own error is a little optimistic, since it was picked for being least."
        )

    checks = table.filter(_OF_PREDICTIONS).dropna(axis=1, how="all")
    if len(checks.columns):
        tables.append(frame_table("Predictions against outcomes", checks, formats))
    unit = _BIAS_UNITS.get(result.model.family, "the mean prediction less the mean outcome")
    meanings = {
        "bias": f"bias is {unit}.",
        "slope": "slope is 1 for calibrated predictions, and below 1 if they are too extreme.",
    }
    if said := [sentence for name, sentence in meanings.items() if name in checks]:
        notes.append(" ".join(said))

    if is_folded and len(selections := result.selections):
        shares = dict.fromkeys(selections, "{:.2f}".format)
        tables.append(frame_table("Share of folds selected", selections, shares, max_rows))
    return with_notes(tables, result.model.formula, notes)
