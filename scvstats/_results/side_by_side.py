"""Several models in one table."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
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
    rows = _coefficient_rows(fits, float_format, stars, regressor_order, drop_omitted)
    figures: dict[str, Any] = {"N": lambda fit: f"{int(fit.nobs):,}"}
    if include_r2:
        figures |= {
            "R-squared": lambda fit: _if_linear(fit).rsquared,
            "R-squared Adj.": lambda fit: _if_linear(fit).rsquared_adj,
        }
    # An entry of info_dict is for every model, or is such a dict under a model's class or name.
    given = info_dict or {}
    figures |= {label: read for label, read in given.items() if callable(read)}
    own = {key: entry for key, entry in given.items() if isinstance(entry, Mapping)}
    readers = [
        {**figures, **own.get(type(fit.model).__name__, {}), **own.get(name, {})}
        for fit, name in zip(fits, names, strict=True)
    ]
    for label in dict.fromkeys(label for each in readers for label in each):
        found = [
            _figure(each.get(label), fit, float_format)
            for each, fit in zip(readers, fits, strict=True)
        ]
        rows += [[str(label), *found]] * any(found)
    return Summary([SummaryTable(rows, ["", *names], legend=_legend(fits, stars))])


def _coefficient_rows(
    fits: list[Any], float_format: str, stars: bool, order: Sequence[str], drop_omitted: bool
) -> list[list[str]]:
    """Two lines for each coefficient. A level shares them only under the same reference."""
    labels: dict[tuple[str, str], str] = {}
    columns = []
    for fit, references in zip(fits, _references(fits), strict=True):
        cells = {}
        for name, cell in _cells(fit, float_format, stars).items():
            key = _row_of(name), references.get(_term_of(name), "")
            if "[T." in name or key not in labels:
                labels[key] = name
            cells[key] = cell
        columns.append(cells)
    first = [key for name in order for key in labels if key[0] == _row_of(name)]
    terms = list(dict.fromkeys(_term_of(row) for row, _ in labels))
    rest = sorted(
        (key for key in labels if key not in first), key=lambda key: terms.index(_term_of(key[0]))
    )
    repeats, rows = Counter(labels.values()), []
    for key in first if drop_omitted and order else first + rest:
        label = labels[key] + (f" vs {key[1]}" if key[1] and repeats[labels[key]] > 1 else "")
        upper, lower = zip(*(cells.get(key, ("", "")) for cells in columns), strict=True)
        rows += [[label, *upper], ["", *lower]]
    return rows


def _references(fits: list[Any]) -> list[dict[str, str]]:
    """By model and term, the levels that some model estimates and this one does not."""
    estimated: list[dict[str, set[str]]] = []
    known: dict[str, set[str]] = {}
    for fit in fits:
        estimated.append({})
        for name in _estimated(fit):
            levels = re.findall(r"\[(.*?)\]", _row_of(name))
            estimated[-1].setdefault(_term_of(name), set()).update(levels)
            known.setdefault(_term_of(name), set()).update(levels)
    return [
        {term: ", ".join(sorted(known[term] - levels)) for term, levels in each.items()}
        for each in estimated
    ]


def _estimated(fit: Any) -> list[str]:
    """The parameters that have an estimate. Those of statsmodels may include variances."""
    if isinstance(fit, RegressionResults):
        return list(compress(fit._effect_names(), fit.effects["bse"].notna()))
    if np.ndim(fit.params) == 2:  # A column for each class.
        return [f"{k}:{name}" for name in fit.model.exog_names for k in pd.DataFrame(fit.params)]
    names = getattr(fit.params, "index", getattr(fit.model.data, "param_names", None))
    return list(map(str, fit.model.exog_names if names is None else names))


def _cells(fit: Any, float_format: str, stars: bool) -> dict[str, tuple[str, str]]:
    def marks(pvalue: float) -> str:
        return "*" * sum(pvalue < level for level in _STARS) * stars

    if not isinstance(fit, RegressionResults):
        numbers = (np.ravel(each) for each in (fit.params, fit.bse, fit.pvalues))
        return {
            name: (float_format % value + marks(p), f"({float_format % error})")
            for name, value, error, p in zip(_estimated(fit), *numbers, strict=True)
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


def _term_of(name: str) -> str:
    return re.sub(r"\[.*?\]", "", _row_of(name))


def _if_linear(fit: Any) -> Any:
    return (
        fit
        if not isinstance(fit, RegressionResults) or "R-squared" in fit._family.figures
        else None
    )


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
