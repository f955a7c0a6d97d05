"""CSUV: the summary."""

import itertools

import numpy as np
import pandas as pd

from scvstats._csuv.numerics.fit import CSUVSettings
from scvstats._csuv.numerics.rivals import LEAST_CORRELATION
from scvstats._csuv.numerics.votes import Votes
from scvstats._formula.wording import listing
from scvstats._report.regression import RegressionSummary
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import Format, abbreviated, frame_table, pvalue

_RUNNERS_UP = 5  # Enough to show whether the threshold fell in a gap.
_SHARE: Format = "{:.2f}".format


def summarise(
    parts: RegressionSummary,
    settings: CSUVSettings,
    votes: Votes,
    evidence: pd.DataFrame,
    sets: list[pd.DataFrame],
    wins: pd.Series,
    ridge: float,
) -> Summary:
    """The selection with its frequencies, the runners-up, and sets of columns that share votes."""
    evidence = evidence.sort_values("rank")
    flags = evidence[["borderline", "stand_in", "added"]].to_numpy()
    evidence["marks"] = ["".join(itertools.compress("~#^", row)) for row in flags]
    selection = f"CSUV-{settings.select}" if isinstance(settings.select, str) else "by size"
    header = parts.header(
        "Combined Selection (CSUV)",
        {"Rule": settings.rule, "Selection": selection},
        {"Resamples": votes.n_splits, "Threshold": f"{settings.threshold:g}"},
    )
    shares = {"freq": _SHARE, "MC err": _SHARE}
    shown = evidence[["frequency", "mc_error", "marks"]].set_axis([*shares, ""], axis=1)
    runners_up = shown.drop(index=parts.selected).head(_RUNNERS_UP).query("freq > 0")
    tables = [header, parts.coefficients(shown, shares, order=parts.selected)]
    if len(runners_up):
        frame = runners_up.rename(index=parts.names).rename_axis(None)
        tables.append(frame_table("Most frequent of those not selected", frame, shares))
    tables += _set_tables(parts, evidence, sets, settings.threshold)
    marks = "".join([*shown.loc[parts.selected, ""], *runners_up[""]])
    notes = _notes(evidence, marks, votes, wins, settings.threshold)
    if ridge:
        notes.append(
            f"Too many variables for least squares: the fit is ridge, penalty {ridge:.3g}."
        )
    return parts.assemble(tables, notes)


def _set_tables(
    parts: RegressionSummary, evidence: pd.DataFrame, sets: list[pd.DataFrame], threshold: float
) -> list[SummaryTable]:
    names = evidence.index.map(parts.names).to_series(index=evidence.index)
    clusters = f"Clusters of rivals (correlated at {LEAST_CORRELATION} or more)"
    tables = []
    for title, labels, shares in [
        (clusters, evidence["cluster"], sets[0]),
        ("Terms of several columns", evidence["term"], sets[1]),
    ]:
        frame = pd.DataFrame({"size": labels.value_counts(), **shares})
        frame = frame[(frame["size"] > 1) & (frame["freq"] >= 0.8 * threshold)]
        if len(frame):
            frame = frame.sort_values("freq", ascending=False, kind="stable").rename_axis(None)
            frame["members"] = [
                abbreviated(names[labels == key].tolist(), 40) for key in frame.index
            ]
            formats: dict[str, Format] = {"size": str, "freq": _SHARE, "adj. p": pvalue}
            tables.append(frame_table(title, frame, formats, parts.max_rows))
    return tables


def _notes(
    evidence: pd.DataFrame, marks: str, votes: Votes, wins: pd.Series, threshold: float
) -> list[str]:
    is_empty, highest = not evidence["selected"].any(), evidence["frequency"].max()
    counts = ", ".join(f"{name} {count}" for name, count in wins.items())
    notes = [
        "freq is the share of kept fits in which a variable has its commoner sign. Splits whose "
        f"best fit each method found: {counts}."
    ]
    if is_empty and highest >= threshold and not evidence["in_m"].any():
        notes.append(
            "Nothing was selected. Some variables reach the threshold, but together they explain "
            "no more than the luckiest of this many null variables would."
        )
    elif is_empty:
        empty = np.mean(votes.sizes == 0)
        notes.append(
            f"Nothing was selected. The highest frequency is {highest:.2f}, against "
            f"a threshold of {threshold:g}, and {empty:.0%} of the kept "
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
    return notes
