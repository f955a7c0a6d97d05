"""Files saved by released versions. They must open for ever: never write them again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats

FOLDER = Path(__file__).parents[1] / "archives"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.zip")), ids=lambda path: path.stem)
def test_a_released_archive_opens_whole(path):
    fit, data = scvstats.load(path), pd.read_csv(FOLDER / "input.csv")
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        value = getattr(fit, name)
        value = value(data.head(3)) if callable(value) else value
        assert_allclose(np.asarray(value, dtype=float), expected, atol=1e-12)
    assert fit.model.formula in fit.summary().extra_txt
    assert len(fit.tidy()) > 0
    assert fit.plot(fit.plot_kinds[-1]).get_title()


def test_every_result_type_has_an_archive():
    saved = {type(scvstats.load(path)).__name__ for path in FOLDER.glob("*.zip")}
    assert saved == {name for name in scvstats.__all__ if name.endswith("Results")}
