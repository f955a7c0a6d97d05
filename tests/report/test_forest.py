"""Forest plots, and the plot of an effect through products."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

import scvstats
from scvstats._report.forest import Scale, Wording, forest
from scvstats._report.style import BLUE, GREY
from tests.helpers import noise, trial


def labels(ax):
    return [" ".join(tick.get_text().split()) for tick in ax.get_yticklabels()]


def test_the_default_plot_has_the_findings_and_prints_their_numbers(fit):
    ax = fit.plot()
    assert ax.get_title() == "What matters"
    points = [line.get_xdata()[0] for line in ax.lines if line.get_marker() == "o"]
    assert_allclose(points, fit.findings.effect)
    texts = [text.get_text() for text in ax.texts]
    for _, effect, interval, _ in fit.summary().tables[1].data[1:]:
        assert f"{effect} ({interval})" in texts


def test_a_plot_without_findings_says_so():
    ax = scvstats.scv_gs("x0 ~ .", noise(50, 5)).plot()
    assert [text.get_text() for text in ax.texts] == ["There is no finding."]


def test_a_vast_interval_is_clipped_and_one_across_zero_is_grey():
    rows = pd.DataFrame(
        {"estimate": [1, 1, 0.5], "lower": [0.5, -0.5, 0.1], "upper": [1.5, 2, 500]}
    ).assign(label=[*"abc"], kind="number", is_confirmed=True, remark="")
    ax = forest(None, rows, {}, Wording("", "", "", None), Scale("y", None, 0.05))
    assert ax.get_xlim()[1] < 6
    assert [line.get_ydata()[0] for line in ax.lines if line.get_marker() == ">"] == [2]
    colours = [to_hex(line.get_color()) for line in ax.lines if line.get_marker() == "o"]
    assert colours == list(map(to_hex, [BLUE, GREY, BLUE]))


def test_labels_are_readable_and_a_spline_is_a_curve():
    data = trial().assign(y=lambda d: d.y + ((d.age - 60) / 10) ** 2)
    fit = scvstats.penalized("y ~ relevel(site, 'b') + bs(age, df=4)", data, lambdas=0)
    ax = fit.plot("effects")
    assert labels(ax) == ["site (a vs b)", "site (c vs b)", "bs(age, df=4), a curve"]
    (curve,) = (box.lines[0].get_ydata() for box in ax.child_axes)
    assert min(curve[0], curve[-1]) > curve.min() + 3


@pytest.mark.parametrize("by", [None, "sex"])
def test_an_effect_has_a_line_for_each_level_that_it_interacts_with(by):
    fit = scvstats.scv_gs("y ~ arm * (age + sex)", trial(), keep="arm")
    ax = fit.plot("effect", term="arm", by=by)
    assert [text.get_text() for text in ax.get_legend().texts] == ["f", "m"]
    ends = [line.get_ydata()[1] for line in ax.lines[:2]]
    assert_allclose(ends, fit.effect_of("arm", by="sex").estimate)

    lines = fit.plot("effect", term="age").lines[:2]
    slopes = [np.polyfit(*line.get_data(), 1)[0] for line in lines]
    assert_allclose(slopes, fit.effect_of("age", by="arm").estimate)
