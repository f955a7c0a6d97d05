"""What every regression result has: coefficients, predictions, and inference after selection."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._arrays import Floats
from scvstats._core.bootstrap import bootstrap
from scvstats._core.multisplit import SplitTests, multisplit
from scvstats._core.parallel import Runner
from scvstats._core.resample import Sample
from scvstats._core.terms import Selector, TermModel
from scvstats._formula.wording import listing
from scvstats._results.archive import saved_as
from scvstats._results.base import Results
from scvstats._results.prediction import Prediction, half_width
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from scvstats._report.summary import Summary
    from scvstats._results.regression_summary import RegressionSummary


_MAX_COVARIANCE = 5_000


@saved_as("resampling")
@dataclass(frozen=True)
class Resampling:
    """How p-values and standard errors will be computed when they are first asked for."""

    runner: Runner
    n_splits: int
    n_boot: int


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
        residual, total = self._sums_of_squares()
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
        return self._sums_of_squares()[0] / self.df_resid

    @property
    def pvalues(self) -> pd.Series:
        """Multi-split p-values, valid after selection and adjusted over all columns.

        Each tests the terms that contain the column. The intercept is not tested, and is NaN.
        """
        return self._labelled(np.append(np.nan, self._split_tests().column_pvalues()))

    @property
    def model_pvalue(self) -> float:
        """A multi-split test of whether the predictors bear on the response at all."""
        return self._split_tests().model_pvalue()

    @property
    def bse(self) -> pd.Series:
        """Standard errors from a bootstrap of the whole procedure, selection included."""
        return self._labelled(self._draws().std(axis=0, ddof=1))

    @property
    def tvalues(self) -> pd.Series:
        """``params / bse``. The p-values do not come from these."""
        return self.params / self.bse

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Each coefficient plus or minus t times ``bse``, in columns 0 and 1."""
        margin = half_width(check_fraction("alpha", alpha), self._interval_df()) * self.bse
        return pd.DataFrame({0: self.params - margin, 1: self.params + margin})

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
        draws = self._draws()[:, known.get_indexer(names) + (len(known) < self._draws().shape[1])]
        return pd.DataFrame(np.atleast_2d(np.cov(draws, rowvar=False)), names, names)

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
        mean, draws = self.terms.predict(x), self._draws()
        deviations = (draws - draws.mean(axis=0)) / np.sqrt(len(draws) - 1)
        se = np.empty(len(x))
        for start in range(0, len(x), 10_000):
            rows = slice(start, start + 10_000)
            # A missing value that the model does not use may still matter to a replicate.
            filled = np.where(np.isnan(x[rows]), self._column_moments()[0], x[rows])
            se[rows] = np.linalg.norm(deviations[:, 0] + filled @ deviations[:, 1:].T, axis=1)
        se[np.isnan(mean)] = np.nan
        return Prediction(mean, se, self.scale, self._interval_df(), index)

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
        from scvstats._results.regression_summary import RegressionSummary

        return self._summarise(
            RegressionSummary(self, yname, xname, title, alpha, max_rows, intervals)
        )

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

    def _without_data(self) -> Self:
        self._sums_of_squares(), self._column_moments(), self._split_tests(), self._draws()
        self._interval_df()
        return super()._without_data()

    def _split_tests(self) -> SplitTests:
        plan = self.resampling
        return self._remember(
            "split_tests", lambda s: multisplit(self._selector(), s, plan.n_splits, plan.runner)
        )

    def _draws(self) -> Floats:
        plan = self.resampling
        return self._remember(
            "bootstrap", lambda s: bootstrap(self._selector(), s, plan.n_boot, plan.runner)
        )

    def _sums_of_squares(self) -> tuple[float, float]:
        def compute(sample: Sample) -> tuple[float, float]:
            resid = sample.y - self.terms.predict(sample.x)
            total = sample.y - sample.y.mean() * self.model.blueprint.intercept
            return float(resid @ resid), float(total @ total)

        return self._remember("sums_of_squares", compute)

    def _column_moments(self) -> tuple[Floats, Floats]:
        return self._remember(
            "column_moments", lambda s: (s.x.mean(axis=0), s.x.std(axis=0, ddof=1))
        )

    def _interval_df(self) -> int:
        return self._remember("interval_df", lambda s: min(self.df_resid, s.n_subjects - 1))

    def _labelled(self, values: Floats) -> pd.Series:
        """``values`` start with the intercept's, which a model without one drops."""
        names = self.model.exog_names
        return pd.Series(values[-len(names) :], names)
