"""A refusal or a warning names the true cause, and a remedy that works."""

import numpy as np
import pandas as pd
import pytest

import scvstats
from scvstats import ScvstatsError
from tests.helpers import design, names, notes


@pytest.fixture
def followed(table):
    return table.assign(time=np.exp(table.b), event=np.arange(60) % 3 > 0)


@pytest.mark.parametrize(
    ("term", "remedy"),
    [
        ("a:strata(g)", r"x:C\(site\)"),
        ("cluster(g)", "groups="),
        ("(1 | g)", "groups="),
        ("lag(a)", r"shift\(\)"),
        ("tanh(a)", r"np\.tanh"),
        ("logit(a)", "compute the column first"),
        ("offset(poly(a, 2))", "one column"),
        ("offset(100 * a)", r"offset\(log\("),
        ("offset(log(floor(a) - 1))", "drop the rows with no exposure"),
    ],
)
def test_a_term_that_cannot_be_used(followed, term, remedy):
    with pytest.raises(ScvstatsError, match=remedy):
        design(f"Surv(time, event) ~ b + {term}", followed)


def test_a_response_is_never_told_to_leave_itself_out(table):
    for values in ([f"id{k}" for k in range(60)], pd.date_range("2020", periods=60)):
        with pytest.raises(ScvstatsError) as caught:
            design("y ~ a", table.assign(y=values))
        assert "- y" not in str(caught.value)


def test_a_duration_is_told_how_to_become_a_time(followed):
    followed["time"] = pd.to_timedelta(np.ceil(100 * followed.time), unit="D")
    with pytest.raises(ScvstatsError, match=r"time\.dt\.days"):
        design("Surv(time, event) ~ a", followed)
    assert design("Surv(time.dt.days, event) ~ a", followed).response.family.name == "cox"


def test_an_absent_column_is_named_before_an_unusable_one(followed):
    with pytest.raises(ScvstatsError, match=r"'time' is not a column.*sep="):
        design("Surv(time, event) ~ .", pd.DataFrame({"a;time;event": map(str, range(9))}) + ";1")


def test_a_row_of_units_is_named_in_place_of_its_columns():
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 500))).add_prefix("x")
    data = pd.concat([pd.DataFrame("mg/l", ["unit"], numbers.columns), numbers])
    with pytest.raises(ScvstatsError, match=r"500 columns.*row 'unit'.*index\[\[0\]\]") as caught:
        design("x0 ~ .", data)
    assert len(str(caught.value)) < 300
    with pytest.raises(ScvstatsError, match="496 more") as caught:
        design("y ~ .", numbers.iloc[:, 1:].map(lambda x: str(x).replace(".", ",")).assign(y=1))
    assert len(str(caught.value)) < 1000


@pytest.mark.parametrize(
    "bands", [["<=20", "20-50", ">50"], ["<65", "≥65"], ["0", "1", "2", "3+"], ["0", "1", ">1"]]
)
def test_bands_are_a_factor(table, bands):
    assert len(names("y ~ size", table.assign(size=np.resize(bands, 60)))) == len(bands) - 1


def test_a_limit_of_detection_is_no_band(table):
    with pytest.raises(ScvstatsError, match="numbers as text"):
        design("y ~ c", table.assign(c=np.resize(["<0.05", "0.1", "0.3"], 60)))


def test_the_time_and_status_are_left_out_on_the_right(followed):
    formula = "Surv(time / 7, event) ~ a + log(time) + a:time + event"
    assert names(formula, followed) == ["a"]
    assert "'time' is part of the response" in notes(formula, followed)
    assert names("Surv(a + time, event) ~ a", followed) == ["a"]


def test_an_event_with_no_one_to_compare_is_refused(followed):
    with pytest.raises(ScvstatsError, match="no other row is at risk"):
        design("Surv(time, event) ~ a", followed.assign(event=followed.time == followed.time.max()))


@pytest.mark.parametrize(
    ("left", "family", "kind"),
    [
        ("Surv(time, rare)", "auto", "events"),
        ("Surv(time, rare + 1)", "auto", "events"),
        ("rare", "auto", "rows of class True"),
        ("I(3 * rare + (a > 2) * rare)", "poisson", "counts above 0"),
    ],
)
def test_gaps_are_filled_where_dropping_would_lose_the_outcome(followed, left, family, kind):
    data = followed.assign(rare=followed.index < 15, b=followed.b.mask(followed.index < 12))
    with pytest.warns(scvstats.MissingDataWarning, match=f"filled.*12 of the 15 {kind}.*bias"):
        assert scvstats.scv_gs(f"{left} ~ b", data, family=family).nobs == 60
    with pytest.warns(scvstats.MissingDataWarning, match=f"12 of the 15 {kind}.*bias"):
        scvstats.scv_gs(f"{left} ~ b", data, family=family, missing="drop")


def test_a_time_that_is_blank_for_the_living_is_pointed_out(followed):
    data = followed.assign(time=followed.time.where(followed.event))
    assert "20 of the 20 censored rows" in notes("Surv(time, event) ~ a", data)


def test_codes_of_one_and_two_are_explained(followed):
    data = followed.assign(status=followed.event + 1)
    assert "2 was read as the event" in design("Surv(time, status) ~ a", data).notes[0]
    assert "family='binomial'" in design("status ~ a", data).notes[0]
    assert scvstats.scv_gs("status ~ a", data, family="gaussian").model.notes == []
