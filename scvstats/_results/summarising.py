"""The parts of a regression's summary that do not depend on its method."""

import numpy as np
import pandas as pd

from scvstats._inference.infer import DOUBLE_SELECTION, FULL_MODEL
from scvstats._report.names import member_list
from scvstats._report.numbers import significant
from scvstats._report.regression import Details, RegressionSummary, SummaryOptions
from scvstats._report.regression_notes import cautions, dilution_note, hazards_note, procedure_note
from scvstats._report.tables import rounded
from scvstats._results.fitted import FittedResults
from scvstats._results.shown import Shown
from scvstats._selection.clustering.partition import members_of


def shared_parts(shown: Shown, yname: str | None, options: SummaryOptions) -> RegressionSummary:
    """All but the method's own tables. A result without findings shows its tests instead."""
    fit = shown.fit
    is_classical = fit._is_classical
    findings = None if is_classical else shown.findings
    with_details = not is_classical and (options.is_detailed or findings is None)
    own = np.arange(len(shown.columns)) if is_classical else fit._kept
    kept = shown.own_effects(own, per_sd=False, with_joint_tests=True)
    if is_classical and fit.model.has_intercept and fit._tests.procedure == FULL_MODEL:
        kept = pd.concat([shown.intercepts(), kept], ignore_index=True)
    return RegressionSummary(
        formula=fit.model.formula,
        family=fit._family,
        classes=fit._predictor_names,
        facts=_facts(fit, yname, is_classical),
        figures=_figures(fit),
        columns=shown.columns,
        kept=kept,
        findings=findings,
        details=_details(shown) if with_details else None,
        model_pvalue=fit.model_pvalue,
        is_classical=is_classical,
        cancels=not is_classical and shown.cancels,
        notes=_notes(
            shown, findings, shows_intervals=with_details or len(kept) > 0, options=options
        ),
        options=options,
    )


def _facts(fit: FittedResults, yname: str | None, is_classical: bool) -> dict[str, object]:
    """The response and the rows."""
    model, counts, p = fit.model, fit._diagnostics.counts, len(fit.model.blueprint.names)
    response, rows, classes = yname or str(model.endog_names), f"{fit.nobs:,}", model.classes or []
    if len(classes) == len(counts) == 2:
        response += f", {classes[1]} vs {classes[0]}"
        rows += f" ({counts[1]:,} {'are ' * (not isinstance(classes[1], str))}{classes[1]})"
    elif len(counts) == 2:
        rows += f" ({counts[1]:,} events)"
    elif len(counts) and not fit._family.is_ordered:
        response += f", {len(classes)} classes"
    facts: dict[str, object] = {"Response": response}
    if fit._family.is_ordered:
        facts["Levels"] = f"{len(classes)}, {classes[0]} to {classes[-1]}"
    facts["Rows"] = rows
    if model.n_dropped:
        facts["Rows dropped"] = f"{model.n_dropped:,}"
    predictors = f"{p:,}"
    if not is_classical and 0 < fit._n_clusters < p - len(fit._kept):
        kept = f"{len(fit._kept):,} kept, " * (len(fit._kept) > 0)
        plural = "s" * (fit._n_clusters > 1)
        predictors += (
            f" ({kept}{fit._n_clusters:,} cluster{plural})"
            if kept
            else f", in {fit._n_clusters:,} cluster{plural}"
        )
    return facts | model.row_facts | {"Predictors": predictors}


def _figures(fit: FittedResults) -> dict[str, object]:
    """The figures by which the family describes a fit, under their labels."""
    found, shown = fit._diagnostics, {}
    for figure in fit._family.figures:
        match figure:
            case "R-squared":
                shown["R-squared, in sample"] = rounded(max(fit.rsquared, 0))
            case "residual SD":
                shown["Residual SD"] = significant(fit.scale**0.5)
            case "ranking" if not np.isnan(found.concordance):
                shown[f"{fit._family.ranking}, in sample"] = rounded(found.concordance)
            case "ranking" | "deviance explained":
                shown["Deviance explained"] = rounded(max(fit.rsquared, 0))
            case "dispersion":
                shown["Dispersion"] = significant(found.dispersion)
    return dict(shown)


def _details(shown: Shown) -> Details:
    """Every cluster and column, those with the least adjusted p-values first."""
    fit = shown.fit
    clusters = pd.DataFrame(
        {
            "columns": pd.Series(
                members_of(fit._grouping.labels)[: fit._n_clusters], dtype=object
            ).to_numpy(),
            "inclusion": np.nan if fit._inclusion is None else fit.cluster_inclusion,
            "adjusted_pvalue": fit.cluster_pvalues,
        }
    )
    effects = shown.own_effects(
        np.flatnonzero(~shown.columns["kept"]), per_sd=True, with_joint_tests=False
    )
    return Details(
        clusters.sort_values(
            ["adjusted_pvalue", "inclusion"], ascending=[True, False], kind="stable"
        ),
        effects.sort_values("pvalue", kind="stable"),
    )


def _notes(
    shown: Shown, findings: pd.DataFrame | None, shows_intervals: bool, options: SummaryOptions
) -> list[str]:
    """Only what is news about this fit."""
    fit, columns = shown.fit, shown.columns
    row_labels = None if fit._training is None else fit._training.index
    named = columns.rename(index=shown.renamed)
    notes = [*fit.model.notes, *cautions(fit._family, fit._diagnostics, named, row_labels)]
    if (tests := fit._hazard_tests) is not None:
        notes += hazards_note(tests, shown.renamed)
    if findings is not None:
        reported = np.concatenate([fit._terms.columns, *findings["columns"]])
        confirmed = np.flatnonzero((columns["adjusted_pvalue"] < options.alpha) & ~columns["kept"])
        if len(further := np.setdiff1d(confirmed, reported)):
            notes.append(
                f"Also at adjusted p < {options.alpha:g}, though in neither table: "
                f"{member_list(columns, further)}."
            )
    elif not fit._is_classical:
        notes.append("This result was saved without its rows before there were findings.")
    if shows_intervals:
        notes += dilution_note(fit._family, float(fit._estimates.coefficients.dilution.max()))
    procedures = fit._tests.procedure, fit._estimates.procedure
    usual = {FULL_MODEL} if fit._is_classical else {FULL_MODEL, DOUBLE_SELECTION}
    if not usual.issuperset(procedures) or (options.is_detailed and not fit._is_classical):
        notes.append(procedure_note(*procedures))
    return notes
