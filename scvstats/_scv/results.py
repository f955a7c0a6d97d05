"""Supervised variable clustering: the result."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arrays import Floats, Ints
from scvstats._numerics.curves import INDEX
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.prediction_error import PredictionError
from scvstats._results.base import Plots
from scvstats._results.records import saved_as, stored
from scvstats._results.regression import RegressionResults
from scvstats._scv.clusters import Clustered
from scvstats._scv.curves import NamedCurves
from scvstats._scv.latent_fit import fit_in_statsmodels
from scvstats._scv.numerics.curved import curved_error, would_curve
from scvstats._scv.numerics.model import Terms
from scvstats._scv.numerics.shapes import Line, Shape, redrawn, shapes_of
from scvstats._selection.clustering.grouping import Grouping
from scvstats._selection.scan import Scan

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary
    from scvstats._results.shown import Shown

saved_as("scv_scan")(Scan)
saved_as("scv_terms")(Terms)
saved_as("shape_line")(Line)
saved_as("shape")(Shape)

# In t_test("2 = 0") a term called 2 would be taken for the number, or the number for the term.
_AMBIGUOUS_NAME = re.compile(r"LV\d+|[-+.\d]+([eE][-+]?\d+)?")


_MOST_HINTED = 500  # Terms, as of a vast factor. With more, a look for curves would not be quick.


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

    @property
    def curves(self) -> pd.DataFrame:
        """A row for each variable that bends and each pair that interacts, the largest first.

        ``kind`` is "bend", "product", or "link" for a bend of the straight-line fit as a whole.
        ``variables`` has the columns, ``shape`` a bend in words, and ``knots`` where it turns.
        ``size`` is the SD of what it adds to straight lines. Without ``curves=True`` it is empty.
        """
        return self._named_curves.frame(self._shapes)

    @cached_property
    def latent_fit(self) -> Any:
        """The statsmodels result on the chosen terms, for diagnostics.

        Its p-values take the selection as given, so they are too small; ``pvalues`` are not.
        Single variables are centred and keep their units. With ``groups``, errors are clustered,
        and a Gaussian fit is to the whitened rows.
        """
        training, names = self._rows_for("latent_fit"), self._term_labels()
        exog = pd.DataFrame(self._terms.values(training.sample.x), training.index, names)
        return fit_in_statsmodels(training.sample, exog, self.model.endog_names)

    @property
    def term_table(self) -> pd.DataFrame:
        """A row per term of the scan's model. ``std_err`` and ``t`` take the selection as given.

        ``variable`` is the name of a single column or level, and missing for a whole cluster. The
        p-values are the column's own or the cluster's, and hold after selection. The hinges and
        products of any curves come last, and have no cluster and no p-values.
        """
        clusters, variables = self._chosen.clusters, self._chosen.variables
        frame = self._terms_by_kind()
        frame["std_err"] = self._term_errors
        frame["t"] = frame["coef"] / frame["std_err"] if "coef" in frame else np.nan
        is_column = (variables >= 0) & (variables < len(self._clustering.labels))
        own = self._tests.adjusted[variables * is_column + 1]
        of_clusters, untested = self._tests.clusters[clusters], [np.nan] * len(self._terms.curves)
        return frame.assign(
            adjusted_pvalue=np.append(np.where(is_column, own, of_clusters), untested),
            cluster_pvalue=np.append(of_clusters, untested),
        )

    def _terms_by_kind(self) -> pd.DataFrame:
        names, effects = self._named_curves.names, self._terms.effects
        headings = [f"coef[{name}]" for name in self._predictor_names] or ["coef"]
        coefficients = dict(zip(headings, effects.T, strict=True))
        variables = [names[j] if j >= 0 else None for j in self._chosen.variables]
        straight = pd.DataFrame({"cluster": self._chosen.clusters + 1, "variable": variables})
        frame = straight.reindex(range(len(effects))).assign(**coefficients)
        return frame.set_axis(pd.Index(self._term_labels(), name="term"))

    def _term_labels(self) -> list[str]:
        straight = self._labels(self._chosen.clusters, self._chosen.variables)
        return straight + self._named_curves.term_names()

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

    @cached_property
    def _named_curves(self) -> NamedCurves:
        blueprint = self.model.blueprint
        names = [*blueprint.names, *self._level_names]
        return NamedCurves(self._terms.curves, blueprint, self._clustering, names)

    @stored
    def _shapes(self) -> list[Shape]:
        return shapes_of(self._sample, self._terms) if self._terms.curves else []

    @stored
    def _averaged_shapes(self) -> list[Shape] | None:
        if self._averaged is None or not self._shapes:
            return None
        return redrawn(self._sample, self._averaged, self._shapes)

    @stored
    def _would_curve(self) -> bool:
        """Whether a fit that could have asked for curves, and did not, plainly needs them."""
        settings = self._settings
        if settings.curves or settings.rule != "adaptive" or self._predictor_names:
            return False
        if self._is_classical:  # Its summary has no note of the method's own.
            return False
        if self._terms.n_straight > _MOST_HINTED:
            return False
        return would_curve(self._sample, self._clustering.labels, self._scan, settings.latent_only)

    @stored
    def _prediction_error(self) -> PredictionError | None:
        if not self._terms.curves or self._family.is_ordered:
            return super()._prediction_error
        return curved_error(self._sample, self._clustering.labels, self._settings.latent_only)

    def _bend_of(self, columns: Ints) -> pd.Series | None:
        named = self._named_curves
        for shape in self._shapes:
            key, *others = shape.sources
            if not others and key != INDEX and np.isin(named.axis(key).columns, columns).any():
                (line,) = shape.lines
                return pd.Series(line.heights, named.in_units(key, line.grid)).sort_index()
        return None

    def _owners_of_terms(self) -> list[str]:
        """A bend belongs to its variable or cluster."""
        return super()._owners_of_terms() + self._named_curves.owners()

    def _own_columns(self) -> Any:
        return self._membership().assign(
            **{} if self._averaged is None else {"inclusion": self.inclusion}
        )

    def _summarise(self, parts: "RegressionSummary", shown: "Shown") -> "Summary":
        from scvstats._scv.summary import scanned_terms, summarise

        terms = scanned_terms(shown, self._terms, self._chosen, self._clustering, self._level_names)
        curves = self._named_curves.renamed(shown.renamed).frame(self._shapes)
        is_averaged, would_curve = self._averaged is not None, self._would_curve
        return summarise(
            parts, self._settings, self._clustering, terms, is_averaged, curves, would_curve
        )

    def _plot_curves(self, ax: "Axes | None", **options: Any) -> "Axes":
        from scvstats._scv.curve_plots import curves

        x = None if self._training is None else self._sample.x
        shapes = self._shapes, self._averaged_shapes
        return curves(self._named_curves, *shapes, x, self._axis_name(), ax, **options)

    def _plots(self) -> Plots:
        from scvstats._scv import plots

        response, scan, facts = self._axis_name(), self._scan, self._column_facts()
        used = facts[facts["selected"] & ~facts["kept"]].sort_values("cluster", kind="stable")
        kinds = dict(self._cluster_plots())
        kinds["coefficients"] = lambda ax: plots.coefficients(
            ax, used["per_sd"], used["cluster"], response
        )
        if self._settings.curves:
            kinds["curves"] = self._plot_curves
        if not self._terms.curves:  # Those take several scans, which no one line describes.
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
