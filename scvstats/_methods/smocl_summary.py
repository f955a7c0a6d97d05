"""Monotone clustering: the summary."""

import numpy as np
import pandas as pd

from scvstats._core.stability import GAP
from scvstats._formula.tokens import label_of
from scvstats._methods.smocl_results import SMOCLResults
from scvstats._report.summary import Summary, Table
from scvstats._report.tables import (
    Format,
    abbreviated,
    frame_table,
    header_table,
    pvalue,
    rounded,
    with_notes,
)

_COUNT: Format = "{:,}".format


def summarise(fit: SMOCLResults, title: str | None, max_rows: int | None) -> Summary:
    """See ``SMOCLResults.summary``."""
    description, is_dense = fit._description(), fit.settings.rule == "dense"
    header = header_table(
        title
        or ("Monotone Clustering (MOCL)" if is_dense else "Sparse Monotone Clustering (SMOCL)"),
        {
            **fit._row_facts(),
            "Variables": len(fit.model.blueprint.names),
            "Selected variables": len(fit.selected),
            "Rule": "adaptive" if is_dense else fit.settings.rule,
        },
        {
            "Clusters": fit.n_clusters,
            "Chosen by": "caller" if fit.stability is None else "stability",
            "Score variance within": rounded(description.within),
            "Calinski-Harabasz (score)": f"{fit.calinski_harabasz:.6g}",
            "Order p-value": pvalue(fit.order_pvalue),
        },
    )
    clusters = pd.DataFrame(
        {"size": description.sizes, "mean score": description.means},
        pd.RangeIndex(1, fit.n_clusters + 1, name="cluster"),
    ).assign(**{"cut below": fit.cuts})
    formats: dict[str, Format] = {"size": _COUNT, "mean score": rounded, "cut below": rounded}
    variables = fit.tidy().loc[
        fit.shares.sort_values(ascending=False).index, ["direction", "share", "spearman"]
    ]
    variables["direction"] = variables["direction"].map({1: "rises", -1: "falls"})
    tables = [
        header,
        frame_table("Clusters, in order", clusters, formats),
        frame_table(
            "Selected variables", variables, {"share": rounded, "spearman": rounded}, max_rows
        ),
        _range_table(fit, variables.index, max_rows),
    ]
    if fit.stability is not None:
        stability = fit.stability.drop(columns="chosen")
        tables.append(
            frame_table("Stability over subsamples", stability, dict.fromkeys(stability, rounded))
        )
    if fit.order_pvalue > 0.05:
        notice = [
            ["No evidence of an order: no second variable follows the selected ones by more"],
            ["than chance. These clusters may be no more than cuts through noise."],
        ]
        tables.insert(0, Table(notice))
    return with_notes(tables, fit.model.formula, _notes(fit))


def _range_table(fit: SMOCLResults, order: pd.Index, max_rows: int | None) -> Table:
    levels = {label_of(each.source): each.levels for each in fit.model.blueprint.variables}
    is_scored = fit.model.blueprint.scores is not None

    def span(name: str, ends: list[float]) -> str:
        labels = None if is_scored else levels.get(name)
        low, high = (
            f"{end:.6g}"
            if abs(end) >= 1e3
            else f"{end:.4g}"
            if labels is None
            else str(labels[int(end)])
            for end in ends
        )
        return low if low == high else f"{low} to {high}"

    ranges = np.moveaxis(fit._description().ranges, 1, 0)
    frame = pd.DataFrame(
        [
            [span(name, ends) for ends in rows]
            for name, rows in zip(fit.selected, ranges, strict=True)
        ],
        fit.selected,
        [str(cluster + 1) for cluster in range(fit.n_clusters)],
    )
    return frame_table(
        "Range in each cluster", frame.loc[order], dict.fromkeys(frame, str), max_rows
    )


def _notes(fit: SMOCLResults) -> list[str]:
    notes = [
        *fit.model.notes,
        "share is a curve's part of the score's variance. The order p-value asks only whether "
        "variables are related, and does not show gaps between clusters: see plot('scores').",
    ]
    if np.isinf(fit.calinski_harabasz):
        notes.append(
            f"The clusters only restate the values of {abbreviated(fit.selected, 40)}. To look for "
            "another order, take that out of the formula with '-'."
        )
    if fit.stability is not None and fit.stability["separation"][fit.n_clusters] <= GAP:
        notes.append(
            "No stable number of clusters has a gap at every cut, so the data may be one gradient. "
            "Then n_clusters is yours to choose."
        )
    if not fit._ordering.converged:
        notes.append("The clusters were still moving when the fit stopped.")
    if others := fit.alternatives:
        runners_up = "; ".join(abbreviated(other.selected, 24) for other in others)
        notes.append(f"alternatives holds other orderings, by: {runners_up}.")
    return notes
