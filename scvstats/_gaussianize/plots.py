"""The plot of normal scores."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from scvstats._report.escape import for_plot
from scvstats._report.style import PALETTE, among, axes, side_legend


def transforms(ax: Axes | None, values: pd.DataFrame, scores: pd.DataFrame, total: int) -> Axes:
    """Scores against values, each variable stretched over the same width."""
    ax = axes(ax)
    values = values.replace([np.inf, -np.inf], np.nan)
    places = (values - values.min()) / (values.max() - values.min())
    lines = [
        ax.step(places[name], scores[name], where="post", color=colour)[0]
        for name, colour in zip(values, PALETTE, strict=False)
    ]
    side_legend(ax, lines, [for_plot(name) for name in values])
    ax.set(xlabel="Value, from the least (0) to the greatest (1)", ylabel="Normal score")
    ax.set_title(f"The transform{among(values.shape[1], total, 'skewness')}")
    return ax
