"""Files saved by released versions. They must open for ever: never write them again.

Beside each is what it answered then.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import scvstats

FOLDER = Path(__file__).parents[1] / "archives"
ARCHIVES = sorted(FOLDER.glob("*.zip"))
TESTS = {"pvalues", "model_pvalue", "cluster_pvalues", "term_pvalues"}
INTERVALS = {"bse", "conf_int", "cov_params", "get_prediction"}


def answer(fit, name):
    value, new = getattr(fit, name), pd.read_csv(FOLDER / "input.csv").head(3)
    if name in ("conf_int", "cov_params"):
        return value()
    if name == "predict_survival":
        return value(new, [1, 3, 6])
    if name == "findings":
        return value[["probability", "effect", "lower", "upper"]]
    if name == "curves":
        return value["size"]
    if name == "predictions":
        return value.drop(columns="observed")
    if name == "effect_of":
        return value("x1", by="g")
    if name == "get_prediction":
        return value(new).summary_frame()
    return value(new) if callable(value) else value


def never_stored(path):
    """Format 1 computed these on first use. Files that lack them get today's procedure."""
    with zipfile.ZipFile(path) as archive:
        text = archive.read("result.json").decode()
    if '"resampling"' not in text or not path.stem.startswith("1-"):
        return set()
    return (set() if '"split_tests"' in text else TESTS) | (
        set() if '"bootstrap"' in text else INTERVALS
    )


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)
def test_a_released_archive_opens_whole(path):
    fit, unstored = scvstats.load(path), never_stored(path)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        found = np.asarray(answer(fit, name), float)
        if name in unstored:
            assert found.shape == np.shape(expected)
            assert np.isfinite(found).any()
        else:
            assert_allclose(found, expected, atol=1e-12, err_msg=name)
    if "pvalues" in json.loads(path.with_suffix(".json").read_text()) and hasattr(fit, "effects"):
        is_old = path.stem.startswith("1-") and "pvalues" not in unstored
        assert ("multi-split" in fit.summary().extra_txt) == is_old
    assert fit.model.formula in fit.summary().extra_txt
    assert len(fit.tidy()) > 0
    if fit.plot_kinds != ("correlation",) or fit._training is not None:  # That map needs the rows.
        assert fit.plot(fit.plot_kinds[-1]).get_title()


def test_every_result_type_has_an_archive():
    saved = {type(scvstats.load(path)).__name__ for path in ARCHIVES}
    assert saved == {name for name in scvstats.__all__ if name.endswith("Results")}


def test_a_saved_linear_fit_of_two_levels_stays_linear():
    fit = scvstats.load(FOLDER / "1-two_levels.zip")
    assert fit.model.family == "gaussian"
    assert_allclose(fit.predict(), fit.predict(which="linear"))


def test_labels_that_format_1_could_not_read_back():
    def labels(kind):
        return scvstats.load(FOLDER / f"1-index_{kind}.zip").resid.index

    assert labels("dateutil")[20] == pd.Timestamp("2020-04-04", tz="Europe/Paris")
    assert labels("boolean")[:3].tolist() == [True, False, pd.NA]
    assert labels("arrow_dictionary")[:3].tolist() == [*"abc"]
    assert str(labels("arrow_decimal")[1]) == "0.25"
    assert labels("arrow_duration")[2] == pd.Timedelta(hours=2)


@pytest.mark.parametrize("path", ARCHIVES, ids=lambda path: path.stem)
def test_a_released_archive_can_be_saved_again_without_its_rows(path, tmp_path):
    fit = scvstats.load(path)
    fit.save(tmp_path / "again", remove_data=True)
    if not isinstance(fit, scvstats.GaussianizeResults):  # Its table has the least value.
        assert_frame_equal(scvstats.load(tmp_path / "again").tidy(), fit.tidy())


def test_an_older_file_has_findings_only_if_it_has_its_rows():
    assert len(scvstats.load(FOLDER / "4-averaged.zip").findings) > 0
    fit = scvstats.load(FOLDER / "4-cox_remove_data.zip")
    titles = [table.title for table in fit.summary().tables]
    assert "What matters" not in titles
    assert titles[-2:] == ["Every cluster", "Every column"]
    assert "findings" not in fit.plot_kinds
    with pytest.raises(scvstats.ScvstatsError, match="Fit again"):
        _ = fit.findings


def test_an_older_file_has_the_checks_only_if_it_has_its_rows():
    whole, bare = (scvstats.load(FOLDER / f"4-cox{end}.zip") for end in ("", "_remove_data"))
    assert whole.proportional_hazards.index[-1] == "GLOBAL"
    assert whole.univariate.qvalue.dropna().index.tolist() == ["g[v]", "g[w]", "x21"]
    for name in ("proportional_hazards", "univariate"):
        with pytest.raises(scvstats.ScvstatsError, match=f"before there was {name}"):
            getattr(bare, name)
    with pytest.raises(scvstats.ScvstatsError, match="Run it again"):
        _ = scvstats.load(FOLDER / "2-compare.zip").predictions
