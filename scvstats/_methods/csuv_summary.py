"""CSUV: the summary."""

import itertools

import numpy as np
import pandas as pd

from scvstats._core.rivals import LEAST_CORRELATION
from scvstats._formula.wording import listing
from scvstats._methods.csuv_results import CSUVResults
from scvstats._report.summary import Summary, Table
from scvstats._report.tables import Format, abbreviated, frame_table, pvalue
from scvstats._results.regression_summary import RegressionSummary

_RUNNERS_UP = 5
_SHARE: Format = "{:.2f}".format


def summarise(fit: CSUVResults, parts: RegressionSummary) -> Summary:
    """The selection with its frequencies, the runners-up, and sets of columns that share votes."""
    settings = fit.settings
    evidence = fit._evidence().sort_values("rank")
    flags = evidence[["borderline", "stand_in", "added"]].to_numpy()
    evidence["marks"] = ["".join(itertools.compress("~#^", row)) for row in flags]
    selection = f"CSUV-{settings.select}" if isinstance(settings.select, str) else "by size"
    header = parts.header(
        "Combined Selection (CSUV)",
        {"Rule": settings.rule, "Selection": selection},
        {"Resamples": fit.votes.n_splits, "Threshold": f"{settings.threshold:g}"},
    )
    shares = {"freq": _SHARE, "MC err": _SHARE}
    shown = evidence[["frequency", "mc_error", "marks"]].set_axis([*shares, ""], axis=1)
    runners_up = shown.drop(index=fit.selected).head(_RUNNERS_UP).query("freq > 0")
    tables = [header, parts.coefficients(shown, shares, order=fit.selected)]
    if len(runners_up):
        frame = runners_up.rename(index=parts.shown_names()).rename_axis(None)
        tables.append(frame_table("Most frequent of those not selected", frame, shares))
    tables += _set_tables(fit, evidence, parts)
    marks = "".join([*shown.loc[fit.selected, ""], *runners_up[""]])
    return parts.assemble(tables, _notes(fit, evidence, marks))


def _set_tables(fit: CSUVResults, evidence: pd.DataFrame, parts: RegressionSummary) -> list[Table]:
    names = evidence.index.map(parts.shown_names()).to_series(index=evidence.index)
    terms = pd.Series(fit.model.blueprint.terms, fit.model.blueprint.names)
    clusters = f"Clusters of rivals (correlated at {LEAST_CORRELATION} or more)"
    tables = []
    for title, labels, frequencies, pvalues in [
        (clusters, evidence["cluster"], fit.cluster_frequencies, fit.cluster_pvalues),
        ("Terms of several columns", terms, fit.term_frequencies, fit.term_pvalues),
    ]:
        frame = pd.DataFrame(
            {"size": labels.value_counts(), "freq": frequencies, "adj. p": pvalues}
        )
        frame = frame[(frame["size"] > 1) & (frame["freq"] >= 0.8 * fit.settings.threshold)]
        if len(frame):
            frame = frame.sort_values("freq", ascending=False, kind="stable").rename_axis(None)
            frame["members"] = [
                abbreviated(names[labels == key].tolist(), 40) for key in frame.index
            ]
            formats: dict[str, Format] = {"size": str, "freq": _SHARE, "adj. p": pvalue}
            tables.append(frame_table(title, frame, formats, parts.max_rows))
    return tables


def _notes(fit: CSUVResults, evidence: pd.DataFrame, marks: str) -> list[str]:
    wins = ", ".join(f"{name} {count}" for name, count in fit.method_wins.items())
    notes = [
        "freq is the share of kept fits in which a variable has its commoner sign. Splits whose "
        f"best fit each method found: {wins}."
    ]
    if not fit.selected and fit.frequencies.max() >= fit.settings.threshold and not fit.selected_m:
        notes.append(
            "Nothing was selected. Some variables reach the threshold, but together they explain "
            "no more than the luckiest of this many null variables would."
        )
    elif not fit.selected:
        empty = np.mean(fit.votes.sizes == 0)
        notes.append(
            f"Nothing was selected. The highest frequency is {fit.frequencies.max():.2f}, against "
            f"a threshold of {fit.settings.threshold:g}, and {empty:.0%} of the kept "
            "fits are empty. Either there is no signal, or it is too weak or too spread out to "
            "show on part of the rows. A larger train_size finds weaker effects."
        )
    if "~" in marks:
        notes.append(
            "~ is within two Monte Carlo errors of the threshold, and may change sides with "
            "another seed. Raise n_resamples to settle it."
        )
    if "#" in marks:
        notes.append(
            "# stands for its cluster or term, which reaches the threshold though no member does. "
            "Another member may be the one that matters."
        )
    if "^" in marks:
        notes.append(
            "^ was added below the threshold, because on all the rows it improves the extended BIC."
        )
    if len(rare := evidence.index[evidence["varied"] < 0.9]):
        notes.append(
            f"Constant in over a tenth of the training parts, which caps their frequency: "
            f"{listing(list(rare))}. strata= can balance them."
        )
    if fit.ridge:
        notes.append(
            f"Too many variables for least squares: the fit is ridge, penalty {fit.ridge:.3g}."
        )
    return notes
