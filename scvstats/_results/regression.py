"""What every regression result has: coefficients, predictions, and inference after selection."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from scvstats._arguments import check_count, check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._formula.wording import listing
from scvstats._inference.bootstrap import bootstrap
from scvstats._inference.multisplit import multisplit
from scvstats._inference.records import Estimates, PredictionError, Tests
from scvstats._numerics.parallel import Runner
from scvstats._numerics.terms import Selector, TermModel
from scvstats._results.base import Results
from scvstats._results.prediction import Prediction, half_width
from scvstats._results.records import saved_as, stored
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary

_MAX_COVARIANCE = 5_000  # 200 MB.


@saved_as("resampling")
@dataclass(frozen=True)
class Resampling:
    """How p-values and standard errors will be computed when they are first asked for."""

    procedure: str
    runner: Runner
    n_splits: int
    n_boot: int

    @classmethod
    def of(cls, runner: Runner, n_splits: int, n_boot: int) -> Self:
        """The plan for the user's arguments."""
        counts = check_count("n_splits", n_splits), check_count("n_boot", n_boot, 2)
        return cls("multi-split", runner, *counts)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegressionResults(Results):
    """The base of results that predict a number."""

    terms: TermModel
    resampling: Resampling

    use_t = True

    @property
    def params(self) -> pd.Series:
        """The intercept, then every design column's coefficient in its own units (0 if unused)."""
        return self._labelled(self.terms.params(len(self.model.blueprint.names)))

    @property
    def selected(self) -> list[str]:
        """The design columns that the model uses."""
        return self._names(self.terms.columns)

    @property
    def fittedvalues(self) -> pd.Series:
        """Predictions for the rows used."""
        training = self._training("fittedvalues")
        return pd.Series(self.terms.predict(training.sample.x), training.index)

    @property
    def resid(self) -> pd.Series:
        """The response less the fitted values."""
        return self._training("resid").sample.y - self.fittedvalues

    @property
    def rsquared(self) -> float:
        """The share of variance explained on the rows used, which flatters any selected model."""
        residual, total = self._sums_of_squares
        return 1 - residual / total if self.df_model else 0.0

    @property
    def rsquared_adj(self) -> float:
        """``rsquared`` adjusted for the number of terms, though not for their selection."""
        df_total = self.nobs - self.model.blueprint.intercept
        return 1 - (1 - self.rsquared) * df_total / self.df_resid

    @property
    def df_model(self) -> int:
        """The number of terms, not counting the intercept."""
        return len(self.terms.effects)

    @property
    def df_resid(self) -> int:
        """Rows less terms and intercept."""
        return max(self.nobs - self.df_model - self.model.blueprint.intercept, 1)

    @property
    def scale(self) -> float:
        """The residual variance."""
        return self._sums_of_squares[0] / self.df_resid

    @property
    def pvalues(self) -> pd.Series:
        """Multi-split p-values, valid after selection and adjusted over all columns.

        Each tests the terms that contain the column. The intercept is not tested, and is NaN.
        """
        return self._labelled(self._tests.adjusted)

    @property
    def model_pvalue(self) -> float:
        """A multi-split test of whether the predictors bear on the response at all."""
        return self._tests.model

    @property
    def bse(self) -> pd.Series:
        """Standard errors from a bootstrap of the whole procedure, selection included."""
        return self._labelled(self._estimates.errors)

    @property
    def tvalues(self) -> pd.Series:
        """``params / bse``. The p-values do not come from these."""
        return self.params / self.bse

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each coefficient plus or minus t times ``bse``, in columns 0 and 1.

        For a penalised fit one side also reaches as far as least squares would have moved it.
        """
        each = self._estimates
        margin = half_width(check_fraction("alpha", alpha), each.df) * each.errors
        lower = each.values - margin + each.stretch.clip(None, 0)
        upper = each.values + margin + each.stretch.clip(0)
        return pd.DataFrame({0: self._labelled(lower), 1: self._labelled(upper)})

    def cov_params(self, column: Sequence[str] | None = None) -> pd.DataFrame:
        """The bootstrap covariance of the named coefficients (default: all)."""
        known = pd.Index(self.model.exog_names)
        names = (
            known if column is None else pd.Index([column] if isinstance(column, str) else column)
        )
        if len(unknown := names.difference(known)):
            raise ScvstatsError(f"column names {listing(list(unknown))}, which params does not.")
        if len(names) > _MAX_COVARIANCE:
            raise ScvstatsError(
                f"A covariance of {len(names):,} coefficients is past the limit of "
                f"{_MAX_COVARIANCE:,}. Name those you need, as in cov_params(fit.selected)."
            )
        root = self._estimates.root[:, -len(known) :][:, known.get_indexer(names)]
        return pd.DataFrame(root.T @ root, names, names)

    def predict(self, exog: Any = None, *, unseen: str = "raise") -> pd.Series:
        """One prediction per row of ``exog`` (default: the rows used), matching columns by name.

        A row gets NaN if it lacks a value that the model uses. A factor level that the fit did
        not see is an error, or counts as missing with ``unseen="nan"``.
        """
        x, index = self._design(exog, unseen)
        return pd.Series(self.terms.predict(x), index)

    def get_prediction(self, exog: Any = None, *, unseen: str = "raise") -> Prediction:
        """Predictions with bootstrap standard errors; see its ``summary_frame``."""
        x, index = self._design(exog, unseen)
        mean, error = self.terms.predict(x), self._prediction_error
        se = np.where(np.isnan(mean), np.nan, error.of_means(x, self._column_moments[0]))
        return Prediction(mean, se, error.noise, error.df, index)

    def summary(
        self,
        yname: str | None = None,
        xname: list[str] | None = None,
        title: str | None = None,
        alpha: float = 0.05,
        *,
        max_rows: int | None = 20,
        intervals: bool = False,
    ) -> "Summary":
        """Tables to print, or to export with ``as_html``, ``as_latex`` or ``as_csv``.

        ``xname`` renames ``model.exog_names``, and ``max_rows`` caps the long tables.
        ``intervals`` adds ``bse`` and ``conf_int(alpha)``, which take ``n_boot`` further fits.
        """
        from scvstats._report.regression import RegressionSummary, shown_names

        alpha, model = check_fraction("alpha", alpha), self.model
        per_sd = self.params[model.blueprint.names] * self._column_moments[1]
        table = pd.DataFrame({"coef": self.params, "per SD": per_sd}).loc[model.exog_names]
        if intervals:
            limits = [f"[{alpha / 2:g}", f"{1 - alpha / 2:g}]"]
            table["std err"], table[limits] = self.bse, self.conf_int(alpha)
        parts = RegressionSummary(
            formula=model.formula,
            facts=self._row_facts() | ({"Dep. Variable": yname} if yname else {}),
            figures=(self.rsquared, np.sqrt(self.scale), self.model_pvalue),
            table=table.assign(**{"adj. p": self.pvalues}),
            selected=self.selected,
            units="original units" if model.blueprint.scores is None else "normal scores",
            notes=model.notes,
            n_splits=self.resampling.n_splits,
            names=shown_names(model.exog_names, xname),
            title=title,
            alpha=alpha,
            max_rows=max_rows,
        )
        return self._summarise(parts)

    @abstractmethod
    def _summarise(self, parts: "RegressionSummary") -> "Summary":
        """The method's own tables and notes, among the shared ones."""

    def _tidy(self) -> pd.DataFrame:
        """The columns with which every regression's ``tidy`` begins."""
        is_selected = np.isin(np.arange(len(self.model.blueprint.names)), self.terms.columns)
        frame = pd.DataFrame(
            {"term": self.model.blueprint.terms, "selected": is_selected},
            pd.Index(self.model.blueprint.names, name="variable"),
        )
        return frame.assign(coef=self.params, pvalue=self.pvalues)

    @abstractmethod
    def _selector(self) -> Selector:
        """The whole procedure, to be run again on resamples."""

    @property
    def _cluster_labels(self) -> Ints:
        return np.arange(len(self.model.blueprint.names))

    @stored
    def _tests(self) -> Tests:
        plan, terms = self.resampling, pd.factorize(pd.Index(self.model.blueprint.terms))[0]
        splits = multisplit(self._selector(), self._sample, plan.n_splits, plan.runner)
        adjusted = np.append(np.nan, splits.column_pvalues())
        sets = splits.set_pvalues(self._cluster_labels), splits.set_pvalues(terms)
        return Tests(plan.procedure, adjusted * np.nan, adjusted, *sets, splits.model_pvalue())

    @stored
    def _estimates(self) -> Estimates:
        plan, sample = self.resampling, self._sample
        draws = bootstrap(self._selector(), sample, plan.n_boot, plan.runner)
        values, root = self.terms.params(sample.x.shape[1]), draws - draws.mean(axis=0)
        df = np.full(len(values), min(self.df_resid, sample.n_subjects - 1.0))
        root /= np.sqrt(len(draws) - 1)
        return Estimates("bootstrap", values, df, root, self._shrinkage(), np.empty((0, 3)))

    @stored
    def _prediction_error(self) -> PredictionError:
        root, df = self._estimates.root, float(self._estimates.df[0])
        return PredictionError(np.arange(root.shape[1] - 1), root, 0, self.scale, df)

    def _shrinkage(self) -> Floats:
        return np.zeros(len(self.model.blueprint.names) + 1)

    @stored
    def _sums_of_squares(self) -> tuple[float, float]:
        sample = self._sample
        resid = sample.y - self.terms.predict(sample.x)
        total = sample.y - sample.y.mean() * sample.intercept
        return float(resid @ resid), float(total @ total)

    @stored
    def _column_moments(self) -> tuple[Floats, Floats]:
        return self._sample.x.mean(axis=0), self._sample.x.std(axis=0, ddof=1)

    def _labelled(self, values: Floats) -> pd.Series:
        """``values`` start with the intercept's, which a model without one drops."""
        names = self.model.exog_names
        return pd.Series(values[-len(names) :], names)
