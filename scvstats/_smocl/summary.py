"""Monotone clustering: the summary."""

from typing import Any

import numpy as np
import pandas as pd

from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import (
    Format,
    abbreviated,
    frame_table,
    header_table,
    pvalue,
    rounded,
    with_notes,
)
from scvstats._smocl.numerics.ordering import Description, Ordering
from scvstats._smocl.numerics.stability import GAP


def summarise(
    *,
    formula: str,
    facts: dict[str, object],
    notes: list[str],
    rule: str,
    ordering: Ordering,
    description: Description,
    variables: pd.DataFrame,
    levels: dict[str, Any],
    stability: pd.DataFrame | None,
    figures: tuple[float, float],
    runners_up: list[list[str]],
    title: str | None,
    max_rows: int | None,
) -> Summary:
    """``variables`` is the tidy frame. ``figures`` are Calinski-Harabasz and the order p-value."""
    (index, order_pvalue), k, is_dense = figures, len(description.sizes), rule == "dense"
    selected = variables.iloc[ordering.columns][["direction", "share", "spearman"]]
    name = "Monotone Clustering (MOCL)" if is_dense else "Sparse Monotone Clustering (SMOCL)"
    header = header_table(
        title or name,
        {
            **facts,
            "Variables": len(variables),
            "Selected variables": len(selected),
            "Rule": "adaptive" if is_dense else rule,
        },
        {
            "Clusters": k,
            "Chosen by": "caller" if stability is None else "stability",
            "Score variance within": rounded(description.within),
            "Calinski-Harabasz (score)": f"{index:.6g}",
            "Order p-value": pvalue(order_pvalue),
        },
    )
    clusters = pd.DataFrame(
        {
            "size": description.sizes,
            "mean score": description.means,
            "cut below": [None, *ordering.cuts],
        },
        pd.RangeIndex(1, k + 1, name="cluster"),
    )
    formats: dict[str, Format] = {
        "size": "{:,}".format,
        "mean score": rounded,
        "cut below": rounded,
    }
    ranked = selected.sort_values("share", ascending=False)
    ranked["direction"] = ranked["direction"].map({1: "rises", -1: "falls"})
    spans = {
        name: [_span(ends, levels.get(name)) for ends in description.ranges[:, position]]
        for position, name in enumerate(selected.index)
    }
    ranges = pd.DataFrame(spans, clusters.index.astype(str)).T.loc[ranked.index].rename_axis(None)
    tables = [
        header,
        frame_table("Clusters, in order", clusters, formats),
        frame_table(
            "Selected variables",
            ranked,
            {"share": rounded, "spearman": rounded},
            max_rows,
        ),
        frame_table("Range in each cluster", ranges, dict.fromkeys(ranges, str), max_rows),
    ]
    notes = [
        *notes,
        "share is a curve's part of the score's variance. The order p-value asks only whether "
        "variables are related, and does not show gaps between clusters: see plot('scores').",
    ]
    if np.isinf(index):
        notes.append(
            f"The clusters only restate the values of {abbreviated(list(selected.index), 40)}. To "
            "look for another order, take that out of the formula with '-'."
        )
    if stability is not None:
        shown = stability.drop(columns="chosen")
        tables.append(
            frame_table("Stability over subsamples", shown, dict.fromkeys(shown, rounded))
        )
        if stability["separation"][k] <= GAP:
            notes.append(
                "No stable number of clusters has a gap at every cut, so the data may be one "
                "gradient. Then n_clusters is yours to choose."
            )
    if not ordering.converged:
        notes.append("The clusters were still moving when the fit stopped.")
    if runners_up:
        others = "; ".join(abbreviated(names, 24) for names in runners_up)
        notes.append(f"alternatives holds other orderings, by: {others}.")
    if order_pvalue > 0.05:
        notice = [
            ["No evidence of an order: no second variable follows the selected ones by more"],
            ["than chance. These clusters may be no more than cuts through noise."],
        ]
        tables.insert(0, SummaryTable(notice))
    return with_notes(tables, formula, notes)


def _span(ends: Any, levels: list[Any] | None) -> str:
    low, high = (
        str(levels[int(end)]) if levels else f"{end:.{6 if abs(end) >= 1e3 else 4}g}"
        for end in ends
    )
    return low if low == high else f"{low} to {high}"
