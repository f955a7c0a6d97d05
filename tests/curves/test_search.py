"""Which curves a fit takes, and which it must not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal

import scvstats
from scvstats._families.binomial import Binomial
from scvstats._sample.sample import Sample
from scvstats._selection.curves.ramps import Ramps, products_with
from scvstats._selection.curves.rows import MOST_ROWS, rows_to_search
from scvstats._selection.curves.search import CurveSearch
from scvstats._selection.curves.sources import Sources
from scvstats._selection.terms import TermTable
from tests.curved import RIGHT, table, truth
from tests.helpers import design, noise

pytestmark = pytest.mark.filterwarnings("ignore::scvstats.ExtrapolationWarning")


def curved(data, formula="y ~ .", **options):
    return scvstats.scv_gs(formula, data, curves=True, **options)


def joined(fit):
    return [set(each) for each in fit.curves.variables]


def errors(n, seed, size=1):
    return np.random.default_rng([seed, 7]).normal(0, size, n)


def test_a_hinge_at_the_median_is_recovered_exactly():
    data = noise(201, 3) * 4 + 10
    knot = data.x0.median()
    data["y"] = 1 + 2 * data.x1 - 3 * np.maximum(data.x0 - knot, 0)
    fit = curved(data)
    assert_allclose(fit.predict(), data.y, atol=1e-9)
    assert_allclose(fit.params, [1, 0, 2, 0], atol=1e-9)
    assert_allclose(fit.curves.knots["x0"], [knot])
    assert fit.curves["shape"].to_dict() == {"x0": f"level, then falls from {knot:.1f}"}


@pytest.mark.parametrize("average", [False, True])
def test_without_a_curve_the_fit_is_the_straight_one(average):
    data = noise(150, 8).eval("y = x0 - x1 + x7").drop(columns="x7")
    fit, straight = curved(data, average=average), scvstats.scv_gs("y ~ .", data, average=average)
    assert fit.curves.empty
    assert_series_equal(fit.params, straight.params, check_exact=True)
    assert "so the fit is straight" in fit.summary().extra_txt


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_rows_that_vary_more_than_others_do_not_pass_for_a_bend(family):
    def has_curves(seed):
        rng, data = np.random.default_rng([seed, 3]), np.exp(noise(200, 3, seed) / 2)
        y = data.x0 + data.x0**2 * errors(200, seed)
        if family == "poisson":
            shapes = 30 / data.x0**5
            y = rng.poisson(np.exp(2 + data.x0 / 5) * rng.gamma(shapes, 1 / shapes))
        return not curved(data.assign(y=y), family=family).curves.empty

    assert sum(map(has_curves, range(40))) <= 3


def search_in(data, **options):
    sample = Sample(data.drop(columns="y").to_numpy(), data.y.to_numpy(float), **options)
    terms = TermTable(sample, np.arange(data.shape[1] - 1))
    mixing, means = terms.mixing(np.ones(data.shape[1] - 1)), sample.x.mean(axis=0)
    return CurveSearch(sample, Sources(sample, terms, mixing, means, latent_only=False), index=None)


def gate_before_any_term(data, **options):
    return search_in(data).opening([], **options)


def test_a_straight_effect_that_the_model_lacks_does_not_open_the_gate():
    data = noise(300, 3)
    assert gate_before_any_term(data.assign(y=data.x0 + errors(300, 0))) is None


def test_the_gate_looks_beyond_the_likeliest_sources():
    data = noise(2000, 25)
    data["y"] = data.iloc[:, :10].sum(axis=1) + 0.45 * data.x24**2
    assert gate_before_any_term(data, is_thorough=False) is None
    assert gate_before_any_term(data).sources == (24,)


def test_a_wild_row_does_not_hide_a_sound_curve():
    data = noise(500, 6)
    data.loc[0, ["x1", "x2", "x3"]] = 6
    data["y"] = 0.6 * data.x0**2 + errors(500, 0) + 40 * (data.index == 0)
    assert gate_before_any_term(data).sources == (0,)


def test_a_u_is_not_taken_for_a_product_with_a_similar_column():
    data = noise(300, 3).eval("x1 = x0 + 0.7 * x1")
    fit = curved(data.assign(y=data.x0**2 + errors(300, 0)), threshold=1)
    assert joined(fit) == [{"x0"}]
    assert "x0 squared" in fit.term_table.index


@pytest.mark.parametrize(("apart", "is_product"), [(0.4, False), (0.6, True)])
def test_near_copies_form_no_product(apart, is_product):
    data = noise(1000, 2).eval(f"x1 = x0 + {apart} * x1")
    assert gate_before_any_term(data.assign(y=data.x0 * data.x1)).is_product == is_product


def test_a_u_shape_is_found_among_a_thousand_columns():
    data = noise(200, 1000)
    assert joined(curved(data.assign(y=data.x777**2 + errors(200, 0)))) == [{"x777"}]


def test_a_product_needs_no_main_effect_in_a_narrow_table():
    data = noise(300, 6)
    assert joined(curved(data.assign(y=data.x2 * data.x4 + errors(300, 0))))[0] == {"x2", "x4"}


def test_a_later_round_joins_a_new_source_to_a_new_hinge():
    data = noise(600, 30)
    y = np.maximum(data.x0, 0) * (2 + data.x1) + data.x1 + errors(600, 0, 0.2)
    fit = curved(data.assign(y=y))
    assert any("x0 above" in name and "x1" in name for name in fit.term_table.index)


def test_a_bend_of_the_whole_fit_is_one_link():
    data = noise(400, 8)
    fit = curved(data.assign(y=np.maximum(data.sum(axis=1), 0) + errors(400, 0, 0.3)))
    assert fit.curves.kind.iloc[0] == "link"
    assert fit.scale < 0.4**2


def test_a_cluster_bends_as_a_whole_and_points_the_way_of_its_first_name():
    common = errors(400, 1)
    data = noise(400, 6).mul(0.4).add(common, axis=0)
    fit = curved(data.assign(y=-2 * np.maximum(common, 0) + errors(400, 0, 0.5)), latent_only=True)
    assert joined(fit) == [set(data)]
    assert fit.curves["shape"].iloc[0].startswith("level, then falls")


def test_a_product_that_rests_on_a_few_rows_is_not_offered():
    values = {0: errors(300, 0), 1: errors(300, 1), 2: 1.0 * (np.arange(300) < 5)}
    first, *others = (Ramps.of(key, each).line for key, each in values.items())
    broad, narrow = products_with(first, others, values)
    assert broad.sources == (0, 1)
    assert narrow is None


def test_a_knot_has_ten_rows_on_each_side():
    values = np.append(np.zeros(60), np.arange(1.0, 41))
    knots = list(Ramps.of(0, values).hinges)
    assert_allclose(knots, np.quantile(values, [5 / 8, 6 / 8, 7 / 8]))


def test_only_the_straight_part_extrapolates():
    fit, new = curved(table(), f"y ~ {RIGHT}"), table(20, 1)
    far, further = (new.assign(x0=k, x1=k, x2=k, x3=k) for k in (100, 200))
    slopes = fit.params[["x0", "x1", "x2", "x3"]].sum()
    assert_allclose(fit.predict(further) - fit.predict(far), 100 * slopes)
    with pytest.warns(scvstats.ExtrapolationWarning, match="x0"):
        fit.predict(new.assign(x0=100))


def test_units_signs_and_the_order_of_rows_change_nothing():
    data = table()
    other = data.assign(x0=1e6 - 1e3 * data.x0, x2=data.x2 / 1e5)[::-1]
    fit, refit = curved(data, f"y ~ {RIGHT}"), curved(other, f"y ~ {RIGHT}")
    assert_allclose(refit.predict()[::-1], fit.predict(), atol=1e-7)


def test_a_tall_table_is_searched_in_part_and_fitted_whole():
    n = 10 * MOST_ROWS
    data = noise(n, 8)
    fit = curved(data.assign(y=truth(data) + 0.04 * data.iloc[:, 4:].sum(axis=1) + errors(n, 0)))
    assert sorted(joined(fit)[:2], key=len) == [{"x0"}, {"x1", "x2"}]
    assert_allclose(fit.params["x4":], 0.04, atol=0.02)
    assert_allclose(fit.predict(), fit.latent_fit.fittedvalues)


def test_the_rows_searched_keep_rare_events_and_whole_subjects():
    n, x = 30_000, np.empty((30_000, 0))
    y = 1.0 * (np.arange(n) % 100 == 0)
    rows = rows_to_search(Sample(x, y, family=Binomial()))
    assert (y[rows].sum(), len(rows)) == (300, MOST_ROWS)
    groups = np.arange(n) % 5000
    sizes = pd.Series(groups[rows_to_search(Sample(x, y, groups))]).value_counts()
    assert sizes.tolist() == [6] * (MOST_ROWS // 6)


def test_drawing_rows_by_their_outcomes_does_not_bend_a_straight_hazard():
    data = noise(5 * MOST_ROWS, 2)
    times = np.random.default_rng(1).exponential(np.exp(-data.x0 - data.x1))
    data = data.assign(time=times.clip(max=0.04), event=times < 0.04)
    assert curved(data, "Surv(time, event) ~ .").curves.empty


def test_two_values_have_no_knot_between_them():
    assert Ramps.of(0, np.arange(100.0) % 2).bends(both_ways=True) == []


def test_a_fit_that_is_all_but_exact_takes_no_curve():
    data = noise(300, 2)
    assert curved(data.assign(y=data.x0 + data.x1**2 / 10_000)).curves.empty


def test_a_squared_source_can_matter_on_one_side_of_a_product():
    data = noise(400, 2)
    search = search_in(data.assign(y=data.x0**2 + errors(400, 0)))
    square = search.opening([])
    assert square.is_square
    factors = {ramp for product in search._products([square]) for ramp in product.ramps}
    assert {ramp.source for ramp in factors if ramp.is_hinge} == {0}


def test_too_many_spares_are_cut_to_the_likeliest():
    data = noise(400, 6)
    search = search_in(data.assign(y=data.x2 * data.x4 + errors(400, 0)))
    assert [spare.sources for spare in search.spares([], count=1).terms] == [(2, 4)]


def test_past_the_gate_a_logistic_drop_in_deviance_counts_in_full():
    data = noise(400, 1)
    data["y"] = 3 * data.x0**2 - 2 > np.random.default_rng(1).logistic(size=400)
    search = search_in(data, family=Binomial())
    square, fitter = search.opening([]), search.problem.fitter
    (vector,) = search.stock.vectors([square])
    drop = fitter.fit(vector[:0]).deviance - fitter.fit(vector).deviance
    assert search._offer([], [square]).fit().evidence(vector) == pytest.approx(drop, rel=1e-3)


def test_latent_only_bends_no_member_by_itself():
    data = noise(400, 5).mul(0.6).add(errors(400, 1), axis=0)
    data["y"] = data.x0.abs() + errors(400, 0, 0.3)
    assert {"x0"} in joined(curved(data))
    assert joined(curved(data, latent_only=True)) == [set(data) - {"y"}]


def test_a_kept_factor_interacts_through_its_levels():
    data = table()
    data["y"] = (data.site == "b") * data.x0 + errors(len(data), 0, 0.5)
    assert "x0 × site" in curved(data, "y ~ x0 + site", keep="site").curves.index


def test_the_rows_searched_keep_whole_matched_sets():
    n = 4 * MOST_ROWS
    data = noise(n, 1).assign(time=1, case=np.arange(n) % 4 == 0, set=np.arange(n) // 4)
    built = design("Surv(time, case) ~ x0 + strata(set)", data)
    rows = rows_to_search(Sample(built.x, built.response.values, family=built.response.family))
    assert data.set[rows].value_counts().tolist() == [4] * (MOST_ROWS // 4)
