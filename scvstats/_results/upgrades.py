"""One step per format version, each rewriting a document in place as the next version's.

Steps see plain values and arrays, never the package's own classes, so they stay true as
those change.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

Fields = dict[str, Any]


def _from_format_1(result: Any) -> None:
    fit = result["fields"]
    for name, fields in list(_records(result)):
        _extend(name, fields, fit)
    if fit["training"] is not None:
        _mend_labels(_at(fit, "training")["index"])
    memo = dict(fit.pop("memo")["pairs"])
    if "alternatives" in memo:
        fit["_other_descriptions"] = [each["pairs"][0][1] for each in memo["alternatives"]]
    unchanged = "column_moments term_errors eigenvalues next_closest description"
    fit |= {f"_{key}": memo[key] for key in unchanged.split() if key in memo}
    if "resampling" in fit:
        _regression(fit, memo)


def _extend(name: str, fields: Fields, fit: Fields) -> None:
    """New fields, at the values that mean what format 1 meant."""
    none = np.empty(0, dtype=int)
    if name == "runner":
        del fields["n_jobs"], fields["progress"]
    elif name == "variable":
        fields["unfitted"] = []
    elif name == "penalized_path":
        fields["levels"] = np.full(len(fields["lambdas"]), fields.pop("level"))
    elif name == "held_out_errors":
        fields |= {"deviances": np.empty(0), "aucs": np.empty(0)}
    elif name == "dependence":
        fields["counts"] = np.full(len(fields["dcor"]), fit["nobs"])
    added: dict[str, Fields] = {
        "blueprint": {"offsets": [], "filling": None},
        "column_type": {"extent": {"tuple": []}},
        "model": {"family": "gaussian", "weights": None},
        "sample": {
            "kept": none,
            "units": [],
            "family": _record("gaussian_family"),
            "weights": None,
            "offset": None,
        },
        "scv_settings": {"n_clusters": None},
        "solver": {"by_term": False},
    }
    fields |= added.get(name, {})


def _mend_labels(node: Any) -> None:
    """Labels of some types were written in a way that could not be read."""
    packed = dict(node["index"]["pairs"])
    dtype, texts = packed["dtype"], packed.get("values")
    for part in [
        *packed.get("levels", ()),
        *(packed.get(key) for key in ("categories", "left", "right")),
    ]:
        if part is not None:
            _mend_labels(part)
    if (packed.get("zone") or "").startswith("tzfile"):
        packed["zone"] = re.sub(r".*zoneinfo/|tzfile\('|'\)", "", packed["zone"])
        packed["zone"] = None if packed["zone"].startswith("/") else packed["zone"]
    elif isinstance(texts, list) and dtype.startswith("bool"):
        packed["values"] = [text if text is None else str(text) == "True" for text in texts]
    elif isinstance(texts, list) and dtype.startswith("decimal"):
        packed["decimals"] = packed.pop("values")
    elif isinstance(texts, list) and dtype.startswith("duration"):
        packed |= {"values": pd.to_timedelta(texts).to_numpy(), "dtype": None}
    node["index"]["pairs"] = [list(pair) for pair in packed.items()]


def _regression(fit: Fields, memo: Fields) -> None:
    """Tests and intervals that were stored keep their numbers. Others will be today's."""
    fit["plan"] = _record(
        "inference_settings", procedure="double selection", runner=_at(fit, "resampling")["runner"]
    )
    del fit["resampling"]
    terms, labels = _at(fit, "model", "blueprint")["terms"], _clusters(fit)
    if "split_tests" in memo:
        fit["_tests"] = _split_tests(fit, memo["split_tests"]["fields"])
    if "bootstrap" in memo:
        fit |= _bootstrap(fit, memo)
    if "scan" in fit:
        scan, centres = _at(fit, "scan"), _at(fit, "clustering")["centres"]
        clusters = scan["clusters"][scan["kept"]]
        variables = np.where(
            np.bincount(labels)[clusters] == 1, centres[clusters], scan["variables"][scan["kept"]]
        )
        fit["chosen"] = _record(
            "scv_terms", steps=scan["kept"], clusters=clusters, variables=variables
        )
        fit |= {"level_names": [], "averaged": None}
    elif "tally" in fit or {"split_tests", "bootstrap"} & memo.keys():
        fit["_grouping"] = _record(
            "grouping", labels=labels, centres=np.unique(labels, return_index=True)[1]
        )
    if "tally" in fit:
        fit["_cluster_frequencies"] = _at(fit, "tally").pop("cluster_frequencies")
        del _at(fit, "tally")["clusters"], fit["selectors"]
    fit["kept"] = (
        np.empty(0, dtype=int)
        if "scan" in fit
        else np.flatnonzero(_at(fit, "settings", "solver")["weights"] == 0)
    )
    fit["family"] = _record("gaussian_family")
    if fit["training"] is not None:
        sample = _at(fit, "training", "sample")
        sample["kept"] = fit["kept"]
        for term, count in Counter[str](terms).items():
            if count > 1 and "scan" not in fit:
                own = np.flatnonzero([each == term for each in terms])
                sample["units"].append(
                    _record("unit", columns=own, span=own, levels=np.empty((count, 0)), names=[])
                )
        return
    (rss, tss), none = memo["sums_of_squares"]["tuple"], np.empty(0, dtype=int)
    fit["_diagnostics"] = _record(
        "diagnostics",
        deviance=rss,
        null_deviance=tss,
        mean_weight=1.0,
        dispersion=np.nan,
        concordance=np.nan,
        counts=none,
        spread=np.nan,
        looks_like_counts=False,
        influential=none,
        far_cells=none.reshape(0, 2),
        separating=none,
    )
    fit["_reach"] = np.outer([-np.inf, np.inf], np.ones(len(_at(fit, "terms")["columns"])))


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
            errors=np.linalg.norm(root, axis=0),
            df=np.full(len(values), float(df)),
            root=root,
            stretch=memo.get("shrinkage", stretch),
            clusters=np.full((_clusters(fit).max() + 1, 5), np.nan),
        ),
        "_prediction_error": _record(
            "prediction_error", centre=values, root=root, noise=float(rss / df_resid), df=float(df)
        ),
    }


def _clusters(fit: Fields) -> Any:
    if "tuned" in fit:  # A penalised fit had none.
        return np.arange(len(_at(fit, "model", "blueprint")["names"]))
    return _at(fit, "tally")["clusters"] if "tally" in fit else _at(fit, "clustering")["labels"]


def _from_format_2(result: Any) -> None:
    """New fields, at the values that mean what format 2 meant."""
    added: dict[str, Fields] = {
        "blueprint": {"offset_origin": 0.0},
        "copula_graph": {"refit": None},
        "diagnostics": {"saturated": 0.0, "separating_levels": []},
        "sample": {"correlation": 0.0, "is_series": False},
        "variable": {"is_ordered": False},
    }
    for name, fields in list(_records(result)):
        fields |= added.get(name, {})
        if name == "estimates":
            fields["dilutions"] = np.ones(len(fields["values"]))
    fit = result["fields"]
    if "plan" in fit and fit["training"] is None:
        fit["_leverage"] = None
    if fit.get("_baseline") is not None:
        times, hazard = fit["_baseline"]["tuple"]
        pools = np.minimum(np.arange(len(times)) // 5, len(times) // 5 - 1)
        end = np.inf if fit["training"] is None else _at(fit, "training", "sample")["y"][:, 0].max()
        fit["_baseline"] = _record(
            "baseline", times=times, hazard=hazard, pools=pools, follow_up=float(end)
        )


def _from_format_3(result: Any) -> None:
    """One linear predictor gets the axis that several already had, and effects one record."""
    fit = result["fields"]
    for name, fields in list(_records(result)):
        if name == "term_model" and fields["effects"].ndim == 1:
            fields |= {"effects": fields["effects"][:, None], "level": np.array([fields["level"]])}
        elif name == "penalized_path" and fields["levels"].ndim == 1:
            fields |= {key: fields[key][..., None] for key in ("levels", "slopes")}
        elif name == "scv_scan":
            fields["criteria"] = fields.pop("scores")
        elif name == "tests":
            fields["raw"] = fields["raw"].reshape(-1, len(fields["adjusted"]))
        elif name == "estimates":
            _as_effects(fields, len(_at(fit, "model", "blueprint")["names"]) + 1)
    if "plan" in fit and fit["training"] is None:  # Format 1 had no survival, and so no such field.
        fit.setdefault("_baseline", None)


def _as_effects(estimates: Fields, n_coefficients: int) -> None:
    """Format 3 had flat arrays for the coefficients, and a table of five columns for clusters."""
    names = "values", "errors", "df", "stretch"
    own = {name: estimates.pop(name).reshape(-1, n_coefficients) for name in names}
    dilution = estimates.pop("dilutions").reshape(-1, n_coefficients)
    *columns, directions = estimates["clusters"].T.reshape(5, len(dilution), -1)
    estimates["coefficients"] = _record("effects", **own, dilution=dilution)
    estimates["clusters"] = _record(
        "effects",
        **dict(zip(names, columns, strict=True)),
        dilution=dilution[:, :1].repeat(directions.shape[1], axis=1),
    )
    estimates["directions"] = directions


def _from_format_4(result: Any) -> None:
    """Findings and average effects are new. A file without its rows can have neither."""
    fit = result["fields"]
    added: dict[str, Fields] = {
        "blueprint": {"two_values": None, "written_order": None},
        "model": {"row_facts": {"pairs": []}},
        "training": {"observed": None},
    }
    for name, fields in list(_records(result)):
        fields |= added.get(name, {})
    if fit.get("averaged") is not None:  # It keeps the probabilities that it stored.
        old = _at(fit, "averaged")
        columns, clusters = old["inclusion"], old["cluster_inclusion"]
        fit["_inclusion"] = _record("inclusion", columns=columns, clusters=clusters)
        fit["averaged"] = old["model"]
    if "plan" not in fit:
        return
    if fit["training"] is None:
        fit.setdefault("_inclusion", None)
        fit |= {"_evidence": None, "_averages": {"pairs": []}}
    else:
        x = _at(fit, "training", "sample")["x"]
        low, high = x.min(axis=0), x.max(axis=0)
        has_two = ((x == low) | (x == high)).all(axis=0) & (high > low)
        _at(fit, "model", "blueprint")["two_values"] = np.where(has_two, [low, high], np.nan)


def _from_format_5(result: Any) -> None:
    """Strata have a baseline each. Checks of the fit are new, and so are held-out predictions."""
    fit, none = result["fields"], np.empty(0)
    added: dict[str, Fields] = {
        "blueprint": {"strata": None},
        "compare": {"held_out": None, "labels": None},
        "held_out_errors": dict.fromkeys(
            ("auc_errors", "concordances", "biases", "slopes", "briers"), none
        ),
    }
    for name, fields in list(_records(result)):
        fields |= added.get(name, {})
    if "_baseline" in fit:
        baseline = fit.pop("_baseline")
        fit["_baselines"] = [] if baseline is None else [baseline]
    if "plan" in fit and fit["training"] is None:
        fit |= {"_thresholds": none, "_hazard_tests": None, "_univariate": None}


def _from_format_6(result: Any) -> None:
    """Models may have curves."""
    fit, straight = result["fields"], _record("curves", terms=[], sources={"pairs": []})
    added: dict[str, Fields] = {
        "term_model": {"curves": straight, "curve_means": np.empty(0)},
        "prediction_error": {"curves": straight},
        "scv_settings": {"curves": False},
    }
    for name, fields in list(_records(result)):
        fields |= added.get(name, {})
        if name == "evidence":
            fields["bends"] = np.zeros(len(_at(fields, "candidates")["probabilities"]), dtype=bool)
    if result["record"] == "scv" and fit["training"] is None:
        fit |= {"_shapes": [], "_averaged_shapes": None, "_would_curve": False}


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


STEPS: list[Callable[[Any], None]] = [
    _from_format_1,
    _from_format_2,
    _from_format_3,
    _from_format_4,
    _from_format_5,
    _from_format_6,
]
