"""Supervised variable clustering: the result."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._numerics.partition import members_of
from scvstats._numerics.standardise import standardise
from scvstats._numerics.terms import Selector
from scvstats._results.base import Plots
from scvstats._results.records import saved_as, stored
from scvstats._results.regression import RegressionResults
from scvstats._scv.numerics.fit import Clustering, SCVSettings, select_terms
from scvstats._scv.numerics.latent import next_closest, pca_latents, top_two_eigenvalues
from scvstats._scv.numerics.scan import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary

saved_as("scv_settings")(SCVSettings)
saved_as("scv_clustering")(Clustering)
saved_as("scv_scan")(Scan)

# In t_test("2 = 0") a term called 2 would be taken for the number, or the number for the term.
_AMBIGUOUS_NAME = re.compile(r"LV\d+|[-+.\d]+([eE][-+]?\d+)?")


@saved_as("scv")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SCVResults(RegressionResults):
    """The result of :func:`scv_gs` or :func:`scv_lv`.

    ``linkage`` is scv_lv's first tree in SciPy's format, with the response as its last leaf.
    """

    settings: SCVSettings
    clustering: Clustering
    scan: Scan
    linkage: Floats | None

    @property
    def clusters(self) -> pd.Series:
        """Each variable's cluster, numbered from 1 by relevance to the response."""
        return self._by_variable(self.clustering.labels + 1, "cluster")

    @property
    def weights(self) -> pd.Series:
        """Each standardised variable's weight in its cluster, whose weights have unit length."""
        return self._by_variable(self.clustering.weights, "weight")

    @property
    def latent(self) -> pd.DataFrame:
        """The latent variables ``LV1`` to ``LVK`` on the rows used, each with variance 1."""
        return self.transform(None)

    def transform(self, new: Any, *, unseen: str = "raise") -> pd.DataFrame:
        """The latent variables of new rows."""
        x, index = self._design(new, unseen)
        scores = self.clustering.scores(x)
        return pd.DataFrame(scores, index, [f"LV{k + 1}" for k in range(scores.shape[1])])

    @property
    def path(self) -> pd.DataFrame:
        """The tuning trace: a row per threshold, per alpha, or per merge with the response."""
        return pd.DataFrame(self.clustering.path)

    @property
    def cluster_table(self) -> pd.DataFrame:
        """A row per cluster. ``explained`` and ``correlation`` (with y) are its first PC's."""
        clustering, names = self.clustering, self.model.blueprint.names
        sizes = np.bincount(clustering.labels)
        eigenvalues = self._eigenvalues
        return pd.DataFrame(
            {
                "centre": [names[j] for j in clustering.centres],
                "size": sizes,
                "explained": np.bincount(clustering.labels, clustering.own_rsquared) / sizes,
                "correlation": clustering.response_correlations,
                "eigenvalue_1": eigenvalues[:, 0],
                "eigenvalue_2": eigenvalues[:, 1],
                "members": [[names[j] for j in each] for each in members_of(clustering.labels)],
            },
            pd.RangeIndex(1, len(sizes) + 1, name="cluster"),
        )

    @property
    def cluster_pvalues(self) -> pd.Series:
        """For each cluster, an adjusted multi-split p-value of whether any member matters."""
        return self._by_cluster(self._tests.clusters, "pvalue")

    @cached_property
    def latent_fit(self) -> Any:
        """The statsmodels OLS result on the chosen terms, for tests and diagnostics.

        Its p-values take the selection as given, so they are too small; ``pvalues`` are not.
        Single variables are centred and keep their units. With ``groups``, errors are clustered.
        """
        from statsmodels.regression.linear_model import OLS

        training = self._training("latent_fit")
        sample, names = training.sample, self._step_names()
        exog = pd.DataFrame(
            self.terms.scores(sample.x), training.index, [names[k] for k in self.scan.kept]
        )
        exog.insert(0, "Intercept", 1.0)
        model = OLS(pd.Series(sample.y, training.index, name=self.model.endog_names), exog)
        # statsmodels would judge the rank from the raw columns, whose units may differ vastly.
        model.df_model, model.df_resid = float(self.df_model), float(self.df_resid)
        if sample.groups is None:
            return model.fit(method="qr")
        return model.fit("qr", "cluster", {"groups": sample.groups}, use_t=True)

    def tidy(self) -> pd.DataFrame:
        """A row per variable, with its R² on its cluster's first PC and on the next closest.

        ``ratio`` is (1 - own) / (1 - next), which is small for a variable that is well placed.
        """
        own = self.clustering.own_rsquared
        next_cluster, next_rsquared = self._next_closest
        frame = self._tidy().assign(
            cluster=self.clusters,
            weight=self.clustering.weights,
            r2_own=own,
            r2_next=next_rsquared,
            next_cluster=pd.arrays.IntegerArray(next_cluster + 1, np.isnan(next_rsquared)),
        )
        return frame.assign(ratio=(1 - frame["r2_own"]) / (1 - frame["r2_next"]))

    @property
    def term_table(self) -> pd.DataFrame:
        """A row per chosen term. ``std_err`` and ``t`` are ``latent_fit``'s; the p-values are not.

        ``variable`` is the column's name for a single variable, and missing for a whole cluster.
        """
        clusters, variables = (
            self.scan.clusters[self.scan.kept],
            self._step_variables()[self.scan.kept],
        )
        names, step_names = self.model.blueprint.names, self._step_names()
        cluster_pvalues = self.cluster_pvalues.to_numpy()[clusters]
        own_pvalues = self._tests.adjusted[variables + 1]
        frame = pd.DataFrame(
            {
                "cluster": clusters + 1,
                "variable": [names[j] if j >= 0 else None for j in variables],
                "coef": self.terms.effects,
                "std_err": self._term_errors,
                "pvalue": np.where(variables < 0, cluster_pvalues, own_pvalues),
                "cluster_pvalue": cluster_pvalues,
            },
            pd.Index([step_names[k] for k in self.scan.kept], name="term"),
        )
        frame.insert(4, "t", frame["coef"] / frame["std_err"])
        return frame

    def _selector(self) -> Selector:
        return partial(select_terms, self.settings)

    @property
    def _cluster_labels(self) -> Ints:
        return self.clustering.labels

    def _summarise(self, parts: "RegressionSummary") -> "Summary":
        from scvstats._scv.summary import summarise

        clusters = self.cluster_table.assign(pvalue=self.cluster_pvalues)
        return summarise(parts, self.settings, self.clustering, self.term_table, clusters)

    def _step_variables(self) -> Ints:
        """Each step's single variable, counting a cluster of one as such; otherwise -1."""
        is_alone = np.bincount(self.clustering.labels)[self.scan.clusters] == 1
        return np.where(is_alone, self.clustering.centres[self.scan.clusters], self.scan.variables)

    def _step_names(self) -> list[str]:
        names = self.model.blueprint.names
        return [
            f"LV{k + 1}"
            if j < 0
            else f"`{names[j]}`"
            if _AMBIGUOUS_NAME.fullmatch(names[j])
            else names[j]
            for k, j in zip(self.scan.clusters, self._step_variables(), strict=True)
        ]

    @stored
    def _term_errors(self) -> Floats:
        return np.asarray(self.latent_fit.bse)[1:]

    @stored
    def _eigenvalues(self) -> Floats:
        data = standardise(self._sample.x, self._sample.y)
        return top_two_eigenvalues(data.columns, self.clustering.labels)

    @stored
    def _next_closest(self) -> tuple[Ints, Floats]:
        data, labels = standardise(self._sample.x, self._sample.y), self.clustering.labels
        return next_closest(
            data.columns, labels, pca_latents(data.columns, data.response, labels).axes
        )

    def _plots(self) -> Plots:
        from scvstats._scv import plots

        response, scan = str(self.model.endog_names), self.scan
        effects = self.params.iloc[1:] * self._column_moments[1]
        used = self.clusters.iloc[self.terms.columns].sort_values(kind="stable")
        tuning = partial(plots.tuning_path, path=self.path)
        if self.settings.rule == "tree":
            tuning = partial(plots.homogeneity_drops, path=self.path, gamma=self.settings.cut or 0)
        kinds: dict[str, Callable[..., Axes]] = {
            "correlation": lambda ax: plots.correlation_map(
                ax, self._training("The correlation map").sample.x, self.clusters
            ),
            "coefficients": lambda ax: plots.coefficients(ax, effects[used.index], used, response),
            "tuning": tuning,
            "scan": lambda ax: plots.forward_scan(ax, scan.scores, self._step_names(), scan.kept),
        }
        if (tree := self.linkage) is not None:
            kinds["dendrogram"] = lambda ax: plots.dendrogram(ax, tree, self.clusters, response)
        return kinds
