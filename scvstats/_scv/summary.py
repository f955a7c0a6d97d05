"""Variable clustering: the summaries."""

import itertools

import pandas as pd

from scvstats._posterior.averaging import Averaged
from scvstats._report.regression import RegressionSummary, cluster_name
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import (
    Format,
    abbreviated,
    as_ranges,
    frame_table,
    header_table,
    number,
    rounded,
    with_notes,
)
from scvstats._scv.numerics.fit import Clustering, SCVSettings

_DOUBTFUL = 0.8  # The ratio at which a variable fits the next cluster nearly as well as its own.


def summarise(
    parts: RegressionSummary,
    settings: SCVSettings,
    clustering: Clustering,
    terms: pd.DataFrame,
    averaged: Averaged | None,
) -> Summary:
    """The model, its clusters, its columns, and the terms that the scan chose."""
    method, sizes = (
        "SCV-LV" if settings.rule == "tree" else "SCV-GS",
        parts.clusters["size"].groupby(level=-1).first(),
    )
    cut = (
        {"Gamma": f"{settings.cut:g}"}
        if settings.rule == "tree"
        else _chosen_cut(pd.DataFrame(clustering.path))
    )
    by_cluster = by_column = None
    if averaged is not None:
        by_cluster = pd.DataFrame({"incl.": averaged.cluster_inclusion[: len(sizes)]}, sizes.index)
        by_column = pd.DataFrame({"incl.": averaged.inclusion}, parts.columns.index)
    legend = "incl. is the probability of being in the model." * (averaged is not None)
    tables = [
        parts.header(
            f"Supervised Variable Clustering ({method}{', averaged' * (averaged is not None)})",
            {"Rule": settings.rule, "Latent variables": settings.latent.upper()},
            {"Clusters": len(sizes), **cut},
        ),
        *parts.cluster_table(by_cluster, legend, every=True),
        parts.column_table(by_column, {"incl.": "{:.2f}".format}, legend),
        *([] if terms.empty else [_term_table(terms, sizes, parts)]),
    ]
    return parts.assemble(tables, _notes(parts, settings, clustering, terms, averaged))


def summarise_clusters(
    formula: str,
    facts: dict[str, object],
    notes: list[str],
    path: pd.DataFrame,
    clusters: pd.DataFrame,
    variables: pd.DataFrame,
    title: str | None,
    max_rows: int | None,
) -> Summary:
    """For a clustering without a response. ``variables`` is ``tidy()`` and ``is_reversed``."""
    variables = (
        variables.assign(position=range(len(variables))).drop_duplicates("term").set_index("term")
    )
    groups = variables.groupby("cluster")
    header = header_table(
        title or "Variable Clustering",
        {**facts, "Variables": len(variables)},
        {
            "Clusters": len(clusters),
            "Variance explained": rounded(variables["r2_own"].mean()),
            **_chosen_cut(path),
        },
    )
    is_reversed = variables["is_reversed"]
    shown = dict(itertools.islice(groups, max_rows))
    members = {
        k: abbreviated(as_ranges(each.index, each["position"]), 36) for k, each in shown.items()
    }
    flipped = {k: list(each.index[is_reversed[each.index]]) for k, each in shown.items()}
    frame = pd.DataFrame(
        {
            "centre": groups["r2_own"].idxmax(),
            "size": groups.size(),
            "explained": groups["r2_own"].mean(),
            "members": pd.Series(members),
            "reversed": pd.Series(
                {k: abbreviated(names, 16) if names else "" for k, names in flipped.items()}
            ),
        }
    )
    frame = (
        frame.rename(index=cluster_name)
        .rename_axis(None)
        .drop(columns=["reversed"] * (not is_reversed.any()))
    )
    legend = (
        "explained is the members' mean R-squared with their component."
        + " Reversed members fall as it rises." * bool(is_reversed.any())
    )
    tables = [
        header,
        frame_table(
            "Clusters", frame, {"size": "{:,}".format, "explained": rounded}, max_rows, legend
        ),
    ]
    doubtful = variables[variables["ratio"] > _DOUBTFUL].sort_values("ratio", ascending=False)
    if len(doubtful):
        formats: dict[str, Format] = {
            "cluster": cluster_name,
            "r2_own": rounded,
            "next_cluster": cluster_name,
            "r2_next": rounded,
        }
        tables.append(
            frame_table(
                "Variables that fit another cluster nearly as well",
                doubtful[list(formats)].rename_axis(None),
                formats,
                max_rows,
            )
        )
    return with_notes(tables, formula, notes)


def _chosen_cut(path: pd.DataFrame) -> dict[str, str]:
    return (
        {path.columns[0].capitalize(): f"{path[path['chosen']].iloc[0, 0]:.4g}"}
        if "chosen" in path
        else {}
    )


def _term_table(terms: pd.DataFrame, sizes: pd.Series, parts: RegressionSummary) -> SummaryTable:
    pairs = zip(terms["cluster"], terms["variable"].notna(), strict=True)
    frame = terms.filter(like="coef")
    formats = dict.fromkeys(frame, number)
    frame.insert(
        0,
        "kind",
        [
            f"single, in LV{k}" if single else f"{sizes.get(k, 1):,} variables"
            for k, single in pairs
        ],
    )
    frame.index = [parts.names.get(name, term) for term, name in terms["variable"].items()]
    legend = "Latent variables have SD 1; single variables keep their units."
    return frame_table(
        "Terms that the scan chose, in order of entry", frame, formats, parts.max_rows, legend
    )


def _notes(
    parts: RegressionSummary,
    settings: SCVSettings,
    clustering: Clustering,
    terms: pd.DataFrame,
    averaged: Averaged | None,
) -> list[str]:
    notes, columns = [], parts.columns
    if terms.empty and averaged is None:
        model = "has only the kept terms" if columns["kept"].any() else parts.family.empty_model
        notes.append(
            f"No term improved the criterion enough to enter, so the model {model}. "
            "The clusters still describe the predictors."
        )
    free = columns.loc[~columns["kept"] & (columns["term"] == columns.index), "cluster"]
    if len(free) > 2 and free.nunique() == 1 and settings.n_clusters is None:
        remedy = (
            "Try scv_gs, or a smaller gamma."
            if settings.rule == "tree"
            else "threshold= or n_clusters= can split it."
        )
        notes.append(
            f"All {len(free):,} variables form one cluster, so it does not show which "
            f"of them matter. {remedy}"
        )
    is_principal = pd.Series(clustering.is_principal).groupby(clustering.labels + 1).all()
    stayed = [f"LV{k}" for k in terms.loc[terms["variable"].isna(), "cluster"] if is_principal[k]]
    if settings.latent == "pls" and stayed and averaged is None:
        notes.append(
            f"Kept as principal components, which fit better than PLS: {', '.join(stayed)}."
        )
    if averaged is not None:
        notes.append(
            "The model is an average over many, so a column that the scan left out "
            "still has a small coefficient."
        )
        if not averaged.has_settled:
            notes.append(
                "Two chains still disagreed after a longer run, so the probabilities "
                "are rough: similar clusters take turns."
            )
    return notes
