"""Files saved by released versions. They must open for ever: never write them again.

Beside each is what it answered then.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import scvstats

FOLDER = Path(__file__).parents[1] / "archives"
ARCHIVES = sorted(path for path in FOLDER.glob("*.zip") if "index_" not in path.stem)


def answer(fit, name):
    value, new = getattr(fit, name), pd.read_csv(FOLDER / "input.csv").head(3)
    if name in ("conf_int", "cov_params"):
        return value()
    if name == "get_prediction":
        return value(new).summary_frame()
    return value(new) if callable(value) else value


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)
def test_a_released_archive_opens_whole(path):
    fit = scvstats.load(path)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        assert_allclose(np.asarray(answer(fit, name), float), expected, atol=1e-12, err_msg=name)
    assert fit.model.formula in fit.summary().extra_txt
    assert len(fit.tidy()) > 0
    assert fit.plot(fit.plot_kinds[-1]).get_title()


def test_every_result_type_has_an_archive():
    saved = {type(scvstats.load(path)).__name__ for path in ARCHIVES}
    assert saved == {name for name in scvstats.__all__ if name.endswith("Results")}
