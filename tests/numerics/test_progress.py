"""The clock of a long step."""

import time

import pytest

import scvstats
from scvstats._numerics import parallel, progress


@pytest.mark.parametrize(("wish", "is_shown"), [(True, True), ("auto", False), (False, False)])
def test_a_long_step_shows_its_clock_to_those_who_ask(wish, is_shown, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0.01)
    monkeypatch.setattr(progress, "_TICK", 0.01)
    with progress.clocked("thinking", wish):
        time.sleep(0.5)
    assert ("thinking [00:0" in capsys.readouterr().err) == is_shown


def test_a_short_step_shows_nothing(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 1e6)
    with progress.clocked("thinking", True):
        time.sleep(0)
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("wish", [True, False])
def test_every_long_step_has_a_clock_and_the_fits_wish(wish, monkeypatch, tmp_path):
    steps = set()

    def recorded(name, asked):
        steps.add((name, asked))
        return progress.clocked(name, False)

    monkeypatch.setattr(parallel, "clocked", recorded)
    fit = scvstats.scv_gs("y ~ .", scvstats.datasets.make_toeplitz(60, 12)[0], progress=wish)
    fit.summary(), fit.tidy(), fit.save(tmp_path / "fit")
    names = "reading the table", "fitting", "tests", "findings", "next closest clusters", "saving"
    assert steps >= {(name, wish) for name in names}
    assert {asked for _, asked in steps} == {wish}
