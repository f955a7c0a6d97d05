"""Supervised variable clustering: the result."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._numerics.term_model import TermModel
from scvstats._results.base import Plots
from scvstats._results.records import saved_as, stored
from scvstats._results.regression import RegressionResults
from scvstats._scv.clusters import Clustered
from scvstats._scv.latent_fit import fit_in_statsmodels
from scvstats._scv.numerics.model import Terms
from scvstats._selection.clustering.grouping import Grouping
from scvstats._selection.scan import Scan

if TYPE_CHECKING:
    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary
    from scvstats._results.shown import Shown

saved_as("scv_scan")(Scan)
saved_as("scv_terms")(Terms)

# In t_test("2 = 0") a term called 2 would be taken for the number, or the number for the term.
_AMBIGUOUS_NAME = re.compile(r"LV\d+|[-+.\d]+([eE][-+]?\d+)?")


@saved_as("scv")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SCVResults(RegressionResults, Clustered):
    """The result of :func:`scv_gs` or :func:`scv_lv`.

    ``linkage`` is scv_lv's first tree in SciPy's format. Its leaves are the variables that are
    neither kept nor factors or splines, and last the response.
    """

    _scan: Scan
    _chosen: Terms
    _level_names: list[str]
    _averaged: TermModel | None
    linkage: Floats | None

    @cached_property
    def latent_fit(self) -> Any:
        """The statsmodels result on the chosen terms, for diagnostics.

        Its p-values take the selection as given, so they are too small; ``pvalues`` are not.
        Single variables are centred and keep their units. With ``groups``, errors are clustered,
        and a Gaussian fit is to the whitened rows.
        """
        training, names = (
            self._rows_for("latent_fit"),
            self._labels(self._chosen.clusters, self._chosen.variables),
        )
        exog = pd.DataFrame(self._terms.values(training.sample.x), training.index, names)
        return fit_in_statsmodels(training.sample, exog, self.model.endog_names)

    @property
    def term_table(self) -> pd.DataFrame:
        """A row per term of the scan's model. ``std_err`` and ``t`` take the selection as given.

        ``variable`` is the name of a single column or level, and missing for a whole cluster. The
        p-values are the column's own or the cluster's, and hold after selection.
        """
        clusters, variables = self._chosen.clusters, self._chosen.variables
        frame = self._terms_by_kind()
        frame["std_err"] = self._term_errors
        frame["t"] = frame["coef"] / frame["std_err"] if "coef" in frame else np.nan
        is_column = (variables >= 0) & (variables < len(self._clustering.labels))
        own = self._tests.adjusted[variables * is_column + 1]
        return frame.assign(
            adjusted_pvalue=np.where(is_column, own, self._tests.clusters[clusters]),
            cluster_pvalue=self._tests.clusters[clusters],
        )

    def _terms_by_kind(self) -> pd.DataFrame:
        names, effects = [*self.model.blueprint.names, *self._level_names], self._terms.effects
        headings = [f"coef[{name}]" for name in self._predictor_names] or ["coef"]
        coefficients = dict(zip(headings, effects.T, strict=True))
        return pd.DataFrame(
            {
                "cluster": self._chosen.clusters + 1,
                "variable": [names[j] if j >= 0 else None for j in self._chosen.variables],
                **coefficients,
            },
            pd.Index(self._labels(self._chosen.clusters, self._chosen.variables), name="term"),
        )

    def _labels(self, clusters: Ints, variables: Ints) -> list[str]:
        """A cluster that is one column or one term goes by that name."""
        blueprint, sizes = self.model.blueprint, np.bincount(self._clustering.labels)
        names, labels = [*blueprint.names, *self._level_names], []
        for k, j in zip(clusters, variables, strict=True):
            centre = self._clustering.centres[k]
            name = names[j] if j >= 0 else names[centre] if sizes[k] == 1 else None
            if (
                name is None
                and {blueprint.terms[m] for m in np.flatnonzero(self._clustering.labels == k)}
                == {blueprint.terms[centre]}
                and k not in self._chosen.clusters[self._chosen.variables < 0]
            ):
                name = blueprint.terms[centre]
            labels.append(
                f"LV{k + 1}"
                if name is None
                else f"`{name}`"
                if _AMBIGUOUS_NAME.fullmatch(name)
                else name
            )
        return labels

    @property
    def _predictor(self) -> TermModel:
        return self._terms if self._averaged is None else self._averaged

    @property
    def _grouping(self) -> Grouping:
        return Grouping(self._clustering.labels, self._clustering.centres)

    @stored
    def _term_errors(self) -> Floats:
        sample, effects = self._sample, self._terms.effects
        if self._family.is_least_squares:
            return np.asarray(self.latent_fit.bse)[1:]
        if self._predictor_names:
            return np.full(len(effects), np.nan)
        linear = sample.linearised(self._terms.predict(sample.x)[0] + sample.shift)
        z = linear.embed(self._terms.values(sample.x).T)
        return np.asarray(np.linalg.norm(np.linalg.pinv(z), axis=0) * max(self.scale, 1) ** 0.5)

    def _own_columns(self) -> Any:
        return self._membership().assign(
            **{} if self._averaged is None else {"inclusion": self.inclusion}
        )

    def _summarise(self, parts: "RegressionSummary", shown: "Shown") -> "Summary":
        from scvstats._scv.summary import scanned_terms, summarise

        terms = scanned_terms(shown, self._terms, self._chosen, self._clustering, self._level_names)
        return summarise(parts, self._settings, self._clustering, terms, self._averaged is not None)

    def _plots(self) -> Plots:
        from scvstats._scv import plots

        response, scan, facts = self._axis_name(), self._scan, self._column_facts()
        used = facts[facts["selected"] & ~facts["kept"]].sort_values("cluster", kind="stable")
        kinds = dict(self._cluster_plots())
        kinds["coefficients"] = lambda ax: plots.coefficients(
            ax, used["per_sd"], used["cluster"], response
        )
        kinds["scan"] = lambda ax: plots.forward_scan(
            ax, scan.criteria, self._labels(scan.clusters, scan.variables), scan.kept
        )
        if (tree := self.linkage) is not None:
            leaves = self.clusters[self.clusters <= self.path["cluster"].max()]
            kinds["dendrogram"] = lambda ax: plots.dendrogram(
                ax, tree, leaves, str(self.model.endog_names)
            )
        if self._has_findings or self._averaged is not None:
            kinds["inclusion"] = lambda ax: plots.inclusion(
                ax, self.cluster_inclusion, self.inclusion, self.clusters
            )
        shared = dict(super()._plots())
        return ({"findings": shared["findings"]} if self._has_findings else {}) | kinds | shared
