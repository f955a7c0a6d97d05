"""What a regression result says of each column's and cluster's own effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._families.base import Family
from scvstats._families.reading import Level
from scvstats._formula.labels import describe_columns
from scvstats._inference.adjustment import simes
from scvstats._inference.effects import Effects
from scvstats._inference.infer import DOUBLE_SELECTION, Inference, infer
from scvstats._inference.records import Estimates, Tests
from scvstats._numerics.blocks import in_blocks
from scvstats._numerics.parallel import Runner
from scvstats._results import contrasts
from scvstats._results.base import Results
from scvstats._results.records import saved_as, stored
from scvstats._selection.clustering.grouping import Grouping, find_grouping
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

_MAX_COVARIANCE = 5_000  # 200 MB.
_ROWS_PER_CONSTRAINT = 10  # With fewer, a robust covariance is too noisy to invert.
_PROCEDURES = {DOUBLE_SELECTION: infer}


@saved_as("inference_settings")
@dataclass(frozen=True)
class InferenceSettings:
    """How tests and intervals will be computed when they are first asked for."""

    runner: Runner
    procedure: str = DOUBLE_SELECTION


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EffectResults(Results):
    """The part of ``RegressionResults`` that does not depend on what was selected."""

    _plan: InferenceSettings
    _family: Family
    _kept: Ints

    use_t = True

    @property
    def family(self) -> str:
        """The name of the response's family, as ``family=`` takes it."""
        return self.model.family

    @property
    def effects(self) -> pd.DataFrame:
        """A row per column, selected or not: its own effect, given all the others.

        ``pvalue`` goes with the 95% limits ``lower`` and ``upper``. ``adjusted_pvalue`` holds over
        all columns. With several classes there are such rows for each class against the first.
        """
        return self._effects(0.05)

    @property
    def bse(self) -> Any:
        """The standard errors of ``effects.estimate``."""
        return self._shaped(self._coefficients.errors)

    @property
    def tvalues(self) -> Any:
        """``effects.estimate / bse``."""
        return self._shaped(self._coefficients.values / self._coefficients.errors)

    @property
    def pvalues(self) -> pd.Series:
        """Whether each column has an effect of its own, adjusted over all but the kept ones.

        The intercept is not tested, and is NaN.
        """
        names = self.model.exog_names
        return pd.Series(self._tests.adjusted[-len(names) :], names, copy=True)

    @property
    def model_pvalue(self) -> float:
        """Whether any predictor that is not kept bears on the response at all."""
        return self._tests.model

    @property
    def term_pvalues(self) -> pd.Series:
        """For each term, such as a factor, the adjusted p-value of whether any column matters."""
        return pd.Series(self._tests.terms, self._term_names(), name="pvalue", copy=True)

    @property
    def clusters(self) -> pd.Series:
        """Each variable's cluster, numbered from 1 by relevance. Kept terms are in none."""
        clusters = self._by_variable(self._grouping.labels + 1, "cluster")
        return clusters[clusters <= self._n_clusters]

    @property
    def cluster_pvalues(self) -> pd.Series:
        """For each cluster, the adjusted p-value of whether any member matters."""
        return self._by_cluster(self._tests.clusters[: self._n_clusters], "pvalue")

    @property
    def cluster_effects(self) -> pd.DataFrame:
        """Each cluster's effect per SD of its principal component, given all else.

        The component rises with ``centre`` where ``direction`` is 1, and falls with it at -1.
        A factor has no component.
        """
        return self._cluster_effects(0.05)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Limits for each column's own effect, in columns 0 and 1."""
        return self._effects(alpha)[["lower", "upper"]].set_axis([0, 1], axis=1)

    def cov_params(self, column: Sequence[str] | None = None) -> pd.DataFrame:
        """The covariance of ``effects.estimate``, for the named columns (default: all)."""
        index = self._effect_index()
        known = index.get_level_values(-1)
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
        rows = np.arange(len(known)) if column is None else known.get_indexer_for(names)
        root = self._root
        covariance = root[:, rows].T @ root[:, rows]
        np.fill_diagonal(covariance, self._coefficients.errors[rows] ** 2)
        return pd.DataFrame(covariance, index[rows], index[rows])

    def t_test(self, r_matrix: Any) -> Any:
        """Test each constraint on the columns' own effects, as in ``"a = b"``. Not adjusted."""
        return contrasts.t_test(self._contrasts(r_matrix))

    def wald_test(self, r_matrix: Any, use_f: bool = True, scalar: bool = True) -> Any:
        """Test several constraints at once, as in ``wald_test("a = 0, b = 0")``."""
        return contrasts.wald_test(self._contrasts(r_matrix), use_f)

    def f_test(self, r_matrix: Any) -> Any:
        """``wald_test`` with the F distribution."""
        return self.wald_test(r_matrix)

    def _contrasts(self, hypothesis: Any) -> contrasts.Contrasts:
        return contrasts.Contrasts.of(
            hypothesis, self._effect_names(), self._coefficients, self._root, self._raw_pvalues
        )

    def _combined(self, rows: Floats, columns: Ints | None = None) -> contrasts.Contrasts:
        """These combinations of some columns (default: all), in one comparison after another."""
        count, width = self._tests.raw.shape
        columns = np.arange(width - 1) if columns is None else columns
        places = np.add.outer(np.arange(count) * width, columns + 1).ravel()
        matrix, estimates = np.kron(np.eye(count), rows), self._estimates
        return contrasts.Contrasts.from_matrix(
            matrix,
            np.zeros(len(matrix)),
            estimates.coefficients.ravel()[places],
            estimates.root[:, places],
            self._tests.raw.ravel()[places],
        )

    def _joint_pvalue(self, columns: Ints) -> float:
        """The unadjusted p-value of whether any of these columns matters.

        It is Wald's where the rows can bear that, and otherwise Simes's.
        """
        raw = self._tests.raw[:, columns + 1].ravel()
        if _ROWS_PER_CONSTRAINT * len(raw) > self.nobs:
            return float(simes(raw))
        each = self._combined(np.eye(len(columns)), columns)
        try:
            return float(contrasts.wald_test(each, use_f=True).pvalue)
        except ScvstatsError:  # There are too few subjects.
            return float(simes(raw))

    def _effects(self, alpha: float) -> pd.DataFrame:
        effects = self._coefficients
        lower, upper = effects.limits(check_fraction("alpha", alpha))
        columns = {
            "estimate": effects.values,
            "bse": effects.errors,
            "df": effects.df,
            "pvalue": self._raw_pvalues,
            "adjusted_pvalue": np.tile(self.pvalues, self._family.effects_per_column),
            "lower": lower,
            "upper": upper,
        }
        return pd.DataFrame(columns, self._effect_index())

    def _cluster_effects(self, alpha: float) -> pd.DataFrame:
        count, shown = self._family.effects_per_column, slice(self._n_clusters)
        effects, pvalues = self._estimates.clusters[:, shown].ravel(), self.cluster_pvalues
        lower, upper = effects.limits(alpha)
        columns = {
            "centre": self._names(self._grouping.centres[shown]) * count,
            "direction": self._estimates.directions[:, shown].ravel(),
            "size": np.tile(np.bincount(self._grouping.labels)[shown], count),
            "estimate": effects.values,
            "bse": effects.errors,
            "df": effects.df,
            "adjusted_pvalue": np.tile(pvalues, count),
            "lower": lower,
            "upper": upper,
        }
        return pd.DataFrame(columns, self._by_comparison(pvalues.index))

    @property
    def _shown(self) -> slice:
        """The coefficients of ``params`` among those of the records, which have an intercept."""
        return slice(0 if self.model.has_intercept else 1, None)

    @property
    def _coefficients(self) -> Effects:
        """The rows of ``effects``."""
        return self._estimates.coefficients[:, self._shown].ravel()

    @property
    def _raw_pvalues(self) -> Floats:
        return self._tests.raw[:, self._shown].ravel()

    @property
    def _root(self) -> Floats:
        """A root of the covariance of ``_coefficients``."""
        root = self._estimates.root
        if self.model.has_intercept:
            return root
        positions = np.arange(root.shape[1]).reshape(self._family.effects_per_column, -1)
        return root[:, positions[:, self._shown].ravel()]

    @property
    def _predictor_names(self) -> list[Level]:
        """The class of each linear predictor. A single one has no name, and no axis in a table."""
        return list(self.model.classes or ()) if self._family.n_predictors > 1 else []

    @staticmethod
    def _labelled(values: Floats, index: Any, classes: list[Level]) -> Any:
        """From a row for each of ``classes`` to a frame with a column for each, or to a Series."""
        return pd.DataFrame(values.T, index, classes) if classes else pd.Series(values[0], index)

    @staticmethod
    def _by_class(index: pd.Index, classes: list[Level]) -> pd.Index:
        """The index once for each of ``classes``, if there are any."""
        return pd.MultiIndex.from_product([classes, index]) if classes else index

    def _by_comparison(self, index: pd.Index) -> pd.Index:
        if classes := self._predictor_names[1:]:
            return self._by_class(index, classes).rename("class", level=0)
        return index

    def _effect_index(self) -> pd.Index:
        return self._by_comparison(pd.Index(self.model.exog_names))

    def _effect_names(self) -> list[str]:
        return [
            f"{name[0]}:{name[1]}" if isinstance(name, tuple) else name
            for name in self._effect_index()
        ]

    def _shaped(self, values: Floats) -> Any:
        """A Series by coefficient, or a frame with a column for each class after the first."""
        names = self.model.exog_names
        return self._labelled(
            values.reshape(-1, len(names)).copy(), names, self._predictor_names[1:]
        )

    def _term_names(self) -> pd.Index:
        return pd.Index(self.model.blueprint.terms, name="term").unique()

    @cached_property
    def _described(self) -> pd.DataFrame:
        """``describe_columns``, and the ``step`` in each that its effect is given for.

        That is one level, the gap between two values, or else an SD. A product's is the product of
        its numbers' own, since its SD would depend on where they have their origins.
        """
        blueprint = self.model.blueprint
        frame, pairs = describe_columns(blueprint), blueprint.two_values
        gaps = np.full(len(frame), np.nan) if pairs is None else pairs[1] - pairs[0]
        gaps[~frame["is_numeric"]] = 1
        steps, own = (
            np.where(np.isnan(gaps), self._column_moments[1], gaps),
            blueprint.numeric_columns(),
        )
        for block in blueprint.blocks:
            numbers = [own.get(k, ()) for k in block.variables if not blueprint.variables[k].levels]
            if len(block.variables) > 1 and all(len(columns) == 1 for columns in numbers):
                steps[block.positions[block.positions >= 0]] = np.prod([steps[j] for j in numbers])
        return frame.assign(step=steps)

    @cached_property
    def _term_numbers(self) -> Ints:
        """Each column's place among ``_term_names``."""
        return np.asarray(pd.factorize(pd.Index(self.model.blueprint.terms))[0])

    @cached_property
    def _n_clusters(self) -> int:
        return int(np.delete(self._grouping.labels, self._kept).max(initial=-1)) + 1

    @stored
    def _column_moments(self) -> tuple[Floats, Floats]:
        x, weights = self._sample.x, self._sample.row_weights
        means = weights @ x / weights.sum()
        parts = in_blocks(np.arange(x.shape[1]), len(x))
        squares = np.concatenate(
            [np.square(x.T[part] - means[part, None]) @ weights for part in parts]
        )
        return means, np.sqrt(squares / (weights.sum() - 1))

    @stored
    def _grouping(self) -> Grouping:
        return find_grouping(self._sample, self._runner)

    @cached_property
    def _inference(self) -> Inference:
        return _PROCEDURES[self._plan.procedure](
            self._sample, self._grouping, self._term_numbers, self._plan.runner
        )

    @stored
    def _tests(self) -> Tests:
        return self._inference.tests

    @stored
    def _estimates(self) -> Estimates:
        return self._inference.estimates

    def _without_data(self) -> Self:
        return super()._without_data()._with(_estimates=self._estimates.without_rows())
