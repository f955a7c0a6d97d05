"""CSUV: the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from scvstats._arguments import check_count, check_fraction
from scvstats._arrays import Floats, Ints
from scvstats._csuv.numerics.fit import SAME_SHARE, CSUVSettings, Tally, summed_frequencies
from scvstats._csuv.numerics.votes import Votes
from scvstats._results.base import Plots
from scvstats._results.records import saved_as, stored
from scvstats._results.regression import RegressionResults
from scvstats._selection.clustering.latent import pca_latents
from scvstats._selection.problem import SelectionProblem
from scvstats._wording import listing
from scvstats.exceptions import ScvstatsError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from scvstats._report.regression import RegressionSummary
    from scvstats._report.summary import Summary
    from scvstats._results.shown import Shown

saved_as("csuv_settings")(CSUVSettings)
saved_as("csuv_tally")(Tally)
saved_as("csuv_votes")(Votes)


@saved_as("csuv")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CSUVResults(RegressionResults):
    """The result of :func:`csuv`. ``ridge`` is the final fit's penalty, 0 for least squares.

    In ``tidy``, ``borderline`` marks a τ within two Monte Carlo errors of the threshold, and
    ``varied`` is the share of training halves in which the variable was not constant. ``added``
    marks those that joined CSUV-m below the threshold, by improving the extended BIC on all rows.
    """

    _settings: CSUVSettings
    methods: list[str]
    _votes: Votes
    _tally: Tally
    ridge: float

    @property
    def frequencies(self) -> pd.Series:
        """τ: the share of kept fits in which a variable has its commoner sign."""
        return self._by_variable(self._tally.frequencies, "frequency")

    @property
    def frequency_errors(self) -> pd.Series:
        """The Monte Carlo standard error of τ, which more resamples would shrink."""
        tau = self._tally.frequencies
        return self._by_variable(np.sqrt(tau * (1 - tau) / self._votes.n_splits), "mc_error")

    @property
    def cluster_frequencies(self) -> pd.Series:
        """τ of each cluster's summed effect."""
        return self._by_cluster(self._cluster_frequencies[: self._n_clusters], "frequency")

    @property
    def term_frequencies(self) -> pd.Series:
        """The share of kept fits that use any column of each term, such as a factor."""
        return pd.Series(
            self._tally.term_frequencies, self._term_names(), name="frequency", copy=True
        )

    @property
    def solution_path(self) -> list[str]:
        """All variables, by falling τ and then by the size of their mean coefficient."""
        return self._names(self._tally.order)

    @property
    def selected_m(self) -> list[str]:
        """CSUV-m: the variables whose τ reaches the threshold, and our rule's additions."""
        return self._names(self._tally.selected_m)

    @property
    def selected_s(self) -> list[str]:
        """CSUV-s: the solution path up to the median size of the kept fits."""
        return self._names(self._tally.selected_s)

    @property
    def stand_ins(self) -> list[str]:
        """Variables in CSUV-m only because their near-copies or their term pass together."""
        return self._names(self._tally.stand_ins)

    @property
    def method_wins(self) -> pd.Series:
        """In how many splits each method proposed the best fit. Several often do."""
        return pd.Series(self._votes.wins, self.methods, name="wins", copy=True)

    @property
    def kept_fits(self) -> pd.DataFrame:
        """The coefficients of every kept fit, for the variables that any of them uses."""
        return self._kept_fits(self._tally.order[self._tally.frequencies[self._tally.order] > 0])

    def _own_columns(self) -> Any:
        tally, tau, errors = self._tally, self.frequencies, self.frequency_errors
        return pd.DataFrame(
            {
                "frequency": tau,
                "mc_error": errors,
                "borderline": (tau - self._settings.threshold).abs() < 2 * errors,
                "rank": tally.order.argsort() + 1,
                "mean_coef": self._votes.matrix().sum(axis=0) / self._votes.n_fits,
                "cluster_frequency": self._cluster_frequencies[self._grouping.labels],
                "term_frequency": tally.term_frequencies[self._settings.terms],
                "stand_in": np.isin(np.arange(len(tau)), tally.stand_ins),
                "added": np.isin(np.arange(len(tau)), tally.added),
                "varied": self._votes.varied / self._votes.n_splits,
            }
        )

    def _summarise(self, parts: "RegressionSummary", shown: "Shown") -> "Summary":
        from scvstats._csuv.summary import summarise

        return summarise(
            parts,
            self._settings,
            self._votes,
            self._own_columns().assign(in_m=self.frequencies.index.isin(self.selected_m)),
            shown.model_terms(),
            self.term_frequencies,
            self.method_wins,
            self.ridge,
        )

    @stored
    def _cluster_frequencies(self) -> Floats:
        data, labels = SelectionProblem.of(self._sample).data, self._grouping.labels
        signs = np.sign(pca_latents(data.columns, data.response, labels).weights)
        return summed_frequencies(self._votes, labels, signs * data.lengths)

    def _kept_fits(self, columns: Ints) -> pd.DataFrame:
        return pd.DataFrame(
            self._votes.matrix()[:, columns].toarray(), columns=self._names(columns)
        )

    def _plots(self) -> Plots:
        return {"uncertainty": self._plot_uncertainty, **super()._plots()}

    def _plot_uncertainty(
        self,
        ax: "Axes | None",
        *,
        comparator: RegressionResults | None = None,
        selectors: Sequence[RegressionResults] = (),
        all_fits: bool = True,
        violins: bool = False,
        standardized: bool = True,
        min_frequency: float = 0.1,
        max_variables: int = 60,
    ) -> "Axes":
        from scvstats._csuv.plots import uncertainty

        tau, path = self.frequencies, pd.Index(self.solution_path)
        least = check_fraction("min_frequency", min_frequency, zero=True, one=True)
        columns = {"frequency": tau, "coef": self.params[tau.index]}
        if comparator is not None:
            columns["comparator"] = self._aligned(comparator)
        if selectors:
            columns["agreement"] = sum(self._aligned(fit) != 0 for fit in selectors) / len(
                selectors
            )
        slots = pd.DataFrame(columns).loc[path]
        slots["stand_in"] = path.isin(self.stand_ins + self._names(self._tally.added))
        slots["in_m"] = path.isin(self.selected_m) & ~slots["stand_in"]
        slots["in_s"] = path.isin(self.selected_s)
        chosen = slots.filter(["coef", "comparator", "agreement"]).ne(0).any(axis=1)
        slots = slots[(slots["frequency"] >= least - SAME_SHARE) | chosen | slots["in_s"]]
        total, slots = len(slots), slots.iloc[: check_count("max_variables", max_variables)]

        positions = tau.index.get_indexer(slots.index)
        units = self._column_moments[1][positions] if standardized else np.ones(len(slots))
        slots = slots.assign(**slots.filter(["coef", "comparator"]).mul(units, axis=0))
        draws = self._kept_fits(positions) * units
        ylabel = "Coefficient per SD" if standardized else "Coefficient"
        return uncertainty(ax, slots, draws, total, ylabel, all_fits=all_fits, violins=violins)

    def _aligned(self, other: RegressionResults) -> pd.Series:
        """Another fit's coefficients on our columns; level b's ``g[T.b]`` is our ``g[b]``."""
        names = pd.Index(self.model.blueprint.names)
        slopes = other.params.drop("Intercept", errors="ignore")
        slopes = slopes[slopes != 0].rename(
            lambda name: name if name in names else name.replace("[T.", "[")
        )
        if len(foreign := slopes.index.difference(names)):
            raise ScvstatsError(
                f"The comparison fit uses {listing(list(foreign))}, which this model does not "
                "have. Fit both with the same formula."
            )
        return slopes.reindex(names, fill_value=0)
