"""What one fit predicted for rows that it had not seen."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scvstats._arrays import Floats, Ints
from scvstats._centroids.results import CentroidsResults
from scvstats._families.baseline import Baseline
from scvstats._results.regression import RegressionResults


@dataclass(frozen=True, eq=False)
class Outcome:
    """``means`` is a Series, or a frame of the probabilities of the classes that the fit saw.

    ``ranking`` orders the rows for an AUC, where the method has no probabilities to do so. A
    classifier that ``lacks_chances`` gives its class a 1 in ``means``. For survival, ``strata`` has
    each row's place among the ``baselines``, or -1.
    """

    means: Any
    terms: set[str]
    size: int
    seconds: float
    ranking: Floats | None = None
    lacks_chances: bool = False
    baselines: list[Baseline] = field(default_factory=list)
    strata: Ints | None = None

    @classmethod
    def of(
        cls, fit: RegressionResults | CentroidsResults, new: Any, unseen: str, seconds: float
    ) -> "Outcome":
        """What one of our fits says of new rows."""
        terms = dict(zip(fit.model.blueprint.names, fit.model.blueprint.terms, strict=True))
        facts = {terms[name] for name in fit.selected}, len(fit.selected), seconds
        if isinstance(fit, CentroidsResults):
            return cls(fit.predict_proba(new, unseen=unseen), *facts)
        outcome = cls(fit._means_or_chances(new, unseen=unseen), *facts)
        if not fit._baselines:
            return outcome
        strata = fit._strata(new, "nan")
        is_withheld = np.array([len(each.times) == 0 for each in fit._baselines])
        return replace(
            outcome, baselines=fit._baselines, strata=np.where(is_withheld[strata], -1, strata)
        )
