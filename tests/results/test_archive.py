import json
import math
import os
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_index_equal

import scvstats
from scvstats import ScvstatsError

FORMULA = "y ~ bs(a, knots=knots) + center(b) * C(g, Sum) + I(a**k + math.pi)"
CONSTANTS = {"k": 2, "knots": np.array([2.0, 3.0]), "math": math}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.scv"


@pytest.mark.parametrize("method", [scvstats.scv_gs, scvstats.scv_lv])
@pytest.mark.parametrize("how", ["whole", "remove_data", "pickle"])
def test_round_trip(table, path, method, how):
    fit = method(FORMULA, table, eval_env=CONSTANTS)
    if how == "pickle":
        loaded = pickle.loads(pickle.dumps(fit))
    else:
        fit.save(path, remove_data=how == "remove_data")
        loaded = scvstats.load(path)
    assert loaded.summary(intervals=True).as_text() == fit.summary(intervals=True).as_text()
    for frame in (
        lambda result: result.tidy(),
        lambda result: result.path,
        lambda result: result.transform(table),
        lambda result: result.get_prediction(table).summary_frame(),
    ):
        assert_frame_equal(frame(loaded), frame(fit))
    if how != "remove_data":
        assert_allclose(loaded.latent_fit.resid, fit.resid)


def test_a_new_process_predicts_alike(table, path):
    fit = scvstats.scv_gs(FORMULA, table, eval_env=CONSTANTS)
    fit.save(path)
    script = (
        "import scvstats, sys; print(scvstats.load(sys.argv[1]).predict(dict(a=2, b=1, g='w'))[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert float(printed) == pytest.approx(fit.predict({"a": 2, "b": 1, "g": "w"})[0])


def test_remove_data_leaves_no_rows(table, path):
    table = table.assign(note="private").set_axis([f"patient{k}" for k in range(60)])
    fit = scvstats.scv_gs("y ~ . - note", table)
    values = np.concatenate([table[["a", "b", "y"]], fit.resid, fit.fittedvalues], axis=None)

    def leaks(remove_data):
        fit.save(path, remove_data)
        saved = path.read_bytes()
        assert b"private" not in saved
        numbers = [value.tobytes() in saved or str(value).encode() in saved for value in values]
        return [any(numbers), b"patient" in saved]

    assert leaks(False) == [True, True]
    assert leaks(True) == [False, False]
    assert len(fit.resid) == 60
    for name in ("resid", "fittedvalues", "latent", "latent_fit"):
        with pytest.raises(ScvstatsError, match="remove_data"):
            getattr(scvstats.load(path), name)


DAYS = pd.to_datetime(np.arange(60) ** 2, unit="D")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"r{k % 9}" for k in range(60)], name="id"),
        pd.Index([1, "a", (2, 3), None] * 15),
        pd.Index([1, None] * 30, dtype="Int64"),
        pd.MultiIndex.from_arrays([DAYS, [*"ab"] * 30], names=["day", "side"]),
        pd.CategoricalIndex([*"ba"] * 30, [*"bca"], ordered=True),
        pd.interval_range(0, 60),
        pd.Index(DAYS.date),
        DAYS.to_period("M"),
        DAYS.tz_localize("Europe/Oslo"),
        DAYS.tz_localize("UTC"),
    ],
)
def test_row_labels_survive(table, path, index):
    scvstats.scv_gs("y ~ .", table.set_axis(index)).save(path)
    assert_index_equal(scvstats.load(path).resid.index, index)


def test_a_callers_function_must_be_importable(table, path):
    from scipy.stats import boxcox

    fit = scvstats.scv_gs("y ~ f(a, 0.5)", table, eval_env={"f": boxcox})
    fit.save(path)
    before = path.read_bytes()
    assert_allclose(scvstats.load(path).predict(table), fit.fittedvalues)
    with pytest.raises(ScvstatsError, match="could not import"):
        scvstats.scv_gs("y ~ f(a)", table, eval_env={"f": lambda a: a}).save(path)
    assert path.read_bytes() == before


def test_a_failed_save_leaves_the_earlier_file(fit, path, monkeypatch):
    def disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    path.write_text("earlier")
    monkeypatch.setattr(np, "save", disk_full)
    with pytest.raises(OSError, match="No space"):
        fit.save(path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["earlier"]


def test_damaged_files(fit, path):
    fit.save(path)
    good = path.read_bytes()
    flipped = bytearray(good)
    flipped[good.index(fit._training.sample.y[3].tobytes())] ^= 1
    for damaged in (b"", b"a,b\n1,2", good[: len(good) // 2], flipped, pickle.dumps(fit)):
        path.write_bytes(damaged)
        with pytest.raises(ScvstatsError, match="damaged"):
            scvstats.load(path)


def test_a_newer_format(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("result.json", json.dumps({"format": "scvstats", "version": 99}))
    with pytest.raises(ScvstatsError, match=r"newer scvstats.*99.*Upgrade"):
        scvstats.load(path)


def test_an_absent_folder_is_named(fit, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"my_fit\.zip.*folder does not exist"):
        fit.save(tmp_path / "absent" / "my_fit.zip")


@pytest.mark.skipif(os.name != "posix", reason="Permissions differ.")
def test_saving_over_a_file_keeps_its_permissions(fit, tmp_path):
    (tmp_path / "fit").touch(mode=0o600)
    fit.save(tmp_path / "fit")
    assert (tmp_path / "fit").stat().st_mode & 0o777 == 0o600
