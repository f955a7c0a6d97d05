"""CSUV: the summary."""

import itertools

import numpy as np
import pandas as pd

from scvstats._csuv.numerics.fit import CSUVSettings
from scvstats._csuv.numerics.votes import Votes
from scvstats._report.regression import RegressionSummary
from scvstats._report.summary import Summary
from scvstats._report.tables import Format, frame_table, pvalue
from scvstats._wording import listing

_RUNNERS_UP = 5  # Enough to show whether the threshold fell in a gap.
_NEARLY = 0.8  # Of the threshold: a factor this frequent is worth a line.
_MARKS = {
    "~": "is within two Monte Carlo errors of the threshold; raise n_resamples to settle it.",
    "#": "stands for near-copies or levels that pass only together; "
    "another may be the one that matters.",
    "^": "was added below the threshold, because on all the rows it improves the extended BIC.",
}
_SHARE: Format = "{:.2f}".format


def summarise(
    parts: RegressionSummary,
    settings: CSUVSettings,
    votes: Votes,
    evidence: pd.DataFrame,
    sets: tuple[pd.Series, pd.DataFrame],
    wins: pd.Series,
    ridge: float,
) -> Summary:
    """The selection with its frequencies, the runners-up, and sets of columns that share votes."""
    evidence = evidence.join(parts.columns[["selected"]]).sort_values("rank")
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
    shown = shown.drop(columns="MC err").rename(columns={"": "mark"})
    legend = "freq is the share of kept fits in which a variable has its commoner sign."
    tables = [
        header,
        *parts.cluster_table(
            sets[0].to_frame("freq"), "freq is that of the members' summed effect."
        ),
        parts.column_table(
            shown, shares, " ".join([legend, *_explain("".join(shown.loc[parts.selected, "mark"]))])
        ),
    ]
    if len(runners_up):
        frame = runners_up.rename(index=parts.names).rename_axis(None)
        explained = " ".join(
            ["MC err is the Monte Carlo error of freq.", *_explain("".join(frame[""]))]
        )
        tables.append(
            frame_table("Most frequent of those not selected", frame, shares, legend=explained)
        )
    terms = sets[1].assign(size=parts.columns["term"].value_counts())[["size", "freq", "adj. p"]]
    if len(terms := terms[(terms["size"] > 1) & (terms["freq"] >= _NEARLY * settings.threshold)]):
        formats: dict[str, Format] = {"size": str, "freq": _SHARE, "adj. p": pvalue}
        terms = terms.sort_values("freq", ascending=False, kind="stable").rename_axis(None)
        tables.append(frame_table("Terms of several columns", terms, formats, parts.max_rows))
    notes = _notes(evidence, votes, wins, settings.threshold)
    if ridge:
        notes.append(
            f"Too many variables for least squares: the fit is ridge, penalty {ridge:.3g}."
        )
    return parts.assemble(tables, notes)


def _explain(marks: str) -> list[str]:
    return [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in marks]


def _notes(evidence: pd.DataFrame, votes: Votes, wins: pd.Series, threshold: float) -> list[str]:
    is_empty, highest = not evidence["selected"].any(), evidence["frequency"].max()
    counts = ", ".join(f"{name} {count}" for name, count in wins.items())
    notes = [f"Splits whose best fit each method found: {counts}."]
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
    if len(rare := evidence.index[evidence["varied"] < 0.9]):
        notes.append(
            f"Constant in over a tenth of the training parts, which caps their frequency: "
            f"{listing(list(rare))}. strata= can balance them."
        )
    return notes
