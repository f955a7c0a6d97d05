"""The words and figures for bends and products."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import scvstats
from scvstats._report.shape_words import corners, on_axis, shape_in_words
from tests.curved import RIGHT, table
from tests.helpers import noise


def drawn(ax, place=0):
    return ax.lines[place].get_xydata().T


@pytest.mark.parametrize(
    ("heights", "words"),
    [
        ([0, -4, -5], "falls, flatter above a"),
        ([0, 1, 5], "rises, steeper above a"),
        ([0, 3, 0], "rises, then falls from a"),
        ([0, 0.1, 5], "level, then rises from a"),
        ([5, 0, 0, 2], "falls, then level from a, then rises from b"),
        ([0, 3, 0, 3, 0, 1], "goes up and down, with 4 turns"),
        ([0, 3, 2, 5, 4, 6], "rises overall, with 4 turns"),
    ],
)
def test_a_broken_line_in_words(heights, words):
    points = np.arange(len(heights), dtype=float)
    assert shape_in_words(points, np.array(heights), "abcd"[: len(heights) - 2]) == words


def test_a_long_gentle_piece_is_not_level():
    words = shape_in_words(np.array([0, 1, 100]), np.array([0, 5, 10]), ["1"])
    assert words == "rises, flatter above 1"


def test_only_turns_that_the_eye_notices_are_named():
    points = np.arange(11.0)
    heights = np.interp(points, [0, 2, 5, 7, 10], [0, 2.1, 5, 0, 0])
    assert corners(points, heights).tolist() == [0, 5, 7, 10]


@pytest.mark.parametrize(
    ("value", "span", "text"),
    [
        (9.725, 36, "9.7"),
        (1998.4, 130, "1998"),
        (312, 1e6, "310"),
        (25_049, 5e4, "25,000"),
        (1e-17, 1, "0"),
    ],
)
def test_a_knot_has_the_digits_that_its_axis_needs(value, span, text):
    assert on_axis(value, span) == text


@pytest.mark.parametrize("gaussianize", [False, True])
def test_a_bend_is_drawn_in_the_original_units_with_a_rug(gaussianize):
    data = noise(400, 3)
    data = data.assign(y=data.x0.abs() + data.pop("x2") / 10, x0=50 + 10 * data.x0)
    fit = scvstats.scv_gs("y ~ .", data, curves=True, gaussianize=gaussianize)
    ax = fit.plot("curves", term="x0")
    grid, heights = drawn(ax)
    assert_allclose(grid[[0, -1]], [data.x0.min(), data.x0.max()])
    assert_allclose(np.interp(data.x0, grid, heights), data.y - data.y.mean(), atol=0.5)
    assert np.mean(fit.curves.knots["x0"]) == pytest.approx(50, abs=1.5)
    assert_allclose([each[0, 0] for each in ax.collections[0].get_segments()], data.x0)


def test_a_product_has_a_line_for_each_level_of_its_partner():
    data = table().assign(sex=lambda rows: np.where(rows.x5 > 0, "m", "f"))
    data["y"] = data.x0 * np.where(data.sex == "m", 2, -1) + data.x4 / 10
    ax = scvstats.scv_gs("y ~ x0 + sex", data, curves=True).plot("curves", term="x0 × sex")
    assert [text.get_text() for text in ax.get_legend().texts] == ["f", "m"]
    slopes = [np.polyfit(*drawn(ax, place)[:, 1:-1], 1)[0] for place in (0, 1)]
    assert_allclose(slopes, [-1, 2], atol=0.15)


def test_a_link_is_the_prediction_against_the_straight_fit():
    data = noise(400, 6)
    data["y"] = np.maximum(data.sum(axis=1), 0) + noise(400, 1, 1).x0 / 5
    fit = scvstats.scv_gs("y ~ .", data, curves=True, average=True)
    grid, heights = drawn(fit.plot("curves", term="Straight-line fit"))
    straight = scvstats.scv_gs("y ~ .", data).predict()
    assert np.std(np.interp(straight, grid, heights) + fit.predict().mean() - fit.predict()) < 0.25


def test_the_other_figures_show_the_bend_too():
    fit = scvstats.scv_gs(f"y ~ {RIGHT}", table(), curves=True)
    grid, heights = drawn(fit.plot("effect", term="x0"))
    assert abs(grid[heights.argmin()]) < 0.4
    (sketch,) = fit.plot("findings").child_axes
    assert 0 < drawn(sketch)[1].argmin() < len(drawn(sketch)[1]) - 1
    for kind in fit.plot_kinds:
        assert fit.plot(kind).get_title()


def test_panels_and_their_limits():
    data = table().rename(columns={"x0": "$a$"})
    fit = scvstats.scv_gs("y ~ `$a$` + x1 + x2", data, curves=True)
    titles = [ax.get_title() for ax in fit.plot("curves").figure.axes]
    assert titles == [name.replace("$", r"\$") for name in fit.curves.index]
    assert len(fit.plot("curves", max_panels=1).figure.axes) == 1
    ax = plt.subplots()[1]
    assert fit.plot("curves", ax) is ax
    with pytest.raises(scvstats.ScvstatsError, match="term must be one in curves"):
        fit.plot("curves", term="x1")


def test_a_fit_of_products_alone_does_not_say_that_nothing_matters():
    data = noise(300, 4)
    fit = scvstats.scv_gs("y ~ .", data.assign(y=data.x0 * data.x1 + data.pop("x3")), curves=True)
    text = " ".join(str(fit.summary(xname=["c", "dose", "age", "x2"])).split())
    assert "The fit rests on the curves below" in text
    assert "dose × age" in text
    assert "mean of the response" not in text


def test_a_long_table_whose_rows_alternate_shows_both_kinds():
    data = noise(7000, 2).assign(arm=np.resize(["a", "b"], 7000))
    data["x0"] += 0.5 * (data.arm == "b")
    data["y"] = data.x0 * (data.arm == "b") + data.pop("x1")
    fit = scvstats.scv_gs("y ~ .", data, curves=True)
    assert fit.curves["size"]["x0 × arm"] == pytest.approx(0.5, abs=0.15)
    ax = fit.plot("curves", term="x0 × arm")
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]
    rug = [each[0, 0] for each in ax.collections[0].get_segments()]
    assert np.mean(rug) == pytest.approx(data.x0.mean(), abs=0.05)
