"""Every method's criterion counts subjects, and not their rows."""

from functools import partial

import pytest

import scvstats
from tests.helpers import noise, repeated

CSUV = partial(scvstats.csuv, n_resamples=20)


@pytest.mark.parametrize(
    "method", [scvstats.scv_gs, CSUV, partial(scvstats.penalized, tune="ebic")]
)
def test_subjects_hide_noise_and_not_effects_within_them(method):
    chance, found = 0, 0
    for seed in range(10):
        data, groups = repeated(seed)
        chance += bool(method("y ~ .", data, groups=groups).selected)
        dose = noise(300, 1, seed + 200).x0
        found += (
            "dose"
            in method("y ~ .", data.assign(dose=dose, y=data.y + dose / 2), groups=groups).selected
        )
    assert chance <= 2
    assert found >= 9


@pytest.mark.parametrize("response", ["y", "I(y > 0)"])
def test_a_term_that_later_ones_make_needless_is_dropped(response):
    data = noise(600, 4)
    data = data.assign(y=data.x0 + data.x1 + data.pop("x3") / 2, x2=data.x0 + data.x1 + data.x2 / 2)
    fit = scvstats.scv_gs(f"{response} ~ .", data, threshold=1)
    assert fit.plot("scan").get_xticklabels()[1].get_text() == "x2"
    assert fit.selected == ["x0", "x1"]
