"""Supervised variable clustering: the summary."""

import pandas as pd

from scvstats._methods.scv_results import SCVResults
from scvstats._report.summary import Summary, Table
from scvstats._report.tables import (
    Format,
    abbreviated,
    frame_table,
    number,
    pvalue,
    rounded,
)
from scvstats._results.regression_summary import RegressionSummary


def summarise(fit: SCVResults, parts: RegressionSummary) -> Summary:
    """The model, its terms, the clusters and the coefficients."""
    names, terms = parts.shown_names(), fit.term_table
    method = "SCV-LV" if fit.settings.rule == "tree" else "SCV-GS"
    tables = [
        parts.header(
            f"Supervised Variable Clustering ({method})",
            {"Rule": fit.settings.rule, "Latent variables": fit.settings.latent.upper()},
            {"Clusters": len(fit.clustering.centres), **_cut(fit)},
        ),
        *([] if terms.empty else [_term_table(fit, terms, names)]),
        _cluster_table(fit, names, parts.max_rows),
        parts.coefficients(fit.clusters.to_frame(), {"cluster": _cluster_name}),
    ]
    return parts.assemble(tables, _notes(fit, terms, parts))


def _cut(fit: SCVResults) -> dict[str, str]:
    if fit.settings.rule == "tree":
        return {"Gamma": f"{fit.settings.cut:g}"}
    path = fit.path
    return {path.columns[0].capitalize(): f"{path[path['chosen']].iloc[0, 0]:.4g}"}


def _cluster_name(cluster: float) -> str:
    return f"LV{int(cluster)}"


def _term_table(fit: SCVResults, terms: pd.DataFrame, names: dict[str, str]) -> Table:
    sizes = fit.clusters.value_counts()
    is_single = terms["variable"].notna()
    frame = pd.DataFrame(
        {
            "kind": [
                f"single, in LV{cluster}" if single else f"{sizes[cluster]:,} variables"
                for cluster, single in zip(terms["cluster"], is_single, strict=True)
            ],
            "coef": terms["coef"],
            "std err": terms["std_err"],
            "t": terms["t"],
            "adj. p": terms["pvalue"],
        }
    )
    if (is_single & (terms["cluster"].map(sizes) > 1)).any():
        frame["cluster p"] = terms["cluster_pvalue"]
    frame.index = [names.get(name, term) for term, name in terms["variable"].items()]
    formats = {
        "coef": number,
        "std err": number,
        "t": rounded,
        "adj. p": pvalue,
        "cluster p": pvalue,
    }
    return frame_table("Terms in the model, in order of entry", frame, formats)


def _cluster_table(fit: SCVResults, names: dict[str, str], max_rows: int | None) -> Table:
    clusters = fit.cluster_table
    frame = pd.DataFrame(
        {
            "centre": clusters["centre"].map(names),
            "size": clusters["size"],
            "explained": clusters["explained"],
            "cor(y)": clusters["correlation"],
            "adj. p": fit.cluster_pvalues,
            "members": [
                abbreviated([names[name] for name in each]) for each in clusters["members"]
            ],
        }
    )
    frame.index = [_cluster_name(cluster) for cluster in frame.index]
    formats: dict[str, Format] = {
        "size": "{:,}".format,
        "explained": rounded,
        "cor(y)": rounded,
        "adj. p": pvalue,
    }
    return frame_table("Clusters", frame, formats, max_rows)


def _notes(fit: SCVResults, terms: pd.DataFrame, parts: RegressionSummary) -> list[str]:
    notes = []
    if terms.empty:
        notes.append(
            "No term improved the criterion enough to enter, so the model is the mean of the "
            "response. The clusters still describe the predictors."
        )
    else:
        notes.append(
            "A term's std err and t take the selection as given, so they overstate the evidence. "
            "Latent variables have SD 1; single variables keep their units."
        )
    if ((terms["pvalue"] >= parts.alpha) & (terms["cluster_pvalue"] < parts.alpha)).any():
        notes.append(
            "Where only the cluster's p-value is small, the cluster matters but its members can "
            "stand in for one another."
        )
    notes.append("Explained share and cor(y) are those of a cluster's first principal component.")
    whole = terms.loc[terms["variable"].isna(), "cluster"]
    is_principal = pd.Series(fit.clustering.is_principal).groupby(fit.clusters.to_numpy()).all()
    if fit.settings.latent == "pls" and (stayed := [f"LV{k}" for k in whole if is_principal[k]]):
        notes.append(
            f"Kept as principal components, which fit better than PLS: {', '.join(stayed)}."
        )
    return notes
