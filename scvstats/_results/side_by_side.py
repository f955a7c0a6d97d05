"""Several models in one table."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._results.regression import RegressionResults
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.summary import Summary

_STARS = (0.1, 0.05, 0.01)  # statsmodels'.


def summary_col(
    results: Any,
    float_format: str = "%.4f",
    model_names: Sequence[str] = (),
    stars: bool = False,
    info_dict: Mapping[str, Any] | None = None,
    regressor_order: Sequence[str] = (),
    drop_omitted: bool = False,
    include_r2: bool = True,
) -> "Summary":
    """Our regressions and statsmodels' side by side, with the arguments of its ``summary_col``.

    Names are escaped in every format, and a column that a model does not use is blank. Under each
    of our coefficients stands the column's own effect with its standard error.
    """
    from scvstats._report.summary import Summary, SummaryTable

    fits = list(results) if isinstance(results, Sequence) else [results]
    names = list(map(str, model_names)) or [str(fit.model.endog_names) for fit in fits]
    if len(names) != len(fits) or not all(hasattr(fit, "params") for fit in fits):
        raise ScvstatsError(
            "summary_col takes fitted regressions and, in model_names, one name for each."
        )
    names = [f"{name} ({k})" if names.count(name) > 1 else name for k, name in enumerate(names, 1)]
    models = [_cells(fit, float_format, stars) for fit in fits]
    labels: dict[str, str] = {}
    for name in (name for cells in models for name in cells):
        if "[T." in name or _row_of(name) not in labels:
            labels[_row_of(name)] = name
    first = [key for key in map(_row_of, regressor_order) if key in labels]
    terms = list(dict.fromkeys(key.partition("[")[0] for key in labels))
    rest = sorted(
        set(labels) - set(first),
        key=lambda key: (terms.index(key.partition("[")[0]), list(labels).index(key)),
    )
    keyed = [{_row_of(name): cell for name, cell in cells.items()} for cells in models]
    rows = [
        [labels[key] if line == 0 else "", *(cells.get(key, ("", ""))[line] for cells in keyed)]
        for key in first + rest * (not (drop_omitted and regressor_order))
        for line in (0, 1)
    ]
    figures: dict[str, Any] = {"N": lambda fit: f"{int(fit.nobs):,}"}
    if include_r2:
        figures |= {
            "R-squared": lambda fit: _if_linear(fit).rsquared,
            "R-squared Adj.": lambda fit: _if_linear(fit).rsquared_adj,
        }
    # An entry of info_dict is for every model, or is itself such a dict under one model's name.
    given = info_dict or {}
    figures |= {label: read for label, read in given.items() if callable(read)}
    readers = [
        {**figures, **(own if isinstance(own := given.get(name), Mapping) else {})}
        for name in names
    ]
    for label in dict.fromkeys(label for each in readers for label in each):
        found = [
            _figure(each.get(label), fit, float_format)
            for each, fit in zip(readers, fits, strict=True)
        ]
        rows += [[str(label), *found]] * any(found)
    return Summary([SummaryTable(rows, ["", *names], legend=_legend(fits, stars))])


def _cells(fit: Any, float_format: str, stars: bool) -> dict[str, tuple[str, str]]:
    def marks(pvalue: float) -> str:
        return "*" * sum(pvalue < level for level in _STARS) * stars

    if not isinstance(fit, RegressionResults):
        columns = (
            np.ravel(each) for each in (fit.model.exog_names, fit.params, fit.bse, fit.pvalues)
        )
        return {
            str(name): (float_format % value + marks(p), f"({float_format % error})")
            for name, value, error, p in zip(*columns, strict=True)
        }
    table = fit.effects.assign(coef=fit._compared_params()).set_axis(fit._effect_names())
    return {
        name: (
            float_format % row.coef,
            ""
            if pd.isna(row.bse)
            else f"{float_format % row.estimate}{marks(row.adjusted_pvalue)} "
            f"({float_format % row.bse})",
        )
        for name, row in table[table["coef"] != 0].iterrows()
    }


def _row_of(name: str) -> str:
    """A level is the same row however its factor was coded."""
    plain = re.sub(r"^(?:C|factor|relevel)\(([^,()]+).*\)\[(?![SHD]\.|\.)", r"\1[", name).replace(
        "[T.", "["
    )
    return "Intercept" if name == "const" else plain


def _if_linear(fit: Any) -> Any:
    return fit if not isinstance(fit, RegressionResults) or fit.family.is_linear else None


def _figure(read: Callable[[Any], Any] | None, fit: Any, float_format: str) -> str:
    try:
        value = "" if read is None else read(fit)
    except AttributeError:
        return ""
    return float_format % value if isinstance(value, float) else str(value)


def _legend(fits: list[Any], stars: bool) -> str:
    ours = [fit for fit in fits if isinstance(fit, RegressionResults)]
    parts = ["Standard errors in parentheses."]
    if ours:
        parts.append(
            "A blank is a column that the model does not use. Under a coefficient "
            "from scvstats stands the "
            "column's own effect given all others, which the standard error belongs to."
        )
    if stars:
        parts.append("* p<.1, ** p<.05, *** p<.01.")
        procedures = " or ".join(sorted({fit._tests.procedure for fit in ours}))
        parts += [
            f"Stars of scvstats use its p-values ({procedures}), adjusted over all columns."
        ] * bool(ours)
        parts += ["Those of other models use their own unadjusted p-values."] * (
            len(ours) < len(fits)
        )
    return " ".join(parts)
