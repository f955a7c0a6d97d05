"""CSUV: the summary."""

import itertools

import numpy as np
import pandas as pd

from scvstats._csuv.numerics.fit import CSUVSettings
from scvstats._csuv.numerics.votes import Votes
from scvstats._report.regression import RegressionSummary
from scvstats._report.summary import Summary, SummaryTable
from scvstats._report.tables import Format, section
from scvstats._wording import listing

_RUNNERS_UP = 3  # Enough to show whether the threshold fell in a gap.
_NEARLY = 0.8  # Of the threshold: a factor this frequent is worth a line.
_MARKS = {
    "~": "is within two Monte Carlo errors of the threshold; raise n_resamples to settle it.",
    "#": "stands for near-copies or levels that pass only together; "
    "another may be the one that matters.",
    "^": "was added below the threshold, because on all the rows it improves the extended BIC.",
}
_FREQUENCY = "Frequency is the share of kept fits in which a variable has its commoner sign."
_SHARE: Format = "{:.2f}".format


def summarise(
    parts: RegressionSummary,
    settings: CSUVSettings,
    votes: Votes,
    evidence: pd.DataFrame,
    selected: pd.DataFrame,
    term_frequencies: pd.Series,
    wins: pd.Series,
    ridge: float,
) -> Summary:
    """The ``selected`` terms with their frequencies, and then the runners-up."""
    evidence = evidence.join(parts.columns[["selected", "label"]]).sort_values("rank")
    flags = evidence[["borderline", "stand_in", "added"]].to_numpy()
    evidence["marks"] = ["".join(itertools.compress("~#^", row)) for row in flags]
    tables = []
    if not selected.empty:
        own = evidence.loc[selected["name"]].reset_index()
        selected = selected.assign(frequency=own["frequency"], mark=own["marks"])
        selected = selected.iloc[own["rank"].argsort()]
        legend = [_FREQUENCY, *_explain("".join(selected["mark"]))]
        tables += parts.model_table(
            selected, legend=legend, extra={"frequency": _SHARE, "mark": str}
        )
    others = evidence[~evidence["selected"] & (evidence["frequency"] > 0)].head(_RUNNERS_UP)
    if len(others):
        cells = {
            "frequency": list(map(_SHARE, others["frequency"])),
            "Monte Carlo error": list(map(_SHARE, others["mc_error"])),
            "mark": list(others["marks"]),
        }
        legend = [_FREQUENCY * selected.empty, *_explain("".join(others["marks"]))]
        tables.append(
            section("Most frequent of those not selected", list(others["label"]), cells, legend)
        )
    tables += _whole_terms(parts.columns, term_frequencies, settings.threshold)

    notes = _notes(evidence, votes, settings.threshold)
    if ridge:
        notes.append(
            f"Too many variables for least squares: the fit is ridge, penalty {ridge:.3g}."
        )
    if parts.options.is_detailed:
        counts = ", ".join(f"{name} {count}" for name, count in wins.items())
        notes.append(f"Splits whose best fit each method found: {counts}.")
    selection = f"CSUV-{settings.select}" if isinstance(settings.select, str) else "CSUV, by size"
    rule = ", the paper's rule" * (settings.rule == "paper")
    facts = {"Resamples": votes.n_splits, "Threshold": f"{settings.threshold:g}"}
    return parts.assemble(f"Combined selection ({selection}{rule})", facts, tables, notes)


def _whole_terms(
    columns: pd.DataFrame, frequencies: pd.Series, threshold: float
) -> list[SummaryTable]:
    """Factors and splines, whose columns share their votes."""
    terms = columns.drop_duplicates("term").set_index("term").assign(frequency=frequencies)
    terms = terms[(terms["term_size"] > 1) & (terms["frequency"] >= _NEARLY * threshold)]
    if terms.empty:
        return []
    terms = terms.sort_values("frequency", ascending=False, kind="stable")
    cells = {"frequency of any": list(map(_SHARE, terms["frequency"]))}
    return [section("Terms of several columns", list(terms["term_label"]), cells)]


def _explain(marks: str) -> list[str]:
    return [f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in marks]


def _notes(evidence: pd.DataFrame, votes: Votes, threshold: float) -> list[str]:
    is_empty, highest = not evidence["selected"].any(), evidence["frequency"].max()
    notes = []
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
