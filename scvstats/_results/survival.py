"""What only a regression of survival says: its curves, and whether its hazards are proportional."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from scvstats._arguments import as_floats
from scvstats._arrays import Floats, Ints
from scvstats._caller import give_warnings
from scvstats._families.baseline import LEAST_POOLED, Baseline, cumulative_hazards
from scvstats._families.cox import Cox
from scvstats._inference.proportional_hazards import HazardTests, check_hazards
from scvstats._numerics.rounding import SAME_TIME
from scvstats._results.fitted import FittedResults
from scvstats._results.records import stored
from scvstats._wording import listing
from scvstats.exceptions import ExtrapolationWarning, ScvstatsError


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SurvivalResults(FittedResults):
    """The part of ``RegressionResults`` that needs ``Surv`` on the left of the formula."""

    @property
    def proportional_hazards(self) -> pd.DataFrame:
        """For each term in the model and for "GLOBAL", whether its hazard ratio drifts over time.

        These are the tests of R's ``cox.zph``, at the unpenalised fit of the model's terms.
        """
        if not isinstance(self._family, Cox):
            raise ScvstatsError("proportional_hazards needs a fit of Surv(time, event).")
        if (tests := self._hazard_tests) is None:
            raise self._lacks_rows("proportional_hazards")
        columns = {"chisq": tests.chisq, "df": tests.df, "pvalue": tests.pvalues}
        return pd.DataFrame(columns, pd.Index([*tests.names, "GLOBAL"], name="term"), copy=True)

    def predict_survival(self, exog: Any, times: Any, *, unseen: str = "raise") -> pd.DataFrame:
        """The chance of no event by each time, across, under the baseline of each row's stratum.

        It stays level after the last event. Times past the end of follow-up give a warning.
        """
        moments = np.atleast_1d(as_floats(times))
        if not self._baselines:
            raise ScvstatsError("predict_survival needs a fit of Surv(time, event). Use predict.")
        if moments.ndim != 1 or not (moments >= 0).all():
            raise ScvstatsError(f"times must be numbers of at least 0, not {times!r:.60}.")
        strata, risks = self._strata(exog, unseen), self.predict(exog, unseen=unseen)
        self._check_baselines(np.unique(strata[strata >= 0]), moments)
        hazards = cumulative_hazards(self._baselines, strata, moments[None])
        return pd.DataFrame(
            np.exp(-risks.to_numpy()[:, None] * hazards),
            risks.index,
            pd.Index(np.atleast_1d(times), name="time"),
        )

    def _check_baselines(self, strata: Ints, moments: Floats) -> None:
        blueprint = self.model.blueprint

        def within(some: list[int]) -> str:
            if blueprint.strata is None:
                return ""
            levels = blueprint.variables[blueprint.strata].levels or []
            return f" in the stratum {listing([levels[k] for k in some])}"

        if withheld := [k for k in strata if len(self._baselines[k].times) == 0]:
            raise ScvstatsError(
                f"This fit has events in fewer than {LEAST_POOLED} subjects{within(withheld)}, "
                "whom its baseline hazard would identify, so remove_data=True left that out. Save "
                "it with its data."
            )
        ends = {k: self._baselines[k].follow_up for k in strata}
        latest = moments.max(initial=0)
        if short := [k for k, end in ends.items() if latest > end * (1 + SAME_TIME)]:
            message = (
                f"No one{within(short)} was followed beyond {max(ends[k] for k in short):g}, so "
                f"the data say nothing of survival at {latest:g}. The last chance is repeated, and "
                "is too high."
            )
            give_warnings([ExtrapolationWarning(message)])

    def _without_data(self) -> Self:
        pooled = [each.pooled() for each in self._baselines]
        return super()._without_data()._with(_baselines=pooled)

    @stored
    def _baselines(self) -> list[Baseline]:
        sample, (_, eta) = self._sample, self._linear(None, "raise")
        return self._family.baselines(sample.y, sample.row_weights, eta, sample.groups)

    @stored
    def _hazard_tests(self) -> HazardTests | None:
        """A model with too many terms to refit is tested as one."""
        if not isinstance(self._family, Cox):
            return None
        sample, model = self._sample, self._terms
        events = len(sample.y) * sample.informative_share
        if self.df_model > max(self._family.most_terms(events), len(self._kept)):
            return check_hazards(sample, model.predict(sample.x), ["linear predictor"])
        return check_hazards(sample, model.values(sample.x).T, self._owners_of_terms())

    def _owners_of_terms(self) -> list[str]:
        """For each of the model's terms, the formula's term or the cluster that it belongs to."""
        model, terms = self._terms, self.model.blueprint.terms
        if model.loadings is None:
            return [terms[j] for j in model.columns]
        owners = []
        for loadings in model.loadings.T:
            columns = model.columns[loadings != 0]
            is_one = len({terms[j] for j in columns}) == 1
            cluster = f"cluster {self._grouping.labels[columns[0]] + 1}"
            owners.append(terms[columns[0]] if is_one else cluster)
        return owners
