"""What a regression result says of which variables matter, in what groups, and how surely."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._numerics.term_model import TermModel
from scvstats._posterior.findings.evidence import Evidence, Inclusion, weigh_evidence
from scvstats._results.effects import EffectResults
from scvstats._results.records import stored
from scvstats.exceptions import ScvstatsError

Value = TypeVar("Value")

FALSE_DISCOVERY_RATE = 0.05
_PUBLIC = ["variables", "kind", "probability", "effect", "lower", "upper"]
_SIZES = ["effect", "lower", "upper", "bse"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FindingResults(EffectResults):
    """The part of ``RegressionResults`` that comes from the posterior over models."""

    _terms: TermModel

    @property
    def findings(self) -> pd.DataFrame:
        """The smallest groups of columns that the data support: ``find(fdr=0.05)``."""
        return self.find()

    def find(self, fdr: float = FALSE_DISCOVERY_RATE) -> pd.DataFrame:
        """A row per finding, the surest first, of which a share ``fdr`` is expected to be false.

        ``variables`` has its columns, the likeliest first. Its ``kind`` is "single", "one of" (at
        least one of them matters) or "together" (they matter as a whole), and its ``probability``
        that of being real, which is never below 0.8. ``effect`` and its 95% limits are on the
        scale of the linear predictor: per SD of the first variable or of the cluster's component,
        and per level for a two-valued column or a factor. Of several classes, each ``class`` is
        set against the rest. A finding that bends has no one effect, and gets NaN.
        """
        frame = self._findings(check_fraction("fdr", fdr), 0.05)
        return frame[_PUBLIC + ["class"] * bool(self._predictor_names)]

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each column has an effect, by itself or with its cluster."""
        return self._by_variable(self._was_saved(self._inclusion).columns, "inclusion")

    @property
    def cluster_inclusion(self) -> pd.Series:
        """The probability that a cluster's component, or any of its members, has an effect."""
        clusters = self._was_saved(self._inclusion).clusters
        return self._by_cluster(clusters[: self._n_clusters], "inclusion")

    def _findings(self, fdr: float, alpha: float) -> pd.DataFrame:
        """``find``, with each one's ``columns``, those ``against`` it, ``bse`` and ``bends``."""
        rows = []
        classes: list[Any] = self._predictor_names or [None]
        for name, evidence in zip(classes, self._was_saved(self._evidence), strict=False):
            for found in evidence.findings(fdr):
                columns, falls = found.columns, evidence.falls[found.columns]
                lower, upper = np.quantile(found.effects, [alpha / 2, 1 - alpha / 2])
                several = "together" if found.is_whole else "one of"
                rows.append(
                    {
                        "variables": self._names(columns),
                        "kind": several if len(columns) > 1 else "single",
                        "probability": found.probability,
                        "effect": found.effects.mean(),
                        "lower": lower,
                        "upper": upper,
                        "bse": found.effects.std(),
                        "bends": found.bends,
                        "class": name,
                        "columns": columns,
                        "against": (falls != falls[0]) & found.is_whole,
                    }
                )
        frame = pd.DataFrame(
            rows, columns=[*_PUBLIC, "bse", "bends", "class", "columns", "against"]
        )
        frame = frame.astype(dict.fromkeys(["probability", *_SIZES], float) | {"bends": bool})
        # Among those that are in every draw, the furthest from 0 in its own errors is the surest.
        order = np.lexsort((-frame["effect"].abs() / frame["bse"], -frame["probability"]))
        frame.loc[frame["bends"], _SIZES] = np.nan
        return frame.iloc[order].reset_index(drop=True)

    @property
    def _has_findings(self) -> bool:
        """Whether there are any saved, or rows to find them in."""
        return self._training is not None or self._evidence is not None

    @staticmethod
    def _was_saved(value: Value | None) -> Value:
        if value is None:
            raise ScvstatsError(
                "Findings need the training rows, and an earlier release saved this result "
                "without them. Its tests are in pvalues and summary(). Fit again for findings."
            )
        return value

    @cached_property
    def _posterior(self) -> tuple[list[Evidence], Inclusion]:
        return weigh_evidence(
            self._sample,
            self._grouping.labels,
            self.model.blueprint.lower_columns(),
            self._described["step"].to_numpy(),
            self._terms,
            self._plan.runner.generator("findings"),
        )

    @stored
    def _evidence(self) -> list[Evidence] | None:
        return self._posterior[0]

    @stored
    def _inclusion(self) -> Inclusion | None:
        return self._posterior[1]
