"""One step per format version, each rewriting a document in place as the next version's.

Steps see plain values and arrays, never the package's classes, so they stay true as those change.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

Fields = dict[str, Any]


def _from_format_1(result: Any) -> None:
    for name, fields in _records(result):
        if name == "runner":
            del fields["n_jobs"], fields["progress"]
        elif name == "resampling":
            fields["procedure"] = "multi-split"
    fields = result["fields"]
    memo = dict(fields.pop("memo")["pairs"])
    if "split_tests" in memo:
        fields["_tests"] = _split_tests(fields, memo.pop("split_tests")["fields"])
    if "bootstrap" in memo:
        fields |= _bootstrap(fields, memo)
    if "alternatives" in memo:
        fields["_other_descriptions"] = [each["pairs"][0][1] for each in memo["alternatives"]]
    kept = "sums_of_squares column_moments term_errors eigenvalues next_closest description"
    fields |= {f"_{key}": memo[key] for key in kept.split() if key in memo}


def _split_tests(fit: Fields, splits: Fields) -> Fields:
    """Format 1 held each split's p-values, and reported twice their upper median."""

    def combined(pvalues: Any) -> Any:
        return np.minimum(2 * np.quantile(pvalues, 0.5, axis=0, method="higher"), 1)

    def of_sets(labels: Any) -> Any:
        least = np.ones((labels.max() + 1, len(splits["columns"])))
        np.minimum.at(least, labels, splits["columns"].T)
        return combined(least.T)

    terms = _at(fit, "model", "blueprint")["terms"]
    numbers = {term: number for number, term in enumerate(dict.fromkeys(terms))}
    return _record(
        "tests",
        procedure="multi-split",
        raw=np.full(len(terms) + 1, np.nan),
        adjusted=np.append(np.nan, combined(splits["columns"])),
        clusters=of_sets(_clusters(fit)),
        terms=of_sets(np.array([numbers[term] for term in terms])),
        model=float(combined(splits["model"])),
    )


def _bootstrap(fit: Fields, memo: Fields) -> Fields:
    """Format 1 held the draws. What it had not yet derived from the rows is derived here."""
    draws, model = memo["bootstrap"], _at(fit, "terms")
    intercept, columns = _at(fit, "model", "blueprint")["intercept"], model["columns"]
    slopes = model["loadings"] @ model["effects"]
    values, stretch = np.zeros((2, draws.shape[1]))
    values[0], values[columns + 1] = model["level"] - model["means"] @ slopes, slopes
    df_resid = max(fit["nobs"] - len(model["effects"]) - intercept, 1)
    if fit["training"] is None:
        rss, df = memo["sums_of_squares"]["tuple"][0], memo["interval_df"]
    else:
        sample = _at(fit, "training", "sample")
        centred = sample["x"][:, columns] - model["means"]
        resid = sample["y"] - model["level"] - centred @ slopes
        rss = resid @ resid
        df = min(df_resid, fit["nobs"] - 1 if sample["groups"] is None else sample["groups"].max())
        if "tuned" in fit:
            lengths = np.linalg.norm(centred, axis=0)
            stretch[columns + 1] = (
                np.linalg.lstsq(centred / lengths, resid, rcond=None)[0] / lengths
            )
            stretch[0] = -model["means"] @ stretch[columns + 1]
    root = (draws - draws.mean(axis=0)) / np.sqrt(len(draws) - 1)
    return {
        "_estimates": _record(
            "estimates",
            procedure="bootstrap",
            values=values,
            df=np.full(len(values), float(df)),
            root=root,
            stretch=memo.get("shrinkage", stretch),
            clusters=np.full((_clusters(fit).max() + 1, 3), np.nan),
        ),
        "_prediction_error": _record(
            "prediction_error",
            columns=np.arange(len(values) - 1),
            root=root,
            floor=0.0,
            noise=float(rss / df_resid),
            df=float(df),
        ),
    }


def _clusters(fit: Fields) -> Any:
    if "tuned" in fit:  # A penalised fit had none.
        return np.arange(len(_at(fit, "model", "blueprint")["names"]))
    return _at(fit, "tally")["clusters"] if "tally" in fit else _at(fit, "clustering")["labels"]


def _record(name: str, **fields: Any) -> Fields:
    return {"record": name, "fields": fields}


def _at(fields: Fields, *path: str) -> Fields:
    for name in path:
        fields = fields[name]["fields"]
    return fields


def _records(node: Any) -> Iterator[tuple[str, Fields]]:
    """The name and fields of every record, the innermost first."""
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _records(child)
        if isinstance(node, dict) and "record" in node:
            yield node["record"], node["fields"]


STEPS: list[Callable[[Any], None]] = [_from_format_1]
