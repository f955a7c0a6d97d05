"""Predictions with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._arrays import Floats
from scvstats._families.base import Family
from scvstats._inference.effects import Effects


@dataclass(frozen=True, eq=False)
class Prediction:
    """What ``get_prediction`` returns, under statsmodels' names.

    A selected or shrunk model is biased, so intervals lie around ``centre``, an estimate of the
    linear predictor that is not. They are stretched, if need be, to reach the model's own.
    """

    linear: Floats
    centre: Floats
    se_linear: Floats
    var_resid: float
    df: float
    _family: Family
    row_labels: pd.Index

    @property
    def predicted_mean(self) -> Floats:
        """What ``predict`` gives."""
        return self._family.mean(self.linear)

    @property
    def se_mean(self) -> Floats:
        """The standard error on the scale of the mean."""
        return self._family.mean_errors(self.centre, self.se_linear)

    @property
    def se_obs(self) -> Floats:
        """The standard error of predicting a new observation."""
        return self._family.observation_errors(self.se_linear, self.var_resid)

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        """Lower and upper limits for the mean or, with ``obs``, for a new observation."""
        errors = self.se_obs if obs else self.se_linear
        effects = Effects.symmetric(self.centre, errors, self.df)
        lower, upper = effects.limits(check_fraction("alpha", alpha))
        return self._family.mean(
            np.column_stack([np.minimum(lower, self.linear), np.maximum(upper, self.linear)])
        )

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, its standard error and the intervals, one row per row given."""
        frame = pd.DataFrame(
            {"mean": self.predicted_mean, "mean_se": self.se_mean}, self.row_labels
        )
        for name in self._family.intervals:
            frame[[f"{name}_ci_lower", f"{name}_ci_upper"]] = self.conf_int(name == "obs", alpha)
        return frame
