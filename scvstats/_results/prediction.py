"""Predictions with their intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from scvstats._arguments import check_fraction
from scvstats._arrays import Floats


def half_width(alpha: float, df: Floats | float) -> Floats:
    """How many standard errors a two-sided t interval reaches."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(df, alpha / 2))


@dataclass(frozen=True, eq=False)
class Prediction:
    """What ``get_prediction`` returns, under statsmodels' names."""

    predicted_mean: Floats
    se_mean: Floats
    var_resid: float
    df: float
    row_labels: pd.Index

    @property
    def se_obs(self) -> Floats:
        """The standard error of predicting a new observation."""
        return np.asarray(np.hypot(self.se_mean, self.var_resid**0.5))

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> Floats:
        """Lower and upper limits for the mean or, with ``obs``, for a new observation."""
        reach = half_width(check_fraction("alpha", alpha), self.df)
        margin = reach * (self.se_obs if obs else self.se_mean)
        return np.column_stack([self.predicted_mean - margin, self.predicted_mean + margin])

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """The mean, its standard error and both intervals, one row per row given."""
        limits = self.conf_int(False, alpha), self.conf_int(True, alpha)
        return pd.DataFrame(
            np.column_stack([self.predicted_mean, self.se_mean, *limits]),
            self.row_labels,
            ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper", "obs_ci_lower", "obs_ci_upper"],
        )
