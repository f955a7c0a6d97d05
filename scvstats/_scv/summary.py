"""Variable clustering: the summaries."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from scvstats._numerics.curves import INDEX
from scvstats._numerics.term_model import TermModel
from scvstats._report.names import curve_label, member_list
from scvstats._report.numbers import significant
from scvstats._report.regression import RegressionSummary
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import (
    Format,
    abbreviated,
    as_ranges,
    frame_table,
    header_table,
    rounded,
    section,
    with_notes,
)
from scvstats._results.shown import Shown
from scvstats._scv.numerics.fit import Clustering, SCVSettings
from scvstats._scv.numerics.model import Terms

_MOST_CURVES = 6  # With the findings and the straight terms, that is about a screen.
_AVERAGES = "predict averages over many such models."
_DOUBTFUL = 0.8  # The ratio at which a variable fits the next cluster nearly as well as its own.


def summarise(
    parts: RegressionSummary,
    settings: SCVSettings,
    clustering: Clustering,
    terms: pd.DataFrame,
    is_averaged: bool,
    curves: pd.DataFrame,
    would_curve: bool,
) -> Summary:
    """The findings, any ``curves``, and the straight ``terms`` that the scan chose."""
    if len(curves):
        parts = replace(parts, curves=[_curve_table(parts, curves, is_averaged)])
    method = "SCV-LV" if settings.rule == "tree" else "SCV-GS"
    variant = (
        ", the paper's rule" * (settings.rule == "paper")
        + ", curves" * bool(parts.curves)
        + ", averaged" * is_averaged
    )
    details = {}
    if parts.options.is_detailed:
        is_tree = settings.rule == "tree"
        cut = (
            {"Gamma": f"{settings.cut:g}"}
            if is_tree
            else _chosen_cut(pd.DataFrame(clustering.path))
        )
        details = {"Latent variables": "PCA" if parts.curves else settings.latent.upper(), **cut}
    has_clusters = not terms.empty and terms["cluster"].notna().any()
    legend = [
        _AVERAGES * (is_averaged and not parts.curves),
        "A cluster enters as one latent variable, a weighted sum of its members."
        * bool(has_clusters),
        "A term that bends or interacts has no one coefficient."
        * bool(len(terms) and terms["is_curved"].any()),
    ]
    title = "The model that the scan chose" if is_averaged else "The model that predict uses"
    notes = _notes(parts, settings, clustering, terms, is_averaged)
    if parts.curves:
        title = "Straight terms of the same model"
    elif settings.curves:
        notes.append("No bend or product was clear enough to enter, so the fit is straight.")
    elif would_curve:
        notes.append("Some effects bend or interact, so curves=True would fit better.")
    return parts.assemble(
        f"Supervised variable clustering ({method}{variant})",
        details,
        parts.model_table(terms, title, legend),
        notes,
    )


def _curve_table(parts: RegressionSummary, curves: pd.DataFrame, is_averaged: bool) -> SummaryTable:
    shown = curves.iloc[: parts.options.most(len(curves) if parts.details else _MOST_CURVES)]
    labels = [f"{name}: {words}" if words else str(name) for name, words in shown["shape"].items()]
    legend = [
        "Size is the SD of what a curve adds to straight lines"
        + f", as {parts.family.predictor}" * bool(parts.family.ratio)
        + ".",
        "The straight-line fit is what the model without curves predicts."
        * bool((shown["kind"] == "link").any()),
        "plot('curves') draws them. They were chosen from the data and have no p-values: every "
        "test here is of straight lines.",
        _AVERAGES * is_averaged,
    ]
    cells = {"size": list(map(significant, shown["size"]))}
    return section(
        "What bends, and what interacts", labels, cells, legend, len(curves) - len(shown)
    )


def scanned_terms(
    shown: Shown, model: TermModel, chosen: Terms, clustering: Clustering, level_names: list[str]
) -> pd.DataFrame:
    """The rows of ``RegressionSummary.model_table``. A cluster points the way of its first name."""
    columns, p = shown.columns, len(shown.columns)
    loadings = np.eye(len(model.columns)) if model.loadings is None else model.loadings
    slopes, rows = model.params(p)[1:], {}
    curved = {frozenset(each.columns) for key, each in model.curves.sources.items() if key != INDEX}
    for term in np.flatnonzero(chosen.steps >= 0):
        used = np.flatnonzero(loadings[:, term])
        members, weights, effects = model.columns[used], loadings[used, term], model.effects[term]
        first, cluster = columns.iloc[members[0]], chosen.clusters[term]
        if first["kind"] == "basis":
            row = shown.whole_term(members[0], curve_label(first["term_label"]), effects * np.nan)
        elif len(members) == 1:
            row = shown.column_term(members[0], effects * weights[0], slopes)
        elif chosen.variables[term] >= p:
            label = f"{level_names[chosen.variables[term] - p]} vs the rest"
            row = shown.whole_term(clustering.centres[cluster], label, effects)
        else:
            order = shown.ranks(-clustering.own_rsquared.round(12))[members].argsort(kind="stable")
            signs = np.sign(weights[order])
            names = member_list(columns, members[order], signs != signs[0])
            row = {
                "label": f"Cluster {cluster + 1}: {names}",
                "columns": members,
                "coefficients": effects * signs[0],
                "adjusted_pvalue": shown.fit._tests.clusters[cluster],
                "cluster": cluster + 1,
            }
        if is_curved := frozenset(members) in curved:
            row["coefficients"] = effects * np.nan
        rows[row["label"], *row["columns"]] = {"cluster": np.nan, "is_curved": is_curved} | row
    return shown.collapsed(list(rows.values()))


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


def cluster_name(cluster: float) -> str:
    """As its latent variable is called."""
    return f"LV{int(cluster)}"


def _chosen_cut(path: pd.DataFrame) -> dict[str, str]:
    return (
        {path.columns[0].capitalize(): f"{path[path['chosen']].iloc[0, 0]:.4g}"}
        if "chosen" in path
        else {}
    )


def _notes(
    parts: RegressionSummary,
    settings: SCVSettings,
    clustering: Clustering,
    terms: pd.DataFrame,
    is_averaged: bool,
) -> list[str]:
    notes, columns = [], parts.columns
    if terms.empty and not is_averaged and not parts.curves:
        model = "has only the kept terms" if columns["kept"].any() else parts.family.empty_model
        notes.append(f"No term improved the criterion enough to enter, so the model {model}.")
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
    if parts.options.is_detailed and settings.latent == "pls" and not (terms.empty or parts.curves):
        is_principal = pd.Series(clustering.is_principal).groupby(clustering.labels + 1).all()
        if stayed := [f"{k:.0f}" for k in terms["cluster"].dropna() if is_principal[k]]:
            notes.append(
                "These clusters entered as principal components, which fit better than PLS ones: "
                f"{', '.join(stayed)}."
            )
    return notes
