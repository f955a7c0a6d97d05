import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats.datasets import make_scv_simulation


@pytest.mark.parametrize("signal", [True, False])
def test_every_kind_draws_with_names_that_look_like_maths(table, signal):
    data = table if signal else table.assign(y=np.cos(np.arange(60) ** 2))
    data = data.rename(columns={"a": r"$\nosuch$", "y": r"$\bad$"})
    for method in (scvstats.scv_gs, scvstats.scv_lv):
        fit = method(r"`$\bad$` ~ .", data)
        for kind in fit.plot_kinds:
            ax = plt.subplots()[1]
            assert fit.plot(kind, ax) is ax
            ax.figure.canvas.draw()
            assert ax.get_title()
            plt.close(ax.figure)


def test_the_map_shows_correlations_in_order_of_cluster(fit, simulation):
    order = fit.clusters.sort_values(kind="stable").index
    assert_allclose(
        fit.plot("correlation").images[0].get_array(), simulation[0][order].corr().abs()
    )


def test_a_wide_map_shows_the_leading_clusters():
    ax = scvstats.scv_gs("y ~ .", make_scv_simulation(n_groups=251)[0]).plot("correlation")
    assert ax.images[0].get_array().shape == (300, 300)
    assert "300 of 5,000" in ax.get_title()


def test_bars_are_coefficients_per_sd_coloured_by_cluster(fit, simulation):
    bars = fit.plot("coefficients").patches
    clusters = fit.clusters[fit.selected].sort_values(kind="stable")
    assert_allclose(
        [bar.get_height() for bar in bars], (fit.params * simulation[0].std())[clusters.index]
    )
    pairs = set(zip(clusters, (bar.get_facecolor() for bar in bars), strict=True))
    assert len(pairs) == len({colour for _, colour in pairs}) == clusters.nunique()


def test_an_unknown_kind_lists_the_known_ones(fit):
    with pytest.raises(scvstats.ScvstatsError, match=r"'scan', .*'volcano', not 'dendrogram'"):
        fit.plot("dendrogram")


def test_a_name_that_starts_with_an_underscore_stays_in_the_legend(table):
    ax = scvstats.gaussianize("~ _a + b", table.rename(columns={"a": "_a"})).plot()
    assert {text.get_text() for text in ax.get_legend().get_texts()} == {"_a", "b"}


def test_an_effect_has_a_line_and_a_name_for_every_class():
    rng, y = np.random.default_rng(0), np.arange(260) % 13
    names = [f"Carcinoma of the lung, type {k}, not otherwise specified" for k in y]
    data = pd.DataFrame({"x": y + rng.normal(0, 3, 260), "y": names})
    ax = scvstats.scv_gs("y ~ x", data).plot("effect")
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines[:-1]}) == 12
    assert len({text.get_text() for text in ax.get_legend().get_texts()}) == 12
