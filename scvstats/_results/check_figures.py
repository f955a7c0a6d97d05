"""The figures by which a reader checks a regression: its residuals, and each column by itself."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._arguments import check_count, check_fraction
from scvstats._inference.diagnostics import cooks_distances
from scvstats._report import check_plots
from scvstats._results.fitted import FittedResults


def residuals(fit: FittedResults, ax: Axes | None, n_labels: int = 3) -> Axes:
    """The residuals against the fitted values, with the rows of largest Cook's distance named."""
    training, family = fit._rows_for("This plot"), fit._family
    sample, (_, eta) = training.sample, fit._linear(None, "raise")
    working = family.working(sample.likelihood, eta)
    distances = cooks_distances(sample, fit._predictor, working, fit._diagnostics.dispersion)

    fitted = family.mean(eta) if family.has_intercept else eta + fit._origin
    resid, ylabel = family.residuals(sample.y, sample.row_weights, eta), family.residual
    if family.has_dispersion:  # Counts vary more as their mean grows, which would hide all else.
        resid = working.resid / np.sqrt(family.residual_variances(sample.row_weights))
        ylabel = "Pearson residual"

    count = check_count("n_labels", n_labels, 0)
    rows = np.argsort(-distances, kind="stable")[:count]
    worst = np.abs(resid[:, rows]).argmax(axis=0)
    named = pd.DataFrame({"x": fitted[worst, rows], "y": resid[worst, rows]}, training.index[rows])
    weights = np.tile(sample.row_weights, len(eta))
    return check_plots.residuals(
        ax, fitted.ravel(), resid.ravel(), weights, named, _fitted_label(fit), ylabel
    )


def _fitted_label(fit: FittedResults) -> str:
    family, classes = fit._family, fit.model.classes
    if not family.has_intercept:
        return f"Linear predictor ({family.predictor})"
    if classes:
        return f"Fitted chance of {'each class' if family.n_predictors > 1 else classes[1]}"
    return "Fitted share" if family.name == "binomial" else f"Fitted {fit.model.endog_names}"


def volcano(
    fit: FittedResults,
    ax: Axes | None,
    fdr: float = 0.05,
    n_labels: int = 8,
    standardized: bool = True,
) -> Axes:
    """Each column's effect by itself against its p-value."""
    frame, family = fit.univariate, fit._family
    names = frame.index.get_level_values(-1)
    steps = fit._described.loc[names, "step"].to_numpy() if standardized else 1
    frame = frame.assign(effect=frame["estimate"] * steps, selected=names.isin(fit.selected))
    if classes := fit._predictor_names:
        frame.index = pd.Index([f"{name} [{other} vs {classes[0]}]" for other, name in frame.index])
    scale = f"Log {family.ratio}" if family.ratio else f"Change in {fit.model.endog_names}"
    scale = f"{scale}, per {'SD' if standardized else 'unit'} or level"
    return check_plots.volcano(
        ax, frame.dropna(), scale, check_fraction("fdr", fdr), check_count("n_labels", n_labels, 0)
    )
