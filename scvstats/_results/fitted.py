"""A regression's model: its coefficients, its predictions, and how well they fit."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from scvstats._arguments import check_choice
from scvstats._arrays import Floats, Ints
from scvstats._caller import give_warnings
from scvstats._families.survival import Survival
from scvstats._formula.replay import NewRows, has_strata, replay_strata
from scvstats._inference.diagnostics import Diagnostics, diagnose
from scvstats._inference.infer import prediction_error
from scvstats._inference.leverage import Leverage
from scvstats._numerics.rounding import rounded_ends
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.prediction_error import PredictionError
from scvstats._results.findings import FindingResults
from scvstats._results.prediction import Prediction
from scvstats._results.records import stored
from scvstats._results.variables import VariableResults
from scvstats._wording import listing
from scvstats.exceptions import ExtrapolationWarning, ScvstatsError


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FittedResults(FindingResults, VariableResults):
    """The part of ``RegressionResults`` that predicts a response through linear predictors."""

    @property
    def params(self) -> Any:
        """The intercept, then every design column's coefficient in its own units (0 if unused).

        They are on the scale of the linear predictor. Several classes have a column each. Where
        there are curves these are the straight parts only, and ``predict`` adds the rest.
        """
        names = self.model.exog_names
        values = self._predictor.params(len(self.model.blueprint.names))[-len(names) :]
        return self._labelled(values.T, names, self._predictor_names)

    @property
    def thresholds(self) -> pd.Series:
        """The cuts between ordered levels, as in R's ``polr``.

        The log odds of a level or a lower one are its threshold less the linear predictor.
        """
        if not self._family.is_ordered:
            raise ScvstatsError("thresholds needs an ordered response, or family='ordinal'.")
        names = [f"{low}|{high}" for low, high in pairwise(self.model.classes or ())]
        return pd.Series(self._thresholds + self._origin, names, name="threshold")

    @property
    def selected(self) -> list[str]:
        """The design columns that the model uses."""
        return self._names(self._terms.columns)

    @property
    def fittedvalues(self) -> Any:
        """``predict`` for the rows used."""
        self._rows_for("fittedvalues")
        return self.predict()

    @property
    def resid(self) -> Any:
        """The response less the fitted values; for survival, martingale residuals.

        For ordered levels, it is the chance of a lower level than the row's less that of a higher.
        """
        sample = self._rows_for("resid").sample
        rows, eta = self._linear(None, "raise")
        resid = self._family.residuals(sample.y, sample.row_weights, eta)
        return self._labelled(resid, rows.labels, self._predictor_names)

    @property
    def deviance(self) -> float:
        """On the rows used: the RSS for the Gaussian, and -2 ln(partial likelihood) for Cox.

        With ``groups`` the RSS weighs the rows as the fit did.
        """
        return self._diagnostics.deviance

    @property
    def null_deviance(self) -> float:
        """That of the intercept and the offset alone."""
        return self._diagnostics.null_deviance

    @property
    def rsquared(self) -> float:
        """The share of deviance explained on the rows used, which flatters any selected model."""
        least = self._diagnostics.saturated
        if len(self._predictor.columns) == 0:
            return 0.0
        return 1 - (self.deviance - least) / (self.null_deviance - least)

    @property
    def rsquared_adj(self) -> float:
        """``rsquared`` adjusted for the number of terms, though not for their selection."""
        return 1 - (1 - self.rsquared) * (self.nobs - self.model.has_intercept) / self.df_resid

    @property
    def df_model(self) -> int:
        """The number of terms, not counting the intercept."""
        return len(self._terms.effects)

    @property
    def df_resid(self) -> int:
        """Rows less terms and intercept."""
        return max(self.nobs - self.df_model - self.model.has_intercept, 1)

    @property
    def scale(self) -> float:
        """The residual variance, Pearson's dispersion of counts, or else 1."""
        found = self._diagnostics
        mean_square = found.deviance / found.mean_weight / self.df_resid
        return self._family.scale(found.dispersion, mean_square)

    def predict(self, exog: Any = None, which: str = "mean", *, unseen: str = "raise") -> Any:
        """One prediction per row of ``exog`` (default: the rows used), matching columns by name.

        The "mean" is a probability, an expected count, a hazard relative to that of the average
        row, or a frame of class probabilities. "linear" is the linear predictor, offset included.

        A row gets NaN if it lacks a value that the model uses and does not fill. A factor level
        or stratum that the fit did not see is an error, or counts as missing with ``unseen="nan"``.
        """
        check_choice("which", which, ("mean", "linear"))
        rows, linear = self._linear(exog, unseen)
        if exog is not None and has_strata(self.model.blueprint, exog):
            linear[:, self._strata(exog, unseen) < 0] = np.nan
        if which == "linear":
            return self._labelled(linear + self._origin, rows.labels, self._predictor_names)
        classes = self.model.classes if self._family.is_ordered else self._predictor_names
        means = self._family.predicted(linear, self._thresholds)
        return self._labelled(means, rows.labels, classes or [])

    def get_prediction(self, exog: Any = None, *, unseen: str = "raise") -> Prediction:
        """Predictions, whose ``summary_frame`` has intervals that hold after selection."""
        if (error := self._prediction_error) is None:
            raise ScvstatsError(
                "There are no intervals for several classes at once. Use predict, or "
                "fit one class against the rest."
            )
        rows, (linear,) = self._linear(exog, unseen)
        centre, errors = error.at(rows.x, self._column_moments[0])
        centre += rows.offset
        if self._terms.curves:  # The model is off by as much again as it differs from the average.
            centre, errors = linear, np.hypot(errors, linear - centre)
        errors[np.isnan(linear)] = np.nan
        return Prediction(linear, centre, errors, error.noise, error.df, self._family, rows.labels)

    @property
    def _is_classical(self) -> bool:
        """Whether nothing was selected or shrunk."""
        return len(self._kept) == len(self.model.blueprint.names)

    @property
    def _predictor(self) -> TermModel:
        """The model behind ``params`` and ``predict``."""
        return self._terms

    def _compared_params(self) -> Floats:
        """``params`` in the order of ``effects``: each class against the first."""
        values = np.atleast_2d(self.params.to_numpy().T)
        return np.ravel(self._family.compared(values))

    def _compared_slopes(self) -> Floats:
        """The columns' coefficients, with a row for each comparison."""
        by_comparison = self._compared_params().reshape(self._family.effects_per_column, -1)
        return by_comparison[:, -len(self.model.blueprint.names) :]

    def _means_or_chances(self, exog: Any, *, unseen: str = "raise") -> Any:
        """``predict`` in any stratum, but for classes always a frame with a column for each."""
        rows, eta = self._linear(exog, unseen)
        means = self._family.predicted(eta, self._thresholds)
        if self.model.classes is None:
            return self._labelled(means, rows.labels, [])
        return self._labelled(self._family.chances(means), rows.labels, self.model.classes)

    def _column_facts(self) -> pd.DataFrame:
        """By design column. ``per_sd`` is the coefficient per SD; of classes, the largest."""
        blueprint, positions = self.model.blueprint, np.arange(len(self.model.blueprint.names))
        slopes = self._compared_slopes()
        facts = {
            "term": blueprint.terms,
            "cluster": self._grouping.labels + 1,
            "per_sd": slopes[np.abs(slopes).argmax(axis=0), positions] * self._column_moments[1],
            "selected": np.isin(positions, self._terms.columns),
            "kept": np.isin(positions, self._kept),
        }
        return pd.DataFrame(facts, blueprint.names)

    @property
    def _origin(self) -> float:
        """What thresholds and their linear predictor gain when the columns are not centred."""
        if not self._family.is_ordered:
            return 0.0
        return float(self._predictor.at_origin[0] + self.model.blueprint.offset_origin)

    def _strata(self, exog: Any, unseen: str) -> Ints:
        """Each row's stratum, which is 0 if there are none, and -1 where it is not known."""
        if exog is not None:
            return replay_strata(self.model.blueprint, exog, unseen)
        y = self._rows_for("A value for each row used").sample.y
        strata = Survival(*y.T).strata
        return np.zeros(len(y), dtype=int) if strata is None else strata.astype(int)

    def _linear(self, exog: Any, unseen: str) -> tuple[NewRows, Floats]:
        model = self._predictor
        rows = self._design(exog, unseen, model.columns)
        if exog is not None:
            give_warnings(self._extrapolations(rows))
        return rows, model.predict(rows.x) + rows.offset

    def _extrapolations(self, rows: NewRows) -> list[ExtrapolationWarning]:
        """For new rows that are far out in one column, or else in the model's terms together."""
        model, (low, high), messages = self._predictor, self._reach, []
        used = rows.x.T[model.columns].T
        is_far = (used < low) | (used > high)
        if is_far.any():
            messages.append(
                f"{is_far.any(axis=1).sum():,} new rows lie far outside the training range of "
                f"{listing(self._names(model.columns[is_far.any(axis=0)]))}, so their predictions "
                "are extrapolations. Check their units."
            )
        if self._leverage is not None:
            is_odd = self._leverage.distances(self._terms.values(rows.x)) > self._leverage.limit
            if len(odd := rows.labels[is_odd & ~is_far.any(axis=1)]):
                messages.append(
                    f"{len(odd):,} new rows ({listing(list(map(str, odd)), 5)}) combine their "
                    "values as no training row does (high leverage), so their predictions are "
                    "extrapolations. Check them for a wrong cell."
                )
        return list(map(ExtrapolationWarning, messages))

    def _without_data(self) -> Self:
        error = self._prediction_error
        return (
            super()
            ._without_data()
            ._with(
                _prediction_error=error and error.without_rows(),
                _diagnostics=self._diagnostics.without_rows(),
            )
        )

    @stored
    def _thresholds(self) -> Floats:
        """On the scale of the model's own η, which is 0 for the average row."""
        if not self._family.is_ordered:
            return np.empty(0)
        sample, (_, eta) = self._sample, self._linear(None, "raise")
        return self._family.thresholds(sample.y, sample.row_weights, eta)

    @stored
    def _leverage(self) -> Leverage | None:
        """One term has no pattern but its range."""
        return Leverage.of(self._sample, self._terms) if self.df_model > 1 else None

    @stored
    def _prediction_error(self) -> PredictionError | None:
        if self._predictor_names or self._family.is_ordered:
            return None
        return prediction_error(self._sample, self._grouping, self._inference)

    @stored
    def _diagnostics(self) -> Diagnostics:
        return diagnose(self._sample, self._predictor, self.df_model)

    @stored
    def _reach(self) -> Floats:
        """For each column used, its range with as much again on either side."""
        ends = [
            (column.min(), column.max())
            for column in map(self._sample.x.T.__getitem__, self._predictor.columns)
        ]
        low, high = np.reshape(ends, (-1, 2)).T
        return rounded_ends(low, high, -1)

    def _bend_of(self, columns: Ints) -> pd.Series | None:
        """The model's curve along any of these columns, if one of them bends."""
        return None

    def _axis_name(self) -> str:
        return self._family.predictor.format(self.model.endog_names)
