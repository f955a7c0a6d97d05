"""Supervised variable clustering: the summary."""

import pandas as pd

from scvstats._report.regression import RegressionSummary
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import Format, abbreviated, frame_table, number, pvalue, rounded
from scvstats._scv.numerics.fit import Clustering, SCVSettings


def summarise(
    parts: RegressionSummary,
    settings: SCVSettings,
    clustering: Clustering,
    terms: pd.DataFrame,
    clusters: pd.DataFrame,
) -> Summary:
    """The model, its terms, the clusters and the coefficients."""
    method, path = "SCV-LV" if settings.rule == "tree" else "SCV-GS", pd.DataFrame(clustering.path)
    cut = {"Gamma": f"{settings.cut or 0:g}"}
    if settings.rule != "tree":
        cut = {path.columns[0].capitalize(): f"{path[path['chosen']].iloc[0, 0]:.4g}"}
    labels = pd.DataFrame({"cluster": clustering.labels + 1}, list(parts.names)[1:])
    tables = [
        parts.header(
            f"Supervised Variable Clustering ({method})",
            {"Rule": settings.rule, "Latent variables": settings.latent.upper()},
            {"Clusters": len(clusters), **cut},
        ),
        *([] if terms.empty else [_term_table(terms, clusters["size"], parts.names)]),
        _cluster_table(clusters, parts.names, parts.max_rows),
        parts.coefficients(labels, {"cluster": _cluster_name}),
    ]
    return parts.assemble(tables, _notes(settings, clustering, terms, parts.alpha))


def _cluster_name(cluster: float) -> str:
    return f"LV{int(cluster)}"


def _term_table(terms: pd.DataFrame, sizes: pd.Series, names: dict[str, str]) -> SummaryTable:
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


def _cluster_table(
    clusters: pd.DataFrame, names: dict[str, str], max_rows: int | None
) -> SummaryTable:
    frame = pd.DataFrame(
        {
            "centre": clusters["centre"].map(names),
            "size": clusters["size"],
            "explained": clusters["explained"],
            "cor(y)": clusters["correlation"],
            "adj. p": clusters["pvalue"],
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


def _notes(
    settings: SCVSettings, clustering: Clustering, terms: pd.DataFrame, alpha: float
) -> list[str]:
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
    if ((terms["pvalue"] >= alpha) & (terms["cluster_pvalue"] < alpha)).any():
        notes.append(
            "Where only the cluster's p-value is small, the cluster matters but its members can "
            "stand in for one another."
        )
    notes.append("Explained share and cor(y) are those of a cluster's first principal component.")
    whole = terms.loc[terms["variable"].isna(), "cluster"]
    is_principal = pd.Series(clustering.is_principal).groupby(clustering.labels + 1).all()
    if settings.latent == "pls" and (stayed := [f"LV{k}" for k in whole if is_principal[k]]):
        notes.append(
            f"Kept as principal components, which fit better than PLS: {', '.join(stayed)}."
        )
    return notes
