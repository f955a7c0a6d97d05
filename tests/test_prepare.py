"""Each method hands the keywords that it shares with the others to ``prepare``."""

import sys
from dataclasses import fields
from functools import partial
from inspect import isfunction, signature

import pandas as pd
import pytest

import scvstats
from scvstats._prepare import Call
from tests.helpers import noise

FUNCTIONS = [getattr(scvstats, name) for name in scvstats.__all__]
METHODS = [
    each for each in FUNCTIONS if isfunction(each) and "formula" in signature(each).parameters
]


class Intercepted(Exception):
    pass


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_every_shared_keyword_reaches_the_call(method, monkeypatch):
    def intercept(needs, call):
        raise Intercepted(call)

    monkeypatch.setattr(sys.modules[method.__module__], "prepare", intercept)
    shared = signature(method).parameters.keys() & {each.name for each in fields(Call)}
    if "family" not in shared:  # Then ties is the rule for normal scores, and not for survival.
        shared.discard("ties")
    given = {name: object() for name in shared}
    if method is scvstats.compare:
        method = partial(method, {"scv": scvstats.scv_gs})
    with pytest.raises(Intercepted) as caught:
        method(**given)
    (call,) = caught.value.args
    assert {name: getattr(call, name) for name in shared} == given


def test_only_a_method_that_tests_or_resamples_looks_for_blocks_of_time():
    walks = noise(200, 4).cumsum().set_axis(pd.date_range("2020", periods=200))
    notes = [
        " ".join(f("~ .", walks).model.notes)
        for f in (scvstats.cluster_variables, scvstats.gaussianize)
    ]
    assert ["blocks" in each for each in notes] == [True, False]
