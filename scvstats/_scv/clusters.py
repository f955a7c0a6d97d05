"""What any clustering of variables says, and the result of one that has no response."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints, Mask
from scvstats._results.base import Plots, Results
from scvstats._results.records import saved_as, stored
from scvstats._scv.numerics.fit import Clustering, SCVSettings
from scvstats._selection.clustering.latent import next_closest, pca_latents, top_two_eigenvalues
from scvstats._selection.clustering.partition import members_of
from scvstats._selection.problem import SelectionProblem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.summary import Summary

saved_as("scv_settings")(SCVSettings)
saved_as("scv_clustering")(Clustering)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Clustered(Results):
    """Clusters with their latent variables."""

    _settings: SCVSettings
    _clustering: Clustering

    @property
    def clusters(self) -> pd.Series:
        """Each variable's cluster, numbered from 1."""
        return self._by_variable(self._clustering.labels + 1, "cluster")

    @property
    def weights(self) -> pd.Series:
        """Each standardised variable's weight in its cluster, whose weights have unit length."""
        return self._by_variable(self._clustering.weights, "weight")[self.clusters.index]

    @property
    def latent(self) -> pd.DataFrame:
        """The latent variables ``LV1`` to ``LVK`` on the rows used, each with variance 1."""
        return self.transform(None)

    def transform(self, new: Any, *, unseen: str = "raise") -> pd.DataFrame:
        """The latent variables of new rows."""
        clusters = self.clusters
        x, index, _ = self._design(
            new, unseen, np.flatnonzero(self._clustering.labels < clusters.max())
        )
        scores = self._clustering.latent_values(x)[:, : clusters.nunique()]
        return pd.DataFrame(scores, index, [f"LV{k + 1}" for k in range(scores.shape[1])])

    @property
    def path(self) -> pd.DataFrame:
        """The tuning trace: a row per threshold, per alpha, or per merge with the response."""
        return pd.DataFrame(self._clustering.path)

    @property
    def cluster_table(self) -> pd.DataFrame:
        """A row per cluster. ``explained``, and any ``correlation`` with y, are its first PC's."""
        clustering, sizes = self._clustering, np.bincount(self._clustering.labels)
        table = pd.DataFrame(
            {
                "centre": self._names(clustering.centres),
                "size": sizes,
                "explained": np.bincount(clustering.labels, clustering.own_rsquared) / sizes,
                "correlation": clustering.response_correlations,
                "eigenvalue_1": self._eigenvalues[:, 0],
                "eigenvalue_2": self._eigenvalues[:, 1],
                "members": list(map(self._names, members_of(clustering.labels))),
            },
            pd.RangeIndex(1, len(sizes) + 1, name="cluster"),
        )
        return table.iloc[: self.clusters.nunique()].drop(
            columns=["correlation"] * (self.model.endog_names is None)
        )

    def _membership(self) -> pd.DataFrame:
        next_cluster, next_rsquared = self._next_closest
        frame = (
            self._by_variable(self._clustering.weights, "weight")
            .to_frame()
            .assign(
                r2_own=self._clustering.own_rsquared,
                r2_next=next_rsquared,
                next_cluster=pd.arrays.IntegerArray(next_cluster + 1, np.isnan(next_rsquared)),
            )
        )
        return frame.assign(ratio=(1 - frame["r2_own"]) / (1 - frame["r2_next"])).loc[
            self.clusters.index
        ]

    @stored
    def _eigenvalues(self) -> Floats:
        return top_two_eigenvalues(
            SelectionProblem.of(self._sample).partialled.columns, self._clustering.labels
        )

    @stored
    def _next_closest(self) -> tuple[Ints, Floats]:
        data, labels = SelectionProblem.of(self._sample).partialled, self._clustering.labels
        principal = pca_latents(data.columns, data.response, labels, self._runner)
        axes = principal.axes_of(slice(self.clusters.nunique()))
        return next_closest(data.columns, labels, axes, self._runner)

    def _cluster_plots(self) -> Plots:
        from scvstats._scv import plots

        def correlation(ax: "Axes | None", order: str = "cluster") -> "Axes":
            x = self._rows_for("The correlation map").sample.x
            return plots.correlation_map(
                ax,
                x,
                self._by_variable(self._clustering.labels + 1, ""),
                self.clusters.nunique(),
                order,
            )

        kinds: dict[str, Any] = {"correlation": correlation}
        if "drop" in self.path:
            kinds["tuning"] = partial(
                plots.homogeneity_drops, path=self.path, gamma=self._settings.cut or 0
            )
        elif "chosen" in self.path:
            kinds["tuning"] = partial(plots.tuning_path, path=self.path)
        return kinds


@saved_as("cluster_variables")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class VariableClusterResults(Clustered):
    """The result of :func:`cluster_variables`. The clusters that explain most come first."""

    def tidy(self) -> pd.DataFrame:
        """A row per variable, with its R² on its cluster's component and on the next closest.

        ``ratio`` is (1 - own) / (1 - next), which is small for a variable that is well placed.
        """
        terms = self._by_variable(self._clustering.labels + 1, "cluster").to_frame()
        return terms.assign(term=self.model.blueprint.terms)[["term", "cluster"]].join(
            self._membership()
        )

    def summary(self, title: str | None = None, *, max_rows: int | None = 20) -> "Summary":
        """The clusters, and the variables whose place is least clear."""
        from scvstats._scv.summary import summarise_clusters

        return summarise_clusters(
            self.model.formula,
            self._row_facts(),
            self.model.notes,
            self.path,
            self.cluster_table,
            self.tidy().assign(is_reversed=self._reversed()),
            title,
            max_rows,
        )

    def _reversed(self) -> Mask:
        """Which columns belong to a number or an ordered factor that falls as its cluster rises."""
        blueprint, slopes = self.model.blueprint, self._clustering.loadings.copy()
        for block in blueprint.blocks:
            variable, contrast = blueprint.variables[block.term[0]], block.contrasts[0]
            columns = block.positions[block.positions >= 0]
            if len(block.term) == 1 and variable.is_ordered and contrast is not None:
                slopes[columns] = (contrast[1] - contrast[0])[block.positions >= 0] @ slopes[
                    columns
                ]
            elif len(columns) > 1 or contrast is not None:
                slopes[columns] = 0
        return slopes < 0

    def _plots(self) -> Plots:
        return self._cluster_plots()
